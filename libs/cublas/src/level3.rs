//! BLAS level 3: matrices. A `3m` product may save a multiplication, and here is the ordinary one.

use crate::prelude::*;

forward_in_both_widths! {
    cublasSdgmm => rocblas_sdgmm, cublasDdgmm => rocblas_ddgmm, cublasCdgmm => rocblas_cdgmm,
    cublasZdgmm => rocblas_zdgmm
    (
        mode: cublasSideMode_t, m: Int, n: Int, a: Ptr, lda: Leading<Int>, x: Ptr, incx: Int, c: Ptr,
        ldc: Leading<Int>,
    );

    cublasSgeam => rocblas_sgeam, cublasDgeam => rocblas_dgeam, cublasCgeam => rocblas_cgeam,
    cublasZgeam => rocblas_zgeam
    (
        transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>,
        beta: Ptr, b: Ptr, ldb: Leading<Int>, c: Ptr, ldc: Leading<Int>,
    );

    cublasSgemm_v2 => rocblas_sgemm, cublasDgemm_v2 => rocblas_dgemm, cublasCgemm_v2 => rocblas_cgemm,
    cublasZgemm_v2 => rocblas_zgemm, cublasHgemm => rocblas_hgemm, cublasCgemm3m => rocblas_cgemm,
    cublasZgemm3m => rocblas_zgemm
    (
        transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, k: Int, alpha: Ptr, a: Ptr,
        lda: Leading<Int>, b: Ptr, ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasSgemmBatched => rocblas_sgemm_batched, cublasDgemmBatched => rocblas_dgemm_batched,
    cublasCgemmBatched => rocblas_cgemm_batched, cublasZgemmBatched => rocblas_zgemm_batched,
    cublasHgemmBatched => rocblas_hgemm_batched, cublasCgemm3mBatched => rocblas_cgemm_batched
    (
        transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, k: Int, alpha: Ptr, a: Ptr,
        lda: Leading<Int>, b: Ptr, ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>, batch_count: Int,
    );

    cublasSgemmStridedBatched => rocblas_sgemm_strided_batched,
    cublasDgemmStridedBatched => rocblas_dgemm_strided_batched,
    cublasCgemmStridedBatched => rocblas_cgemm_strided_batched,
    cublasZgemmStridedBatched => rocblas_zgemm_strided_batched,
    cublasHgemmStridedBatched => rocblas_hgemm_strided_batched,
    cublasCgemm3mStridedBatched => rocblas_cgemm_strided_batched
    (
        transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, k: Int, alpha: Ptr, a: Ptr,
        lda: Leading<Int>, stride_a: i64, b: Ptr, ldb: Leading<Int>, stride_b: i64, beta: Ptr, c: Ptr,
        ldc: Leading<Int>, stride_c: i64, batch_count: Int,
    );

    cublasChemm_v2 => rocblas_chemm, cublasZhemm_v2 => rocblas_zhemm
    (
        side: cublasSideMode_t, uplo: cublasFillMode_t, m: Int, n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, b: Ptr,
        ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasCher2k_v2 => rocblas_cher2k, cublasZher2k_v2 => rocblas_zher2k
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, n: Int, k: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>,
        b: Ptr, ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasCherk_v2 => rocblas_cherk, cublasZherk_v2 => rocblas_zherk
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, n: Int, k: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>,
        beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasCherkx => rocblas_cherkx, cublasZherkx => rocblas_zherkx
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, n: Int, k: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>,
        b: Ptr, ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasSsymm_v2 => rocblas_ssymm, cublasDsymm_v2 => rocblas_dsymm, cublasCsymm_v2 => rocblas_csymm,
    cublasZsymm_v2 => rocblas_zsymm
    (
        side: cublasSideMode_t, uplo: cublasFillMode_t, m: Int, n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, b: Ptr,
        ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasSsyr2k_v2 => rocblas_ssyr2k, cublasDsyr2k_v2 => rocblas_dsyr2k, cublasCsyr2k_v2 => rocblas_csyr2k,
    cublasZsyr2k_v2 => rocblas_zsyr2k
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, n: Int, k: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>,
        b: Ptr, ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasSsyrk_v2 => rocblas_ssyrk, cublasDsyrk_v2 => rocblas_dsyrk, cublasCsyrk_v2 => rocblas_csyrk,
    cublasZsyrk_v2 => rocblas_zsyrk
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, n: Int, k: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>,
        beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasSsyrkx => rocblas_ssyrkx, cublasDsyrkx => rocblas_dsyrkx, cublasCsyrkx => rocblas_csyrkx,
    cublasZsyrkx => rocblas_zsyrkx
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, n: Int, k: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>,
        b: Ptr, ldb: Leading<Int>, beta: Ptr, c: Ptr, ldc: Leading<Int>,
    );

    cublasStrmm_v2 => rocblas_strmm, cublasDtrmm_v2 => rocblas_dtrmm, cublasCtrmm_v2 => rocblas_ctrmm,
    cublasZtrmm_v2 => rocblas_ztrmm
    (
        side: cublasSideMode_t, uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, m: Int,
        n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, b: Ptr, ldb: Leading<Int>, c: Ptr, ldc: Leading<Int>,
    );

    cublasStrsm_v2 => rocblas_strsm, cublasDtrsm_v2 => rocblas_dtrsm, cublasCtrsm_v2 => rocblas_ctrsm,
    cublasZtrsm_v2 => rocblas_ztrsm
    (
        side: cublasSideMode_t, uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, m: Int,
        n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, b: Ptr, ldb: Leading<Int>,
    );

    cublasStrsmBatched => rocblas_strsm_batched, cublasDtrsmBatched => rocblas_dtrsm_batched,
    cublasCtrsmBatched => rocblas_ctrsm_batched, cublasZtrsmBatched => rocblas_ztrsm_batched
    (
        side: cublasSideMode_t, uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, m: Int,
        n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, b: Ptr, ldb: Leading<Int>, batch_count: Int,
    );
}
