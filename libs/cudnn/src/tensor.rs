//! The descriptors of tensors and filters. Axes are always in the order N, C, then the spatial ones.

use crate::prelude::*;

constants!(usize: CUDNN_DIM_MAX = 8);

enumerations! {
    cudnnDataType_t {
        CUDNN_DATA_FLOAT = 0, CUDNN_DATA_DOUBLE = 1, CUDNN_DATA_HALF = 2, CUDNN_DATA_INT8 = 3, CUDNN_DATA_INT32 = 4,
        CUDNN_DATA_UINT8 = 6, CUDNN_DATA_BFLOAT16 = 9, CUDNN_DATA_INT64 = 10, CUDNN_DATA_FP8_E4M3 = 12,
        CUDNN_DATA_FP8_E5M2 = 13,
    }
    cudnnTensorFormat_t { CUDNN_TENSOR_NCHW = 0, CUDNN_TENSOR_NHWC = 1 }
    cudnnNanPropagation_t { CUDNN_NOT_PROPAGATE_NAN = 0, CUDNN_PROPAGATE_NAN = 1 }
    miopenDataType_t { miopenHalf = 0, miopenFloat = 1, miopenBFloat16 = 5 }
}

constants!(i32: CUDNN_DATA_COMPLEX_FP64 = 21, CUDNN_TENSOR_NCHW_VECT_C = 2);

rocm_functions! {
    in MIOPEN;
    miopenCreateTensorDescriptor(made: &mut Raw);
    miopenDestroyTensorDescriptor(tensor: Raw);
    miopenSetTensorDescriptor(tensor: Raw, element: miopenDataType_t, rank: i32, sizes: &Axes, strides: &Axes);
}

/// A number on the host, whose type depends on a tensor's.
pub type Scalar = In<c_void>;
/// A number for each axis, as MIOpen takes them. The rest are 1.
pub type Axes = [i32; CUDNN_DIM_MAX];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tensor {
    pub data_type: cudnnDataType_t,
    pub shape: Vec<i64>,
    pub strides: Vec<i64>,
}

#[derive(Clone)]
pub struct Filter {
    pub tensor: Tensor,
    format: cudnnTensorFormat_t,
}

impl cudnnDataType_t {
    pub fn element(self) -> Result<cudaDataType> {
        Ok(match self {
            CUDNN_DATA_FLOAT => CUDA_R_32F,
            CUDNN_DATA_DOUBLE => CUDA_R_64F,
            CUDNN_DATA_HALF => CUDA_R_16F,
            CUDNN_DATA_BFLOAT16 => CUDA_R_16BF,
            CUDNN_DATA_INT8 => CUDA_R_8I,
            CUDNN_DATA_UINT8 => CUDA_R_8U,
            CUDNN_DATA_INT32 => CUDA_R_32I,
            CUDNN_DATA_INT64 => CUDA_R_64I,
            CUDNN_DATA_FP8_E4M3 => CUDA_R_8F_E4M3,
            CUDNN_DATA_FP8_E5M2 => CUDA_R_8F_E5M2,
            Self(0..=CUDNN_DATA_COMPLEX_FP64) => {
                return Err(Error::unsupported(format_args!("the data type {self:?}")));
            }
            _ => return Err(Kind::InvalidValue.into()),
        })
    }
}

pub fn widen(numbers: &[i32]) -> Vec<i64> {
    numbers.iter().map(|&number| number.into()).collect()
}

pub fn narrow_all(numbers: &[i64]) -> Result<Vec<i32>> {
    numbers.iter().map(|&number| narrow(number)).collect()
}

pub fn to_axes(numbers: &[i64]) -> Result<Axes> {
    let mut axes = [1; CUDNN_DIM_MAX];
    let used = axes.get_mut(..numbers.len()).ok_or_else(|| Error::unsupported("a tensor of more than 8 axes"))?;
    used.copy_from_slice(&narrow_all(numbers)?);
    Ok(axes)
}

/// Writes each number to its own place.
pub fn write_each(places: &[Out<i32>], numbers: &[i64]) -> Result {
    require(places.len() == numbers.len())?;
    places.iter().zip(numbers).try_for_each(|(place, &number)| place.write(narrow(number)?))
}

/// Writes as many numbers as the program has room for.
pub fn write_first(out: Out<i32>, room: i32, numbers: &[i64]) -> Result {
    out.write_all(narrow_all(numbers)?.into_iter().take(room.try_into().map_err(|_| Kind::InvalidValue)?))
}

