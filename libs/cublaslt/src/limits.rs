//! The exports that do less than NVIDIA's.

shim::limits! {
    partial cublasLtMatmul:
        "There are no tiled layouts, and no scales by blocks.";
    partial cublasLtMatrixTransform:
        "It takes real types, in row-major or column-major order.";
    partial cublasLtMatmulAlgoGetHeuristic cublasLtMatmulAlgoGetIds cublasLtMatmulAlgoInit:
        "There is one algorithm, which every id and every type gives.";
    no_effect cublasLtMatmulAlgoConfigSetAttribute cublasLtMatmulPreferenceSetAttribute:
        "It is only kept. rocBLAS picks its own kernel.";
}
