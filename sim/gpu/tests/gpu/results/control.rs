//! Cases for program control, hardware registers and hints.

use gpu::FaultKind;
use isa::OpcodeInfo;
use isa::apertures::{LDS_APERTURE, SCRATCH_APERTURE};

use super::Case;
use crate::state::State;

pub fn cases(opcode: &OpcodeInfo) -> Option<Vec<Case>> {
    let name = opcode.name;
    if let Some(operands) = hint_operands(name) {
        return Some(vec![Case::new(format!("{name} {operands}; s_mov_b32 s16, 7"), |state| state.s[16] = 7)]);
    }
    if let Some(is_taken) = branch_condition(name) {
        let case = Case::new(format!("s_branch 1; s_branch 2; {name} -2; s_mov_b32 s16, 7"), move |state| {
            state.s[16] = if is_taken(state) { state.s[16] } else { 7 };
        });
        let case = case.given(|state, random| {
            let masks = [0, 0, 1, 1 << (state.lanes - 1)];
            (state.vcc, state.exec) = (random.pick(&masks), random.pick(&masks));
        });
        return Some(vec![case; 2]);
    }
    calls_and_ends(name).or_else(|| special_registers(name)).or_else(|| Some(vec![relative_move(name)?]))
}

/// Instructions that change nothing.
fn hint_operands(name: &str) -> Option<&'static str> {
    Some(match name {
        "s_nop" | "s_sleep" | "s_set_inst_prefetch_distance" | "s_clause" | "s_delay_alu" | "s_version" => "2",
        "s_setprio" | "s_incperflevel" | "s_decperflevel" | "s_ttracedata_imm" | "s_waitcnt" | "s_waitcnt_depctr" => {
            "1"
        }
        "s_waitcnt_vscnt" | "s_waitcnt_vmcnt" | "s_waitcnt_expcnt" | "s_waitcnt_lgkmcnt" => "null, 0",
        "s_wait_idle" | "s_wakeup" | "s_ttracedata" | "s_icache_inv" | "s_gl1_inv" | "s_dcache_inv" | "s_barrier" => "",
        "v_nop" | "v_pipeflush" | "ds_nop" | "buffer_gl0_inv" | "buffer_gl1_inv" => "",
        "s_atc_probe" => "7, s[24:25], s28",
        "s_atc_probe_buffer" => "7, s[24:27], s28",
        "s_sendmsg" => "sendmsg(MSG_INTERRUPT)",
        _ => return None,
    })
}

fn branch_condition(name: &str) -> Option<fn(&State) -> bool> {
    Some(match name {
        "s_branch" => |_| true,
        "s_cbranch_scc0" => |state| !state.scc,
        "s_cbranch_scc1" => |state| state.scc,
        "s_cbranch_vccz" => |state| state.vcc == 0,
        "s_cbranch_vccnz" => |state| state.vcc != 0,
        "s_cbranch_execz" => |state| state.exec == 0,
        "s_cbranch_execnz" => |state| state.exec != 0,
        _ if name.starts_with("s_cbranch_cdbg") => |_| false,
        _ => return None,
    })
}

fn calls_and_ends(name: &str) -> Option<Vec<Case>> {
    const SKIPPED: &str = "s_mov_b32 s18, 7";
    let links = |state: &mut State| state.set_scalar(16, 64, state.pc + 4);
    let aims_past = |state: &mut State, _: &mut _| state.set_scalar(16, 64, state.pc + 8);
    let faults = |assembly, fault| Case { fault: Some(fault), ..Case::new(assembly, |_| {}) };
    Some(match name {
        "s_getpc_b64" => vec![Case::new("s_getpc_b64 s[16:17]", links)],
        "s_call_b64" => vec![Case::new(format!("s_call_b64 s[16:17], 1; {SKIPPED}"), links)],
        "s_setpc_b64" => {
            vec![Case::new(format!("s_setpc_b64 s[16:17]; {SKIPPED}"), |_| {}).given(aims_past)]
        }
        "s_swappc_b64" => {
            vec![Case::new(format!("s_swappc_b64 s[16:17], s[16:17]; {SKIPPED}"), links).given(aims_past)]
        }
        "s_endpgm" => vec![Case::new(format!("s_endpgm; {SKIPPED}"), |_| {})],
        "s_trap" => {
            vec![faults("s_trap 2", FaultKind::Trap { id: 2 }), Case::new("s_trap 3", |_| {})]
        }
        "s_code_end" => {
            vec![faults("s_code_end", FaultKind::IllegalInstruction { word: 0xbf9f_0000 })]
        }
        _ => return None,
    })
}

