//! Products that hipBLASLt does in one kernel, with their scales, bias and activation. It serves only some GPUs and types.

use std::collections::BTreeMap;

use config::libraries;
use parking_lot::Mutex;
use shim::rocm::Owned;

use crate::epilogue::{CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_RELU};
use crate::matmul::is_8_bit_float;
use crate::prelude::*;

static HIPBLASLT: Rocm = Rocm::new(libraries::HIPBLASLT, None, |_| Kind::Failed);
/// A call names its stream.
static HANDLES: PerQueue = PerQueue::new(hipblasLtCreate, |_, _| Ok(()));

const MOST_KNOWN_PRODUCTS: usize = 4096;

constants! {
    i32: HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 0, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 1,
    HIPBLASLT_MATMUL_DESC_TRANSA = 0, HIPBLASLT_MATMUL_DESC_TRANSB = 1, HIPBLASLT_MATMUL_DESC_EPILOGUE = 2,
    HIPBLASLT_MATMUL_DESC_BIAS_POINTER = 3, HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 4,
    HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER = 5, HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER = 6, HIPBLAS_COMPUTE_32F = 2,
    HIPBLAS_OP_N = 111, HIPBLAS_OP_T = 112,
}

/// It starts with the algorithm.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct hipblasLtMatmulHeuristicResult_t([u64; 7]);

shim::sizes!(hipblasLtMatmulHeuristicResult_t = 56);

// Its element types and its epilogues have NVIDIA's numbers.
rocm_functions! {
    in HIPBLASLT;
    hipblasLtCreate, hipblasLtMatmulPreferenceCreate(made: &mut Raw);
    hipblasLtMatrixLayoutDestroy, hipblasLtMatmulDescDestroy, hipblasLtMatmulPreferenceDestroy(object: Raw);
    hipblasLtMatrixLayoutCreate(made: &mut Raw, element: i32, rows: i64, columns: i64, ld: i64);
    hipblasLtMatmulDescCreate(made: &mut Raw, compute: i32, scalars: i32);
    hipblasLtMatrixLayoutSetAttribute, hipblasLtMatmulDescSetAttribute(object: Raw, attribute: i32, value: Ptr, size: usize);
    hipblasLtMatmulAlgoGetHeuristic(
        handle: Raw, operation: Raw, a: Raw, b: Raw, c: Raw, d: Raw, preference: Raw, wanted: i32,
        best: &mut hipblasLtMatmulHeuristicResult_t, count: &mut i32,
    );
    hipblasLtMatmul(
        handle: Raw, operation: Raw, alpha: Ptr, a: Ptr, a_layout: Raw, b: Ptr, b_layout: Raw, beta: Ptr, c: Ptr,
        c_layout: Raw, d: Ptr, d_layout: Raw, algorithm: &hipblasLtMatmulHeuristicResult_t, workspace: Ptr,
        workspace_size: usize, stream: Raw,
    );
}

pub struct Fused {
    pub stream: Stream,
    pub operation: Operation,
    /// A and B after their operations, then C and D.
    pub layouts: [Layout; 4],
    pub bias_type: cudaDataType,
}

fn set<T>(setter: fn(Raw, i32, Ptr, usize) -> Result, object: &Owned, attribute: i32, value: T) -> Result {
    // SAFETY: hipBLASLt copies the value.
    setter(object.raw, attribute, unsafe { Ptr::of(&value) }, size_of::<T>())
}

/// As it lies in memory, by columns.
fn describe(layout: Layout, count: i32) -> Result<Owned> {
    let it = if layout.is_row_major() { layout.transposed() } else { layout };
    let create = |made: &mut Raw| hipblasLtMatrixLayoutCreate(made, it.element.0, it.rows, it.columns, it.ld);
    let (twin, setter) = (Owned::new(create, hipblasLtMatrixLayoutDestroy)?, hipblasLtMatrixLayoutSetAttribute);
    set(setter, &twin, HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count)?;
    set(setter, &twin, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, it.batch_stride()).map(|()| twin)
}

fn is_installed_for(context: Context) -> bool {
    static KNOWN: Mutex<BTreeMap<Context, bool>> = Mutex::new(BTreeMap::new());
    *KNOWN.lock().entry(context).or_insert_with(|| HIPBLASLT.prepare(context).is_ok())
}

