//! The choice of algorithm. There is one, which needs no work area: rocBLAS picks its own kernel.

use crate::matmul::Product;
use crate::prelude::*;

const ONLY_ID: i32 = 0;

descriptor! {
    /// A program can tune it, to no effect.
    Algorithm in 64, cublasLtMatmulAlgoConfigSetAttribute, cublasLtMatmulAlgoConfigGetAttribute {
        CUBLASLT_ALGO_CONFIG_ID = 0 => id: i32 = ONLY_ID,
        CUBLASLT_ALGO_CONFIG_TILE_ID = 1 => tile: u32 = 0,
        CUBLASLT_ALGO_CONFIG_SPLITK_NUM = 2 => splits: i32 = 1,
        CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME = 3 => reduction: u32 = 0,
        CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING = 4 => swizzling: u32 = 0,
        CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION = 5 => option: u32 = 0,
        CUBLASLT_ALGO_CONFIG_STAGES_ID = 6 => stages: u32 = 0,
        CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID = 7 => inner_shape: u16 = 0,
        CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID = 8 => cluster_shape: u16 = 0,
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct cublasLtMatmulHeuristicResult_t {
    algorithm: Algorithm,
    rest_of_algorithm: [u8; 64 - size_of::<Algorithm>()],
    workspace_size: usize,
    state: u32,
    waves: f32,
    reserved: [i32; 4],
}

shim::sizes!(cublasLtMatmulHeuristicResult_t = 96);

const ONLY_RESULT: cublasLtMatmulHeuristicResult_t = cublasLtMatmulHeuristicResult_t {
    algorithm: Algorithm::DEFAULT,
    rest_of_algorithm: [0; _],
    workspace_size: 0,
    state: CUBLAS_STATUS_SUCCESS,
    waves: 1.0,
    reserved: [0; 4],
};

exports! {
    fn cublasLtMatmulAlgoGetHeuristic(
        handle: Ptr, operation: Descriptor<Operation>, a: Descriptor<Layout>, b: Descriptor<Layout>,
        c: Descriptor<Layout>, d: Descriptor<Layout>, preference: Descriptor<Preference>, wanted: i32,
        results: Out<cublasLtMatmulHeuristicResult_t>, count: Out<i32>,
    ) {
        stream_for(handle, CUstream::NULL)?;
        count.write(0)?;
        preference.read().and(require(wanted > 0))?;
        Product::new(operation, [a, b, c, d])?;
        results.write(ONLY_RESULT)?;
        count.write(1)
    }

    fn cublasLtMatmulAlgoCheck(
        handle: Ptr, operation: Descriptor<Operation>, a: Descriptor<Layout>, b: Descriptor<Layout>,
        c: Descriptor<Layout>, d: Descriptor<Layout>, algorithm: In<Algorithm>,
        result: Out<cublasLtMatmulHeuristicResult_t>,
    ) {
        stream_for(handle, CUstream::NULL)?;
        Product::new(operation, [a, b, c, d])?;
        result.write(cublasLtMatmulHeuristicResult_t { algorithm: algorithm.read()?, ..ONLY_RESULT })
    }

    fn cublasLtMatmulAlgoGetIds(
        handle: Ptr, _compute: cublasComputeType_t, _scalars: cudaDataType, _a: cudaDataType, _b: cudaDataType,
        _c: cudaDataType, _d: cudaDataType, wanted: i32, ids: Out<i32>, count: Out<i32>,
    ) {
        stream_for(handle, CUstream::NULL)?;
        require(wanted > 0)?;
        ids.write(ONLY_ID)?;
        count.write(1)
    }

    /// A program may have stored the number of one of NVIDIA's algorithms. Every number gives ours.
    fn cublasLtMatmulAlgoInit(
        handle: Ptr, _compute: cublasComputeType_t, _scalars: cudaDataType, _a: cudaDataType, _b: cudaDataType,
        _c: cudaDataType, _d: cudaDataType, id: i32, out: Out<Algorithm>,
    ) {
        stream_for(handle, CUstream::NULL)?;
        require(id >= 0)?;
        out.write(Algorithm { id, ..Algorithm::DEFAULT })
    }
}