/// The sizes or strides of a descriptor with `rank` axes.
pub fn read_axes(numbers: In<i32>, rank: i32) -> Result<Vec<i64>> {
    if rank > CUDNN_DIM_MAX as i32 {
        return Err(Kind::NotSupported.into());
    }
    Ok(widen(&numbers.list(rank)?))
}

impl Tensor {
    pub fn new(data_type: cudnnDataType_t, shape: Vec<i64>, strides: Vec<i64>) -> Result<Self> {
        data_type.element()?;
        require(!shape.is_empty() && shape.len() == strides.len() && shape.iter().chain(&strides).all(|&it| it > 0))?;
        let reach = shape
            .iter()
            .zip(&strides)
            .try_fold(0i64, |sum, (size, stride)| sum.checked_add(size.checked_mul(*stride)?));
        reach.and(shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size))).ok_or(Kind::NotSupported)?;
        Ok(Self { data_type, shape, strides })
    }

    pub fn packed(data_type: cudnnDataType_t, format: cudnnTensorFormat_t, shape: Vec<i64>) -> Result<Self> {
        if format.0 == CUDNN_TENSOR_NCHW_VECT_C {
            return Err(Error::unsupported("a tensor with vectors of channels"));
        }
        let mut inner_first: Vec<_> = (0..shape.len()).rev().collect();
        if format.known()? == CUDNN_TENSOR_NHWC && shape.len() > 2 {
            inner_first[..shape.len() - 1].rotate_right(1);
        }
        let (mut strides, mut step) = (vec![0; shape.len()], 1i64);
        for axis in inner_first {
            strides[axis] = step;
            step = step.saturating_mul(shape[axis]);
        }
        Self::new(data_type, shape, strides)
    }

    /// Whether it is packed in this format. The stride of an axis of one element does not matter.
    pub fn has_format(&self, format: cudnnTensorFormat_t) -> bool {
        let packed = Self::packed(self.data_type, format, self.shape.clone());
        packed.is_ok_and(|packed| {
            (0..self.shape.len()).all(|it| self.shape[it] == 1 || self.strides[it] == packed.strides[it])
        })
    }

    pub fn count(&self) -> i64 {
        self.shape.iter().product()
    }

    /// From its first element to the end of its last.
    pub fn bytes(&self) -> Result<usize> {
        let last: i64 = self.shape.iter().zip(&self.strides).map(|(size, stride)| (size - 1) * stride).sum();
        Ok((last as usize + 1).saturating_mul(self.data_type.element()?.size()? as usize))
    }

    pub fn view(&self, address: Ptr) -> Result<View> {
        self.repeated_over(address, &self.shape)
    }

    /// As an array of a larger shape. Each axis has that shape's size, or 1.
    pub fn repeated_over(&self, address: Ptr, shape: &[i64]) -> Result<View> {
        let fits = self.shape.len() == shape.len()
            && self.shape.iter().zip(shape).all(|(&own, &size)| own == size || own == 1);
        require(fits && !address.is_null())?;
        let strides = self.shape.iter().zip(&self.strides).map(|(&size, &stride)| if size == 1 { 0 } else { stride });
        Ok(View { address, element: self.data_type.element()?, strides: strides.collect() })
    }

    /// A scalar that goes with this tensor is a double for doubles, and else a float.
    pub fn scalar(&self, scalar: Scalar) -> Result<f64> {
        if self.data_type == CUDNN_DATA_DOUBLE {
            scalar.cast().read()
        } else {
            scalar.cast::<f32>().read().map(f64::from)
        }
    }

    pub fn suits_miopen(&self) -> bool {
        matches!(self.data_type, CUDNN_DATA_FLOAT | CUDNN_DATA_HALF | CUDNN_DATA_BFLOAT16)
    }

    pub fn describe(&self) -> Result<Owned> {
        let element = match self.data_type {
            CUDNN_DATA_FLOAT => miopenFloat,
            CUDNN_DATA_HALF => miopenHalf,
            CUDNN_DATA_BFLOAT16 => miopenBFloat16,
            other => return Err(Error::unsupported(format_args!("{other:?}, which MIOpen lacks,"))),
        };
        // MIOpen's kernels want at least four axes.
        let (rank, sizes, strides) = (self.shape.len().max(4), to_axes(&self.shape)?, to_axes(&self.strides)?);
        let tensor = Owned::new(miopenCreateTensorDescriptor, miopenDestroyTensorDescriptor)?;
        miopenSetTensorDescriptor(tensor.raw, element, rank as i32, &sizes, &strides)?;
        Ok(tensor)
    }
}

