//! Batches of small factorisations, which ROCm keeps in rocSOLVER. Each matrix argument is an array of addresses.

use config::libraries;

use crate::prelude::*;

static ROCSOLVER: Rocm = Rocm::new(libraries::ROCSOLVER, Some(&ROCBLAS), kind_of);

rocm_functions! {
    in ROCSOLVER;
    rocsolver_sgetrf_batched, rocsolver_dgetrf_batched, rocsolver_cgetrf_batched, rocsolver_zgetrf_batched
        (handle: Raw, m: i32, n: i32, a: Ptr, lda: i32, pivots: Ptr, stride: i64, info: Ptr, count: i32);
    rocsolver_sgetrf_npvt_batched, rocsolver_dgetrf_npvt_batched,
    rocsolver_cgetrf_npvt_batched, rocsolver_zgetrf_npvt_batched
        (handle: Raw, m: i32, n: i32, a: Ptr, lda: i32, info: Ptr, count: i32);
    rocsolver_sgetrs_batched, rocsolver_dgetrs_batched, rocsolver_cgetrs_batched, rocsolver_zgetrs_batched(
        handle: Raw, operation: rocblas_operation, n: i32, nrhs: i32, a: Ptr, lda: i32, pivots: Ptr, stride: i64,
        b: Ptr, ldb: i32, count: i32,
    );
    rocsolver_sgetri_batched, rocsolver_dgetri_batched, rocsolver_cgetri_batched, rocsolver_zgetri_batched
        (handle: Raw, n: i32, a: Ptr, lda: i32, pivots: Ptr, stride: i64, info: Ptr, count: i32);
    rocsolver_sgetri_outofplace_batched, rocsolver_dgetri_outofplace_batched,
    rocsolver_cgetri_outofplace_batched, rocsolver_zgetri_outofplace_batched
        (handle: Raw, n: i32, a: Ptr, lda: i32, pivots: Ptr, stride: i64, c: Ptr, ldc: i32, info: Ptr, count: i32);
    rocsolver_sgetri_npvt_outofplace_batched, rocsolver_dgetri_npvt_outofplace_batched,
    rocsolver_cgetri_npvt_outofplace_batched, rocsolver_zgetri_npvt_outofplace_batched
        (handle: Raw, n: i32, a: Ptr, lda: i32, c: Ptr, ldc: i32, info: Ptr, count: i32);
    rocsolver_sgels_batched, rocsolver_dgels_batched, rocsolver_cgels_batched, rocsolver_zgels_batched(
        handle: Raw, operation: rocblas_operation, m: i32, n: i32, nrhs: i32, a: Ptr, lda: i32, b: Ptr, ldb: i32,
        info: Ptr, count: i32,
    );
    // rocSOLVER exports these for AMD's own hipBLAS, and has them in no header.
    rocsolver_sgeqrf_ptr_batched, rocsolver_dgeqrf_ptr_batched, rocsolver_cgeqrf_ptr_batched,
    rocsolver_zgeqrf_ptr_batched
        (handle: Raw, m: i32, n: i32, a: Ptr, lda: i32, tau: Ptr, count: i32);
}

rocm_functions! {
    in ROCBLAS;
    // A real scalar is the first half of a complex one.
    rocblas_sgeam_batched, rocblas_cgeam_batched(
        handle: Raw, transa: rocblas_operation, transb: rocblas_operation, m: i32, n: i32, alpha: &[f32; 2], a: Ptr,
        lda: i32, beta: &[f32; 2], b: Ptr, ldb: i32, c: Ptr, ldc: i32, count: i32,
    );
    rocblas_dgeam_batched, rocblas_zgeam_batched(
        handle: Raw, transa: rocblas_operation, transb: rocblas_operation, m: i32, n: i32, alpha: &[f64; 2], a: Ptr,
        lda: i32, beta: &[f64; 2], b: Ptr, ldb: i32, c: Ptr, ldc: i32, count: i32,
    );
}

fn prepared(handle: Handle<Blas>) -> Result<Blas> {
    let blas = handle.get()?;
    ROCSOLVER.prepare(blas.session.stream.context).map(|()| blas)
}

/// Each pair is an argument's position, counted after the handle, and whether it is valid. `info` gets 0, or minus the
/// position of the first that is not.
fn report_arguments<const N: usize>(info: Out<i32>, checks: [(i32, bool); N]) -> Result {
    let first_bad = checks.into_iter().find(|(_, is_valid)| !is_valid);
    info.write(first_bad.map_or(0, |(position, _)| -position))?;
    require(first_bad.is_none())
}

/// One 32-bit number for each of `n` rows of `count` matrices.
fn scratch_numbers(stream: Stream, n: i32, count: i32) -> Result<Scratch> {
    require(n >= 0 && count >= 0)?;
    stream.scratch(n as usize * count as usize * size_of::<i32>())
}

