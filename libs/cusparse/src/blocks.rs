//! Matrices of square blocks, in the older interface: their product with a vector, and triangular systems.

use crate::legacy::{Descriptor, Info, rocsparse_analysis_policy_force, rocsparse_solve_policy_auto};
use crate::prelude::*;

/// Whether to use levels is a hint, and rocSPARSE always does.
macro_rules! solvers {
    (
        $operations:tt $columns:tt $operands:tt;
        $($measure:ident => $twin_measure:ident, $analyse:ident => $twin_analyse:ident, $solve:ident => $twin_solve:ident;)*
    ) => {
        $(solvers!(@one $operations $columns $operands $measure $twin_measure $analyse $twin_analyse $solve $twin_solve);)*
    };
    (
        @one ($($operation:ident),*) ($($columns:ident)?) ($($operand:ident: $type:ty),*)
        $measure:ident $twin_measure:ident $analyse:ident $twin_analyse:ident $solve:ident $twin_solve:ident
    ) => {
        rocm_functions! {
            in ROCSPARSE;
            $twin_measure(
                handle: Raw, direction: rocsparse_direction, $($operation: rocsparse_operation,)* rows: i32,
                $($columns: i32,)? blocks: i32, a: Raw, values: Ptr, offsets: Ptr, indices: Ptr, side: i32, info: Raw,
                size: &mut usize,
            );
            $twin_analyse(
                handle: Raw, direction: rocsparse_direction, $($operation: rocsparse_operation,)* rows: i32,
                $($columns: i32,)? blocks: i32, a: Raw, values: Ptr, offsets: Ptr, indices: Ptr, side: i32, info: Raw,
                reuse: i32, policy: i32, buffer: Ptr,
            );
            $twin_solve(
                handle: Raw, direction: rocsparse_direction, $($operation: rocsparse_operation,)* rows: i32,
                $($columns: i32,)? blocks: i32, alpha: Ptr, a: Raw, values: Ptr, offsets: Ptr, indices: Ptr, side: i32,
                info: Raw, $($operand: $type,)* policy: i32, buffer: Ptr,
            );
        }

        exports! {
            fn $measure(
                handle: Handle<Sparse>, direction: cusparseDirection_t, $($operation: cusparseOperation_t,)* rows: i32,
                $($columns: i32,)? blocks: i32, a: Descriptor, values: Ptr, offsets: Ptr, indices: Ptr, side: i32,
                info: Info, out: Out<i32>,
            ) {
                let (direction, a, info) = (direction.translate()?, a.translate()?, info.translate()?);
                let size = handle.get()?.measure(|raw, size| {
                    $twin_measure(
                        raw, direction, $($operation.translate()?,)* rows, $($columns,)? blocks, a, values, offsets,
                        indices, side, info, size,
                    )
                })?;
                out.write(narrow(size)?)
            }

            fn $analyse(
                handle: Handle<Sparse>, direction: cusparseDirection_t, $($operation: cusparseOperation_t,)* rows: i32,
                $($columns: i32,)? blocks: i32, a: Descriptor, values: Ptr, offsets: Ptr, indices: Ptr, side: i32,
                info: Info, _policy: i32, buffer: Ptr,
            ) {
                let (direction, a, info) = (direction.translate()?, a.translate()?, info.translate()?);
                handle.get()?.run_waiting(&mut |raw| {
                    $twin_analyse(
                        raw, direction, $($operation.translate()?,)* rows, $($columns,)? blocks, a, values, offsets,
                        indices, side, info, rocsparse_analysis_policy_force, rocsparse_solve_policy_auto, buffer,
                    )
                })
            }

            fn $solve(
                handle: Handle<Sparse>, direction: cusparseDirection_t, $($operation: cusparseOperation_t,)* rows: i32,
                $($columns: i32,)? blocks: i32, alpha: Ptr, a: Descriptor, values: Ptr, offsets: Ptr, indices: Ptr,
                side: i32, info: Info, $($operand: $type,)* _policy: i32, buffer: Ptr,
            ) {
                let (direction, a, info) = (direction.translate()?, a.translate()?, info.translate()?);
                handle.get()?.run(&mut |raw| {
                    $twin_solve(
                        raw, direction, $($operation.translate()?,)* rows, $($columns,)? blocks, alpha, a, values,
                        offsets, indices, side, info, $($operand,)* rocsparse_solve_policy_auto, buffer,
                    )
                })
            }
        }
    };
}

