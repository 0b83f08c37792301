//! The descriptor of a recurrent network, and where its weights lie.
//!
//! A *unit* is one direction of one layer, which cuDNN calls a pseudo-layer. The weight space has the matrices of all
//! units, and then their biases.

use crate::convolution::cudnnMathType_t;
use crate::dropout::Dropout;
use crate::prelude::*;

enumerations! {
    cudnnRNNAlgo_t {
        CUDNN_RNN_ALGO_STANDARD = 0, CUDNN_RNN_ALGO_PERSIST_STATIC = 1, CUDNN_RNN_ALGO_PERSIST_DYNAMIC = 2,
        CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H = 3,
    }
    cudnnRNNMode_t { CUDNN_RNN_RELU = 0, CUDNN_RNN_TANH = 1, CUDNN_LSTM = 2, CUDNN_GRU = 3 }
    cudnnRNNBiasMode_t {
        CUDNN_RNN_NO_BIAS = 0, CUDNN_RNN_SINGLE_INP_BIAS = 1, CUDNN_RNN_DOUBLE_BIAS = 2, CUDNN_RNN_SINGLE_REC_BIAS = 3,
    }
    cudnnDirectionMode_t { CUDNN_UNIDIRECTIONAL = 0, CUDNN_BIDIRECTIONAL = 1 }
    cudnnRNNInputMode_t { CUDNN_LINEAR_INPUT = 0, CUDNN_SKIP_INPUT = 1 }
    cudnnRNNClipMode_t { CUDNN_RNN_CLIP_NONE = 0, CUDNN_RNN_CLIP_MINMAX = 1 }
}

const MOST_LAYERS: i32 = 1 << 16;

#[derive(Clone, Copy)]
pub struct Network {
    algorithm: cudnnRNNAlgo_t,
    pub cell: cudnnRNNMode_t,
    bias: cudnnRNNBiasMode_t,
    direction: cudnnDirectionMode_t,
    input_mode: cudnnRNNInputMode_t,
    pub data_type: cudnnDataType_t,
    compute: cudnnDataType_t,
    math: cudnnMathType_t,
    pub input: i64,
    pub hidden: i64,
    /// The size of a unit's state, after the projection if there is one.
    pub state: i64,
    pub layers: i64,
    dropout_descriptor: Descriptor<Dropout>,
    /// Between layers, in training.
    pub dropout: Option<Dropout>,
    flags: u32,
    pub clip: Clip,
}

/// The limits of an LSTM's cell.
#[derive(Clone, Copy)]
pub struct Clip {
    pub mode: cudnnRNNClipMode_t,
    pub nan: cudnnNanPropagation_t,
    pub limits: [f64; 2],
}

/// A matrix, or a bias with one column. The rows of each gate follow those of the one before.
#[derive(Clone, Copy)]
pub struct Part {
    offset: i64,
    pub rows: i64,
    pub columns: i64,
}

/// Of one unit.
pub struct Weights {
    pub input: Option<Part>,
    pub recurrent: Option<Part>,
    pub projection: Option<Part>,
    /// That of the input, and the recurrent one.
    pub biases: [Option<Part>; 2],
}

impl Part {
    pub fn view(self, space: &View) -> Result<View> {
        // SAFETY: the size of the program's weight space has been checked.
        unsafe { space.from(0, self.offset) }.map(|start| start.with_strides(&[self.columns, 1]))
    }

    fn of_gate(self, gate: i64, gates: i64) -> Self {
        let rows = self.rows / gates;
        Self { offset: self.offset + gate * rows * self.columns, rows, ..self }
    }
}

impl Network {
    pub fn gates(&self) -> i64 {
        match self.cell {
            CUDNN_LSTM => 4,
            CUDNN_GRU => 3,
            _ => 1,
        }
    }

    pub fn directions(&self) -> i64 {
        1 + i64::from(self.direction == CUDNN_BIDIRECTIONAL)
    }

    pub fn projects(&self) -> bool {
        self.state != self.hidden
    }

    /// The size of a layer's input. The one past the last is the network's output.
    pub fn width(&self, layer: i64) -> i64 {
        if layer == 0 { self.input } else { self.directions() * self.state }
    }

