//! Reductions of a tensor over some of its axes.

use crate::prelude::*;

enumerations! {
    cudnnReduceTensorOp_t {
        CUDNN_REDUCE_TENSOR_ADD = 0, CUDNN_REDUCE_TENSOR_MUL = 1, CUDNN_REDUCE_TENSOR_MIN = 2,
        CUDNN_REDUCE_TENSOR_MAX = 3, CUDNN_REDUCE_TENSOR_AMAX = 4, CUDNN_REDUCE_TENSOR_AVG = 5,
        CUDNN_REDUCE_TENSOR_NORM1 = 6, CUDNN_REDUCE_TENSOR_NORM2 = 7, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS = 8,
    }
    cudnnReduceTensorIndices_t { CUDNN_REDUCE_TENSOR_NO_INDICES = 0, CUDNN_REDUCE_TENSOR_FLATTENED_INDICES = 1 }
    cudnnIndicesType_t { CUDNN_32BIT_INDICES = 0, CUDNN_64BIT_INDICES = 1, CUDNN_16BIT_INDICES = 2, CUDNN_8BIT_INDICES = 3 }
}

#[derive(Clone, Copy)]
struct Reducing {
    operation: cudnnReduceTensorOp_t,
    compute: cudnnDataType_t,
    nan: cudnnNanPropagation_t,
    indices: cudnnReduceTensorIndices_t,
    index_type: cudnnIndicesType_t,
}

impl cudnnReduceTensorOp_t {
    fn term(self, x: Expression) -> Expression {
        match self {
            CUDNN_REDUCE_TENSOR_AMAX | CUDNN_REDUCE_TENSOR_NORM1 => x.map(|x| x.abs()),
            CUDNN_REDUCE_TENSOR_NORM2 => x.map(|x| x * x),
            CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS => x.map(|x| x.if_else(x.ne(0.0), 1.0)),
            _ => x,
        }
    }

    /// Gives the result, and the memory that it reads.
    pub fn reduce(
        self,
        stream: Stream,
        x: Expression,
        [shape, kept]: [&[i64]; 2],
        nan: cudnnNanPropagation_t,
    ) -> Result<(Expression, Array)> {
        let reduction = match (self, nan == CUDNN_PROPAGATE_NAN) {
            (CUDNN_REDUCE_TENSOR_MUL | CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS, _) => Reduction::Product,
            (CUDNN_REDUCE_TENSOR_MIN, false) => Reduction::Min,
            (CUDNN_REDUCE_TENSOR_MIN, true) => Reduction::MinOrNan,
            (CUDNN_REDUCE_TENSOR_MAX | CUDNN_REDUCE_TENSOR_AMAX, false) => Reduction::Max,
            (CUDNN_REDUCE_TENSOR_MAX | CUDNN_REDUCE_TENSOR_AMAX, true) => Reduction::MaxOrNan,
            _ => Reduction::Sum,
        };
        let total = self.term(x).reduce(stream, shape, kept, reduction)?;
        let count = terms_of(shape, kept) as f64;
        let result = match self {
            CUDNN_REDUCE_TENSOR_AVG => total.load().map(move |sum| sum / count),
            CUDNN_REDUCE_TENSOR_NORM2 => total.load().map(|sum| sum.sqrt()),
            _ => total.load(),
        };
        Ok((result, total))
    }
}

/// How many elements of a shape give each of a reduced one.
pub fn terms_of(shape: &[i64], kept: &[i64]) -> i64 {
    shape.iter().product::<i64>() / kept.iter().product::<i64>()
}

impl Reducing {
    fn size_of_indices(&self, output: &Tensor) -> Result<usize> {
        let finds =
            matches!(self.operation, CUDNN_REDUCE_TENSOR_MIN | CUDNN_REDUCE_TENSOR_MAX | CUDNN_REDUCE_TENSOR_AMAX);
        if !finds || self.indices == CUDNN_REDUCE_TENSOR_NO_INDICES {
            return Ok(0);
        }
        if self.index_type != CUDNN_32BIT_INDICES {
            return Err(Kind::NotSupported.into());
        }
        Ok(4 * output.count() as usize)
    }

