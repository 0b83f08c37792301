//! BLAS level 2: a matrix and a vector.

use crate::prelude::*;

forward_in_both_widths! {
    cublasSgbmv_v2 => rocblas_sgbmv, cublasDgbmv_v2 => rocblas_dgbmv, cublasCgbmv_v2 => rocblas_cgbmv,
    cublasZgbmv_v2 => rocblas_zgbmv
    (
        trans: cublasOperation_t, m: Int, n: Int, kl: Int, ku: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, x: Ptr,
        incx: Int, beta: Ptr, y: Ptr, incy: Int,
    );

    cublasSgemv_v2 => rocblas_sgemv, cublasDgemv_v2 => rocblas_dgemv, cublasCgemv_v2 => rocblas_cgemv,
    cublasZgemv_v2 => rocblas_zgemv
    (
        trans: cublasOperation_t, m: Int, n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, x: Ptr, incx: Int, beta: Ptr,
        y: Ptr, incy: Int,
    );

    cublasSgemvBatched => rocblas_sgemv_batched, cublasDgemvBatched => rocblas_dgemv_batched,
    cublasCgemvBatched => rocblas_cgemv_batched, cublasZgemvBatched => rocblas_zgemv_batched,
    cublasHSHgemvBatched => rocblas_hshgemv_batched, cublasHSSgemvBatched => rocblas_hssgemv_batched,
    cublasTSSgemvBatched => rocblas_tssgemv_batched, cublasTSTgemvBatched => rocblas_tstgemv_batched
    (
        trans: cublasOperation_t, m: Int, n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, x: Ptr, incx: Int, beta: Ptr,
        y: Ptr, incy: Int, batch_count: Int,
    );

    cublasSgemvStridedBatched => rocblas_sgemv_strided_batched,
    cublasDgemvStridedBatched => rocblas_dgemv_strided_batched,
    cublasCgemvStridedBatched => rocblas_cgemv_strided_batched,
    cublasZgemvStridedBatched => rocblas_zgemv_strided_batched,
    cublasHSHgemvStridedBatched => rocblas_hshgemv_strided_batched,
    cublasHSSgemvStridedBatched => rocblas_hssgemv_strided_batched,
    cublasTSSgemvStridedBatched => rocblas_tssgemv_strided_batched,
    cublasTSTgemvStridedBatched => rocblas_tstgemv_strided_batched
    (
        trans: cublasOperation_t, m: Int, n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, stride_a: i64, x: Ptr,
        incx: Int, stride_x: i64, beta: Ptr, y: Ptr, incy: Int, stride_y: i64, batch_count: Int,
    );

    cublasSger_v2 => rocblas_sger, cublasDger_v2 => rocblas_dger, cublasCgerc_v2 => rocblas_cgerc,
    cublasZgerc_v2 => rocblas_zgerc, cublasCgeru_v2 => rocblas_cgeru, cublasZgeru_v2 => rocblas_zgeru
        (m: Int, n: Int, alpha: Ptr, x: Ptr, incx: Int, y: Ptr, incy: Int, a: Ptr, lda: Leading<Int>);

    cublasChbmv_v2 => rocblas_chbmv, cublasZhbmv_v2 => rocblas_zhbmv, cublasSsbmv_v2 => rocblas_ssbmv,
    cublasDsbmv_v2 => rocblas_dsbmv
    (
        uplo: cublasFillMode_t, n: Int, k: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, x: Ptr, incx: Int, beta: Ptr,
        y: Ptr, incy: Int,
    );

    cublasChemv_v2 => rocblas_chemv, cublasZhemv_v2 => rocblas_zhemv, cublasSsymv_v2 => rocblas_ssymv,
    cublasDsymv_v2 => rocblas_dsymv, cublasCsymv_v2 => rocblas_csymv, cublasZsymv_v2 => rocblas_zsymv
    (
        uplo: cublasFillMode_t, n: Int, alpha: Ptr, a: Ptr, lda: Leading<Int>, x: Ptr, incx: Int, beta: Ptr, y: Ptr,
        incy: Int,
    );

    cublasCher_v2 => rocblas_cher, cublasZher_v2 => rocblas_zher, cublasSsyr_v2 => rocblas_ssyr,
    cublasDsyr_v2 => rocblas_dsyr, cublasCsyr_v2 => rocblas_csyr, cublasZsyr_v2 => rocblas_zsyr
        (uplo: cublasFillMode_t, n: Int, alpha: Ptr, x: Ptr, incx: Int, a: Ptr, lda: Leading<Int>);

    cublasCher2_v2 => rocblas_cher2, cublasZher2_v2 => rocblas_zher2, cublasSsyr2_v2 => rocblas_ssyr2,
    cublasDsyr2_v2 => rocblas_dsyr2, cublasCsyr2_v2 => rocblas_csyr2, cublasZsyr2_v2 => rocblas_zsyr2
        (uplo: cublasFillMode_t, n: Int, alpha: Ptr, x: Ptr, incx: Int, y: Ptr, incy: Int, a: Ptr, lda: Leading<Int>);

    cublasChpmv_v2 => rocblas_chpmv, cublasZhpmv_v2 => rocblas_zhpmv, cublasSspmv_v2 => rocblas_sspmv,
    cublasDspmv_v2 => rocblas_dspmv
        (uplo: cublasFillMode_t, n: Int, alpha: Ptr, ap: Ptr, x: Ptr, incx: Int, beta: Ptr, y: Ptr, incy: Int);

    cublasChpr_v2 => rocblas_chpr, cublasZhpr_v2 => rocblas_zhpr, cublasSspr_v2 => rocblas_sspr,
    cublasDspr_v2 => rocblas_dspr
        (uplo: cublasFillMode_t, n: Int, alpha: Ptr, x: Ptr, incx: Int, ap: Ptr);

    cublasChpr2_v2 => rocblas_chpr2, cublasZhpr2_v2 => rocblas_zhpr2, cublasSspr2_v2 => rocblas_sspr2,
    cublasDspr2_v2 => rocblas_dspr2
        (uplo: cublasFillMode_t, n: Int, alpha: Ptr, x: Ptr, incx: Int, y: Ptr, incy: Int, ap: Ptr);

    cublasStbmv_v2 => rocblas_stbmv, cublasDtbmv_v2 => rocblas_dtbmv, cublasCtbmv_v2 => rocblas_ctbmv,
    cublasZtbmv_v2 => rocblas_ztbmv
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, n: Int, k: Int, a: Ptr,
        lda: Leading<Int>, x: Ptr, incx: Int,
    );

    cublasStbsv_v2 => rocblas_stbsv, cublasDtbsv_v2 => rocblas_dtbsv, cublasCtbsv_v2 => rocblas_ctbsv,
    cublasZtbsv_v2 => rocblas_ztbsv
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, n: Int, k: Int, a: Ptr,
        lda: Leading<Int>, x: Ptr, incx: Int,
    );

    cublasStpmv_v2 => rocblas_stpmv, cublasDtpmv_v2 => rocblas_dtpmv, cublasCtpmv_v2 => rocblas_ctpmv,
    cublasZtpmv_v2 => rocblas_ztpmv
        (uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, n: Int, ap: Ptr, x: Ptr, incx: Int);

    cublasStpsv_v2 => rocblas_stpsv, cublasDtpsv_v2 => rocblas_dtpsv, cublasCtpsv_v2 => rocblas_ctpsv,
    cublasZtpsv_v2 => rocblas_ztpsv
        (uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, n: Int, ap: Ptr, x: Ptr, incx: Int);

    cublasStrmv_v2 => rocblas_strmv, cublasDtrmv_v2 => rocblas_dtrmv, cublasCtrmv_v2 => rocblas_ctrmv,
    cublasZtrmv_v2 => rocblas_ztrmv
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, n: Int, a: Ptr, lda: Leading<Int>,
        x: Ptr, incx: Int,
    );

    cublasStrsv_v2 => rocblas_strsv, cublasDtrsv_v2 => rocblas_dtrsv, cublasCtrsv_v2 => rocblas_ctrsv,
    cublasZtrsv_v2 => rocblas_ztrsv
    (
        uplo: cublasFillMode_t, trans: cublasOperation_t, diag: cublasDiagType_t, n: Int, a: Ptr, lda: Leading<Int>,
        x: Ptr, incx: Int,
    );
}
