//! The exports that do less than NVIDIA's.

shim::limits! {
    no_effect cublasSetWorkspace_v2:
        "The area is not used, since rocBLAS has its own for each stream.";
    no_effect cublasSetMathMode cublasSetEmulationStrategy:
        "It is only kept. Every mode gets full precision.";
    no_effect cublasSetEnvironmentMode:
        "It is private to NVIDIA's libraries. cuSOLVER needs only that it succeeds.";
    no_effect cublasSetSmCountTarget:
        "It is only kept.";
    partial cublasSgetrsBatched cublasDgetrsBatched cublasCgetrsBatched cublasZgetrsBatched:
        "It needs pivots.";
    partial cublasGemmEx cublasGemmBatchedEx cublasGemmStridedBatchedEx cublasGemmGroupedBatchedEx cublasSgemmEx
        cublasCgemmEx cublasCgemm3mEx:
        "There are no 8-bit floats, 8-bit integers give only 32-bit integers, and each size is below 2^31.";
    partial cublasSgemmGroupedBatched cublasDgemmGroupedBatched:
        "Each size is below 2^31.";
    partial cublasCopyEx cublasSwapEx cublasAsumEx cublasRotmEx cublasRotgEx cublasRotmgEx cublasCsyrkEx cublasCsyrk3mEx
        cublasCherkEx cublasCherk3mEx:
        "All operands have one type, in single or double precision, and each size is below 2^31.";
    partial cublasIamaxEx cublasIaminEx:
        "There are no 16-bit floats.";
}
