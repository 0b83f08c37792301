//! The words that the decoder is tried on for the other processors: each opcode with plain operands, and with a few
//! bits of those changed.

use isa::{Family, Machine};

use crate::cases::Case;
use crate::random::Random;

const VARIANTS: usize = 40;
const V8: u32 = 256 + 8;
const V16: u32 = 256 + 16;
const V32: u32 = 256 + 32;

pub fn cases(machine: &Machine) -> Vec<Case> {
    let (mut random, mut cases) = (Random(4), Vec::new());
    for opcode in machine.opcodes() {
        for (base, opcode_bits) in bases(machine.family(), &opcode.format, opcode.number, &opcode.shared_name) {
            // The comparisons are many, and all alike.
            let count = if opcode.format == "VOPC" || opcode.refusal.is_some() { 4 } else { VARIANTS };
            let variants = (0..count).map(|_| varied(base, opcode_bits, &opcode.format, &mut random));
            let variants = variants.filter(|case| !(machine.is_cdna() && has_long_literal(case)));
            let is_mfma = opcode.name.contains("mfma");
            cases.extend(
                [base].into_iter().chain(variants).map(|case| if is_mfma { with_vector_operands(case) } else { case }),
            );
        }
    }
    cases
}

/// CDNA has no literal after two words, and LLVM crashes as it says so.
fn has_long_literal(&[first, second, _]: &Case) -> bool {
    first >> 26 == 0b11_0100 && [0, 9, 18].iter().any(|position| second >> position & 0x1ff == 255)
}

/// LLVM crashes on an MFMA with any other operand, but for an inline constant as its sum.
fn with_vector_operands([first, second, third]: Case) -> Case {
    let is_constant = matches!(second >> 18 & 0x1ff, 128..=208 | 240..=248);
    [first, second | 1 << 8 | 1 << 17 | u32::from(!is_constant) << 26, third]
}

fn varied(mut case: Case, opcode_bits: u32, format: &str, random: &mut Random) -> Case {
    const SOURCES: [u32; 16] = [0, 102, 104, 106, 107, 108, 124, 125, 126, 129, 193, 235, 242, 248, 253, 255];
    const CONTROLS: [u32; 12] = [0x1b, 0x101, 0x11f, 0x121, 0x130, 0x134, 0x138, 0x13c, 0x140, 0x142, 0x143, 0x153];
    let is_short = case[0] >> 31 == 0;
    match (random.word() % 6, format) {
        (0, _) if is_short => {
            case = [case[0] & !0x1ff | 249, 0x0006_0608 ^ random.word() & random.word() & random.word(), 0]
        }
        (1, _) if is_short => {
            case = [case[0] & !0x1ff | 250, random.word() & 0xff08_0000 | random.pick(&CONTROLS) << 8 | 8, 0]
        }
        (2, _) if is_short => case[0] = case[0] & !0x1ff | random.pick(&SOURCES),
        (2, "SOP1" | "SOP2" | "SOPC") => case[0] = case[0] & !0xff | random.pick(&SOURCES),
        (2, _) if format.starts_with("VOP") => {
            let position = 9 * (random.word() % 3);
            case[1] = case[1] & !(0x1ff << position) | random.pick(&SOURCES) << position;
        }
        _ => {}
    }
    for _ in 0..random.word() % 4 {
        let (word, bit) = (random.pick(&[0, 0, 1, 1, 2]), 1 << (random.word() % 32));
        case[word] ^= if word == 0 { bit & !opcode_bits } else { bit };
    }
    // LLVM crashes on the values that SDWA's fields reserve.
    if case[0] >> 31 == 0 && case[0] & 0x1ff == 249 {
        for (position, reserved) in [(8, 7), (11, 3), (16, 7), (24, 7)] {
            case[1] ^= u32::from(case[1] >> position & reserved == reserved) << position;
        }
    }
    case
}