solvers! {
    (of_a) () (x: Ptr, y: Ptr);
    cusparseSbsrsv2_bufferSize => rocsparse_sbsrsv_buffer_size,
    cusparseSbsrsv2_analysis => rocsparse_sbsrsv_analysis, cusparseSbsrsv2_solve => rocsparse_sbsrsv_solve;
    cusparseDbsrsv2_bufferSize => rocsparse_dbsrsv_buffer_size,
    cusparseDbsrsv2_analysis => rocsparse_dbsrsv_analysis, cusparseDbsrsv2_solve => rocsparse_dbsrsv_solve;
    cusparseCbsrsv2_bufferSize => rocsparse_cbsrsv_buffer_size,
    cusparseCbsrsv2_analysis => rocsparse_cbsrsv_analysis, cusparseCbsrsv2_solve => rocsparse_cbsrsv_solve;
    cusparseZbsrsv2_bufferSize => rocsparse_zbsrsv_buffer_size,
    cusparseZbsrsv2_analysis => rocsparse_zbsrsv_analysis, cusparseZbsrsv2_solve => rocsparse_zbsrsv_solve;
}

solvers! {
    (of_a, of_x) (columns) (b: Ptr, ldb: i32, x: Ptr, ldx: i32);
    cusparseSbsrsm2_bufferSize => rocsparse_sbsrsm_buffer_size,
    cusparseSbsrsm2_analysis => rocsparse_sbsrsm_analysis, cusparseSbsrsm2_solve => rocsparse_sbsrsm_solve;
    cusparseDbsrsm2_bufferSize => rocsparse_dbsrsm_buffer_size,
    cusparseDbsrsm2_analysis => rocsparse_dbsrsm_analysis, cusparseDbsrsm2_solve => rocsparse_dbsrsm_solve;
    cusparseCbsrsm2_bufferSize => rocsparse_cbsrsm_buffer_size,
    cusparseCbsrsm2_analysis => rocsparse_cbsrsm_analysis, cusparseCbsrsm2_solve => rocsparse_cbsrsm_solve;
    cusparseZbsrsm2_bufferSize => rocsparse_zbsrsm_buffer_size,
    cusparseZbsrsm2_analysis => rocsparse_zbsrsm_analysis, cusparseZbsrsm2_solve => rocsparse_zbsrsm_solve;
}

macro_rules! products {
    ($($name:ident => $twin:ident),*) => {$(
        rocm_functions! {
            in ROCSPARSE;
            $twin(
                handle: Raw, direction: rocsparse_direction, operation: rocsparse_operation, rows: i32, columns: i32,
                blocks: i32, alpha: Ptr, a: Raw, values: Ptr, offsets: Ptr, indices: Ptr, side: i32, info: Raw, x: Ptr,
                beta: Ptr, y: Ptr,
            );
        }

        exports! {
            /// Without an analysis, rocSPARSE takes the algorithm that needs none.
            fn $name(
                handle: Handle<Sparse>, direction: cusparseDirection_t, operation: cusparseOperation_t, rows: i32,
                columns: i32, blocks: i32, alpha: Ptr, a: Descriptor, values: Ptr, offsets: Ptr, indices: Ptr,
                side: i32, x: Ptr, beta: Ptr, y: Ptr,
            ) {
                let (direction, operation, a) = (direction.translate()?, operation.translate()?, a.translate()?);
                let info = Info::empty()?;
                handle.get()?.run(&mut |raw| {
                    $twin(
                        raw, direction, operation, rows, columns, blocks, alpha, a, values, offsets, indices, side,
                        info.raw, x, beta, y,
                    )
                })
            }
        }
    )*};
}

products! {
    cusparseSbsrmv => rocsparse_sbsrmv, cusparseDbsrmv => rocsparse_dbsrmv, cusparseCbsrmv => rocsparse_cbsrmv,
    cusparseZbsrmv => rocsparse_zbsrmv
}