macro_rules! factorisations {
    ($(
        $getrf:ident => $factor:ident, $factor_unpivoted:ident;
        $getrs:ident => $solve:ident;
        $getri:ident => $invert:ident, $invert_unpivoted:ident;
        $matinv:ident => $add:ident, $invert_in_place:ident;
        $geqrf:ident => $qr:ident;
        $gels:ident => $fit:ident;
    )*) => {
        exports! {$(
            fn $getrf(handle: Handle<Blas>, n: i32, a: Ptr, lda: i32, pivots: Ptr, info: Ptr, count: i32) {
                prepared(handle)?.run(&mut |raw| match pivots {
                    Ptr::NULL => $factor_unpivoted(raw, n, n, a, lda, info, count),
                    _ => $factor(raw, n, n, a, lda, pivots, n.into(), info, count),
                })
            }

            fn $getrs(
                handle: Handle<Blas>, operation: cublasOperation_t, n: i32, nrhs: i32, a: Ptr, lda: i32, pivots: Ptr,
                b: Ptr, ldb: i32, info: Out<i32>, count: i32,
            ) {
                let blas = prepared(handle)?;
                let is_known = operation.known().is_ok();
                report_arguments(
                    info,
                    [(1, is_known), (2, n >= 0), (3, nrhs >= 0), (5, lda >= n.max(1)), (8, ldb >= n.max(1))],
                )?;
                if pivots.is_null() && n > 0 {
                    return Err(Error::unsupported("solving without pivots"));
                }
                blas.run(&mut |raw| {
                    $solve(raw, operation.translate()?, n, nrhs, a, lda, pivots, n.into(), b, ldb, count)
                })
            }

            fn $getri(
                handle: Handle<Blas>, n: i32, a: Ptr, lda: i32, pivots: Ptr, c: Ptr, ldc: i32, info: Ptr, count: i32,
            ) {
                prepared(handle)?.run(&mut |raw| match pivots {
                    Ptr::NULL => $invert_unpivoted(raw, n, a, lda, c, ldc, info, count),
                    _ => $invert(raw, n, a, lda, pivots, n.into(), c, ldc, info, count),
                })
            }

            fn $matinv(handle: Handle<Blas>, n: i32, a: Ptr, lda: i32, inverse: Ptr, ld: i32, info: Ptr, count: i32) {
                let session = prepared(handle)?.session.with_pointer_mode(CUBLAS_POINTER_MODE_HOST);
                let pivots = scratch_numbers(session.stream, n, count)?;
                let plain = rocblas_operation_none;
                session.run(&mut |raw| {
                    $add(raw, plain, plain, n, n, &[1.0, 0.0], a, lda, &[0.0; 2], a, lda, inverse, ld, count)?;
                    $factor(raw, n, n, inverse, ld, pivots.address, n.into(), info, count)?;
                    $invert_in_place(raw, n, inverse, ld, pivots.address, n.into(), info, count)
                })
            }

            fn $geqrf(handle: Handle<Blas>, m: i32, n: i32, a: Ptr, lda: i32, tau: Ptr, info: Out<i32>, count: i32) {
                let blas = prepared(handle)?;
                report_arguments(info, [(1, m >= 0), (2, n >= 0), (4, lda >= m.max(1))])?;
                blas.run(&mut |raw| $qr(raw, m, n, a, lda, tau, count))
            }

            fn $gels(
                handle: Handle<Blas>, operation: cublasOperation_t, m: i32, n: i32, nrhs: i32, a: Ptr, lda: i32, c: Ptr,
                ldc: i32, info: Out<i32>, ranks: Ptr, count: i32,
            ) {
                let blas = prepared(handle)?;
                report_arguments(
                    info,
                    [(2, m >= 0), (3, n >= 0), (4, nrhs >= 0), (6, lda >= m.max(1)), (8, ldc >= m.max(1))],
                )?;
                // The program need not ask which matrices lack full rank, but rocSOLVER always tells.
                let unasked = scratch_numbers(blas.session.stream, ranks.is_null().into(), count)?;
                let ranks = if ranks.is_null() { unasked.address } else { ranks };
                blas.run(&mut |raw| $fit(raw, operation.translate()?, m, n, nrhs, a, lda, c, ldc, ranks, count))
            }
        )*}
    };
}

factorisations! {
    cublasSgetrfBatched => rocsolver_sgetrf_batched, rocsolver_sgetrf_npvt_batched;
    cublasSgetrsBatched => rocsolver_sgetrs_batched;
    cublasSgetriBatched => rocsolver_sgetri_outofplace_batched, rocsolver_sgetri_npvt_outofplace_batched;
    cublasSmatinvBatched => rocblas_sgeam_batched, rocsolver_sgetri_batched;
    cublasSgeqrfBatched => rocsolver_sgeqrf_ptr_batched;
    cublasSgelsBatched => rocsolver_sgels_batched;

    cublasDgetrfBatched => rocsolver_dgetrf_batched, rocsolver_dgetrf_npvt_batched;
    cublasDgetrsBatched => rocsolver_dgetrs_batched;
    cublasDgetriBatched => rocsolver_dgetri_outofplace_batched, rocsolver_dgetri_npvt_outofplace_batched;
    cublasDmatinvBatched => rocblas_dgeam_batched, rocsolver_dgetri_batched;
    cublasDgeqrfBatched => rocsolver_dgeqrf_ptr_batched;
    cublasDgelsBatched => rocsolver_dgels_batched;

    cublasCgetrfBatched => rocsolver_cgetrf_batched, rocsolver_cgetrf_npvt_batched;
    cublasCgetrsBatched => rocsolver_cgetrs_batched;
    cublasCgetriBatched => rocsolver_cgetri_outofplace_batched, rocsolver_cgetri_npvt_outofplace_batched;
    cublasCmatinvBatched => rocblas_cgeam_batched, rocsolver_cgetri_batched;
    cublasCgeqrfBatched => rocsolver_cgeqrf_ptr_batched;
    cublasCgelsBatched => rocsolver_cgels_batched;

    cublasZgetrfBatched => rocsolver_zgetrf_batched, rocsolver_zgetrf_npvt_batched;
    cublasZgetrsBatched => rocsolver_zgetrs_batched;
    cublasZgetriBatched => rocsolver_zgetri_outofplace_batched, rocsolver_zgetri_npvt_outofplace_batched;
    cublasZmatinvBatched => rocblas_zgeam_batched, rocsolver_zgetri_batched;
    cublasZgeqrfBatched => rocsolver_zgeqrf_ptr_batched;
    cublasZgelsBatched => rocsolver_zgels_batched;
}
