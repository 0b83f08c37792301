//! The matrix product: rocBLAS's, then one pass over the result for the epilogue.

use elementwise::{Expression, Unary, View};

use crate::prelude::*;

/// A product that can be run.
pub struct Product {
    operation: Operation,
    /// A and B after their operations, then C and D.
    layouts: [Layout; 4],
}

impl Product {
    pub fn new(operation: Descriptor<Operation>, [a, b, c, d]: [Descriptor<Layout>; 4]) -> Result<Self> {
        let operation = operation.read()?;
        let (a, b) = (Layout::checked(a)?.after(operation.transa)?, Layout::checked(b)?.after(operation.transb)?);
        let (c, d) = (Layout::checked(c)?, Layout::checked(d)?);
        require(a.columns == b.rows && (a.rows, b.columns) == (d.rows, d.columns) && c.shape()[1..] == d.shape()[1..])?;
        require([a, b, c].iter().all(|it| (it.count == d.count || it.count == 1) && it.batch_mode == d.batch_mode))?;
        let product = Self { operation, layouts: [a, b, c, d] };
        product.refuse_unsupported().map(|()| product)
    }

    fn refuse_unsupported(&self) -> Result {
        let (it, [.., c, d]) = (&self.operation, self.layouts);
        let scales =
            [it.a_scale, it.b_scale, it.c_scale, it.d_scale, it.d_maximum, it.auxiliary_scale, it.auxiliary_maximum];
        let activations =
            [0, CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_GELU_AUX];
        let has_epilogue = it.epilogue != CUBLASLT_EPILOGUE_DEFAULT;
        let scalar_type = self.gemm([Ptr::NULL; 2], [Ptr::NULL; 4])?.scalar_type()?;
        let problems = [
            (it.scalar_type != scalar_type, "a type of scalars other than that of the sums"),
            (it.pointer_mode.known().is_err(), "a vector of scalars"),
            (scales.iter().any(|scale| !scale.is_null()), "scaling a matrix"),
            (it.transc != CUBLAS_OP_N || c.order != d.order, "a C that is laid out otherwise than D"),
            (it.fill != CUBLAS_FILL_MODE_FULL, "filling a triangle"),
            (!activations.contains(&self.activation()), "an epilogue other than bias, ReLU and GELU"),
            (has_epilogue && d.element != d.element.real(), "an epilogue on complex numbers"),
            (has_epilogue && d.batch_mode != CUBLASLT_BATCH_MODE_STRIDED, "an epilogue of a batch given by addresses"),
        ];
        problems.iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, what)| Err(Error::unsupported(what)))
    }

    fn activation(&self) -> u32 {
        self.operation.epilogue & !CUBLASLT_EPILOGUE_BIAS
    }

    /// rocBLAS knows only column-major matrices. A row-major D is its column-major transpose, which is `B' A'`.
    fn gemm(&self, scalars: [Ptr; 2], addresses: [Ptr; 4]) -> Result<Gemm> {
        let (mut layouts, mut addresses) = (self.layouts, addresses);
        let mut is_conjugated = [self.operation.transa, self.operation.transb].map(|it| it == CUBLAS_OP_C);
        if layouts[3].is_row_major() {
            layouts = layouts.map(Layout::transposed);
            layouts.swap(0, 1);
            addresses.swap(0, 1);
            is_conjugated.swap(0, 1);
        }
        let operation = |index: usize| {
            let layout = layouts[index];
            match (layout.is_row_major(), is_conjugated[index] && layout.element != layout.element.real()) {
                (false, false) => Ok(CUBLAS_OP_N),
                (true, false) => Ok(CUBLAS_OP_T),
                (true, true) => Ok(CUBLAS_OP_C),
                (false, true) => Err(Error::unsupported("conjugating a matrix whose order is not that of D")),
            }
        };
        let matrix = |index: usize| {
            let layout = layouts[index];
            Matrix::new(addresses[index], layout.element, layout.ld).with_stride(layout.batch_stride())
        };
        let ([a, _, _, d], count) = (layouts, layouts[3].count.into());
        Ok(Gemm {
            operations: [operation(0)?, operation(1)?],
            sizes: [d.rows, d.columns, a.columns],
            scalars,
            matrices: std::array::from_fn(matrix),
            batch: if d.batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY {
                Batch::Listed(count)
            } else {
                Batch::Strided(count)
            },
            precision: self.operation.compute.precision()?,
        })
    }

    fn run(mut self, stream: Stream, scalars: [Ptr; 2], [a, b, mut c, d]: [Ptr; 4]) -> Result {
        // With a beta of 0 there need be no C.
        if c.is_null() {
            (c, self.layouts[2]) = (d, self.layouts[3]);
        }
        // What is wrong with the epilogue must be found before D is written.
        let epilogue = self.epilogue(d)?;
        ROCBLAS.prepare(stream.context)?;
        self.gemm(scalars, [a, b, c, d])?.run(&Session::on(stream).with_pointer_mode(self.operation.pointer_mode))?;
        let shape = self.layouts[3].shape();
        epilogue.into_iter().try_for_each(|(target, value)| target.assign(stream, &shape, value))
    }

    /// The passes after the product, each with the array that it writes.
    fn epilogue(&self, d: Ptr) -> Result<Vec<(View, Expression)>> {
        if self.operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT {
            return Ok(Vec::new());
        }
        let output = self.layouts[3].view(d)?;
        let sum = self.bias()?.iter().fold(output.load(), |sum, bias| sum + bias.load());
        Ok(match self.activation() {
            CUBLASLT_EPILOGUE_RELU => vec![(output, sum.relu())],
            CUBLASLT_EPILOGUE_GELU => vec![(output, sum.apply(Unary::Gelu))],
            CUBLASLT_EPILOGUE_GELU_AUX => vec![(self.auxiliary()?, sum.clone()), (output, sum.apply(Unary::Gelu))],
            _ => vec![(output, sum)],
        })
    }

    /// One value for each row.
    fn bias(&self) -> Result<Option<View>> {
        let Operation { epilogue, bias, bias_type, bias_stride, .. } = self.operation;
        let is_wanted = epilogue & CUBLASLT_EPILOGUE_BIAS != 0;
        require(!is_wanted || !bias.is_null())?;
        Ok(is_wanted.then(|| View {
            address: bias,
            element: self.or_output_type(bias_type),
            strides: vec![bias_stride, 1, 0],
        }))
    }

    /// Where the input of the activation is kept for the backward pass.
    fn auxiliary(&self) -> Result<View> {
        let Operation { auxiliary, auxiliary_type, auxiliary_ld: ld, auxiliary_stride: stride, .. } = self.operation;
        let layout = Layout { element: self.or_output_type(auxiliary_type), ld, stride, ..self.layouts[3] };
        layout.validated()?.view(auxiliary)
    }

    fn or_output_type(&self, element: cudaDataType) -> cudaDataType {
        if element == UNSET { self.layouts[3].element } else { element }
    }
}

exports! {
    fn cublasLtMatmul(
        handle: Ptr, operation: Descriptor<Operation>, alpha: Ptr, a: Ptr, a_layout: Descriptor<Layout>, b: Ptr,
        b_layout: Descriptor<Layout>, beta: Ptr, c: Ptr, c_layout: Descriptor<Layout>, d: Ptr,
        d_layout: Descriptor<Layout>, _algorithm: Ptr, _workspace: Ptr, _workspace_size: usize, stream: CUstream,
    ) {
        let stream = stream_for(handle, stream)?;
        Product::new(operation, [a_layout, b_layout, c_layout, d_layout])?.run(stream, [alpha, beta], [a, b, c, d])
    }
}
