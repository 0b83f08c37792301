//! The formats VOP1, VOP2, VOPC, VOP3, VOP3P and VOPD, with DPP.

use super::operand::{FIRST_VGPR, Operand, Vgprs, sgprs};
use super::{Reader, require};
use crate::bits::Word;
use crate::lanes::Type;
use crate::meaning::scalar::Relative;
use crate::meaning::vector::{Behavior, Special, Trait, VectorOpcode};
use crate::meaning::{Format, ISA};
use crate::registers::{EXEC, NULL, VCC, WaveSize};

pub struct Vector {
    pub opcode: &'static VectorOpcode,
    /// The format that the opcode is declared in.
    pub format: Format,
    /// Whether it is encoded as VOP3 or VOP3P.
    pub is_long: bool,
    pub result: Option<Operand>,
    /// The scalar register that takes the lanes' flags.
    pub flags: Option<u8>,
    /// One for each of the opcode's, the implied ones included.
    pub sources: Vec<Operand>,
    pub modifiers: Modifiers,
    pub dpp: Option<Dpp>,
}

/// The masks have a bit for each source.
#[derive(Clone, Copy, Default)]
pub struct Modifiers {
    pub abs: u8,
    pub neg: u8,
    /// Which 16-bit operands are in the high half. Bit 3 stands for the result.
    pub select: u8,
    /// In packed math, `neg` and `select` serve the low result and these two the high one.
    pub neg_high: u8,
    pub select_high: u8,
    pub clamp: bool,
    /// The output modifier's field.
    pub scale: u8,
}

/// The bit of [`Modifiers::select`] that stands for the result.
pub const SELECT_RESULT: u8 = 1 << 3;

/// Where each lane fetches its first source from.
#[derive(Clone, Copy)]
pub struct Dpp {
    pub pattern: Pattern,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// Whether a lane without a valid source reads 0. Otherwise it does not write.
    pub reads_zero: bool,
    pub fetches_inactive: bool,
}

#[derive(Clone, Copy)]
pub enum Pattern {
    /// DPP8: 3 bits for each lane of 8.
    Eights(u32),
    /// 2 bits for each lane of 4.
    Quads(u8),
    ShiftLeft(u8),
    ShiftRight(u8),
    RotateRight(u8),
    Mirror,
    HalfMirror,
    Share(u8),
    Xor(u8),
}

impl Vector {
    /// All the VGPRs that it names.
    pub fn vgprs(&self, wave: WaveSize) -> impl Iterator<Item = Vgprs> {
        let sources = self.sources.iter().copied().zip(self.opcode.sources.iter().copied());
        sources
            .chain(self.result.zip(self.opcode.result))
            .filter_map(move |(operand, of)| Some(Vgprs { first: operand.vgpr()?, count: of.registers(wave) }))
    }
}

/// Where a source comes from, before it is decoded.
#[derive(Clone, Copy)]
enum Origin {
    Code(u32),
    Literal,
    Result,
}

/// The 32-bit encodings.
pub(super) fn decode_short(reader: &mut Reader, word: Word, format: Format, number: u32) -> Option<Vector> {
    let opcode = ISA.vector.get(&(format, number))?;
    let mut instruction = blank(opcode, format);
    let mut first = word.field(0, 9);
    if opcode.sources.is_empty() {
        return (word.field(17, 8) == 0 && first == 0).then_some(instruction);
    }
    if let Some((dpp, extra)) = read_dpp(reader, opcode, &mut first)? {
        instruction.dpp = Some(dpp);
        if !matches!(dpp.pattern, Pattern::Eights(_)) {
            let pick = |low| extra.small(low, 1) | extra.small(low + 2, 1) << 1;
            (instruction.modifiers.neg, instruction.modifiers.abs) = (pick(20), pick(21));
        }
    }
    fill_short(reader, instruction, word.field(17, 8), first, word.field(9, 8))
}

