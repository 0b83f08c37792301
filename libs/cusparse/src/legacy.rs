//! The older interface, which has a function for each type: its descriptor, sums, and incomplete factorisations.
//! Its functions whose twins have the same arguments are in [`crate::table`].

use std::sync::Arc;

use crate::prelude::*;

constants!(i32: rocsparse_analysis_policy_force = 1, rocsparse_solve_policy_auto = 0);

rocm_functions! {
    in ROCSPARSE;
    rocsparse_create_mat_descr, rocsparse_create_mat_info(made: &mut Raw);
    rocsparse_destroy_mat_descr, rocsparse_destroy_mat_info(object: Raw);
    rocsparse_set_mat_type(descriptor: Raw, value: rocsparse_matrix_type);
    rocsparse_set_mat_fill_mode(descriptor: Raw, value: rocsparse_fill_mode);
    rocsparse_set_mat_diag_type(descriptor: Raw, value: rocsparse_diag_type);
    rocsparse_set_mat_index_base(descriptor: Raw, value: rocsparse_index_base);
    rocsparse_csrgeam_nnz(
        handle: Raw, m: i32, n: i32, a: Raw, a_entries: i32, a_offsets: Ptr, a_indices: Ptr, b: Raw, b_entries: i32,
        b_offsets: Ptr, b_indices: Ptr, c: Raw, c_offsets: Ptr, c_entries: Ptr,
    );
    rocsparse_scsrgeam, rocsparse_dcsrgeam, rocsparse_ccsrgeam, rocsparse_zcsrgeam(
        handle: Raw, m: i32, n: i32, alpha: Ptr, a: Raw, a_entries: i32, a_values: Ptr, a_offsets: Ptr, a_indices: Ptr,
        beta: Ptr, b: Raw, b_entries: i32, b_values: Ptr, b_offsets: Ptr, b_indices: Ptr, c: Raw, c_values: Ptr,
        c_offsets: Ptr, c_indices: Ptr,
    );
    rocsparse_scsrilu0_buffer_size, rocsparse_dcsrilu0_buffer_size, rocsparse_ccsrilu0_buffer_size,
    rocsparse_zcsrilu0_buffer_size, rocsparse_scsric0_buffer_size, rocsparse_dcsric0_buffer_size,
    rocsparse_ccsric0_buffer_size, rocsparse_zcsric0_buffer_size
        (
            handle: Raw, m: i32, entries: i32, a: Raw, values: Ptr, offsets: Ptr, indices: Ptr, info: Raw,
            size: &mut usize,
        );
    rocsparse_scsrilu0_analysis, rocsparse_dcsrilu0_analysis, rocsparse_ccsrilu0_analysis, rocsparse_zcsrilu0_analysis,
    rocsparse_scsric0_analysis, rocsparse_dcsric0_analysis, rocsparse_ccsric0_analysis, rocsparse_zcsric0_analysis(
        handle: Raw, m: i32, entries: i32, a: Raw, values: Ptr, offsets: Ptr, indices: Ptr, info: Raw, reuse: i32,
        policy: i32, buffer: Ptr,
    );
    rocsparse_scsrilu0, rocsparse_dcsrilu0, rocsparse_ccsrilu0, rocsparse_zcsrilu0,
    rocsparse_scsric0, rocsparse_dcsric0, rocsparse_ccsric0, rocsparse_zcsric0(
        handle: Raw, m: i32, entries: i32, a: Raw, values: Ptr, offsets: Ptr, indices: Ptr, info: Raw, policy: i32,
        buffer: Ptr,
    );
}

#[derive(Clone)]
pub struct Properties {
    twin: Arc<Owned>,
    kind: cusparseMatrixType_t,
    fill: cusparseFillMode_t,
    diagonal: cusparseDiagType_t,
    base: cusparseIndexBase_t,
}

/// A `cusparseMatDescr_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor(Handle<Properties>);

/// What a factorisation or a solver has found out about its matrix.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Info(Handle<Arc<Owned>>);

impl Argument for Descriptor {
    type Twin = Raw;

    fn translate(self) -> Result<Raw> {
        Ok(self.0.get()?.twin.raw)
    }
}

impl Info {
    pub fn empty() -> Result<Owned> {
        Owned::new(rocsparse_create_mat_info, rocsparse_destroy_mat_info)
    }
}

impl Argument for Info {
    type Twin = Raw;

    fn translate(self) -> Result<Raw> {
        Ok(self.0.get()?.raw)
    }
}

