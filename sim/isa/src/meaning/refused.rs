//! Instructions that compute kernels do not use, or that need hardware which is not modelled.

use super::Format::{self, Ds, Exp, Ldsdir, Mimg, Sop1, Sopk, Sopp, Vinterp};
use super::{Refused, Table, insert};

const GRAPHICS: &str = "it is a graphics instruction";
const RAY_TRACING: &str = "it needs the ray tracing unit";
const SAMPLER: &str = "it needs the texture sampler";
const IMAGE: &str = "only plain image loads and stores are modelled";
pub const GDS: &str = "it needs the global data share";
const DEBUGGER: &str = "it belongs to a trap handler or a debugger";
const UNDOCUMENTED: &str = "the RDNA3 manual does not define it";

/// Runs of consecutive opcodes: format, first number, reason, the names' prefix, their endings.
#[rustfmt::skip]
const RUNS: &[(Format, u32, &str, &str, &str)] = &[
    (Sop1, 74, DEBUGGER, "s_", "rfe_b64"),
    (Sopk, 22, UNDOCUMENTED, "s_subvector_loop_", "begin end"),
    (Sopp, 1, DEBUGGER, "s_", "setkill sethalt"),
    (Sopp, 11, GRAPHICS, "s_", "wait_event"),
    (Sopp, 49, DEBUGGER, "s_", "endpgm_saved"),
    (Sopp, 50, GRAPHICS, "s_", "endpgm_ordered_ps_done"),
    (Sopp, 55, DEBUGGER, "s_", "sendmsghalt"),
    (Ds, 24, GDS, "ds_gws_", "sema_release_all init sema_v sema_br sema_p barrier"),
    (Ds, 63, GDS, "ds_", "ordered_count"),
    (Ds, 122, GRAPHICS, "ds_", "add_gs_reg_rtn sub_gs_reg_rtn"),
    (Ds, 173, RAY_TRACING, "ds_", "bvh_stack_rtn_b32"),
    (Mimg, 1, IMAGE, "image_load_", "mip pck pck_sgn mip_pck mip_pck_sgn"),
    (Mimg, 7, IMAGE, "image_store_", "mip pck mip_pck"),
    (Mimg, 10, IMAGE, "image_atomic_", "swap cmpswap add sub smin umin smax umax and or xor inc dec"),
    (Mimg, 23, IMAGE, "image_", "get_resinfo msaa_load"),
    (Mimg, 25, RAY_TRACING, "image_", "bvh_intersect_ray bvh64_intersect_ray"),
    (Mimg, 27, SAMPLER, "image_", "sample"),
    (Mimg, 28, SAMPLER, "image_sample_", "d l b lz c c_d c_l c_b c_lz o d_o l_o b_o lz_o"),
    (Mimg, 42, SAMPLER, "image_sample_", "c_o c_d_o c_l_o c_b_o c_lz_o"),
    (Mimg, 47, SAMPLER, "image_", "gather4"),
    (Mimg, 48, SAMPLER, "image_gather4_", "l b lz c c_lz o lz_o c_lz_o"),
    (Mimg, 56, SAMPLER, "image_", "get_lod"),
    (Mimg, 57, SAMPLER, "image_sample_", "d_g16 c_d_g16 d_o_g16 c_d_o_g16"),
    (Mimg, 64, SAMPLER, "image_sample_", "cl d_cl b_cl c_cl c_d_cl c_b_cl"),
    (Mimg, 70, SAMPLER, "image_sample_", "cl_o d_cl_o b_cl_o c_cl_o c_d_cl_o c_b_cl_o"),
    (Mimg, 84, SAMPLER, "image_sample_", "c_d_cl_g16 d_cl_o_g16 c_d_cl_o_g16"),
    (Mimg, 95, SAMPLER, "image_sample_", "d_cl_g16"),
    (Mimg, 96, SAMPLER, "image_gather4_", "cl b_cl c_cl c_l c_b c_b_cl"),
    (Mimg, 144, SAMPLER, "image_", "gather4h"),
    (Vinterp, 0, GRAPHICS, "v_interp_", "p10_f32 p2_f32 p10_f16_f32 p2_f16_f32"),
    (Vinterp, 4, GRAPHICS, "v_interp_", "p10_rtz_f16_f32 p2_rtz_f16_f32"),
    (Ldsdir, 0, GRAPHICS, "lds_", "param_load direct_load"),
    (Exp, 0, GRAPHICS, "", "exp"),
];

pub fn declare(table: &mut Table<Refused>) {
    for &(format, first, reason, prefix, endings) in RUNS {
        for (number, ending) in (first..).zip(endings.split(' ')) {
            insert(table, format, number, Refused { name: format!("{prefix}{ending}"), reason });
        }
    }
}