pub(super) fn decode_dual(reader: &mut Reader, word: Word) -> Option<[Vector; 2]> {
    require(reader.wave == WaveSize::Wave32)?;
    let second = reader.word()?;
    let x_result = second.field(24, 8);
    let y_result = second.field(17, 7) << 1 | !x_result & 1;
    let mut half = |number, result, sources: Word| {
        let instruction = blank(ISA.vector.get(&(Format::Vopd, number))?, Format::Vopd);
        require(instruction.opcode.sources.len() > 1 || sources.field(9, 8) == 0)?;
        fill_short(reader, instruction, result, sources.field(0, 9), sources.field(9, 8))
    };
    Some([half(word.field(22, 4), x_result, word)?, half(word.field(17, 5), y_result, second)?])
}

/// Decodes operands of which only the first may be other than a VGPR.
fn fill_short(reader: &mut Reader, mut instruction: Vector, result: u32, first: u32, second: u32) -> Option<Vector> {
    let opcode = instruction.opcode;
    // The top bit of a 16-bit operand's register number selects the half.
    let mut split = |code: u32, of: Option<&Type>, select: u8| {
        let is_high = of.is_some_and(|of| of.is_short()) && code >= FIRST_VGPR + 128;
        instruction.modifiers.select |= if is_high { select } else { 0 };
        if is_high { code - 128 } else { code }
    };
    let result = split(FIRST_VGPR + result, opcode.result.as_ref(), SELECT_RESULT) - FIRST_VGPR;
    let first = Origin::Code(split(first, opcode.sources.first(), 1));
    let origins = if opcode.has(Trait::LiteralFactor) {
        [first, Origin::Literal, Origin::Code(split(FIRST_VGPR + second, opcode.sources.get(2), 4))]
    } else {
        let second = Origin::Code(split(FIRST_VGPR + second, opcode.sources.get(1), 2));
        let third = if opcode.has(Trait::LiteralAddend) { Origin::Literal } else { Origin::Code(VCC.into()) };
        [first, second, third]
    };
    fill(reader, instruction, result, VCC.into(), origins)
}

/// VOP3, which also holds the opcodes of the 32-bit encodings.
pub(super) fn decode_long(reader: &mut Reader, word: Word, number: u32) -> Option<Vector> {
    let (format, number) = match number {
        0..256 => (Format::Vopc, number),
        256..384 => (Format::Vop2, number - 256),
        384..512 => (Format::Vop1, number - 384),
        _ => (Format::Vop3, number),
    };
    let opcode = ISA.vector.get(&(format, number)).filter(|opcode| !opcode.has(Trait::NoVop3))?;
    let second = reader.word()?;
    let mut modifiers =
        Modifiers { neg: second.small(29, 3), clamp: word.bit(15), scale: second.small(27, 2), ..Modifiers::default() };
    // An instruction with both a result and flags has the flags' register in place of two modifiers.
    let flags = if opcode.has_flag && opcode.result.is_some() {
        word.field(8, 7)
    } else {
        (modifiers.abs, modifiers.select) = (word.small(8, 3), word.small(11, 4));
        word.field(0, 8)
    };
    fill_long(reader, Vector { modifiers, ..blank(opcode, format) }, word, second, flags)
}

pub(super) fn decode_packed(reader: &mut Reader, word: Word, number: u32) -> Option<Vector> {
    let opcode = ISA.vector.get(&(Format::Vop3p, number))?;
    let second = reader.word()?;
    let mut modifiers = Modifiers {
        neg: second.small(29, 3),
        select: word.small(11, 3),
        neg_high: word.small(8, 3),
        select_high: second.small(27, 2) | word.small(14, 1) << 2,
        clamp: word.bit(15),
        ..Modifiers::default()
    };
    if let Behavior::Mixed(_) = opcode.behavior {
        modifiers.abs = std::mem::take(&mut modifiers.neg_high);
    }
    fill_long(reader, Vector { modifiers, ..blank(opcode, Format::Vop3p) }, word, second, 0)
}

