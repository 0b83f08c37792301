//! The functions whose twins take the same arguments: indices, sorting, block matrices and tridiagonal systems.

use crate::legacy::{Descriptor, Info};
use crate::prelude::*;

forward! {
    to ROCSPARSE, from Sparse, suffix "";

    cusparseCreateIdentityPermutation => rocsparse_create_identity_permutation(n: i32, p: Ptr);

    cusparseXcoo2csr => rocsparse_coo2csr
        (coo_row_ind: Ptr, nnz: i32, m: i32, csr_row_ptr: Ptr, idx_base: cusparseIndexBase_t);

    cusparseXcsr2coo => rocsparse_csr2coo
        (csr_row_ptr: Ptr, nnz: i32, m: i32, coo_row_ind: Ptr, idx_base: cusparseIndexBase_t);

    cusparseXcoosort_bufferSizeExt => rocsparse_coosort_buffer_size
        (m: i32, n: i32, nnz: i32, coo_row_ind: Ptr, coo_col_ind: Ptr, buffer_size: Ptr);

    cusparseXcoosortByRow => rocsparse_coosort_by_row, cusparseXcoosortByColumn => rocsparse_coosort_by_column
        (m: i32, n: i32, nnz: i32, coo_row_ind: Ptr, coo_col_ind: Ptr, perm: Ptr, temp_buffer: Ptr);

    cusparseXcsrsort_bufferSizeExt => rocsparse_csrsort_buffer_size,
    cusparseXcscsort_bufferSizeExt => rocsparse_cscsort_buffer_size
        (m: i32, n: i32, nnz: i32, csr_row_ptr: Ptr, csr_col_ind: Ptr, buffer_size: Ptr);

    cusparseXcsrsort => rocsparse_csrsort, cusparseXcscsort => rocsparse_cscsort
        (m: i32, n: i32, nnz: i32, descr: Descriptor, csr_row_ptr: Ptr, csr_col_ind: Ptr, perm: Ptr, temp_buffer: Ptr);

    cusparseSnnz => rocsparse_snnz, cusparseDnnz => rocsparse_dnnz, cusparseCnnz => rocsparse_cnnz,
    cusparseZnnz => rocsparse_znnz
    (
        dir: cusparseDirection_t, m: i32, n: i32, descr: Descriptor, a: Ptr, ld: i32, nnz_per_row_columns: Ptr,
        nnz_total_dev_host_ptr: Answer,
    );

    cusparseXcsr2bsrNnz => rocsparse_csr2bsr_nnz
    (
        dir: cusparseDirection_t, m: i32, n: i32, csr_descr: Descriptor, csr_row_ptr: Ptr, csr_col_ind: Ptr,
        block_dim: i32, bsr_descr: Descriptor, bsr_row_ptr: Ptr, bsr_nnz: Answer,
    );

    cusparseScsr2bsr => rocsparse_scsr2bsr, cusparseDcsr2bsr => rocsparse_dcsr2bsr,
    cusparseCcsr2bsr => rocsparse_ccsr2bsr, cusparseZcsr2bsr => rocsparse_zcsr2bsr
    (
        dir: cusparseDirection_t, m: i32, n: i32, csr_descr: Descriptor, csr_val: Ptr, csr_row_ptr: Ptr,
        csr_col_ind: Ptr, block_dim: i32, bsr_descr: Descriptor, bsr_val: Ptr, bsr_row_ptr: Ptr, bsr_col_ind: Ptr,
    );

    cusparseSbsr2csr => rocsparse_sbsr2csr, cusparseDbsr2csr => rocsparse_dbsr2csr,
    cusparseCbsr2csr => rocsparse_cbsr2csr, cusparseZbsr2csr => rocsparse_zbsr2csr
    (
        dir: cusparseDirection_t, mb: i32, nb: i32, bsr_descr: Descriptor, bsr_val: Ptr, bsr_row_ptr: Ptr,
        bsr_col_ind: Ptr, block_dim: i32, csr_descr: Descriptor, csr_val: Ptr, csr_row_ptr: Ptr, csr_col_ind: Ptr,
    );

    cusparseSbsrmm => rocsparse_sbsrmm, cusparseDbsrmm => rocsparse_dbsrmm, cusparseCbsrmm => rocsparse_cbsrmm,
    cusparseZbsrmm => rocsparse_zbsrmm
    (
        dir: cusparseDirection_t, trans_a: cusparseOperation_t, trans_b: cusparseOperation_t, mb: i32, n: i32, kb: i32,
        nnzb: i32, alpha: Ptr, descr: Descriptor, bsr_val: Ptr, bsr_row_ptr: Ptr, bsr_col_ind: Ptr, block_dim: i32,
        b: Ptr, ldb: i32, beta: Ptr, c: Ptr, ldc: i32,
    );

    cusparseSgtsv2_bufferSizeExt => rocsparse_sgtsv_buffer_size,
    cusparseDgtsv2_bufferSizeExt => rocsparse_dgtsv_buffer_size,
    cusparseCgtsv2_bufferSizeExt => rocsparse_cgtsv_buffer_size,
    cusparseZgtsv2_bufferSizeExt => rocsparse_zgtsv_buffer_size,
    cusparseSgtsv2_nopivot_bufferSizeExt => rocsparse_sgtsv_no_pivot_buffer_size,
    cusparseDgtsv2_nopivot_bufferSizeExt => rocsparse_dgtsv_no_pivot_buffer_size,
    cusparseCgtsv2_nopivot_bufferSizeExt => rocsparse_cgtsv_no_pivot_buffer_size,
    cusparseZgtsv2_nopivot_bufferSizeExt => rocsparse_zgtsv_no_pivot_buffer_size
        (m: i32, n: i32, dl: Ptr, d: Ptr, du: Ptr, b: Ptr, ldb: i32, buffer_size: Ptr);

    cusparseSgtsv2 => rocsparse_sgtsv, cusparseDgtsv2 => rocsparse_dgtsv, cusparseCgtsv2 => rocsparse_cgtsv,
    cusparseZgtsv2 => rocsparse_zgtsv, cusparseSgtsv2_nopivot => rocsparse_sgtsv_no_pivot,
    cusparseDgtsv2_nopivot => rocsparse_dgtsv_no_pivot, cusparseCgtsv2_nopivot => rocsparse_cgtsv_no_pivot,
    cusparseZgtsv2_nopivot => rocsparse_zgtsv_no_pivot
        (m: i32, n: i32, dl: Ptr, d: Ptr, du: Ptr, b: Ptr, ldb: i32, temp_buffer: Ptr);

    cusparseSgtsv2StridedBatch_bufferSizeExt => rocsparse_sgtsv_no_pivot_strided_batch_buffer_size,
    cusparseDgtsv2StridedBatch_bufferSizeExt => rocsparse_dgtsv_no_pivot_strided_batch_buffer_size,
    cusparseCgtsv2StridedBatch_bufferSizeExt => rocsparse_cgtsv_no_pivot_strided_batch_buffer_size,
    cusparseZgtsv2StridedBatch_bufferSizeExt => rocsparse_zgtsv_no_pivot_strided_batch_buffer_size
        (m: i32, dl: Ptr, d: Ptr, du: Ptr, x: Ptr, batch_count: i32, batch_stride: i32, buffer_size: Ptr);

    cusparseSgtsv2StridedBatch => rocsparse_sgtsv_no_pivot_strided_batch,
    cusparseDgtsv2StridedBatch => rocsparse_dgtsv_no_pivot_strided_batch,
    cusparseCgtsv2StridedBatch => rocsparse_cgtsv_no_pivot_strided_batch,
    cusparseZgtsv2StridedBatch => rocsparse_zgtsv_no_pivot_strided_batch
        (m: i32, dl: Ptr, d: Ptr, du: Ptr, x: Ptr, batch_count: i32, batch_stride: i32, temp_buffer: Ptr);

    cusparseXcsrilu02_zeroPivot => rocsparse_csrilu0_zero_pivot,
    cusparseXcsric02_zeroPivot => rocsparse_csric0_zero_pivot,
    cusparseXbsrsv2_zeroPivot => rocsparse_bsrsv_zero_pivot, cusparseXbsrsm2_zeroPivot => rocsparse_bsrsm_zero_pivot
        (info: Info, position: Answer);
}
