//! The descriptor of a convolution: its padding, strides, dilation and groups.

use crate::prelude::*;

enumerations! {
    cudnnConvolutionMode_t { CUDNN_CONVOLUTION = 0, CUDNN_CROSS_CORRELATION = 1 }
    cudnnMathType_t {
        CUDNN_DEFAULT_MATH = 0, CUDNN_TENSOR_OP_MATH = 1, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION = 2,
        CUDNN_FMA_MATH = 3,
    }
}

constants!(i32: miopenConvolution = 0, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC = 1);

rocm_functions! {
    in MIOPEN;
    miopenCreateConvolutionDescriptor(made: &mut Raw);
    miopenDestroyConvolutionDescriptor(convolution: Raw);
    miopenInitConvolutionNdDescriptor(
        convolution: Raw, rank: i32, padding: &Axes, strides: &Axes, dilation: &Axes, mode: i32,
    );
    miopenSetConvolutionGroupCount(convolution: Raw, groups: i32);
    miopenSetConvolutionAttribute(convolution: Raw, attribute: i32, value: i32);
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Geometry {
    pub(super) window: Window,
    end_padding: Vec<i64>,
    pub mode: cudnnConvolutionMode_t,
    pub groups: i64,
}

/// Its parts are set by separate calls, in any order.
#[derive(Clone)]
pub struct Convolution {
    pub geometry: Geometry,
    compute: cudnnDataType_t,
    pub math: cudnnMathType_t,
}

impl Geometry {
    pub fn new([padding, strides, dilation]: [Vec<i64>; 3], mode: cudnnConvolutionMode_t, groups: i64) -> Result<Self> {
        require(padding.len() == strides.len() && padding.len() == dilation.len() && groups > 0)?;
        require(padding.iter().all(|&it| it >= 0) && strides.iter().chain(&dilation).all(|&it| it > 0))?;
        narrow_all(&[&padding[..], &strides, &dilation].concat())?;
        Ok(Self {
            end_padding: padding.clone(),
            window: Window { padding, strides, dilation },
            mode: mode.known()?,
            groups,
        })
    }

    pub fn with_end_padding(self, end_padding: &[i64]) -> Result<Self> {
        require(end_padding.len() == self.end_padding.len() && narrow_all(end_padding)?.iter().all(|&it| it >= 0))?;
        Ok(Self { end_padding: end_padding.into(), ..self })
    }

    pub fn output_shape(&self, x: &Tensor, w: &Tensor) -> Result<Vec<i64>> {
        let (Window { padding, strides, dilation }, rank) = (&self.window, self.end_padding.len());
        require(rank > 0 && x.shape.len() == rank + 2 && w.shape.len() == rank + 2)?;
        require(Some(x.shape[1]) == w.shape[1].checked_mul(self.groups) && w.shape[0] % self.groups == 0)?;
        let size = |axis: usize| {
            let reach = dilation[axis].saturating_mul(w.shape[axis + 2] - 1);
            (x.shape[axis + 2] + padding[axis] + self.end_padding[axis] - 1 - reach).div_euclid(strides[axis]) + 1
        };
        let shape: Vec<_> = [x.shape[0], w.shape[0]].into_iter().chain((0..rank).map(size)).collect();
        require(shape.iter().all(|&size| size > 0)).map(|()| shape)
    }

    pub fn suits_miopen(&self) -> bool {
        matches!(self.end_padding.len(), 2 | 3) && self.end_padding == self.window.padding
    }

    pub fn describe(&self, is_deterministic: bool) -> Result<Owned> {
        let Window { padding, strides, dilation } = &self.window;
        let (rank, padding, strides, dilation) =
            (padding.len(), to_axes(padding)?, to_axes(strides)?, to_axes(dilation)?);
        let twin = Owned::new(miopenCreateConvolutionDescriptor, miopenDestroyConvolutionDescriptor)?;
        miopenInitConvolutionNdDescriptor(twin.raw, rank as i32, &padding, &strides, &dilation, miopenConvolution)?;
        miopenSetConvolutionAttribute(twin.raw, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC, is_deterministic.into())?;
        miopenSetConvolutionGroupCount(twin.raw, narrow(self.groups)?).map(|()| twin)
    }
}

fn shape(
    handle: Handle<Convolution>,
    axes: [Vec<i64>; 3],
    mode: cudnnConvolutionMode_t,
    compute: cudnnDataType_t,
) -> Result {
    let old = handle.get()?;
    handle.set(Convolution {
        geometry: Geometry::new(axes, mode, old.geometry.groups)?,
        compute: compute.known()?,
        ..old
    })
}

exports! {
    fn cudnnCreateConvolutionDescriptor(out: Out<Handle<Convolution>>) {
        let geometry = Geometry::new(Default::default(), CUDNN_CONVOLUTION, 1)?;
        Handle::create(out, Convolution { geometry, compute: CUDNN_DATA_FLOAT, math: CUDNN_DEFAULT_MATH })
    }

    fn cudnnDestroyConvolutionDescriptor(convolution: Handle<Convolution>) {
        convolution.destroy_if_any()
    }

    fn cudnnSetConvolution2dDescriptor(
        convolution: Handle<Convolution>, pad_h: i32, pad_w: i32, stride_h: i32, stride_w: i32, dilation_h: i32,
        dilation_w: i32, mode: cudnnConvolutionMode_t, compute: cudnnDataType_t,
    ) {
        shape(
            convolution,
            [[pad_h, pad_w], [stride_h, stride_w], [dilation_h, dilation_w]].map(|it| widen(&it)),
            mode,
            compute,
        )
    }

    fn cudnnSetConvolutionNdDescriptor(
        convolution: Handle<Convolution>, rank: i32, padding: In<i32>, strides: In<i32>, dilation: In<i32>,
        mode: cudnnConvolutionMode_t, compute: cudnnDataType_t,
    ) {
        shape(
            convolution,
            [read_axes(padding, rank)?, read_axes(strides, rank)?, read_axes(dilation, rank)?],
            mode,
            compute,
        )
    }

    fn cudnnGetConvolution2dDescriptor(
        convolution: Handle<Convolution>, pad_h: Out<i32>, pad_w: Out<i32>, stride_h: Out<i32>, stride_w: Out<i32>,
        dilation_h: Out<i32>, dilation_w: Out<i32>, mode: Out<cudnnConvolutionMode_t>, compute: Out<cudnnDataType_t>,
    ) {
        let Convolution { geometry: Geometry { window: it, mode: own, .. }, compute: data_type, .. } = convolution.get()?;
        write_each(
            &[pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w],
            &[it.padding, it.strides, it.dilation].concat(),
        )?;
        mode.write(own).and(compute.write(data_type))
    }

    fn cudnnGetConvolutionNdDescriptor(
        convolution: Handle<Convolution>, room: i32, rank: Out<i32>, padding: Out<i32>, strides: Out<i32>,
        dilation: Out<i32>, mode: Out<cudnnConvolutionMode_t>, compute: Out<cudnnDataType_t>,
    ) {
        let Convolution { geometry: Geometry { window: it, mode: own, .. }, compute: data_type, .. } = convolution.get()?;
        write_first(padding, room, &it.padding).and(write_first(strides, room, &it.strides))?;
        write_first(dilation, room, &it.dilation).and(rank.write(it.padding.len() as i32))?;
        mode.write(own).and(compute.write(data_type))
    }

    fn cudnnSetConvolutionGroupCount(convolution: Handle<Convolution>, groups: i32) {
        require(groups > 0)?;
        convolution.update(|it| it.geometry.groups = groups.into())
    }

    fn cudnnGetConvolutionGroupCount(convolution: Handle<Convolution>, out: Out<i32>) {
        out.write(narrow(convolution.get()?.geometry.groups)?)
    }

    fn cudnnSetConvolutionMathType(convolution: Handle<Convolution>, math: cudnnMathType_t) {
        math.known()?;
        convolution.update(|it| it.math = math)
    }

    fn cudnnGetConvolutionMathType(convolution: Handle<Convolution>, out: Out<cudnnMathType_t>) {
        out.write(convolution.get()?.math)
    }

    fn cudnnGetConvolution2dForwardOutputDim(
        convolution: Handle<Convolution>, x: Descriptor<Tensor>, filter: Descriptor<Filter>, n: Out<i32>, c: Out<i32>,
        h: Out<i32>, w: Out<i32>,
    ) {
        write_each(&[n, c, h, w], &convolution.get()?.geometry.output_shape(&x.get()?, &filter.get()?.tensor)?)
    }

    fn cudnnGetConvolutionNdForwardOutputDim(
        convolution: Handle<Convolution>, x: Descriptor<Tensor>, filter: Descriptor<Filter>, room: i32, sizes: Out<i32>,
    ) {
        write_first(sizes, room, &convolution.get()?.geometry.output_shape(&x.get()?, &filter.get()?.tensor)?)
    }
}