fn fill_long(reader: &mut Reader, mut instruction: Vector, word: Word, second: Word, flags: u32) -> Option<Vector> {
    let mut codes = [0, 9, 18].map(|low| second.field(low, 9));
    let opcode = instruction.opcode;
    let fields = opcode.sources.len().min(if opcode.has(Trait::Accumulates) { 2 } else { 3 });
    require(codes[fields..].iter().all(|&unused| unused == 0) && (fields > 0 || word.field(0, 8) == 0))?;
    require((instruction.modifiers.abs | instruction.modifiers.neg) >> fields == 0)?;
    instruction.is_long = true;
    instruction.dpp = read_dpp(reader, instruction.opcode, &mut codes[0])?.map(|(dpp, _)| dpp);
    fill(reader, instruction, word.field(0, 8), flags, codes.map(Origin::Code))
}

fn blank(opcode: &'static VectorOpcode, format: Format) -> Vector {
    let modifiers = Modifiers::default();
    Vector { opcode, format, is_long: false, result: None, flags: None, sources: Vec::new(), modifiers, dpp: None }
}

/// Decodes the operands.
fn fill(
    reader: &mut Reader,
    mut instruction: Vector,
    result: u32,
    flags: u32,
    mut origins: [Origin; 3],
) -> Option<Vector> {
    let opcode = instruction.opcode;
    let writes_scalar = matches!(opcode.special(), Some(Special::ReadFirstLane | Special::ReadLane));
    if let Some(of) = opcode.result {
        require(!writes_scalar || result < 128)?;
        instruction.result = Some(reader.source(result + if writes_scalar { 0 } else { FIRST_VGPR }, of)?);
    }
    if opcode.has(Trait::WritesExec) {
        instruction.flags = Some(EXEC);
    } else if opcode.has_flag {
        require(flags < 128)?;
        instruction.flags = Some(sgprs(flags as u8, Type::Mask.registers(reader.wave))?);
    }
    if opcode.has(Trait::Accumulates) {
        origins[2] = Origin::Result;
        let select = &mut instruction.modifiers.select;
        *select = *select & !4 | (*select & SELECT_RESULT) >> 1;
    }
    // Only `v_div_fmas` has a fourth source.
    for (&of, origin) in opcode.sources.iter().zip(origins.into_iter().chain([Origin::Code(VCC.into())])) {
        instruction.sources.push(match origin {
            Origin::Code(code) => reader.source(code, of)?,
            Origin::Literal => Operand::Literal(reader.literal()?),
            Origin::Result => instruction.result?,
        });
    }
    require(operands_fit(&instruction) && modifiers_fit(&instruction))?;
    Some(instruction)
}

/// Whether the opcode can take all the modifiers that are set.
fn modifiers_fit(instruction: &Vector) -> bool {
    let Vector { opcode, modifiers, format, .. } = instruction;
    let sources_where =
        |test: fn(Type) -> bool| (0..).zip(&opcode.sources).map(|(at, &of)| u8::from(test(of)) << at).sum::<u8>();
    let (all, floats) = (sources_where(|of| of != Type::Mask), sources_where(Type::is_float));
    let has_float_result = opcode.result.is_some_and(Type::is_float);
    let is_modifiable = !opcode.has(Trait::NoOutputModifiers);
    let (signs, selects) = match opcode.behavior {
        Behavior::Special(Special::PermuteRow | Special::PermuteOtherRow) => (0, 0b11),
        Behavior::Special(Special::Matrix(_, accumulator)) => (all, if accumulator.is_short() { all } else { 0 }),
        _ if *format == Format::Vop3p => (all, if opcode.sources[0] == Type::I32 { 0 } else { all }),
        _ if opcode.sources.iter().chain(&opcode.result).any(|of| of.is_short()) => (floats, all | SELECT_RESULT),
        _ => (floats, 0),
    };
    let can_clamp = opcode.has(Trait::TakesClamp) || is_modifiable && (floats != 0 || has_float_result);
    let is_conversion = *format == Format::Vop1 && floats != 0 && !opcode.has(Trait::NoScale);
    (modifiers.abs | modifiers.neg | modifiers.neg_high) & !signs == 0
        && modifiers.select & !selects == 0
        && (!modifiers.clamp || can_clamp)
        && (modifiers.scale == 0 || is_modifiable && (has_float_result || is_conversion))
}