exports! {
    fn cusparseCreateMatDescr(out: Out<Handle<Properties>>) {
        let twin = Arc::new(Owned::new(rocsparse_create_mat_descr, rocsparse_destroy_mat_descr)?);
        let (kind, fill) = (CUSPARSE_MATRIX_TYPE_GENERAL, CUSPARSE_FILL_MODE_LOWER);
        Handle::create(
            out,
            Properties { twin, kind, fill, diagonal: CUSPARSE_DIAG_TYPE_NON_UNIT, base: CUSPARSE_INDEX_BASE_ZERO },
        )
    }

    fn cusparseDestroyMatDescr(descriptor: Descriptor) {
        descriptor.0.destroy_if_any()
    }

    fn cusparseCreateCsrilu02Info, cusparseCreateCsric02Info, cusparseCreateBsrsv2Info, cusparseCreateBsrsm2Info(
        out: Out<Handle<Arc<Owned>>>,
    ) {
        Handle::create(out, Arc::new(Info::empty()?.with_device_memory()))
    }

    fn cusparseDestroyCsrilu02Info, cusparseDestroyCsric02Info, cusparseDestroyBsrsv2Info, cusparseDestroyBsrsm2Info(
        info: Info,
    ) {
        info.0.destroy_if_any()
    }

    fn cusparseXcsrgeam2Nnz(
        handle: Handle<Sparse>, m: i32, n: i32, a: Descriptor, a_entries: i32, a_offsets: Ptr, a_indices: Ptr,
        b: Descriptor, b_entries: i32, b_offsets: Ptr, b_indices: Ptr, c: Descriptor, c_offsets: Ptr, c_entries: Ptr,
        _buffer: Ptr,
    ) {
        let (a, b, c) = (a.translate()?, b.translate()?, c.translate()?);
        handle.get()?.run_waiting(&mut |raw| {
            rocsparse_csrgeam_nnz(
                raw, m, n, a, a_entries, a_offsets, a_indices, b, b_entries, b_offsets, b_indices, c, c_offsets,
                c_entries,
            )
        })
    }

    /// rocSPARSE needs none.
    fn cusparseScsrgeam2_bufferSizeExt, cusparseDcsrgeam2_bufferSizeExt, cusparseCcsrgeam2_bufferSizeExt,
        cusparseZcsrgeam2_bufferSizeExt
    (
        handle: Handle<Sparse>, m: i32, n: i32, _alpha: Ptr, _a: Descriptor, _a_entries: i32, _a_values: Ptr,
        _a_offsets: Ptr, _a_indices: Ptr, _beta: Ptr, _b: Descriptor, _b_entries: i32, _b_values: Ptr, _b_offsets: Ptr,
        _b_indices: Ptr, _c: Descriptor, _c_values: Ptr, _c_offsets: Ptr, _c_indices: Ptr, out: Out<usize>,
    ) {
        handle.get().and(require(m >= 0 && n >= 0))?;
        out.write(size_of::<i32>())
    }
}

/// A getter has no status, and gives 0 for a descriptor that it does not know.
macro_rules! properties {
    ($($field:ident: $type:ident, $get:ident, $set:ident => $twin:ident;)*) => {$(
        exports! {
            fn $set(descriptor: Descriptor, value: $type) {
                $twin(descriptor.translate()?, value.translate()?)?;
                descriptor.0.update(|it| it.$field = value)
            }
        }

        value_exports! {
            fn $get(descriptor: Descriptor) -> $type {
                descriptor.0.get().map_or($type(0), |it| it.$field)
            }
        }
    )*};
}

properties! {
    kind: cusparseMatrixType_t, cusparseGetMatType, cusparseSetMatType => rocsparse_set_mat_type;
    fill: cusparseFillMode_t, cusparseGetMatFillMode, cusparseSetMatFillMode => rocsparse_set_mat_fill_mode;
    diagonal: cusparseDiagType_t, cusparseGetMatDiagType, cusparseSetMatDiagType => rocsparse_set_mat_diag_type;
    base: cusparseIndexBase_t, cusparseGetMatIndexBase, cusparseSetMatIndexBase => rocsparse_set_mat_index_base;
}

macro_rules! sums {
    ($($name:ident => $twin:ident),*) => {
        exports! {$(
            fn $name(
                handle: Handle<Sparse>, m: i32, n: i32, alpha: Ptr, a: Descriptor, a_entries: i32, a_values: Ptr,
                a_offsets: Ptr, a_indices: Ptr, beta: Ptr, b: Descriptor, b_entries: i32, b_values: Ptr, b_offsets: Ptr,
                b_indices: Ptr, c: Descriptor, c_values: Ptr, c_offsets: Ptr, c_indices: Ptr, _buffer: Ptr,
            ) {
                let (a, b, c) = (a.translate()?, b.translate()?, c.translate()?);
                handle.get()?.run(&mut |raw| {
                    $twin(
                        raw, m, n, alpha, a, a_entries, a_values, a_offsets, a_indices, beta, b, b_entries, b_values,
                        b_offsets, b_indices, c, c_values, c_offsets, c_indices,
                    )
                })
            }
        )*}
    };
}

