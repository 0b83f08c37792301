//! Functions that are told their types, where rocBLAS has only a function for each type.

use crate::prelude::*;

rocm_functions! {
    in ROCBLAS;
    rocblas_scopy, rocblas_dcopy, rocblas_ccopy, rocblas_zcopy, rocblas_sswap, rocblas_dswap, rocblas_cswap,
    rocblas_zswap
        (handle: Raw, n: i32, x: Ptr, incx: i32, y: Ptr, incy: i32);
    rocblas_sasum, rocblas_dasum, rocblas_scasum, rocblas_dzasum,
    rocblas_isamax, rocblas_idamax, rocblas_icamax, rocblas_izamax,
    rocblas_isamin, rocblas_idamin, rocblas_icamin, rocblas_izamin
        (handle: Raw, n: i32, x: Ptr, incx: i32, result: Ptr);
    rocblas_isamax_64, rocblas_idamax_64, rocblas_icamax_64, rocblas_izamax_64,
    rocblas_isamin_64, rocblas_idamin_64, rocblas_icamin_64, rocblas_izamin_64
        (handle: Raw, n: i64, x: Ptr, incx: i64, result: Ptr);
    rocblas_srotm, rocblas_drotm(handle: Raw, n: i32, x: Ptr, incx: i32, y: Ptr, incy: i32, parameters: Ptr);
    rocblas_srotg, rocblas_drotg, rocblas_crotg, rocblas_zrotg(handle: Raw, a: Ptr, b: Ptr, c: Ptr, s: Ptr);
    rocblas_srotmg, rocblas_drotmg(handle: Raw, d1: Ptr, d2: Ptr, x1: Ptr, y1: Ptr, parameters: Ptr);
    rocblas_csyrk, rocblas_cherk(
        handle: Raw, fill: rocblas_fill, operation: rocblas_operation, n: i32, k: i32, alpha: Ptr, a: Ptr, lda: i32,
        beta: Ptr, c: Ptr, ldc: i32,
    );
}

/// The type that all of these are.
fn same<const N: usize>(types: [cudaDataType; N]) -> Result<cudaDataType> {
    let is_mixed = types.iter().any(|&other| other != types[0]);
    if is_mixed { Err(Error::unsupported(format_args!("the mix of types {types:?}"))) } else { Ok(types[0]) }
}

/// Picks between the two forms of a function that has no complex ones.
fn select_real<T>(element: cudaDataType, [single, double]: [T; 2]) -> Result<T> {
    element.select([Some(single), Some(double), None, None])?.ok_or_else(|| element.refusal())
}

exports_in_both_widths! {
    fn cublasCopyEx(
        handle: Handle<Blas>, n: Int, x: Ptr, x_type: cudaDataType, incx: Int, y: Ptr, y_type: cudaDataType, incy: Int,
    ) {
        let copy = same([x_type, y_type])?.select([rocblas_scopy, rocblas_dcopy, rocblas_ccopy, rocblas_zcopy])?;
        handle.get()?.run(&mut |raw| copy(raw, narrow(n)?, x, narrow(incx)?, y, narrow(incy)?))
    }

    fn cublasSwapEx(
        handle: Handle<Blas>, n: Int, x: Ptr, x_type: cudaDataType, incx: Int, y: Ptr, y_type: cudaDataType, incy: Int,
    ) {
        let swap = same([x_type, y_type])?.select([rocblas_sswap, rocblas_dswap, rocblas_cswap, rocblas_zswap])?;
        handle.get()?.run(&mut |raw| swap(raw, narrow(n)?, x, narrow(incx)?, y, narrow(incy)?))
    }

    fn cublasAsumEx(
        handle: Handle<Blas>, n: Int, x: Ptr, x_type: cudaDataType, incx: Int, result: Ptr, result_type: cudaDataType,
        precision: cudaDataType,
    ) {
        same([x_type.real(), result_type, precision.real()])?;
        let sum = x_type.select([rocblas_sasum, rocblas_dasum, rocblas_scasum, rocblas_dzasum])?;
        handle.get()?.ask(&mut |raw| sum(raw, narrow(n)?, x, narrow(incx)?, result))
    }

    fn cublasRotmEx(
        handle: Handle<Blas>, n: Int, x: Ptr, x_type: cudaDataType, incx: Int, y: Ptr, y_type: cudaDataType, incy: Int,
        parameters: Ptr, parameter_type: cudaDataType, precision: cudaDataType,
    ) {
        let rotate = select_real(same([x_type, y_type, parameter_type, precision])?, [rocblas_srotm, rocblas_drotm])?;
        handle.get()?.run(&mut |raw| rotate(raw, narrow(n)?, x, narrow(incx)?, y, narrow(incy)?, parameters))
    }
}

