//! Pooling by the maximum or the mean.

use crate::prelude::*;
use crate::staging::one_and_zero;

enumerations! {
    cudnnPoolingMode_t {
        CUDNN_POOLING_MAX = 0, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING = 1,
        CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING = 2, CUDNN_POOLING_MAX_DETERMINISTIC = 3,
    }
    miopenPoolingMode_t { miopenPoolingMax = 0, miopenPoolingAverage = 1, miopenPoolingAverageInclusive = 2 }
}

constants!(i32: miopenIndexUint32 = 2, miopenPoolingWorkspaceIndexImage = 1);

rocm_functions! {
    in MIOPEN;
    miopenCreatePoolingDescriptor(made: &mut Raw);
    miopenDestroyPoolingDescriptor(pooling: Raw);
    miopenSetNdPoolingDescriptor(
        pooling: Raw, mode: miopenPoolingMode_t, rank: i32, window: &Axes, padding: &Axes, strides: &Axes,
    );
    miopenSetPoolingIndexType, miopenSetPoolingWorkSpaceIndexMode(pooling: Raw, value: i32);
    miopenPoolingGetWorkSpaceSizeV2(pooling: Raw, y_tensor: Raw, size: &mut usize);
    miopenPoolingForward(
        handle: Raw, pooling: Raw, alpha: &f32, x_tensor: Raw, x: Ptr, beta: &f32, y_tensor: Raw, y: Ptr,
        keeps_places: bool, places: Ptr, size: usize,
    );
    miopenPoolingBackward(
        handle: Raw, pooling: Raw, alpha: &f32, y_tensor: Raw, y: Ptr, dy_tensor: Raw, dy: Ptr, x_tensor: Raw, x: Ptr,
        beta: &f32, dx_tensor: Raw, dx: Ptr, places: Ptr,
    );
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

    /// cuDNN also takes a smaller output than the input gives, and MIOpen does not.
    fn check(&self, input: &Tensor, output: &Tensor) -> Result {
        require(input.data_type == output.data_type && input.shape.get(..2) == output.shape.get(..2))?;
        let fits = self.output_shape(input)? == output.shape;
        if fits { Ok(()) } else { Err(Error::unsupported("pooling into another shape than the window gives")) }
    }

    fn twin_mode(&self) -> miopenPoolingMode_t {
        match self.mode {
            CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING => miopenPoolingAverageInclusive,
            CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING => miopenPoolingAverage,
            _ => miopenPoolingMax,
        }
    }

    fn describe(&self) -> Result<Owned> {
        let (window, padding, strides) = (to_axes(&self.window)?, to_axes(&self.padding)?, to_axes(&self.strides)?);
        let pooling = Owned::new(miopenCreatePoolingDescriptor, miopenDestroyPoolingDescriptor)?;
        let rank = self.window.len() as i32;
        miopenSetNdPoolingDescriptor(pooling.raw, self.twin_mode(), rank, &window, &padding, &strides)?;
        miopenSetPoolingIndexType(pooling.raw, miopenIndexUint32)?;
        miopenSetPoolingWorkSpaceIndexMode(pooling.raw, miopenPoolingWorkspaceIndexImage).map(|()| pooling)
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
        let (mut staging, pooling, input, output) =
            (Staging::new(handle.get()?), pooling.get()?, x_tensor.get()?, y_tensor.get()?);
        pooling.check(&input, &output)?;
        let (x, y) = (staging.input(&input, x)?, staging.output(&output, y, Blend::read(alpha, beta, &output)?)?);
        let (pooling, (one, zero)) = (pooling.describe()?, one_and_zero());
        staging.finish(&mut |raw| {
            miopenPoolingForward(
                raw, pooling.raw, one, x.descriptor, x.address, zero, y.descriptor, y.address, false, Ptr::NULL, 0,
            )
        })
    }

    /// MIOpen's backward pass needs the place of each maximum, which cuDNN's forward pass has nowhere to keep. So that
    /// pass is run again. For a mean, X and Y may be null.
    fn cudnnPoolingBackward(
        handle: Handle<Dnn>, pooling: Descriptor<Pooling>, alpha: Scalar, _y_tensor: Descriptor<Tensor>, _y: Ptr,
        dy_tensor: Descriptor<Tensor>, dy: Ptr, x_tensor: Descriptor<Tensor>, x: Ptr, beta: Scalar,
        dx_tensor: Descriptor<Tensor>, dx: Ptr,
    ) {
        let (mut staging, pooling, input, output) =
            (Staging::new(handle.get()?), pooling.get()?, dx_tensor.get()?, dy_tensor.get()?);
        pooling.check(&input, &output)?;
        let (dy, dx) = (staging.input(&output, dy)?, staging.output(&input, dx, Blend::read(alpha, beta, &input)?)?);
        let (is_maximum, pooling, (one, zero)) =
            (pooling.twin_mode() == miopenPoolingMax, pooling.describe()?, one_and_zero());
        let (mut size, mut forward) = (0, (dx, dy));
        if is_maximum {
            let x_tensor = x_tensor.get()?;
            require((x_tensor.data_type, &x_tensor.shape) == (input.data_type, &input.shape))?;
            forward = (staging.input(&x_tensor, x)?, staging.spare(&output)?);
            miopenPoolingGetWorkSpaceSizeV2(pooling.raw, dy.descriptor, &mut size)?;
        }
        let ((x, y), places) = (forward, staging.allocate(size)?);
        staging.finish(&mut |raw| {
            if is_maximum {
                miopenPoolingForward(
                    raw, pooling.raw, one, x.descriptor, x.address, zero, y.descriptor, y.address, true, places, size,
                )?;
            }
            miopenPoolingBackward(
                raw, pooling.raw, one, y.descriptor, y.address, dy.descriptor, dy.address, x.descriptor, x.address,
                zero, dx.descriptor, dx.address, places,
            )
        })
    }
}
