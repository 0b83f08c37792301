//! Instructions that compute kernels do not use, or that need hardware which is not modelled.

const GRAPHICS: &str = "it is a graphics instruction";
const RAY_TRACING: &str = "of ray tracing, only the test of one node with four children is modelled";
const SAMPLER: &str = "the sampler has no gradients, offsets, comparisons or gathers";
const IMAGE: &str = "only plain image loads, stores and samples are modelled";
pub const GDS: &str = "it needs the global data share";
const DEBUGGER: &str = "it belongs to a trap handler or a debugger";
const UNUSED: &str = "LLVM does not make it";
const SPARSE: &str = "products of sparse matrices are not modelled";
const SCALED: &str = "scaled and stochastic conversions to narrow floats are not modelled";
const TRANSPOSING: &str = "loads of transposed matrices and of register blocks are not modelled";
const SCALAR_WRITE: &str = "writes through the scalar cache are not modelled";
const BARRIERS: &str = "only the workgroup's one barrier is modelled";

/// Each reason, with the beginnings of the names that it applies to. The first that fits counts.
#[rustfmt::skip]
const REASONS: &[(&str, &str)] = &[
    (GRAPHICS, "exp v_interp_ lds_ ds_param_ ds_direct_ ds_add_gs_ ds_sub_gs_ s_wait_event s_endpgm_ordered v_screen_"),
    (RAY_TRACING, "image_bvh ds_bvh_"),
    (SAMPLER, "image_sample_ image_gather image_get_lod"),
    (IMAGE, "image_"),
    (GDS, "ds_gws_ ds_ordered_ global_atomic_ordered_"),
    (DEBUGGER, "s_rfe_ s_setkill s_sethalt s_endpgm_saved s_sendmsghalt"),
    (UNUSED, "s_subvector_ s_cbranch_join s_cbranch_g_fork s_cbranch_i_fork s_setvskip s_set_gpr_idx_mode s_alloc_vgpr"),
    (UNUSED, "v_exp_legacy v_log_legacy buffer_store_lds s_scratch_load"),
    (SPARSE, "v_swmmac_ v_smfmac_"),
    (SCALED, "v_cvt_scalef32_ v_cvt_sr_ v_mfma_ld_scale v_mfma_f32_16x16x128_f8f6f4 v_mfma_f32_32x32x64_f8f6f4"),
    (TRANSPOSING, "global_load_tr ds_read_b64_tr ds_read_b96_tr global_load_block global_store_block scratch_load_block scratch_store_block"),
    (SCALAR_WRITE, "s_store_ s_buffer_store_ s_scratch_store_ s_atomic_ s_buffer_atomic_ s_dcache_discard"),
    (BARRIERS, "s_barrier_ s_get_barrier_"),
];

/// Why an instruction that has no meaning here is not run.
pub fn reason(name: &str) -> Option<&'static str> {
    REASONS.iter().find(|(_, starts)| starts.split(' ').any(|start| name.starts_with(start))).map(|found| found.0)
}