exports! {
    fn cublasRotgEx(
        handle: Handle<Blas>, a: Ptr, b: Ptr, ab_type: cudaDataType, c: Ptr, s: Ptr, cs_type: cudaDataType,
        precision: cudaDataType,
    ) {
        let make = same([ab_type, cs_type, precision])?.select([
            rocblas_srotg,
            rocblas_drotg,
            rocblas_crotg,
            rocblas_zrotg,
        ])?;
        handle.get()?.run(&mut |raw| make(raw, a, b, c, s))
    }

    fn cublasRotmgEx(
        handle: Handle<Blas>, d1: Ptr, d1_type: cudaDataType, d2: Ptr, d2_type: cudaDataType, x1: Ptr,
        x1_type: cudaDataType, y1: Ptr, y1_type: cudaDataType, parameters: Ptr, parameter_type: cudaDataType,
        precision: cudaDataType,
    ) {
        let element = same([d1_type, d2_type, x1_type, y1_type, parameter_type, precision])?;
        let make = select_real(element, [rocblas_srotmg, rocblas_drotmg])?;
        handle.get()?.run(&mut |raw| make(raw, d1, d2, x1, y1, parameters))
    }
}

/// The index that these give has the width of their sizes.
macro_rules! searches {
    ($($name:ident($int:ident) => $twins:expr;)*) => {
        exports! {$(
            fn $name(handle: Handle<Blas>, n: $int, x: Ptr, x_type: cudaDataType, incx: $int, result: Ptr) {
                let search = x_type.select($twins)?;
                handle.get()?.ask(&mut |raw| search(raw, n, x, incx, result))
            }
        )*}
    };
}

searches! {
    cublasIamaxEx(i32) => [rocblas_isamax, rocblas_idamax, rocblas_icamax, rocblas_izamax];
    cublasIaminEx(i32) => [rocblas_isamin, rocblas_idamin, rocblas_icamin, rocblas_izamin];
    cublasIamaxEx_64(i64) => [rocblas_isamax_64, rocblas_idamax_64, rocblas_icamax_64, rocblas_izamax_64];
    cublasIaminEx_64(i64) => [rocblas_isamin_64, rocblas_idamin_64, rocblas_icamin_64, rocblas_izamin_64];
}

macro_rules! rank_updates {
    ($($name:ident => $twin:ident),*) => {
        exports_in_both_widths! {$(
            fn $name(
                handle: Handle<Blas>, fill: cublasFillMode_t, operation: cublasOperation_t, n: Int, k: Int, alpha: Ptr,
                a: Ptr, a_type: cudaDataType, lda: Int, beta: Ptr, c: Ptr, c_type: cudaDataType, ldc: Int,
            ) {
                same([CUDA_C_32F, a_type, c_type])?;
                let (fill, operation, n, k) = (fill.translate()?, operation.translate()?, narrow(n)?, narrow(k)?);
                handle
                    .get()?
                    .run(&mut |raw| $twin(raw, fill, operation, n, k, alpha, a, narrow(lda)?, beta, c, narrow(ldc)?))
            }
        )*}
    };
}

rank_updates! {
    cublasCsyrkEx => rocblas_csyrk, cublasCsyrk3mEx => rocblas_csyrk,
    cublasCherkEx => rocblas_cherk, cublasCherk3mEx => rocblas_cherk
}
