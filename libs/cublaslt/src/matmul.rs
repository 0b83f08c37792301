//! The matrix product. A plain one is rocBLAS's alone. Any other that hipBLASLt does not take leaves rocBLAS's sums
//! unrounded in a scratch array, from which the epilogue makes the result.

use elementwise::{Array, Expression, View};

use crate::epilogue::Epilogue;
use crate::fused::Fused;
use crate::prelude::*;

constants! {
    i32: CUBLASLT_POINTER_MODE_HOST = 0, CUBLASLT_POINTER_MODE_DEVICE = 1, CUBLASLT_POINTER_MODE_DEVICE_VECTOR = 2,
    CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO = 3, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST = 4,
    CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F = 0, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F = 3,
}

/// A product that can be run.
#[derive(Clone, Copy)]
pub struct Product {
    operation: Operation,
    /// A and B after their operations, then C and D.
    layouts: [Layout; 4],
}

impl Product {
    pub fn new(operation: Descriptor<Operation>, [a, b, c, d]: [Descriptor<Layout>; 4]) -> Result<Self> {
        let operation = operation.read()?;
        let (a, b) = (Layout::checked(a)?.after(operation.transa)?, Layout::checked(b)?.after(operation.transb)?);
        let (c, d) = (Layout::checked(c)?.after(operation.transc)?, Layout::checked(d)?);
        require(a.columns == b.rows && (a.rows, b.columns) == (d.rows, d.columns) && c.shape()[1..] == d.shape()[1..])?;
        require([a, b, c].iter().all(|it| (it.count == d.count || it.count == 1) && it.batch_mode == d.batch_mode))?;
        let product = Self { operation, layouts: [a, b, c, d] };
        product.refuse_unsupported().map(|()| product)
    }

    fn is_plain(&self) -> bool {
        let (it, [a, _, c, d]) = (&self.operation, self.layouts);
        it.epilogue == CUBLASLT_EPILOGUE_DEFAULT
            && it.pointer_mode.known().is_ok()
            && [it.a_scale, it.b_scale, it.c_scale, it.d_scale, it.d_maximum].iter().all(|it| it.is_null())
            && !is_8_bit_float(a.element)
            && d.element != CUDA_R_8I
            && (a.element, d.element) != (CUDA_R_8I, CUDA_R_32F)
            && (c.order, c.element) == (d.order, d.element)
    }