    /// Those of each unit, and how many elements they have in all.
    pub fn weights(&self) -> (Vec<Weights>, i64) {
        let (mut end, rows) = (0i64, self.gates() * self.hidden);
        let mut take = |exists: bool, rows: i64, columns| {
            let offset = end;
            end = end.saturating_add(if exists { rows.saturating_mul(columns) } else { 0 });
            exists.then_some(Part { offset, rows, columns })
        };
        let matrices = |layer| Weights {
            input: take(layer > 0 || self.input_mode == CUDNN_LINEAR_INPUT, rows, self.width(layer)),
            recurrent: take(true, rows, self.state),
            projection: take(self.projects(), self.state, self.hidden),
            biases: [None; 2],
        };
        let mut units: Vec<_> =
            (0..self.layers * self.directions()).map(|unit| unit / self.directions()).map(matrices).collect();
        for unit in &mut units {
            let has = |single| self.bias == single || self.bias == CUDNN_RNN_DOUBLE_BIAS;
            unit.biases = [CUDNN_RNN_SINGLE_INP_BIAS, CUDNN_RNN_SINGLE_REC_BIAS].map(|it| take(has(it), rows, 1));
        }
        (units, end)
    }

    fn weight_bytes(&self) -> Result<usize> {
        Ok(self.weights().1.checked_mul(self.data_type.element()?.size()?).ok_or(Kind::NotSupported)? as usize)
    }

    pub fn weight_space(&self, address: Ptr, size: usize) -> Result<View> {
        require(size >= self.weight_bytes()?)?;
        Ok(View { address, element: self.data_type.element()?, strides: vec![1] })
    }

    /// The matrix and the bias that cuDNN gives this number.
    fn parts(&self, unit: i32, number: i32) -> Result<[Option<Part>; 2]> {
        let (units, gates, number) = (self.weights().0, self.gates(), i64::from(number));
        let unit = usize::try_from(unit).ok().and_then(|unit| units.get(unit)).ok_or(Kind::InvalidValue)?;
        let parts = match number.div_euclid(gates) {
            0 => [unit.input, unit.biases[0]],
            1 => [unit.recurrent, unit.biases[1]],
            _ => return require(self.cell == CUDNN_LSTM && number == 2 * gates).map(|()| [unit.projection, None]),
        };
        Ok(parts.map(|part| part.map(|part| part.of_gate(number % gates, gates))))
    }
}

impl Clip {
    fn tell(self, mode: Out<cudnnRNNClipMode_t>, limits: [Out<f64>; 2]) -> Result {
        mode.offer(self.mode);
        limits.into_iter().zip(self.limits).for_each(|(out, limit)| out.offer(limit));
        Ok(())
    }
}

fn set_clip(network: Descriptor<Network>, clip: Clip) -> Result {
    let is_in_order = clip.mode.known()? == CUDNN_RNN_CLIP_NONE || clip.limits[0] <= clip.limits[1];
    clip.nan.known().and(require(is_in_order))?;
    network.set(Network { clip, ..network.get()? })
}

life_cycle!(Network: cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor);