life_cycle!(Tensor: cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
life_cycle!(Filter: cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);

exports! {
    fn cudnnSetTensor4dDescriptor(
        tensor: Descriptor<Tensor>, format: cudnnTensorFormat_t, data_type: cudnnDataType_t, n: i32, c: i32, h: i32,
        w: i32,
    ) {
        tensor.set(Tensor::packed(data_type, format, widen(&[n, c, h, w]))?)
    }

    fn cudnnSetTensor4dDescriptorEx(
        tensor: Descriptor<Tensor>, data_type: cudnnDataType_t, n: i32, c: i32, h: i32, w: i32, n_stride: i32,
        c_stride: i32, h_stride: i32, w_stride: i32,
    ) {
        tensor.set(Tensor::new(data_type, widen(&[n, c, h, w]), widen(&[n_stride, c_stride, h_stride, w_stride]))?)
    }

    fn cudnnSetTensorNdDescriptor(
        tensor: Descriptor<Tensor>, data_type: cudnnDataType_t, rank: i32, sizes: In<i32>, strides: In<i32>,
    ) {
        tensor.set(Tensor::new(data_type, read_axes(sizes, rank)?, read_axes(strides, rank)?)?)
    }

    fn cudnnSetTensorNdDescriptorEx(
        tensor: Descriptor<Tensor>, format: cudnnTensorFormat_t, data_type: cudnnDataType_t, rank: i32, sizes: In<i32>,
    ) {
        tensor.set(Tensor::packed(data_type, format, read_axes(sizes, rank)?)?)
    }

    fn cudnnGetTensor4dDescriptor(
        tensor: Descriptor<Tensor>, data_type: Out<cudnnDataType_t>, n: Out<i32>, c: Out<i32>, h: Out<i32>, w: Out<i32>,
        n_stride: Out<i32>, c_stride: Out<i32>, h_stride: Out<i32>, w_stride: Out<i32>,
    ) {
        let it = tensor.get()?;
        write_each(&[n, c, h, w], &it.shape).and(write_each(&[n_stride, c_stride, h_stride, w_stride], &it.strides))?;
        data_type.write(it.data_type)
    }

    fn cudnnGetTensorNdDescriptor(
        tensor: Descriptor<Tensor>, room: i32, data_type: Out<cudnnDataType_t>, rank: Out<i32>, sizes: Out<i32>,
        strides: Out<i32>,
    ) {
        let it = tensor.get()?;
        write_first(sizes, room, &it.shape).and(write_first(strides, room, &it.strides))?;
        data_type.write(it.data_type).and(rank.write(it.shape.len() as i32))
    }

    fn cudnnGetTensorSizeInBytes(tensor: Descriptor<Tensor>, out: Out<usize>) {
        out.write(tensor.get()?.bytes()?)
    }

    fn cudnnSetFilter4dDescriptor(
        filter: Descriptor<Filter>, data_type: cudnnDataType_t, format: cudnnTensorFormat_t, k: i32, c: i32, h: i32,
        w: i32,
    ) {
        filter.set(Filter { tensor: Tensor::packed(data_type, format, widen(&[k, c, h, w]))?, format })
    }

    fn cudnnSetFilterNdDescriptor(
        filter: Descriptor<Filter>, data_type: cudnnDataType_t, format: cudnnTensorFormat_t, rank: i32, sizes: In<i32>,
    ) {
        filter.set(Filter { tensor: Tensor::packed(data_type, format, read_axes(sizes, rank)?)?, format })
    }

    fn cudnnGetFilter4dDescriptor(
        filter: Descriptor<Filter>, data_type: Out<cudnnDataType_t>, format: Out<cudnnTensorFormat_t>, k: Out<i32>,
        c: Out<i32>, h: Out<i32>, w: Out<i32>,
    ) {
        let it = filter.get()?;
        write_each(&[k, c, h, w], &it.tensor.shape)
            .and(data_type.write(it.tensor.data_type))
            .and(format.write(it.format))
    }

    fn cudnnGetFilterNdDescriptor(
        filter: Descriptor<Filter>, room: i32, data_type: Out<cudnnDataType_t>, format: Out<cudnnTensorFormat_t>,
        rank: Out<i32>, sizes: Out<i32>,
    ) {
        let it = filter.get()?;
        write_first(sizes, room, &it.tensor.shape).and(rank.write(it.tensor.shape.len() as i32))?;
        data_type.write(it.tensor.data_type).and(format.write(it.format))
    }

    fn cudnnGetFilterSizeInBytes(filter: Descriptor<Filter>, out: Out<usize>) {
        out.write(filter.get()?.tensor.bytes()?)
    }
}
