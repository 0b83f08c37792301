//! The words that the decoder is tried on. They depend on nothing in the crate.

use crate::random::Random;

/// An instruction and whatever follows it.
pub type Case = [u32; 3];

/// A bit field of a case: its position and width.
type Field = (u32, u32);

/// A microcode format, as the manual lays it out.
struct Layout {
    /// The encoding bits, and operands that most opcodes accept.
    base: Case,
    /// The opcode field, and the numbers to try.
    opcode: (u32, std::ops::Range<u32>),
    fields: &'static [Field],
}

const LITERAL: Field = (32, 32);
const LONG_LITERAL: Field = (64, 32);
const V8: u32 = 256 + 8;
const V16: u32 = 256 + 16;
const V24: u32 = 256 + 24;
const NULL: u32 = 124;

const VOP3_FIELDS: &[Field] = &[(0, 8), (8, 3), (11, 4), (8, 7), (15, 1), (32, 9), (41, 9), (50, 9), (59, 2), (61, 3)];
const FLAT_FIELDS: &[Field] = &[(0, 13), (13, 3), (25, 1), (32, 8), (40, 8), (48, 7), (55, 1), (56, 8)];
const BUFFER_FIELDS: &[Field] = &[(0, 12), (12, 3), (32, 8), (40, 8), (48, 5), (53, 3), (56, 8)];

#[rustfmt::skip]
const LAYOUTS: &[Layout] = &[
    Layout { base: [0x8004_0c08, 0x1234, 0], opcode: (23, 0..96), fields: &[(0, 8), (8, 8), (16, 7)] },
    Layout { base: [0xb004_0001, 0x1234, 0], opcode: (23, 0..29), fields: &[(0, 16), (0, 6), (16, 7), LITERAL] },
    Layout { base: [0xbe84_0008, 0x1234, 0], opcode: (8, 0..256), fields: &[(0, 8), (16, 7)] },
    Layout { base: [0xbf00_0c08, 0x1234, 0], opcode: (16, 0..128), fields: &[(0, 8), (8, 8)] },
    Layout { base: [0xbf80_0000, 0, 0], opcode: (16, 0..128), fields: &[(0, 16), (0, 8), (4, 7), (8, 8)] },
    Layout { base: [0xf400_0402, NULL << 25, 0], opcode: (18, 0..256), fields: &[(0, 6), (6, 7), (13, 5), (32, 21), (53, 4), (57, 7)] },
    Layout { base: [0x0008_2000 | V8, 0x1234, 0], opcode: (25, 0..62), fields: &[(0, 9), (9, 8), (17, 8)] },
    Layout { base: [0x7e08_0000 | V8, 0x1234, 0], opcode: (9, 0..256), fields: &[(0, 9), (17, 8)] },
    Layout { base: [0x7e00_0000, 0, 0], opcode: (9, 0..32), fields: &[] },
    Layout { base: [0x7c00_2000 | V8, 0x1234, 0], opcode: (17, 0..256), fields: &[(0, 9), (9, 8)] },
    Layout { base: [0xd400_0004, V8 | V16 << 9, 0x1234], opcode: (16, 0..384), fields: VOP3_FIELDS },
    Layout { base: [0xd400_0004, V8, 0x1234], opcode: (16, 384..512), fields: VOP3_FIELDS },
    Layout { base: [0xd400_0000, 0, 0], opcode: (16, 384..416), fields: &[(0, 8), (32, 9)] },
    Layout { base: [0xd400_0004, V8 | V16 << 9 | V24 << 18, 0x1234], opcode: (16, 512..768), fields: VOP3_FIELDS },
    Layout { base: [0xd400_0004, V8 | 2 << 9 | 6 << 18, 0x1234], opcode: (16, 603..606), fields: VOP3_FIELDS },
    Layout { base: [0xd400_0004, V8 | V16 << 9 | 6 << 18, 0x1234], opcode: (16, 257..291), fields: VOP3_FIELDS },
    Layout { base: [0xd400_0004, V8 | 2 << 9, 0x1234], opcode: (16, 768..1024), fields: VOP3_FIELDS },
    Layout { base: [0xd400_0004, 6 | 2 << 9, 0x1234], opcode: (16, 865..866), fields: VOP3_FIELDS },
    Layout { base: [0xcc00_4004, V8 | V16 << 9 | 3 << 27, 0x1234], opcode: (16, 0..128), fields: VOP3_FIELDS },
    Layout { base: [0xcc00_4004, V8 | V16 << 9 | V24 << 18 | 3 << 27, 0x1234], opcode: (16, 64..70), fields: VOP3_FIELDS },
    Layout { base: [0xc806_2000 | V8, 0x0402_0400 | 257, 0x1234], opcode: (22, 0..16), fields: &[(0, 9), (9, 8), (17, 5), (56, 8)] },
    Layout { base: [0xc8c0_2000 | V8, 0x0402_0000 | 257, 0x1234], opcode: (17, 0..32), fields: &[(22, 4), (32, 9), (41, 8), (49, 7)] },
    Layout { base: [0xc8c0_0000 | V8, 0x0402_0000 | 257, 0x1234], opcode: (17, 0..32), fields: &[(22, 4)] },
    Layout { base: [0xd800_0000, 0, 0], opcode: (18, 0..256), fields: &[(0, 16), (16, 2), (32, 8), (40, 8), (48, 8), (56, 8)] },
    Layout { base: [0xd802_0000, 0, 0], opcode: (18, 0..256), fields: &[] },
    Layout { base: [0xdc00_4000, NULL << 16, 0], opcode: (18, 0..128), fields: FLAT_FIELDS },
    Layout { base: [0xdc01_4000, NULL << 16, 0], opcode: (18, 0..128), fields: FLAT_FIELDS },
    Layout { base: [0xdc02_4000, NULL << 16, 0], opcode: (18, 0..128), fields: FLAT_FIELDS },
    Layout { base: [0xe000_4000, 0, 0x1234], opcode: (18, 0..256), fields: BUFFER_FIELDS },
    Layout { base: [0xe000_0000, 0, 0], opcode: (18, 40..48), fields: BUFFER_FIELDS },
    Layout { base: [0xe800_0000, 0, 0x1234], opcode: (15, 0..16), fields: &[(0, 12), (12, 3), (19, 7), (32, 8), (40, 8), (48, 5), (53, 3), (56, 8)] },
    Layout { base: [0xf000_0f88, 0, 0x0403_0201], opcode: (18, 0..8), fields: &[(0, 2), (2, 6), (8, 4), (12, 6), (32, 8), (40, 8), (48, 5), (53, 6), (59, 5)] },
    Layout { base: [0xf000_0180, 0, 0], opcode: (18, 8..256), fields: &[] },
    Layout { base: [0xf000_8f80, 0x1_0408, 0x1410_0c0a], opcode: (18, 25..27), fields: &[(0, 2), (2, 6), (8, 4), (12, 6), (32, 8), (40, 8), (48, 5), (53, 6), (59, 5)] },
    Layout { base: [0xf000_8f81, 0x1_0408, 0x1410_0c0a], opcode: (18, 25..27), fields: &[(12, 6), (32, 8), (64, 8), (72, 8), (80, 8), (88, 8)] },
];