impl Fused {
    /// Gives whether hipBLASLt has done the work.
    pub fn run(&self, [alpha, beta]: [Ptr; 2], [a, b, c, d]: [Ptr; 4]) -> Result<bool> {
        if !self.means_the_same_there() || !is_installed_for(self.stream.context) {
            return Ok(false);
        }
        let (operation, twins) =
            (self.describe_operation()?, self.layouts.map(|it| describe(it, self.layouts[3].count)));
        let twins = twins.into_iter().collect::<Result<Vec<_>>>()?;
        let layouts: [Raw; 4] = std::array::from_fn(|index| twins[index].raw);
        let Some(algorithm) = self.algorithm(operation.raw, layouts)? else { return Ok(false) };
        let [la, lb, lc, ld] = layouts;
        self.stream.submit(&mut |turn| {
            let (handle, stream) = (HANDLES.handle_for(turn)?, Raw::stream_of(turn));
            hipblasLtMatmul(
                handle,
                operation.raw,
                alpha,
                a,
                la,
                b,
                lb,
                beta,
                c,
                lc,
                d,
                ld,
                &algorithm,
                Ptr::NULL,
                0,
                stream,
            )
        })?;
        Ok(true)
    }

    fn means_the_same_there(&self) -> bool {
        let (it, [a, _, c, d]) = (&self.operation, self.layouts);
        let activations = [0, CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_GELU];
        activations.contains(&(it.epilogue & !CUBLASLT_EPILOGUE_BIAS))
            && it.compute.precision().is_ok_and(|precision| precision == CUDA_R_32F)
            && (it.scalar_type, it.pointer_mode) == (CUDA_R_32F, CUBLAS_POINTER_MODE_HOST)
            && (it.a_scale_mode, it.b_scale_mode, it.bias_stride, it.d_maximum) == (0, 0, 0, Ptr::NULL)
            && (is_8_bit_float(a.element) || it.a_scale.is_null() && it.b_scale.is_null())
            && (matches!(d.element, CUDA_R_16F | CUDA_R_16BF | CUDA_R_32F) && c.element == d.element)
            && (!c.is_row_major() && !d.is_row_major() && a.rows * a.columns * d.columns > 0)
    }

    fn describe_operation(&self) -> Result<Owned> {
        let create = |made: &mut Raw| hipblasLtMatmulDescCreate(made, HIPBLAS_COMPUTE_32F, CUDA_R_32F.0);
        let (it, twin) = (&self.operation, Owned::new(create, hipblasLtMatmulDescDestroy)?);
        let turned = |index: usize| if self.layouts[index].is_row_major() { HIPBLAS_OP_T } else { HIPBLAS_OP_N };
        for (attribute, number) in [
            (HIPBLASLT_MATMUL_DESC_TRANSA, turned(0)),
            (HIPBLASLT_MATMUL_DESC_TRANSB, turned(1)),
            (HIPBLASLT_MATMUL_DESC_EPILOGUE, it.epilogue as i32),
            (HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, self.bias_type.0),
        ] {
            set(hipblasLtMatmulDescSetAttribute, &twin, attribute, number)?;
        }
        let addresses = [
            (HIPBLASLT_MATMUL_DESC_BIAS_POINTER, it.bias),
            (HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER, it.a_scale),
            (HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER, it.b_scale),
        ];
        for (attribute, address) in addresses.into_iter().filter(|(_, address)| !address.is_null()) {
            set(hipblasLtMatmulDescSetAttribute, &twin, attribute, address)?;
        }
        Ok(twin)
    }

    /// One that needs no work area. Asking takes longer than a small product, so the answers are kept.
    fn algorithm(&self, operation: Raw, [a, b, c, d]: [Raw; 4]) -> Result<Option<hipblasLtMatmulHeuristicResult_t>> {
        type Key = (Context, [[i64; 7]; 4], u32, cudaDataType, [bool; 2]);
        static KNOWN: Mutex<BTreeMap<Key, Option<hipblasLtMatmulHeuristicResult_t>>> = Mutex::new(BTreeMap::new());
        let numbers =
            |it: Layout| [it.element.0.into(), it.order.into(), it.count.into(), it.rows, it.columns, it.ld, it.stride];
        let scales = [self.operation.a_scale, self.operation.b_scale].map(Ptr::is_null);
        let key = (self.stream.context, self.layouts.map(numbers), self.operation.epilogue, self.bias_type, scales);
        if let Some(&known) = KNOWN.lock().get(&key) {
            return Ok(known);
        }
        let preference = Owned::new(hipblasLtMatmulPreferenceCreate, hipblasLtMatmulPreferenceDestroy)?;
        let (mut best, mut count) = (hipblasLtMatmulHeuristicResult_t::default(), 0);
        let ask = &mut |raw| {
            hipblasLtMatmulAlgoGetHeuristic(raw, operation, a, b, c, d, preference.raw, 1, &mut best, &mut count)
        };
        let found = (HANDLES.run(self.stream, ask).is_ok() && count > 0).then_some(best);
        let mut known = KNOWN.lock();
        if known.len() == MOST_KNOWN_PRODUCTS {
            known.clear();
        }
        Ok(*known.entry(key).or_insert(found))
    }
}