/// Each comes with the bits of its first word that say which opcode it is.
fn bases(family: Family, format: &str, number: u32, name: &str) -> Vec<(Case, u32)> {
    use Family::{Gfx9, Gfx10, Gfx11, Gfx12};
    let with = |base: Case, position: u32| ([base[0] | number << position, base[1], base[2]], u32::MAX << position);
    let long = |first: u32, sources: &[u32]| -> Vec<(Case, u32)> {
        let word = if family == Gfx9 { 0xd000_0004 } else { 0xd400_0004 } + (first << 16) + (number << 16);
        sources.iter().map(|&sources| ([word, sources, 0x1234], 0xffff_0000)).collect()
    };
    let (two, three) = (V8 | V16 << 9, V8 | V16 << 9 | V32 << 18);
    let segment = ["FLAT", "SCRATCH", "GLOBAL"].iter().position(|known| *known == format).unwrap_or(0) as u32;
    let no_base = [0x7f, 0x7d, 0x7c][family.min(Gfx11) as usize] * u32::from(segment != 0 || family != Gfx9);
    let typed = u32::from(format == "MTBUF");
    match (format, family) {
        ("SOP2", _) => vec![with([0x8004_0c08, 0x1234, 0], 23)],
        ("SOPK", _) => vec![with([0xb004_0001, 0x1234, 0], 23)],
        ("SOP1", _) => vec![([0xbe84_0008 | number << 8, 0x1234, 0], 0xff80_ff00)],
        ("SOPC", _) => vec![with([0xbf00_0c08, 0x1234, 0], 16)],
        ("SOPP", _) => vec![with([0xbf80_0000, 0, 0], 16)],
        ("VOP1", _) => {
            let short = ([0x7e08_0000 | V8 | number << 9, 0x1234, 0], 0xfe01_fe00);
            [vec![short], long(if family == Gfx9 { 320 } else { 384 }, &[V8])].concat()
        }
        ("VOP2", _) if name.contains("_ci_") || name.contains("cndmask") => {
            [vec![with([0x0008_2000 | V8, 0x1234, 0], 25)], long(256, &[two | 6 << 18])].concat()
        }
        ("VOP2", _) => [vec![with([0x0008_2000 | V8, 0x1234, 0], 25)], long(256, &[two])].concat(),
        ("VOPC", _) => [vec![with([0x7c00_2000 | V8, 0x1234, 0], 17)], long(0, &[two])].concat(),
        ("VOP3", _) if name.contains("lane") => long(0, &[V8 | 2 << 9, 6 | 2 << 9, V8 | 2 << 9 | 6 << 18, two]),
        ("VOP3", _) if name.starts_with("v_s_") => long(0, &[8]),
        ("VOP3", _) => long(0, &[two, three]),
        ("VOP3P", _) => {
            let word = if family == Gfx9 { 0xd380_0020 } else { 0xcc00_0020 };
            let sources = if name.contains("accvgpr") { V8 } else { two };
            [(0x4000, sources | 3 << 27), (0x4000, three | 3 << 27), (0, three)]
                .map(|(bit, more)| with([word | bit, more, 0x1234], 16))
                .into()
        }
        ("VOPD", _) => vec![([0xc8c0_2000 | V8 | number << 17, 0x0402_0400 | 257, 0x1234], 0xfc3e_0000)],
        ("SMEM", Gfx9) => vec![with([0xc002_0402, 0x10, 0], 18), with([0xc000_0400, 0, 0], 18)],
        ("SMEM", Gfx12) => vec![([0xf400_0402 | number << 13, 0x7c << 25, 0], 0xfc07_e000)],
        ("SMEM", _) => vec![with([0xf400_0402, no_base << 25, 0], 18), with([0xf400_0400, 0, 0], 18)],
        ("DS", Gfx9) => vec![([0xd800_0000 | number << 17, 0, 0], 0xfdfe_0000)],
        ("DS", _) => vec![with([0xd800_0000, 0, 0], 18)],
        ("FLAT" | "SCRATCH" | "GLOBAL", Gfx12) => {
            [0x7c, 4].map(|base| with([0xec00_0000 | segment << 24 | base, 0, 2], 14)).into()
        }
        ("FLAT" | "SCRATCH" | "GLOBAL", _) => {
            let position = if family == Gfx11 { 16 } else { 14 };
            [no_base, 4]
                .map(|base| {
                    ([0xdc00_0000 | segment << position | number << 18, base << 16 | 2, 0], 0xfdfc_0000 | 3 << position)
                })
                .into()
        }
        ("MUBUF" | "MTBUF", Gfx12) => vec![([0xc400_007c | typed << 21 | number << 14, 0x80_0804, 0], 0xfc3f_c000)],
        ("MUBUF", _) => vec![with([0xe000_0000, 0, 0x1234], 18)],
        ("MTBUF", Gfx10) => vec![([0xe8b0_0000 | (number & 7) << 16, number >> 3 << 21, 0], 0xffff_0000)],
        ("MTBUF", _) => vec![with([0xe8a0_0000, 0, 0], 15)],
        ("MIMG", Gfx12) if name.contains("bvh") => {
            [0, 0x40].map(|a16| ([0xd3c0_0010 | a16 | number << 14, 0x1400_1004, 0x100c_0a08], 0xfc3f_c000)).into()
        }
        ("MIMG", Gfx10) if name.contains("bvh") => {
            [0, 1 << 30].map(|a16| ([0xf000_9f01 | (number & 127) << 18, a16 | 0x1_0408, 0], 0xfdfc_0007)).into()
        }
        ("MIMG", Gfx11) if name.contains("bvh") => {
            [0, 1, 0x1_0000, 0x1_0001].map(|form| with([0xf000_8f80 | form, 0x1_0408, 0x1410_0c0a], 18)).into()
        }
        ("MIMG", Gfx12) => vec![([0xd3c0_0001 | number << 14, 0x1004, 0x0302], 0xfc3f_c000)],
        ("VSAMPLE", _) => vec![([0xe7c0_0001 | number << 14, 0x0200_1004, 0x0302], 0xfc3f_c000)],
        ("MIMG", Gfx10) => vec![([0xf000_0f08 | (number & 127) << 18 | number >> 7, 0, 0x0403_0201], 0xfdfc_0001)],
        ("MIMG", _) => vec![with([0xf000_0f00, 0, 0x0403_0201], 18)],
        _ => Vec::new(),
    }
}
