//! The exports that do less than NVIDIA's.

shim::limits! {
    partial cusparseSpMV cusparseSpMM:
        "The algorithm is a hint, and 16-bit floats are computed on copies in single precision.";
    partial cusparseSDDMM:
        "There are no batches, and 16-bit floats are computed on copies in single precision.";
    partial cusparseSpGEMM_compute:
        "It cannot add to a matrix that has entries.";
    no_effect cusparseSpMV_preprocess cusparseSpMM_preprocess cusparseSDDMM_preprocess:
        "It only checks its arguments. The algorithms that are used need no analysis.";
    no_effect cusparseSpGEMM_workEstimation:
        "It only checks its arguments. rocSPARSE needs no estimate.";
}
