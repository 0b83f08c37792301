//! BLAS level 1: vectors.

use crate::prelude::*;

forward_in_both_widths! {
    cublasIsamax_v2 => rocblas_isamax, cublasIdamax_v2 => rocblas_idamax, cublasIcamax_v2 => rocblas_icamax,
    cublasIzamax_v2 => rocblas_izamax
        (n: Int, x: Ptr, incx: Int, result: Answer);

    cublasIsamin_v2 => rocblas_isamin, cublasIdamin_v2 => rocblas_idamin, cublasIcamin_v2 => rocblas_icamin,
    cublasIzamin_v2 => rocblas_izamin
        (n: Int, x: Ptr, incx: Int, result: Answer);

    cublasSasum_v2 => rocblas_sasum, cublasScasum_v2 => rocblas_scasum, cublasDasum_v2 => rocblas_dasum,
    cublasDzasum_v2 => rocblas_dzasum
        (n: Int, x: Ptr, incx: Int, result: Answer);

    cublasSaxpy_v2 => rocblas_saxpy, cublasDaxpy_v2 => rocblas_daxpy, cublasCaxpy_v2 => rocblas_caxpy,
    cublasZaxpy_v2 => rocblas_zaxpy
        (n: Int, alpha: Ptr, x: Ptr, incx: Int, y: Ptr, incy: Int);

    cublasAxpyEx => rocblas_axpy_ex
    (
        n: Int, alpha: Ptr, alpha_type: DataType, x: Ptr, x_type: DataType, incx: Int, y: Ptr, y_type: DataType,
        incy: Int, execution_type: DataType,
    );

    cublasScopy_v2 => rocblas_scopy, cublasDcopy_v2 => rocblas_dcopy, cublasCcopy_v2 => rocblas_ccopy,
    cublasZcopy_v2 => rocblas_zcopy
        (n: Int, x: Ptr, incx: Int, y: Ptr, incy: Int);

    cublasSdot_v2 => rocblas_sdot, cublasDdot_v2 => rocblas_ddot
        (n: Int, x: Ptr, incx: Int, y: Ptr, incy: Int, result: Answer);

    cublasDotEx => rocblas_dot_ex
    (
        n: Int, x: Ptr, x_type: DataType, incx: Int, y: Ptr, y_type: DataType, incy: Int, result: Answer,
        result_type: DataType, execution_type: DataType,
    );

    cublasCdotc_v2 => rocblas_cdotc, cublasZdotc_v2 => rocblas_zdotc
        (n: Int, x: Ptr, incx: Int, y: Ptr, incy: Int, result: Answer);

    cublasDotcEx => rocblas_dotc_ex
    (
        n: Int, x: Ptr, x_type: DataType, incx: Int, y: Ptr, y_type: DataType, incy: Int, result: Answer,
        result_type: DataType, execution_type: DataType,
    );

    cublasCdotu_v2 => rocblas_cdotu, cublasZdotu_v2 => rocblas_zdotu
        (n: Int, x: Ptr, incx: Int, y: Ptr, incy: Int, result: Answer);

    cublasScnrm2_v2 => rocblas_scnrm2, cublasSnrm2_v2 => rocblas_snrm2, cublasDnrm2_v2 => rocblas_dnrm2,
    cublasDznrm2_v2 => rocblas_dznrm2
        (n: Int, x: Ptr, incx: Int, result: Answer);

    cublasNrm2Ex => rocblas_nrm2_ex
        (n: Int, x: Ptr, x_type: DataType, incx: Int, result: Answer, result_type: DataType, execution_type: DataType);

    cublasSrot_v2 => rocblas_srot, cublasDrot_v2 => rocblas_drot, cublasCrot_v2 => rocblas_crot,
    cublasCsrot_v2 => rocblas_csrot, cublasZdrot_v2 => rocblas_zdrot, cublasZrot_v2 => rocblas_zrot
        (n: Int, x: Ptr, incx: Int, y: Ptr, incy: Int, c: Ptr, s: Ptr);

    cublasRotEx => rocblas_rot_ex
    (
        n: Int, x: Ptr, x_type: DataType, incx: Int, y: Ptr, y_type: DataType, incy: Int, c: Ptr, s: Ptr,
        cs_type: DataType, execution_type: DataType,
    );

    cublasSrotm_v2 => rocblas_srotm, cublasDrotm_v2 => rocblas_drotm
        (n: Int, x: Ptr, incx: Int, y: Ptr, incy: Int, param: Ptr);

    cublasSscal_v2 => rocblas_sscal, cublasDscal_v2 => rocblas_dscal, cublasCscal_v2 => rocblas_cscal,
    cublasCsscal_v2 => rocblas_csscal, cublasZdscal_v2 => rocblas_zdscal, cublasZscal_v2 => rocblas_zscal
        (n: Int, alpha: Ptr, x: Ptr, incx: Int);

    cublasScalEx => rocblas_scal_ex
        (n: Int, alpha: Ptr, alpha_type: DataType, x: Ptr, x_type: DataType, incx: Int, execution_type: DataType);

    cublasSswap_v2 => rocblas_sswap, cublasDswap_v2 => rocblas_dswap, cublasCswap_v2 => rocblas_cswap,
    cublasZswap_v2 => rocblas_zswap
        (n: Int, x: Ptr, incx: Int, y: Ptr, incy: Int);
}

forward! {
    to ROCBLAS, from Blas, suffix "";

    cublasSrotg_v2 => rocblas_srotg, cublasDrotg_v2 => rocblas_drotg, cublasCrotg_v2 => rocblas_crotg,
    cublasZrotg_v2 => rocblas_zrotg
        (a: Ptr, b: Ptr, c: Ptr, s: Ptr);

    cublasSrotmg_v2 => rocblas_srotmg, cublasDrotmg_v2 => rocblas_drotmg
        (d1: Ptr, d2: Ptr, x1: Ptr, y1: Ptr, param: Ptr);
}
