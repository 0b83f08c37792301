//! The 16-bit fields of scalar instructions and of `ds_swizzle`, in their symbolic forms.

use crate::bits::{Bits, Word, low_bits};
use crate::encoding::{Family, joined};
use crate::machine::Machine;
use crate::meaning::scalar::ImmediateKind;

pub fn text(machine: &Machine, kind: ImmediateKind, value: u16) -> String {
    let word = Word(value.into());
    match kind {
        ImmediateKind::Signed | ImmediateKind::Unsigned => format!("{value:#x}"),
        ImmediateKind::Count if value > 64 => format!("{value:#x}"),
        ImmediateKind::Optional if value == 0 => String::new(),
        ImmediateKind::Count | ImmediateKind::Optional | ImmediateKind::Branch => value.to_string(),
        ImmediateKind::HardwareRegister => hardware_register(machine, word),
        ImmediateKind::Message => message(machine, value),
        ImmediateKind::Version => version(word),
        ImmediateKind::Counters => {
            let fields = &machine.encoding.counters;
            let named = [
                ("vmcnt", fields.loads),
                ("expcnt", [fields.exports, Bits::NONE]),
                ("lgkmcnt", [fields.lds_and_scalar, Bits::NONE]),
            ];
            counters(&named.map(|(name, parts)| (name, joined(parts, value.into()), parts[0].1 + parts[1].1)))
        }
        ImmediateKind::Indexing => {
            let operands = (0..).zip(["SRC0", "SRC1", "SRC2", "DST"]).filter(|(bit, _)| word.bit(*bit));
            format!("gpr_idx({})", super::list(operands.map(|(_, name)| name)))
        }
        ImmediateKind::Dependencies if word.field(5, 2) != 0 => format!("{value:#x}"),
        ImmediateKind::Dependencies => {
            counters(&DEPENDENCIES.map(|(name, low, width)| (name, word.field(low, width), width)))
        }
        ImmediateKind::Delay => delay(word),
    }
}

fn name_of(table: &[(u32, &'static str)], wanted: u32) -> Option<&'static str> {
    table.iter().find_map(|&(value, name)| (value == wanted).then_some(name))
}

fn hardware_register(machine: &Machine, word: Word) -> String {
    let (id, offset, width) = (word.field(0, 6), word.field(6, 5), word.field(11, 5) + 1);
    let name = machine
        .encoding
        .hardware_registers
        .iter()
        .find(|row| row.0 == id)
        .map_or(id.to_string(), |row| format!("HW_REG_{}", row.1));
    if (offset, width) == (0, 32) { format!("hwreg({name})") } else { format!("hwreg({name}, {offset}, {width})") }
}

fn message(machine: &Machine, value: u16) -> String {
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
    // Before RDNA3, the number has four bits, and an operation and a stream follow it.
    const OLD_NAMES: &[(u32, &str)] = &[
        (1, "INTERRUPT"),
        (4, "SAVEWAVE"),
        (5, "STALL_WAVE_GEN"),
        (6, "HALT_WAVES"),
        (7, "ORDERED_PS_DONE"),
        (9, "GS_ALLOC_REQ"),
        (10, "GET_DOORBELL"),
    ];
    if machine.family() < Family::Gfx11 {
        return match name_of(OLD_NAMES, u32::from(value) & 0x37f) {
            Some(name) => format!("sendmsg(MSG_{name})"),
            None if value & !0x37f == 0 => format!("sendmsg({}, {}, {})", value & 15, value >> 4 & 7, value >> 8),
            None => value.to_string(),
        };
    }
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
const DEPENDENCIES: [(&str, u32, u32); 7] = [
    ("depctr_hold_cnt", 7, 1),
    ("depctr_sa_sdst", 0, 1),
    ("depctr_va_vdst", 12, 4),
    ("depctr_va_sdst", 9, 3),
    ("depctr_va_ssrc", 8, 1),
    ("depctr_va_vcc", 1, 1),
    ("depctr_vm_vsrc", 2, 3),
];

/// Each has a name, a value and a width. One at its maximum means no wait, and is left out unless all are.
fn counters(counters: &[(&str, u32, u32)]) -> String {
    let waits = |&(_, value, width): &(&str, u32, u32)| u64::from(value) != low_bits(width);
    let shown = counters.iter().filter(|counter| waits(counter) || !counters.iter().any(waits));
    shown.map(|(name, value, _)| format!("{name}({value})")).collect::<Vec<_>>().join(" ")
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
            format!("QUAD_PERM,{}", super::list((0..4).map(|lane| word.field(2 * lane, 2))))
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
