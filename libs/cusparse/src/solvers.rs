//! Triangular solves, for a vector and for a matrix.
//!
//! rocSPARSE keeps its analysis in the matrix's descriptor, and cuSPARSE in one of its own. So ours of the latter holds
//! a descriptor of the matrix.

use std::sync::Arc;

use crate::prelude::*;

constants! {
    i32: rocsparse_spsv_stage_buffer_size = 1, rocsparse_spsv_stage_preprocess = 2, rocsparse_spsv_stage_compute = 3,
    rocsparse_spsm_stage_buffer_size = 1, rocsparse_spsm_stage_preprocess = 2, rocsparse_spsm_stage_compute = 3,
}

rocm_functions! {
    in ROCSPARSE;
    rocsparse_spsv(
        handle: Raw, operation: rocsparse_operation, alpha: Ptr, a: Raw, x: Raw, y: Raw, compute: rocsparse_datatype,
        algorithm: i32, stage: i32, size: &mut usize, buffer: Ptr,
    );
    rocsparse_spsm(
        handle: Raw, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: Ptr, a: Raw, b: Raw, c: Raw,
        compute: rocsparse_datatype, algorithm: i32, stage: i32, size: &mut usize, buffer: Ptr,
    );
    rocsparse_spmat_set_values(matrix: Raw, values: Ptr);
}

/// The analysed matrix, and the program's work area, which it must keep.
type Analysis = Option<(Arc<Owned>, Ptr)>;

#[derive(Clone, Copy)]
enum Stage {
    Measure,
    Analyse(Ptr),
    Solve,
}

/// A call's arguments: `op(A) Y = alpha op(X)`.
struct System<Dense> {
    sparse: Sparse,
    operations: [cusparseOperation_t; 2],
    alpha: Ptr,
    a: SparseMatrix,
    sides: [Dense; 2],
    compute: cudaDataType,
    analysis: Handle<Analysis>,
}

impl<Dense> System<Dense> {
    /// `call` gets rocSPARSE's handle, the matrix, the index of the stage, a place for the size, and the work area.
    fn advance(&self, stage: Stage, call: impl Fn(Raw, Raw, usize, &mut usize, Ptr) -> Result) -> Result<usize> {
        require(self.a.shape[0] == self.a.shape[1])?;
        let analysis = self.analysis.get()?;
        let (index, (matrix, buffer)) = match stage {
            Stage::Measure => (0, (Arc::new(self.a.describe()?), Ptr::NULL)),
            Stage::Analyse(buffer) => (1, (Arc::new(self.a.describe()?), buffer)),
            Stage::Solve => (2, analysis.clone().ok_or(Kind::InvalidValue)?),
        };
        if self.a.entries > 0 {
            rocsparse_spmat_set_values(matrix.raw, self.a.values)?;
        }
        let size = self.sparse.measure(|raw, size| call(raw, matrix.raw, index, size, buffer))?;
        if let Stage::Analyse(_) = stage {
            self.analysis.set(Some((matrix, buffer)))?;
        }
        Ok(size)
    }
}

impl System<DenseVector> {
    fn run(&self, stage: Stage) -> Result<usize> {
        let ([x, y], operation) = (self.sides, self.operations[0].translate()?);
        check_product(self.a.shape, [y.size, 1], [x.size, 1])?;
        let (compute, x, y) =
            (uniform(self.compute, [self.a.element, x.element, y.element])?, x.describe()?, y.describe()?);
        let stages = [rocsparse_spsv_stage_buffer_size, rocsparse_spsv_stage_preprocess, rocsparse_spsv_stage_compute];
        self.advance(stage, |raw, a, index, size, buffer| {
            rocsparse_spsv(
                raw,
                operation,
                self.alpha,
                a,
                x.raw,
                y.raw,
                compute,
                DEFAULT_ALGORITHM,
                stages[index],
                size,
                buffer,
            )
        })
    }
}

impl System<DenseMatrix> {
    fn run(&self, stage: Stage) -> Result<usize> {
        let ([x, y], [op_a, op_x]) = (self.sides, self.operations);
        check_product(self.a.shape, y.shape, op_x.shape_of(x.shape)?)?;
        let (compute, x, y) =
            (uniform(self.compute, [self.a.element, x.element, y.element])?, x.describe()?, y.describe()?);
        let (op_a, op_x) = (op_a.translate()?, op_x.translate()?);
        let stages = [rocsparse_spsm_stage_buffer_size, rocsparse_spsm_stage_preprocess, rocsparse_spsm_stage_compute];
        self.advance(stage, |raw, a, index, size, buffer| {
            rocsparse_spsm(
                raw,
                op_a,
                op_x,
                self.alpha,
                a,
                x.raw,
                y.raw,
                compute,
                DEFAULT_ALGORITHM,
                stages[index],
                size,
                buffer,
            )
        })
    }
}

/// Exports the three calls of a solver. The algorithm is a hint.
macro_rules! solvers {
    ($($measure:ident, $analyse:ident, $solve:ident: ($($operation:ident),+) => $operations:expr, $dense:ty;)*) => {$(
        solvers!(@one $measure, ($($operation),+), $operations, $dense,
            |it, out: Out<usize>| out.write(it.run(Stage::Measure)?));
        solvers!(@one $analyse, ($($operation),+), $operations, $dense,
            |it, buffer: Ptr| it.run(Stage::Analyse(buffer)).map(drop));
        solvers!(@one $solve, ($($operation),+), $operations, $dense, |it| it.run(Stage::Solve).map(drop));
    )*};
    (
        @one $name:ident, ($($operation:ident),+), $operations:expr, $dense:ty,
        |$it:ident $(, $last:ident: $type:ty)?| $step:expr
    ) => {
        exports! {
            fn $name(
                handle: Handle<Sparse>, $($operation: cusparseOperation_t,)+ alpha: Ptr, a: Handle<SparseMatrix>,
                x: Handle<$dense>, y: Handle<$dense>, compute: cudaDataType, _algorithm: i32,
                analysis: Handle<Analysis>,
                $($last: $type)?
            ) {
                let (sparse, a, sides) = (handle.get()?, a.get()?, [x.get()?, y.get()?]);
                let $it = System { sparse, operations: $operations, alpha, a, sides, compute, analysis };
                $step
            }
        }
    };
}

solvers! {
    cusparseSpSV_bufferSize, cusparseSpSV_analysis, cusparseSpSV_solve:
        (op_a) => [op_a, CUSPARSE_OPERATION_NON_TRANSPOSE], DenseVector;
    cusparseSpSM_bufferSize, cusparseSpSM_analysis, cusparseSpSM_solve: (op_a, op_x) => [op_a, op_x], DenseMatrix;
}

exports! {
    fn cusparseSpSV_createDescr, cusparseSpSM_createDescr(out: Out<Handle<Analysis>>) {
        Handle::create(out, None)
    }

    fn cusparseSpSV_destroyDescr, cusparseSpSM_destroyDescr(analysis: Handle<Analysis>) {
        analysis.destroy_if_any()
    }
}
