//! Pooling by the maximum or the mean.

use crate::prelude::*;

enumerations! {
    cudnnPoolingMode_t {
        CUDNN_POOLING_MAX = 0, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING = 1,
        CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING = 2, CUDNN_POOLING_MAX_DETERMINISTIC = 3,
    }
}

#[derive(Clone)]
struct Pooling {
    mode: cudnnPoolingMode_t,
    nan: cudnnNanPropagation_t,
    window: Vec<i64>,
    padding: Vec<i64>,
    strides: Vec<i64>,
}

impl Pooling {
    fn new(
        mode: cudnnPoolingMode_t,
        nan: cudnnNanPropagation_t,
        [window, padding, strides]: [Vec<i64>; 3],
    ) -> Result<Self> {
        require(window.iter().chain(&strides).all(|&it| it > 0) && padding.iter().all(|&it| it >= 0))?;
        Ok(Self { mode: mode.known()?, nan: nan.known()?, window, padding, strides })
    }

    fn output_shape(&self, input: &Tensor) -> Result<Vec<i64>> {
        require(input.shape.len() == self.window.len() + 2)?;
        let size = |axis: usize| {
            (input.shape[axis + 2] + 2 * self.padding[axis] - self.window[axis]).div_euclid(self.strides[axis]) + 1
        };
        let shape: Vec<_> = input.shape[..2].iter().copied().chain((0..self.window.len()).map(size)).collect();
        require(shape.iter().all(|&size| size > 0)).map(|()| shape)
    }

    /// The output may have any spatial sizes.
    fn check(&self, input: &Tensor, output: &Tensor) -> Result {
        require(input.data_type == output.data_type && input.shape.get(..2) == output.shape.get(..2))?;
        require(!self.window.is_empty() && output.shape.len() == self.output_shape(input)?.len())
    }

    fn is_maximum(&self) -> bool {
        matches!(self.mode, CUDNN_POOLING_MAX | CUDNN_POOLING_MAX_DETERMINISTIC)
    }

    fn movement(&self) -> Window {
        Window { padding: self.padding.clone(), strides: self.strides.clone(), dilation: vec![1; self.window.len()] }
    }

    /// Does `work` with each element that the window covers for an index of the output, and with the tap's number.
    fn visit<'t>(
        &self,
        thread: &'t Thread,
        (x, shape): (&View, &[i64]),
        index: &[Int<'t>],
        work: impl FnOnce(Real<'t>, Int<'t>),
    ) {
        thread.repeat(thread.int(0), thread.int(self.window.iter().product()), 1, |tap| {
            let source = self.movement().source(&index[2..], &tap.split(&self.window));
            thread
                .when(are_within(&source, &shape[2..]), || work(thread.load(x, &[&index[..2], &source].concat()), tap));
        });
    }

    /// The largest element, and the number of the first tap that has it.
    fn maximum<'t>(&self, thread: &'t Thread, input: (&View, &[i64]), index: &[Int<'t>]) -> (Real<'t>, Int<'t>) {
        let (best, place) = (thread.literal(f64::NEG_INFINITY), thread.int(-1));
        self.visit(thread, input, index, |value, tap| {
            let mut wins = value.gt(best) | (place.lt(0) & value.eq(best));
            if self.nan == CUDNN_PROPAGATE_NAN {
                wins = wins | (value.is_nan() & !best.is_nan());
            }
            best.set(value.if_else(wins, best));
            place.set(tap.if_else(wins, place));
        });
        (best, place)
    }

