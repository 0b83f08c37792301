//! Each hazard is reported, and is not once the wait that it needs is there.

use gpu::{Dispatch, FaultKind};

use crate::kernel::Device;

/// A processor, the code before and after the gap, the wait that is just too short, and the one that suffices.
/// v1 holds 0, and s[0:1] a buffer.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, &str, &str)] = &[
    ("gfx1100", "global_load_b32 v2, v1, s[0:1]; global_load_b32 v3, v1, s[0:1]", "v_mov_b32 v4, v2", "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)"),
    ("gfx1100", "global_load_b32 v2, v1, s[0:1]", "v_mov_b32 v2, 0", "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)"),
    ("gfx1100", "s_load_b32 s8, s[0:1]; s_load_b32 s9, s[0:1]", "s_mov_b32 s10, s8", "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)"),
    ("gfx1100", "v_mov_b32 v2, s0; v_mov_b32 v3, s1; flat_load_b32 v4, v[2:3]", "v_mov_b32 v5, v4", "s_waitcnt vmcnt(0)", "s_waitcnt 0"),
    ("gfx1030", "ds_read_b32 v2, v1", "v_mov_b32 v4, v2", "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"),
    ("gfx1201", "ds_load_b32 v2, v1", "v_mov_b32 v4, v2", "s_wait_kmcnt 0", "s_wait_dscnt 0"),
    ("gfx1201", "s_sendmsg_rtn_b32 s8, sendmsg(MSG_RTN_GET_REALTIME); s_sendmsg_rtn_b32 s9, sendmsg(MSG_RTN_GET_REALTIME)", "s_mov_b32 s10, s8", "s_wait_kmcnt 2", "s_wait_kmcnt 1"),
    ("gfx1201", "global_load_b32 v2, v1, s[0:1]", "v_mov_b32 v4, v2", "s_wait_storecnt_dscnt 0", "s_wait_loadcnt_dscnt 0"),
    ("gfx942", "global_load_dword v2, v1, s[0:1]; global_store_dword v1, v1, s[0:1]", "v_mov_b32 v4, v2", "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)"),

    ("gfx1100", "v_rcp_f32 v2, v1", "v_mov_b32 v4, v2", "s_nop 7", "s_waitcnt_depctr 0xfff"),
    ("gfx1100", "v_cmpx_eq_u32 0, v1", "v_permlane16_b32 v2, v1, s0, s1", "s_nop 7", "v_mov_b32 v9, v9"),
    ("gfx1100", "v_wmma_f32_16x16x16_f16 v[8:15], v[16:23], v[16:23], v[8:15]", "v_wmma_f32_16x16x16_f16 v[24:31], v[8:15], v[16:23], v[24:31]", "s_nop 7", "v_nop"),
    ("gfx1201", "v_wmma_f32_16x16x16_f16 v[8:15], v[16:19], v[16:19], v[8:15]", "v_wmma_f32_16x16x16_f16 v[24:31], v[8:11], v[16:19], v[24:31]", "s_nop 7", "v_nop"),

    ("gfx90a", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1", "s_getreg_b32 s8, hwreg(HW_REG_MODE)", "s_nop 0", "s_nop 1"),
    ("gfx90a", "v_readfirstlane_b32 s0, v2; v_mov_b32 v2, s1; v_readfirstlane_b32 s1, v2; s_mov_b64 exec, 0", "global_load_dword v3, v1, s[0:1]", "s_nop 2", "s_nop 3"),
    ("gfx90a", "v_readfirstlane_b32 s8, v1", "v_readlane_b32 s9, v1, s8", "s_nop 2", "s_nop 3"),
    ("gfx90a", "v_cmp_eq_u32 vcc, 0, v1", "v_div_fmas_f32 v2, v1, v1, v1", "s_nop 2", "s_nop 3"),
    ("gfx90a", "v_mov_b32 v2, 0", "v_mov_b32_dpp v3, v2 row_shr:1", "s_nop 0", "s_nop 1"),
    ("gfx90a", "v_cmpx_eq_u32 vcc, 0, v1", "v_mov_b32_dpp v3, v2 row_shr:1", "s_nop 3", "s_nop 4"),
    ("gfx90a", "s_mov_b32 m0, 0", "s_movrels_b32 s8, s9", "", "s_nop 0"),
    ("gfx90a", "global_store_dwordx4 v1, v[4:7], s[0:1]", "v_mov_b32 v5, 0", "", "s_nop 0"),
    ("gfx90a", "v_dot4_i32_i8 v2, v1, v1, v1", "v_mov_b32 v3, v2", "s_nop 1", "s_nop 2"),
    ("gfx90a", "v_mov_b32 v2, 0", "v_mfma_f32_4x4x1f32 a[0:3], v2, v1, a[0:3]", "s_nop 0", "s_nop 1"),
    ("gfx90a", "v_mfma_f32_16x16x16f16 a[0:3], v[2:3], v[2:3], a[0:3]", "v_accvgpr_read_b32 v4, a1", "s_nop 9", "s_nop 10"),
    ("gfx90a", "v_mfma_f32_16x16x16f16 a[0:3], v[2:3], v[2:3], a[4:7]", "v_accvgpr_write_b32 a4, v1", "s_nop 5", "s_nop 6"),
    ("gfx942", "v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]", "v_accvgpr_read_b32 v4, a1", "s_nop 5", "s_nop 6"),
    ("gfx942", "global_store_dwordx4 v1, v[4:7], s[0:1]", "v_mov_b32 v5, 0", "s_nop 0", "s_nop 1"),
    ("gfx942", "v_readfirstlane_b32 s8, v1", "v_mov_b32 v2, s8", "s_nop 0", "s_nop 1"),
    ("gfx942", "v_mov_b32 v2, 0", "v_readfirstlane_b32 s8, v2", "", "s_nop 0"),
    ("gfx942", "v_rcp_f32 v2, v1", "v_mov_b32 v3, v2", "", "s_nop 0"),
    ("gfx942", "v_mov_b32_sdwa v2, v1 dst_sel:WORD_1", "v_mov_b32 v3, v2", "", "s_nop 0"),
];

#[test]
fn each_hazard_is_reported_until_its_wait_is_long_enough() {
    for &(machine, first, second, too_short, enough) in CASES {
        let device = Device::strict(machine);
        let buffer = device.zeros(16);
        let hazards = |wait: &str| {
            let kernel = device.kernel(&format!("v_mov_b32 v1, 0; s_nop 7; {first}; {wait}; {second}"));
            let outcome = device.run(&Dispatch { group_segment_size: 64, ..kernel.dispatch(1, 32, buffer.address()) });
            outcome.findings.into_iter().filter(|finding| matches!(finding.kind, FaultKind::Hazard { .. })).count()
        };
        assert_eq!((hazards(too_short), hazards(enough)), (1, 0), "{machine}: {first}; {second}");
    }
}