fn special_registers(name: &str) -> Option<Vec<Case>> {
    // Two readings of a clock, with work between them, give 1 in SCC if the second is the later.
    let clock = |read: &str, difference: &str| {
        let work = "s_movk_i32 s17, 100; 1: s_sub_u32 s17, s17, 1; s_cbranch_scc0 1b";
        let assembly = format!(
            "{read}; s_mov_b32 s20, s18; {work}; {read}; {difference}; s_mov_b64 s[18:19], 0; s_mov_b32 s20, 0"
        );
        Case::new(assembly, |state| {
            state.s[17..21].copy_from_slice(&[u32::MAX, 0, 0, 0]);
            state.scc = true;
        })
    };
    let is_later = "s_sub_u32 s20, s18, s20; s_cmp_gt_i32 s20, 0";
    Some(match name {
        "s_round_mode" => vec![Case::new("s_round_mode 9", |state| state.mode += 9)],
        "s_denorm_mode" => vec![Case::new("s_denorm_mode 6", |state| state.mode -= 0x90)],
        "s_setreg_b32" => vec![Case::new("s_setreg_b32 hwreg(HW_REG_MODE, 2, 3), s24", |state| {
            state.mode = state.mode & !0b11100 | (state.s[24] % 8) << 2;
        })],
        "s_setreg_imm32_b32" => {
            vec![Case::new("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 0xfe", |state| state.mode += 2)]
        }
        "s_getreg_b32" => vec![
            Case::new("s_getreg_b32 s16, hwreg(HW_REG_MODE, 3, 6)", |state| state.s[16] = 0b111110),
            Case::new("s_getreg_b32 s16, hwreg(HW_REG_STATUS, 0, 1)", |state| state.s[16] = state.scc.into()),
            Case::new("s_getreg_b32 s16, hwreg(HW_REG_SH_MEM_BASES)", |state| {
                state.s[16] = ((LDS_APERTURE >> 32) + (SCRATCH_APERTURE >> 48)) as u32;
            }),
            clock("s_getreg_b32 s18, hwreg(HW_REG_SHADER_CYCLES)", "s_cmp_lg_u32 s18, s20"),
        ],
        "s_sendmsg_rtn_b32" => {
            vec![clock("s_sendmsg_rtn_b32 s18, sendmsg(MSG_RTN_GET_REALTIME)", is_later)]
        }
        "s_sendmsg_rtn_b64" => {
            vec![clock("s_sendmsg_rtn_b64 s[18:19], sendmsg(MSG_RTN_GET_REALTIME)", is_later)]
        }
        _ => return None,
    })
}

fn relative_move(name: &str) -> Option<Case> {
    let (m0, from, to) = match name.rsplit_once('_')?.0 {
        "s_movrels" => (6, 30, 16),
        "s_movreld" => (6, 24, 22),
        "s_movrelsd_2" => (0x0003_0005, 29, 19),
        _ => return None,
    };
    let (bits, operands) = if name.ends_with("64") { (64, "s[16:17], s[24:25]") } else { (32, "s16, s24") };
    let case =
        Case::new(format!("{name} {operands}"), move |state| state.set_scalar(to, bits, state.scalar(from, bits)));
    Some(case.given(move |state, _| state.m0 = m0))
}