pub fn random() -> Vec<Case> {
    let mut random = Random(1);
    (0..100_000).map(|_| [random.word(), random.word(), random.word()]).collect()
}

/// Each opcode number of each format, with plain operands.
pub fn bases() -> impl Iterator<Item = (Case, &'static [Field])> {
    LAYOUTS.iter().flat_map(|Layout { base, opcode: (position, numbers), fields }| {
        numbers.clone().map(move |number| ([base[0] | number << position, base[1], base[2]], *fields))
    })
}

/// Varies each field of `base` on its own, and then several at once.
pub fn sweep(base: Case, fields: &[Field], random: &mut Random) -> Vec<Case> {
    let mut cases = Vec::new();
    for &field in fields {
        cases.extend(values(field, random).into_iter().map(|value| with(base, field, value)));
        if field.1 == 9 || field.1 == 8 && base[0] >> 30 == 2 {
            cases.extend(special_sources(base, field, fields, random));
        }
    }
    for _ in 0..4 * fields.len() {
        cases.push(scrambled(base, fields, random));
    }
    cases
}

/// All values of a narrow field. For a wide one, the ends of each range of operand codes.
fn values((_, width): Field, random: &mut Random) -> Vec<u32> {
    const CODES: [u32; 31] = [
        0, 1, 2, 105, 106, 107, 108, 123, 124, 125, 126, 127, 128, 192, 193, 208, 209, 235, 236, 237, 238, 239, 240,
        247, 248, 251, 253, 254, 255, 384, 511,
    ];
    let mask = u32::MAX >> (32 - width);
    match width {
        ..=5 => (0..=mask).collect(),
        6..=9 => CODES.into_iter().filter(|&code| code <= mask).chain([mask, random.word() & mask]).collect(),
        _ => [0, 1, 64, 65, mask / 2, mask / 2 + 1, mask]
            .into_iter()
            .chain((0..24).map(|_| random.word() & mask))
            .collect(),
    }
}

/// Literals and DPP in a source field.
fn special_sources(base: Case, field: Field, fields: &[Field], random: &mut Random) -> Vec<Case> {
    const LITERALS: [u32; 8] = [0, 64, 0xfff0, 0x3c00, 0x3f80_0000, 0x3ff0_0000, 0xffff_ffff, 0x8765_4321];
    const DPP_CONTROLS: [u32; 12] = [0x1b, 0x100, 0x101, 0x11f, 0x121, 0x130, 0x140, 0x141, 0x142, 0x153, 0x16f, 0x170];
    let extra = if base[0] >> 30 == 3 { LONG_LITERAL } else { LITERAL };
    let mut cases: Vec<_> = LITERALS.map(|literal| with(with(base, field, 255), extra, literal)).into();
    if field.1 == 9 && field.0.is_multiple_of(32) {
        let dpp16 = DPP_CONTROLS.map(|control| (250, random.word() & !0x1_ff00 | control << 8));
        let plain = [(250, 0xff00_1b08), (233, random.word()), (234, random.word())];
        for (code, word) in plain.into_iter().chain(dpp16) {
            let varied = if word & 1 == 0 { base } else { scrambled(base, fields, random) };
            cases.push(with(with(varied, field, code), extra, word));
        }
    }
    cases
}

fn scrambled(base: Case, fields: &[Field], random: &mut Random) -> Case {
    (0..3).fold(base, |case, _| {
        let field = random.pick(fields);
        with(case, field, random.word() >> (32 - field.1))
    })
}

fn with(mut case: Case, (position, width): Field, value: u32) -> Case {
    let (word, shift) = (&mut case[position as usize / 32], position % 32);
    *word = *word & !(u32::MAX >> (32 - width) << shift) | value << shift;
    case
}