exports! {
    fn cudnnSetRNNDescriptor_v8(
        network: Descriptor<Network>, algorithm: cudnnRNNAlgo_t, cell: cudnnRNNMode_t, bias: cudnnRNNBiasMode_t,
        direction: cudnnDirectionMode_t, input_mode: cudnnRNNInputMode_t, data_type: cudnnDataType_t,
        compute: cudnnDataType_t, math: cudnnMathType_t, input: i32, hidden: i32, state: i32, layers: i32,
        dropout_descriptor: Descriptor<Dropout>, flags: u32,
    ) {
        algorithm.known().and(cell.known()).and(bias.known()).and(direction.known()).and(math.known())?;
        require(input > 0 && layers > 0 && (1..=hidden).contains(&state))?;
        require(input_mode.known()? == CUDNN_LINEAR_INPUT || input == hidden)?;
        let is_real = matches!(data_type, CUDNN_DATA_FLOAT | CUDNN_DATA_DOUBLE | CUDNN_DATA_HALF | CUDNN_DATA_BFLOAT16);
        if !is_real || (state != hidden && cell != CUDNN_LSTM) || layers > MOST_LAYERS {
            return Err(Kind::NotSupported.into());
        }
        let dropout = if dropout_descriptor.0.is_null() { None } else { dropout_descriptor.0.get()? };
        let unclipped = Clip { mode: CUDNN_RNN_CLIP_NONE, nan: CUDNN_PROPAGATE_NAN, limits: [0.0; 2] };
        let (dropout, clip) = (dropout.filter(|it| it.probability > 0.0), network.get().map_or(unclipped, |old| old.clip));
        let [input, hidden, state, layers] = [input, hidden, state, layers].map(i64::from);
        network.set(Network {
            algorithm, cell, bias, direction, input_mode, data_type, compute, math, input, hidden, state, layers,
            dropout_descriptor, dropout, flags, clip,
        })
    }

    fn cudnnGetRNNDescriptor_v8(
        network: Descriptor<Network>, algorithm: Out<cudnnRNNAlgo_t>, cell: Out<cudnnRNNMode_t>,
        bias: Out<cudnnRNNBiasMode_t>, direction: Out<cudnnDirectionMode_t>, input_mode: Out<cudnnRNNInputMode_t>,
        data_type: Out<cudnnDataType_t>, compute: Out<cudnnDataType_t>, math: Out<cudnnMathType_t>, input: Out<i32>,
        hidden: Out<i32>, state: Out<i32>, layers: Out<i32>, dropout: Out<Descriptor<Dropout>>, flags: Out<u32>,
    ) {
        let it = network.get()?;
        algorithm.offer(it.algorithm);
        cell.offer(it.cell);
        bias.offer(it.bias);
        direction.offer(it.direction);
        input_mode.offer(it.input_mode);
        data_type.offer(it.data_type);
        compute.offer(it.compute);
        math.offer(it.math);
        dropout.offer(it.dropout_descriptor);
        flags.offer(it.flags);
        for (out, size) in [(input, it.input), (hidden, it.hidden), (state, it.state), (layers, it.layers)] {
            out.offer(size as i32);
        }
        Ok(())
    }

    fn cudnnRNNSetClip_v8(
        network: Descriptor<Network>, mode: cudnnRNNClipMode_t, nan: cudnnNanPropagation_t, low: f64, high: f64,
    ) {
        set_clip(network, Clip { mode, nan, limits: [low, high] })
    }

    fn cudnnRNNSetClip_v9(network: Descriptor<Network>, mode: cudnnRNNClipMode_t, low: f64, high: f64) {
        set_clip(network, Clip { mode, nan: CUDNN_PROPAGATE_NAN, limits: [low, high] })
    }

    fn cudnnRNNGetClip_v8(
        network: Descriptor<Network>, mode: Out<cudnnRNNClipMode_t>, nan: Out<cudnnNanPropagation_t>, low: Out<f64>,
        high: Out<f64>,
    ) {
        let it = network.get()?.clip;
        nan.offer(it.nan);
        it.tell(mode, [low, high])
    }

    fn cudnnRNNGetClip_v9(network: Descriptor<Network>, mode: Out<cudnnRNNClipMode_t>, low: Out<f64>, high: Out<f64>) {
        network.get()?.clip.tell(mode, [low, high])
    }

    /// Every algorithm is the same one, which needs no preparing.
    fn cudnnBuildRNNDynamic(handle: Handle<Dnn>, network: Descriptor<Network>, batch: i32) {
        handle.get().and(network.get()).and(require(batch > 0))
    }

    fn cudnnGetRNNWeightSpaceSize(handle: Handle<Dnn>, network: Descriptor<Network>, out: Out<usize>) {
        out.write(handle.get().and(network.get())?.weight_bytes()?)
    }

    fn cudnnGetRNNWeightParams(
        handle: Handle<Dnn>, network: Descriptor<Network>, unit: i32, size: usize, space: Ptr, number: i32,
        matrix_tensor: Descriptor<Tensor>, matrix: Out<Ptr>, bias_tensor: Descriptor<Tensor>, bias: Out<Ptr>,
    ) {
        let it = handle.get().and(network.get())?;
        let space = it.weight_space(space, size)?;
        for (part, (tensor, address)) in it.parts(unit, number)?.into_iter().zip([(matrix_tensor, matrix), (bias_tensor, bias)]) {
            address.offer(part.map_or(Ok(Ptr::NULL), |part| part.view(&space).map(|view| view.address))?);
            let shape = part.map(|part| Tensor::packed(it.data_type, CUDNN_TENSOR_NCHW, vec![1, part.rows, part.columns]));
            let absent = Tensor { data_type: it.data_type, shape: Vec::new(), strides: Vec::new() };
            if !tensor.0.is_null() {
                tensor.set(shape.unwrap_or(Ok(absent))?)?;
            }
        }
        Ok(())
    }
}
