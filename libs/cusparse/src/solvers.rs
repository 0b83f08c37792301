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

#[derive(Clone)]
struct Analysed {
    matrix: Arc<Owned>,
    /// The program's work area, which it must keep.
    buffer: Ptr,
}

type Analysis = Option<Analysed>;

#[derive(Clone, Copy)]
enum Stage {
    Measure,
    Analyse(Ptr),
    Solve,
}

impl Stage {
    /// Picks among rocSPARSE's numbers for the three.
    fn select(self, [measure, analyse, solve]: [i32; 3]) -> i32 {
        match self {
            Stage::Measure => measure,
            Stage::Analyse(_) => analyse,
            Stage::Solve => solve,
        }
    }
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
    /// `call` gets rocSPARSE's handle, the matrix, a place for the size, and the work area.
    fn advance(&self, stage: Stage, call: impl Fn(Raw, Raw, &mut usize, Ptr) -> Result) -> Result<usize> {
        require(self.a.shape[0] == self.a.shape[1])?;
        let analysis = self.analysis.get()?;
        let Analysed { matrix, buffer } = match stage {
            Stage::Measure => Analysed { matrix: Arc::new(self.a.describe()?), buffer: Ptr::NULL },
            Stage::Analyse(buffer) => {
                self.sparse.stream.settle()?;
                Analysed { matrix: Arc::new(self.a.describe()?.with_device_memory()), buffer }
            }
            Stage::Solve => analysis.ok_or(Kind::InvalidValue)?,
        };
        if self.a.entries > 0 {
            rocsparse_spmat_set_values(matrix.raw, self.a.values)?;
        }
        let size = self.sparse.measure(|raw, size| call(raw, matrix.raw, size, buffer))?;
        if let Stage::Analyse(_) = stage {
            self.analysis.set(Some(Analysed { matrix, buffer }))?;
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
        let (alpha, step) = (self.alpha, stage.select(stages));
        self.advance(stage, |raw, a, size, buffer| {
            rocsparse_spsv(raw, operation, alpha, a, x.raw, y.raw, compute, DEFAULT_ALGORITHM, step, size, buffer)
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
        let (alpha, step) = (self.alpha, stage.select(stages));
        self.advance(stage, |raw, a, size, buffer| {
            rocsparse_spsm(raw, op_a, op_x, alpha, a, x.raw, y.raw, compute, DEFAULT_ALGORITHM, step, size, buffer)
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