/// Whether each source is of a kind that the opcode can read.
fn operands_fit(instruction: &Vector) -> bool {
    let is_vgpr = |position: usize| instruction.sources[position].vgpr().is_some();
    let masks_fit = instruction
        .sources
        .iter()
        .zip(&instruction.opcode.sources)
        .all(|(source, &of)| of != Type::Mask || source.vgpr().is_none() && !source.is_constant());
    masks_fit
        && match instruction.opcode.special() {
            None | Some(Special::Nothing | Special::MoveRelative(Relative::Destination)) => true,
            Some(Special::ReadLane) => is_vgpr(0) && !is_vgpr(1),
            Some(Special::WriteLane) => !is_vgpr(0) && !is_vgpr(1),
            Some(Special::PermuteRow | Special::PermuteOtherRow) => is_vgpr(0) && !is_vgpr(1) && !is_vgpr(2),
            Some(Special::QuadSad) => is_vgpr(2),
            Some(Special::Matrix(..)) => {
                let is_constant =
                    matches!(instruction.sources[2], Operand::Integer(_) | Operand::Float(_) | Operand::Sgpr(NULL));
                is_vgpr(0) && is_vgpr(1) && (is_vgpr(2) || is_constant)
            }
            Some(_) => is_vgpr(0),
        }
}

/// If `code` announces DPP, reads its word and replaces `code` with the VGPR named there.
fn read_dpp(reader: &mut Reader, opcode: &VectorOpcode, code: &mut u32) -> Option<Option<(Dpp, Word)>> {
    const DPP8: u32 = 233;
    const DPP8_FETCH_INACTIVE: u32 = 234;
    const DPP16: u32 = 250;
    if !matches!(*code, DPP8 | DPP8_FETCH_INACTIVE | DPP16) {
        return Some(None);
    }
    let is_narrow = |of: &Type| *of == Type::Mask || of.registers(reader.wave) == 1;
    require(!opcode.has(Trait::NoDpp) && opcode.sources.iter().chain(&opcode.result).all(is_narrow))?;
    let word = reader.word()?;
    let dpp = if *code == DPP16 {
        Dpp {
            pattern: row_pattern(word.field(8, 9))?,
            row_mask: word.small(28, 4),
            bank_mask: word.small(24, 4),
            reads_zero: word.bit(19),
            fetches_inactive: word.bit(18),
        }
    } else {
        Dpp {
            pattern: Pattern::Eights(word.field(8, 24)),
            row_mask: 0xf,
            bank_mask: 0xf,
            reads_zero: true,
            fetches_inactive: *code == DPP8_FETCH_INACTIVE,
        }
    };
    *code = FIRST_VGPR + word.field(0, 8);
    Some(Some((dpp, word)))
}

fn row_pattern(control: u32) -> Option<Pattern> {
    let amount = control as u8 & 0xf;
    Some(match control {
        0x000..=0x0ff => Pattern::Quads(control as u8),
        0x101..=0x10f => Pattern::ShiftLeft(amount),
        0x111..=0x11f => Pattern::ShiftRight(amount),
        0x121..=0x12f => Pattern::RotateRight(amount),
        0x140 => Pattern::Mirror,
        0x141 => Pattern::HalfMirror,
        0x150..=0x15f => Pattern::Share(amount),
        0x160..=0x16f => Pattern::Xor(amount),
        _ => return None,
    })
}
