//! The 16-bit fields of scalar instructions and of `ds_swizzle`, in their symbolic forms.

use crate::bits::Word;
use crate::meaning::scalar::ImmediateKind;

pub fn text(kind: ImmediateKind, value: u16) -> String {
    let word = Word(value.into());
    match kind {
        ImmediateKind::Signed | ImmediateKind::Unsigned => format!("{value:#x}"),
        ImmediateKind::Count if value > 64 => format!("{value:#x}"),
        ImmediateKind::Optional if value == 0 => String::new(),
        ImmediateKind::Count | ImmediateKind::Optional | ImmediateKind::Branch => value.to_string(),
        ImmediateKind::HardwareRegister => hardware_register(word),
        ImmediateKind::Message => message(value),
        ImmediateKind::Version => version(word),
        ImmediateKind::Counters => counters(word, &[("vmcnt", 10, 6), ("expcnt", 0, 3), ("lgkmcnt", 4, 6)]),
        ImmediateKind::Dependencies if word.field(5, 2) != 0 => format!("{value:#x}"),
        ImmediateKind::Dependencies => counters(word, &DEPENDENCIES),
        ImmediateKind::Delay => delay(word),
    }
}

fn name_of(table: &[(u32, &'static str)], wanted: u32) -> Option<&'static str> {
    table.iter().find_map(|&(value, name)| (value == wanted).then_some(name))
}

fn hardware_register(word: Word) -> String {
    const NAMES: &[(u32, &str)] = &[
        (1, "MODE"),
        (2, "STATUS"),
        (3, "TRAPSTS"),
        (5, "GPR_ALLOC"),
        (6, "LDS_ALLOC"),
        (7, "IB_STS"),
        (15, "SH_MEM_BASES"),
        (18, "PERF_SNAPSHOT_PC_LO"),
        (19, "PERF_SNAPSHOT_PC_HI"),
        (20, "FLAT_SCR_LO"),
        (21, "FLAT_SCR_HI"),
        (23, "HW_ID1"),
        (24, "HW_ID2"),
        (27, "PERF_SNAPSHOT_DATA"),
        (29, "SHADER_CYCLES"),
    ];
    let (id, offset, width) = (word.field(0, 6), word.field(6, 5), word.field(11, 5) + 1);
    let name = name_of(NAMES, id).map_or(id.to_string(), |name| format!("HW_REG_{name}"));
    if (offset, width) == (0, 32) { format!("hwreg({name})") } else { format!("hwreg({name}, {offset}, {width})") }
}

fn message(value: u16) -> String {
    const NAMES: &[(u32, &str)] = &[
        (1, "INTERRUPT"),
        (2, "HS_TESSFACTOR"),
        (3, "DEALLOC_VGPRS"),
        (5, "STALL_WAVE_GEN"),
        (6, "HALT_WAVES"),
        (9, "GS_ALLOC_REQ"),
        (128, "RTN_GET_DOORBELL"),
        (129, "RTN_GET_DDID"),
        (130, "RTN_GET_TMA"),
        (131, "RTN_GET_REALTIME"),
        (132, "RTN_SAVE_WAVE"),
        (133, "RTN_GET_TBA"),
        (134, "RTN_GET_TBA_TO_PC"),
    ];
    match name_of(NAMES, u32::from(value) & 0xff) {
        Some(name) => format!("sendmsg(MSG_{name})"),
        None if value < 256 => format!("sendmsg({value}, 0, 0)"),
        None => value.to_string(),
    }
}

fn version(word: Word) -> String {
    if word.field(8, 5) != 0 {
        return format!("{:#x}", word.0);
    }
    let number = word.field(0, 8);
    let name = name_of(&[(0, "GFX7"), (4, "GFX10"), (6, "GFX11"), (9, "GFX12")], number);
    let mut text = name.map_or(number.to_string(), |name| format!("UC_VERSION_{name}"));
    for (position, flag) in [(13, "W64"), (14, "W32"), (15, "MDP")] {
        if word.bit(position) {
            let left = if text.contains('|') { format!("({text})") } else { text };
            text = format!("{left}|UC_VERSION_{flag}_BIT");
        }
    }
    text
}

/// A name, and the position and width of its field.
type Counter = (&'static str, u32, u32);

const DEPENDENCIES: [Counter; 7] = [
    ("depctr_hold_cnt", 7, 1),
    ("depctr_sa_sdst", 0, 1),
    ("depctr_va_vdst", 12, 4),
    ("depctr_va_sdst", 9, 3),
    ("depctr_va_ssrc", 8, 1),
    ("depctr_va_vcc", 1, 1),
    ("depctr_vm_vsrc", 2, 3),
];

/// A counter at its maximum means no wait, and is left out unless all are.
fn counters(word: Word, counters: &[Counter]) -> String {
    let waits = |&(_, low, width): &Counter| word.field(low, width) != (1 << width) - 1;
    let shown = counters.iter().filter(|counter| waits(counter) || !counters.iter().any(waits));
    shown.map(|&(name, low, width)| format!("{name}({})", word.field(low, width))).collect::<Vec<_>>().join(" ")
}

fn delay(word: Word) -> String {
    const CAUSES: &str = "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 \
        TRANS32_DEP_3 FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3";
    const SKIPS: &str = "SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4";
    let fields = [
        ("instid0", word.field(0, 4), CAUSES),
        ("instskip", word.field(4, 3), SKIPS),
        ("instid1", word.field(7, 4), CAUSES),
    ];
    let part = |(field, value, names): (&str, u32, &str)| {
        format!("{field}({})", names.split(' ').nth(value as usize).unwrap_or_default())
    };
    let parts: Vec<_> = fields.into_iter().filter(|field| field.1 != 0).map(part).collect();
    if parts.is_empty() { "0".into() } else { parts.join(" | ") }
}

pub fn swizzle(value: u16) -> String {
    let word = Word(value.into());
    let (and, or, xor) = (word.field(0, 5), word.field(5, 5), word.field(10, 5));
    let group = 32 - and;
    let arguments = match value {
        0xe000.. => format!("FFT,{and}"),
        0xc000.. => format!("ROTATE,{},{or}", word.field(10, 1)),
        0x8100.. => return value.to_string(),
        0x8000.. => {
            format!("QUAD_PERM,{}", super::vector::list((0..4).map(|lane| word.field(2 * lane, 2))))
        }
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => format!("SWAP,{xor}"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            format!("REVERSE,{}", xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            format!("BROADCAST,{group},{or}")
        }
        _ => {
            // What each bit of the lane becomes: 0, preserved, inverted or 1.
            let (from_clear, from_set) = (or ^ xor, (and | or) ^ xor);
            let effect =
                |bit: u32| ['0', 'p', 'i', '1'][(2 * (from_clear >> bit & 1) + (from_set >> bit & 1)) as usize];
            format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(effect).collect::<String>())
        }
    };
    format!("swizzle({arguments})")
}