    /// What the sum for a place in the output is divided by.
    fn divisor<'t>(&self, thread: &'t Thread, shape: &[i64], target: &[Int<'t>]) -> Real<'t> {
        let covered = |axis: usize| {
            let start = target[axis] * self.strides[axis] - self.padding[axis];
            match self.mode {
                CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING => thread.int(self.window[axis]),
                _ => ((start + self.window[axis]).min(shape[axis + 2]) - start.max(0)).max(1),
            }
        };
        (0..target.len()).fold(thread.int(1), |count, axis| count * covered(axis)).to_real()
    }
}

life_cycle!(Pooling: cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);

exports! {
    fn cudnnSetPooling2dDescriptor(
        pooling: Descriptor<Pooling>, mode: cudnnPoolingMode_t, nan: cudnnNanPropagation_t, height: i32, width: i32,
        pad_h: i32, pad_w: i32, stride_h: i32, stride_w: i32,
    ) {
        pooling.set(Pooling::new(
            mode,
            nan,
            [[height, width], [pad_h, pad_w], [stride_h, stride_w]].map(|it| widen(&it)),
        )?)
    }

    fn cudnnSetPoolingNdDescriptor(
        pooling: Descriptor<Pooling>, mode: cudnnPoolingMode_t, nan: cudnnNanPropagation_t, rank: i32, window: In<i32>,
        padding: In<i32>, strides: In<i32>,
    ) {
        pooling.set(Pooling::new(
            mode,
            nan,
            [read_axes(window, rank)?, read_axes(padding, rank)?, read_axes(strides, rank)?],
        )?)
    }

    fn cudnnGetPooling2dDescriptor(
        pooling: Descriptor<Pooling>, mode: Out<cudnnPoolingMode_t>, nan: Out<cudnnNanPropagation_t>, height: Out<i32>,
        width: Out<i32>, pad_h: Out<i32>, pad_w: Out<i32>, stride_h: Out<i32>, stride_w: Out<i32>,
    ) {
        let it = pooling.get()?;
        write_each(&[height, width, pad_h, pad_w, stride_h, stride_w], &[it.window, it.padding, it.strides].concat())?;
        mode.write(it.mode).and(nan.write(it.nan))
    }

    fn cudnnGetPoolingNdDescriptor(
        pooling: Descriptor<Pooling>, room: i32, mode: Out<cudnnPoolingMode_t>, nan: Out<cudnnNanPropagation_t>,
        rank: Out<i32>, window: Out<i32>, padding: Out<i32>, strides: Out<i32>,
    ) {
        let it = pooling.get()?;
        write_first(window, room, &it.window).and(write_first(padding, room, &it.padding))?;
        write_first(strides, room, &it.strides).and(rank.write(it.window.len() as i32))?;
        mode.write(it.mode).and(nan.write(it.nan))
    }

    fn cudnnGetPooling2dForwardOutputDim(
        pooling: Descriptor<Pooling>, x: Descriptor<Tensor>, n: Out<i32>, c: Out<i32>, h: Out<i32>, w: Out<i32>,
    ) {
        write_each(&[n, c, h, w], &pooling.get()?.output_shape(&x.get()?)?)
    }

    fn cudnnGetPoolingNdForwardOutputDim(
        pooling: Descriptor<Pooling>, x: Descriptor<Tensor>, room: i32, sizes: Out<i32>,
    ) {
        write_first(sizes, room, &pooling.get()?.output_shape(&x.get()?)?)
    }

    fn cudnnPoolingForward(
        handle: Handle<Dnn>, pooling: Descriptor<Pooling>, alpha: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr,
        beta: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let (it, input, output) = (pooling.get()?, x_tensor.get()?, Output::new(handle, (y_tensor, y), alpha, beta)?);
        it.check(&input, &output.tensor)?;
        let x = input.view(x)?;
        output.store_each(|thread, index| {
            if it.is_maximum() {
                return it.maximum(thread, (&x, &input.shape), index).0;
            }
            let sum = thread.literal(0.0);
            it.visit(thread, (&x, &input.shape), index, |value, _| sum.set(sum + value));
            sum / it.divisor(thread, &input.shape, &index[2..])
        })
    }

    /// For a mean, X and Y may be null.
    fn cudnnPoolingBackward(
        handle: Handle<Dnn>, pooling: Descriptor<Pooling>, alpha: Scalar, _y_tensor: Descriptor<Tensor>, _y: Ptr,
        dy_tensor: Descriptor<Tensor>, dy: Ptr, x_tensor: Descriptor<Tensor>, x: Ptr, beta: Scalar,
        dx_tensor: Descriptor<Tensor>, dx: Ptr,
    ) {
        let (it, pooled, dx) = (pooling.get()?, dy_tensor.get()?, Output::new(handle, (dx_tensor, dx), alpha, beta)?);
        it.check(&dx.tensor, &pooled)?;
        let (dy, mut winners) = (pooled.view(dy)?, None);
        if it.is_maximum() {
            let input = x_tensor.get()?;
            require((input.data_type, &input.shape[..]) == (pooled.data_type, dx.shape()))?;
            let (x, taps) = (input.view(x)?, winners.insert(Array::packed(dx.stream, CUDA_R_32I, &pooled.shape)?));
            for_each(dx.stream, &pooled.shape, Precision::of(x.element), |thread, index| {
                thread.store_int(taps, index, it.maximum(thread, (&x, &input.shape), index).1);
            })?;
        }
        dx.store_each(|thread, index| {
            let sum = thread.literal(0.0);
            thread.repeat(thread.int(0), thread.int(it.window.iter().product()), 1, |tap| {
                let target = it.movement().target(&index[2..], &tap.split(&it.window));
                thread.when(are_within(&target, &pooled.shape[2..]), || {
                    let place = [&index[..2], &target].concat();
                    let share = match &winners {
                        Some(taps) => thread.load(&dy, &place).if_else(thread.load_int(taps, &place).eq(tap), 0.0),
                        None => thread.load(&dy, &place) / it.divisor(thread, dx.shape(), &target),
                    };
                    sum.set(sum + share);
                });
            });
            sum
        })
    }
}