    /// Stores, for each result, the number of the first of its terms that equals it.
    fn find(&self, x: Expression, shape: &[i64], result: Expression, output: &Output, indices: Ptr) -> Result {
        let kept = output.shape();
        let terms: Vec<_> = shape.iter().zip(kept).map(|(size, kept)| size / kept).collect();
        let number = Expression::offset(View::packed(indices, CUDA_R_32I, &terms).strides).at_least(Precision::Double);
        let candidate = Expression::of([self.operation.term(x), result, number], |[x, result, number]| {
            number.if_else(x.eq(result) | (x.is_nan() & result.is_nan()), f64::INFINITY)
        });
        let first = candidate.reduce(output.stream, shape, kept, Reduction::Min)?;
        let first_or_zero = first.load().map(|number| number.if_else(number.lt(f64::INFINITY), 0.0));
        View::packed(indices, CUDA_R_32I, kept).assign(output.stream, kept, first_or_zero)
    }
}

life_cycle!(Reducing: cudnnCreateReduceTensorDescriptor, cudnnDestroyReduceTensorDescriptor);

exports! {
    fn cudnnSetReduceTensorDescriptor(
        reducing: Descriptor<Reducing>, operation: cudnnReduceTensorOp_t, compute: cudnnDataType_t,
        nan: cudnnNanPropagation_t, indices: cudnnReduceTensorIndices_t, index_type: cudnnIndicesType_t,
    ) {
        let (operation, compute, nan) = (operation.known()?, compute.known()?, nan.known()?);
        reducing.set(Reducing { operation, compute, nan, indices: indices.known()?, index_type: index_type.known()? })
    }

    fn cudnnGetReduceTensorDescriptor(
        reducing: Descriptor<Reducing>, operation: Out<cudnnReduceTensorOp_t>, compute: Out<cudnnDataType_t>,
        nan: Out<cudnnNanPropagation_t>, indices: Out<cudnnReduceTensorIndices_t>, index_type: Out<cudnnIndicesType_t>,
    ) {
        let it = reducing.get()?;
        operation.write(it.operation).and(compute.write(it.compute)).and(nan.write(it.nan))?;
        indices.write(it.indices).and(index_type.write(it.index_type))
    }

    fn cudnnGetReductionIndicesSize(
        handle: Handle<Dnn>, reducing: Descriptor<Reducing>, a: Descriptor<Tensor>, c: Descriptor<Tensor>, out: Out<usize>,
    ) {
        handle.get().and(a.get())?;
        out.write(reducing.get()?.size_of_indices(&c.get()?)?)
    }

    fn cudnnGetReductionWorkspaceSize(
        handle: Handle<Dnn>, reducing: Descriptor<Reducing>, a: Descriptor<Tensor>, c: Descriptor<Tensor>, out: Out<usize>,
    ) {
        handle.get().and(reducing.get()).and(a.get()).and(c.get()).and(out.write(0))
    }

    fn cudnnReduceTensor(
        handle: Handle<Dnn>, reducing: Descriptor<Reducing>, indices: Ptr, indices_size: usize, _workspace: Ptr,
        _workspace_size: usize, alpha: Scalar, a_tensor: Descriptor<Tensor>, a: Ptr, beta: Scalar,
        c_tensor: Descriptor<Tensor>, c: Ptr,
    ) {
        let (it, input, output) = (reducing.get()?, a_tensor.get()?, Output::new(handle, (c_tensor, c), alpha, beta)?);
        let needed = it.size_of_indices(&output.tensor)?;
        require(needed == 0 || (!indices.is_null() && indices_size >= needed))?;
        let x = input.view(a)?.load().at_least(Precision::of(it.compute.element()?));
        let (result, _memory) = it.operation.reduce(output.stream, x.clone(), [&input.shape, output.shape()], it.nan)?;
        if needed > 0 {
            it.find(x, &input.shape, result.clone(), &output, indices)?;
        }
        output.store(result)
    }
}