    fn refuse_unsupported(&self) -> Result {
        let (it, [a, b, c, d]) = (&self.operation, self.layouts);
        let is_plain = self.is_plain();
        let in_rocblas = if is_plain { *self } else { self.of_sums()? };
        let scalar_type = in_rocblas.gemm([Ptr::NULL; 2], [Ptr::NULL; 4])?.scalar_type()?;
        let scale_modes = [CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F];
        let takes_any_output = is_8_bit_float(a.element) && is_8_bit_float(b.element) || a.element == CUDA_R_8I;
        let is_usual_output = |element| element == a.element || element == scalar_type;
        let problems = [
            (is_plain && it.scalar_type != scalar_type, "a type of scalars other than that of the sums"),
            (
                !(0..=CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST).contains(&it.pointer_mode.0),
                "that pointer mode",
            ),
            (![it.a_scale_mode, it.b_scale_mode].iter().all(|it| scale_modes.contains(it)), "scaling by blocks"),
            (it.fill != CUBLAS_FILL_MODE_FULL, "filling a triangle"),
            (!Epilogue::is_known(it.epilogue), "that epilogue"),
            (!is_plain && d.element != d.element.real(), "an epilogue on complex numbers"),
            (!is_plain && d.batch_mode != CUBLASLT_BATCH_MODE_STRIDED, "an epilogue of a batch given by addresses"),
            (!takes_any_output && (c.element != d.element || !is_usual_output(d.element)), "that type of result"),
        ];
        problems.iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, what)| Err(Error::unsupported(what)))
    }

    /// The plain product that gives the sums. Every 8-bit float is also a half, which rocBLAS knows on every GPU.
    fn of_sums(&self) -> Result<Self> {
        let (compute, element) = match self.operation.compute.precision()? {
            CUDA_R_16F => (CUBLAS_COMPUTE_32F, CUDA_R_32F),
            precision => (self.operation.compute, precision),
        };
        let [a, b, _, d] = self.layouts;
        let [a, b] = [a, b].map(|it| if is_8_bit_float(it.element) { it.packed(CUDA_R_16F) } else { it });
        let operation = Operation { compute, scalar_type: element, ..Operation::DEFAULT };
        Ok(Self { operation, layouts: [a, b, d.packed(element), d.packed(element)] })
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

    fn run(mut self, stream: Stream, [alpha, beta]: [Ptr; 2], [a, b, mut c, d]: [Ptr; 4]) -> Result {
        // With a beta of 0 there need be no C.
        if c.is_null() {
            (c, self.layouts[2]) = (d, self.layouts[3]);
        }
        ROCBLAS.prepare(stream.context)?;
        if self.is_plain() {
            let session = Session::on(stream).with_pointer_mode(self.operation.pointer_mode);
            return self.gemm([alpha, beta], [a, b, c, d])?.run(&session);
        }
        // What is wrong with the arguments must be found before anything is written.
        let epilogue = Epilogue::new(stream, self.operation, self.layouts, [a, b, d])?;
        let (scalars, [alpha, beta]) = ([alpha, beta], self.factors(alpha, beta)?);
        let bias_type = epilogue.or_usual_type(self.operation.bias_type);
        if (Fused { stream, operation: self.operation, layouts: self.layouts, bias_type }).run(scalars, [a, b, c, d])? {
            return Ok(());
        }
        let sums = self.sums(stream, [a, b])?;
        let old = self.layouts[2].view(c)?.load();
        let value = scaled(alpha, sums.load()) + scaled(beta, old);
        epilogue.run(&sums, value)
    }

    fn sums(&self, stream: Stream, mut addresses: [Ptr; 2]) -> Result<Array> {
        let (plain, mut copies) = (self.of_sums()?, Vec::new());
        for ((address, own), wide) in addresses.iter_mut().zip(self.layouts).zip(plain.layouts) {
            if own.element != wide.element {
                let copy = wide.array(stream)?;
                copy.assign(stream, &own.shape(), own.view(*address)?.load())?;
                *address = copy.address;
                copies.push(copy);
            }
        }
        let sums = plain.layouts[3].array(stream)?;
        let one: u64 = match sums.element {
            CUDA_R_64F => 1f64.to_bits(),
            CUDA_R_32F => 1f32.to_bits().into(),
            _ => 1,
        };
        let scalars = [one, 0];
        // SAFETY: rocBLAS reads scalars on the host before it returns.
        let scalars = scalars.each_ref().map(|scalar| unsafe { Ptr::of(scalar) });
        let gemm = plain.gemm(scalars, [addresses[0], addresses[1], sums.address, sums.address])?;
        gemm.run(&Session::on(stream)).map(|()| sums)
    }

    /// What the sums are multiplied by, and what C is. `None` stands for 0.
    fn factors(&self, alpha: Ptr, beta: Ptr) -> Result<[Option<Expression>; 2]> {
        let it = &self.operation;
        let on_host = |scalar: Ptr| {
            // SAFETY: the pointer mode says so.
            let value = it.scalar_type.read(unsafe { scalar.on_host() })?;
            Ok::<_, Error>((value != 0.0).then(|| Expression::constant(value)))
        };
        let on_device = |address: Ptr, strides: [i64; 3]| {
            require(!address.is_null())?;
            Ok::<_, Error>(Some(View { address, element: it.scalar_type, strides: strides.into() }.load()))
        };
        let by_row = [it.alpha_stride, 1, 0];
        let [alpha, beta] = match it.pointer_mode.0 {
            CUBLASLT_POINTER_MODE_HOST => [on_host(alpha)?, on_host(beta)?],
            CUBLASLT_POINTER_MODE_DEVICE => [on_device(alpha, [0; 3])?, on_device(beta, [0; 3])?],
            CUBLASLT_POINTER_MODE_DEVICE_VECTOR => [on_device(alpha, by_row)?, on_device(beta, by_row)?],
            CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO => [on_device(alpha, by_row)?, None],
            _ => [on_device(alpha, by_row)?, on_host(beta)?],
        };
        let along = |mode, vector| if mode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F { [0; 3] } else { vector };
        let alpha = alpha.map(|alpha| times_scale(alpha, it.a_scale, along(it.a_scale_mode, [0, 1, 0])));
        let alpha = alpha.map(|alpha| times_scale(alpha, it.b_scale, along(it.b_scale_mode, [0, 0, 1])));
        let c_scale = if is_8_bit_float(self.layouts[2].element) { it.c_scale } else { Ptr::NULL };
        Ok([alpha, beta.map(|beta| times_scale(beta, c_scale, [0; 3]))])
    }
}

/// A factor of 0 hides a NaN.
fn scaled(factor: Option<Expression>, value: Expression) -> Expression {
    let Some(factor) = factor else { return Expression::constant(0.0) };
    Expression::of([factor, value], |[factor, value]| (factor * value).if_else(factor.ne(0.0), 0.0))
}

/// A scale that is not set is 1.
pub fn times_scale(value: Expression, address: Ptr, strides: [i64; 3]) -> Expression {
    if address.is_null() {
        value
    } else {
        value * View { address, element: CUDA_R_32F, strides: strides.into() }.load()
    }
}

pub fn is_8_bit_float(element: cudaDataType) -> bool {
    matches!(element, CUDA_R_8F_E4M3 | CUDA_R_8F_E5M2)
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