sums! {
    cusparseScsrgeam2 => rocsparse_scsrgeam, cusparseDcsrgeam2 => rocsparse_dcsrgeam,
    cusparseCcsrgeam2 => rocsparse_ccsrgeam, cusparseZcsrgeam2 => rocsparse_zcsrgeam
}

/// Whether to use levels is a hint, and rocSPARSE always does.
macro_rules! factorisations {
    ($(
        $measure:ident => $twin_measure:ident, $analyse:ident => $twin_analyse:ident,
        $factor:ident => $twin_factor:ident;
    )*) => {
        exports! {$(
            fn $measure(
                handle: Handle<Sparse>, m: i32, entries: i32, a: Descriptor, values: Ptr, offsets: Ptr, indices: Ptr,
                info: Info, out: Out<i32>,
            ) {
                let (a, info) = (a.translate()?, info.translate()?);
                let ask =
                    |raw, size: &mut usize| $twin_measure(raw, m, entries, a, values, offsets, indices, info, size);
                out.write(narrow(handle.get()?.measure(ask)?)?)
            }

            fn $analyse(
                handle: Handle<Sparse>, m: i32, entries: i32, a: Descriptor, values: Ptr, offsets: Ptr, indices: Ptr,
                info: Info, _policy: i32, buffer: Ptr,
            ) {
                let (a, info) = (a.translate()?, info.translate()?);
                let (reuse, policy) = (rocsparse_analysis_policy_force, rocsparse_solve_policy_auto);
                handle.get()?.run_waiting(&mut |raw| {
                    $twin_analyse(raw, m, entries, a, values, offsets, indices, info, reuse, policy, buffer)
                })
            }

            fn $factor(
                handle: Handle<Sparse>, m: i32, entries: i32, a: Descriptor, values: Ptr, offsets: Ptr, indices: Ptr,
                info: Info, _policy: i32, buffer: Ptr,
            ) {
                let (a, info, policy) = (a.translate()?, info.translate()?, rocsparse_solve_policy_auto);
                handle
                    .get()?
                    .run(&mut |raw| $twin_factor(raw, m, entries, a, values, offsets, indices, info, policy, buffer))
            }
        )*}
    };
}

factorisations! {
    cusparseScsrilu02_bufferSize => rocsparse_scsrilu0_buffer_size,
    cusparseScsrilu02_analysis => rocsparse_scsrilu0_analysis, cusparseScsrilu02 => rocsparse_scsrilu0;
    cusparseDcsrilu02_bufferSize => rocsparse_dcsrilu0_buffer_size,
    cusparseDcsrilu02_analysis => rocsparse_dcsrilu0_analysis, cusparseDcsrilu02 => rocsparse_dcsrilu0;
    cusparseCcsrilu02_bufferSize => rocsparse_ccsrilu0_buffer_size,
    cusparseCcsrilu02_analysis => rocsparse_ccsrilu0_analysis, cusparseCcsrilu02 => rocsparse_ccsrilu0;
    cusparseZcsrilu02_bufferSize => rocsparse_zcsrilu0_buffer_size,
    cusparseZcsrilu02_analysis => rocsparse_zcsrilu0_analysis, cusparseZcsrilu02 => rocsparse_zcsrilu0;
    cusparseScsric02_bufferSize => rocsparse_scsric0_buffer_size,
    cusparseScsric02_analysis => rocsparse_scsric0_analysis, cusparseScsric02 => rocsparse_scsric0;
    cusparseDcsric02_bufferSize => rocsparse_dcsric0_buffer_size,
    cusparseDcsric02_analysis => rocsparse_dcsric0_analysis, cusparseDcsric02 => rocsparse_dcsric0;
    cusparseCcsric02_bufferSize => rocsparse_ccsric0_buffer_size,
    cusparseCcsric02_analysis => rocsparse_ccsric0_analysis, cusparseCcsric02 => rocsparse_ccsric0;
    cusparseZcsric02_bufferSize => rocsparse_zcsric0_buffer_size,
    cusparseZcsric02_analysis => rocsparse_zcsric0_analysis, cusparseZcsric02 => rocsparse_zcsric0;
}
