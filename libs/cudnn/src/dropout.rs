//! Dropout. Each element's draw is a hash of a seed, of how many masks were drawn before, and of its place.
//!
//! The first two lie in the program's states on the device, so a replayed graph draws anew, and saved states resume.

use crate::prelude::*;

const STATES_SIZE: usize = 2 * size_of::<u64>();

#[derive(Clone, Copy)]
pub struct Dropout {
    pub probability: f32,
    states: Ptr,
    seed: u64,
}

/// The finaliser of SplitMix64.
fn mix<'t>(thread: &'t Thread, number: Int<'t>) -> Int<'t> {
    let shifted = |x: Int<'t>, bits| x ^ (x >> thread.int(bits));
    let first = shifted(number + 0x9e37_79b9_7f4a_7c15_u64 as i64, 30) * 0xbf58_476d_1ce4_e5b9_u64 as i64;
    shifted(shifted(first, 27) * 0x94d0_49bb_1331_11eb_u64 as i64, 31)
}

impl Dropout {
    fn new(probability: f32, states: Ptr, size: usize, seed: u64) -> Result<Self> {
        require((0.0..=1.0).contains(&probability) && (states.is_null() || size >= STATES_SIZE))?;
        Ok(Self { probability, states, seed })
    }

    /// The seed and the count.
    fn states(&self) -> View {
        View { address: self.states, element: CUDA_R_64I, strides: vec![1] }
    }

    /// Fills `count` bytes with 1 for each element that is kept, and 0 for the others.
    pub fn draw(&self, stream: Stream, mask: Ptr, count: i64) -> Result {
        let (states, mask) = (self.states(), View::packed(mask, CUDA_R_8U, &[count]));
        if self.probability == 0.0 {
            return mask.assign(stream, &[count], Expression::constant(1.0));
        }
        require(!self.states.is_null())?;
        for_each(stream, &[count], Precision::Single, |thread, index| {
            let [seed, round] = [0, 1].map(|word| thread.load_int(&states, &[thread.int(word)]));
            let draw = mix(thread, mix(thread, mix(thread, seed) + round) + index[0]) >> thread.int(32);
            thread.store(&mask, index, draw.ge((f64::from(self.probability) * 2f64.powi(32)) as i64).to_real());
        })?;
        for_each(stream, &[], Precision::Single, |thread, _| {
            let round = [thread.int(1)];
            thread.store_int(&states, &round, thread.load_int(&states, &round) + 1);
        })
    }

    /// It serves the gradient too.
    pub fn apply(&self, x: Expression, mask: Ptr, shape: &[i64]) -> Expression {
        let scale = if self.probability < 1.0 { 1.0 / (1.0 - f64::from(self.probability)) } else { 0.0 };
        x * View::packed(mask, CUDA_R_8U, shape).times(scale)
    }
}

/// `prepare` gets the mask before it is applied.
fn run(
    handle: Handle<Dnn>,
    dropout: Descriptor<Dropout>,
    [(input, x), (output, y)]: [Given; 2],
    (mask, size): (Ptr, usize),
    prepare: fn(&Dropout, Stream, Ptr, i64) -> Result,
) -> Result {
    let (stream, dropout, input, output) = (handle.get()?.stream, dropout.get()?, input.get()?, output.get()?);
    require((input.data_type, &input.shape) == (output.data_type, &output.shape))?;
    require(!mask.is_null() && size >= input.count() as usize)?;
    let (x, y) = (input.view(x)?, output.view(y)?);
    prepare(&dropout, stream, mask, input.count())?;
    y.assign(stream, &input.shape, dropout.apply(x.load(), mask, &input.shape))
}

life_cycle!(Dropout: cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor);

exports! {
    fn cudnnDropoutGetStatesSize(handle: Handle<Dnn>, out: Out<usize>) {
        handle.get().and(out.write(STATES_SIZE))
    }

    fn cudnnDropoutGetReserveSpaceSize(x: Descriptor<Tensor>, out: Out<usize>) {
        out.write(x.get()?.count() as usize)
    }

    fn cudnnSetDropoutDescriptor(
        dropout: Descriptor<Dropout>, handle: Handle<Dnn>, probability: f32, states: Ptr, size: usize, seed: u64,
    ) {
        let (stream, it) = (handle.get()?.stream, Dropout::new(probability, states, size, seed)?);
        dropout.set(it)?;
        for_each(stream, &[if states.is_null() { 0 } else { 2 }], Precision::Single, |thread, index| {
            thread.store_int(&it.states(), index, thread.int(seed as i64).if_else(index[0].eq(0), 0));
        })
    }

    fn cudnnRestoreDropoutDescriptor(
        dropout: Descriptor<Dropout>, handle: Handle<Dnn>, probability: f32, states: Ptr, size: usize, seed: u64,
    ) {
        handle.get()?;
        dropout.set(Dropout::new(probability, states, size, seed)?)
    }

    fn cudnnGetDropoutDescriptor(
        dropout: Descriptor<Dropout>, handle: Handle<Dnn>, probability: Out<f32>, states: Out<Ptr>, seed: Out<u64>,
    ) {
        let it = handle.get().and(dropout.get())?;
        probability.write(it.probability).and(states.write(it.states)).and(seed.write(it.seed))
    }

    fn cudnnDropoutForward(
        handle: Handle<Dnn>, dropout: Descriptor<Dropout>, x_tensor: Descriptor<Tensor>, x: Ptr,
        y_tensor: Descriptor<Tensor>, y: Ptr, reserve: Ptr, size: usize,
    ) {
        run(handle, dropout, [(x_tensor, x), (y_tensor, y)], (reserve, size), Dropout::draw)
    }

    fn cudnnDropoutBackward(
        handle: Handle<Dnn>, dropout: Descriptor<Dropout>, dy_tensor: Descriptor<Tensor>, dy: Ptr,
        dx_tensor: Descriptor<Tensor>, dx: Ptr, reserve: Ptr, size: usize,
    ) {
        run(handle, dropout, [(dy_tensor, dy), (dx_tensor, dx)], (reserve, size), |_, _, _, _| Ok(()))
    }
}
