//! The formats VOP1, VOP2, VOPC, VOP3, VOP3P and VOPD, with DPP and SDWA.

use super::operand::{FIRST_VGPR, Operand, Vgprs};
use super::{Reader, require};
use crate::bits::Word;
use crate::encoding::{Family, Format};
use crate::lanes::Type;
use crate::meaning::vector::{Behavior, Layout, Relative, Special, Trait, VectorOpcode};
use crate::opcodes::Opcode;
use crate::registers::{EXEC, FIRST_ACCUMULATOR, NULL, VCC, WaveSize};

#[derive(Clone)]
pub struct Vector {
    pub opcode: &'static VectorOpcode,
    /// The format that the opcode is declared in.
    pub(crate) format: Format,
    /// Whether it is encoded as VOP3 or VOP3P.
    pub(crate) is_long: bool,
    pub result: Option<Operand>,
    /// The scalar register that takes the lanes' flags. On CDNA, a comparison for EXEC names another one as well.
    pub flags: Option<u8>,
    /// One for each of the opcode's, the implied ones included.
    pub sources: Vec<Operand>,
    pub modifiers: Modifiers,
    pub dpp: Option<Dpp>,
    pub sdwa: Option<Sdwa>,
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
    pub truth_table: u8,
    pub broadcast: Broadcast,
}

/// Which lanes the factors of an MFMA come from.
#[derive(Clone, Copy, Default)]
pub struct Broadcast {
    /// Each `2^size` blocks share the A of the one with this position among them.
    pub size: u8,
    pub block: u8,
    /// How the lanes of B are permuted. For `f64`, which of A, B and C are negated.
    pub lanes: u8,
}

/// The parts of their registers that the first two sources and the result take.
#[derive(Clone, Copy)]
pub struct Sdwa {
    pub sources: [Portion; 2],
    pub extends_sign: [bool; 2],
    pub result: Portion,
    pub rest: Rest,
}

/// Bytes 0 to 3, halves 0 and 1, or the whole register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Portion(pub u8);

impl Portion {
    pub const WHOLE: Self = Self(6);

    /// The lowest bit and the width.
    pub fn field(self) -> (u32, u32) {
        match u32::from(self.0) {
            byte @ 0..4 => (8 * byte, 8),
            half @ 4..6 => (16 * (half - 4), 16),
            _ => (0, 32),
        }
    }
}

/// What becomes of the other bits of the result's register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    /// The sign above the portion, and zero below it.
    Sign,
    Kept,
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
    /// The rest cross the rows of 16. These two move the whole wave by one lane.
    WaveLeft {
        wraps: bool,
    },
    WaveRight {
        wraps: bool,
    },
    /// The last lane of each row goes to the next row.
    Broadcast15,
    /// Lane 31 goes to the upper half.
    Broadcast31,
}

impl Vector {
    /// An instruction without modifiers.
    pub fn plain(opcode: &'static VectorOpcode, result: Option<Operand>, sources: Vec<Operand>) -> Self {
        Self { result, sources, ..blank(opcode, Format::Vop3) }
    }

    /// Whether the modifiers choose and negate each half of a pair on its own.
    pub fn has_packed_modifiers(&self) -> bool {
        self.format == Format::Vop3p
    }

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
pub(super) fn decode_short(
    reader: &mut Reader,
    opcode: &'static VectorOpcode,
    word: Word,
    format: Format,
) -> Option<Vector> {
    const SDWA: u32 = 249;
    let mut instruction = blank(opcode, format);
    let mut first = word.field(0, 9);
    if opcode.sources.is_empty() {
        return (word.field(17, 8) == 0 && first == 0).then_some(instruction);
    }
    if first == SDWA && reader.family() < Family::Gfx11 {
        return decode_portions(reader, instruction, word);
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

/// SDWA, whose second word picks a part of each operand.
fn decode_portions(reader: &mut Reader, mut instruction: Vector, word: Word) -> Option<Vector> {
    let extra = reader.word()?;
    let pick = |low| extra.small(low, 1) | extra.small(low + 8, 1) << 1;
    let portion = |low| Some(Portion(extra.small(low, 3))).filter(|portion| portion.0 <= Portion::WHOLE.0);
    let mut sdwa = Sdwa {
        sources: [portion(16)?, portion(24)?],
        extends_sign: [extra.bit(19), extra.bit(27)],
        result: Portion::WHOLE,
        rest: Rest::Zero,
    };
    instruction.modifiers = Modifiers { neg: pick(20), abs: pick(21), ..Modifiers::default() };
    let mut flags = VCC.into();
    if instruction.format == Format::Vopc {
        flags = if extra.bit(15) { extra.field(8, 7) } else { flags };
    } else {
        (sdwa.result, sdwa.rest) =
            (portion(8)?, *[Rest::Zero, Rest::Sign, Rest::Kept].get(extra.field(11, 2) as usize)?);
        (instruction.modifiers.clamp, instruction.modifiers.scale) = (extra.bit(13), extra.small(14, 2));
    }
    // The conversions from 8-bit floats ignore the fields of the result.
    if instruction.opcode.has(Trait::SelectsByte) || instruction.opcode.result == Some(Type::U64) {
        sdwa.result = Portion::WHOLE;
    }
    instruction.sdwa = Some(sdwa);
    let code = |field: u32, is_scalar: bool| Origin::Code(field + if is_scalar { 0 } else { FIRST_VGPR });
    let origins =
        [code(extra.field(0, 8), extra.bit(23)), code(word.field(9, 8), extra.bit(31)), Origin::Code(VCC.into())];
    let instruction = fill(reader, instruction, word.field(17, 8), flags, origins)?;
    let is_narrow = |of: &Type| *of == Type::Mask || of.registers(reader.wave) == 1;
    (reader.literal.is_none() && instruction.opcode.sources.iter().all(is_narrow)).then_some(instruction)
}

pub(super) fn decode_dual(reader: &mut Reader, x: &'static VectorOpcode, word: Word) -> Option<[Vector; 2]> {
    require(reader.wave == WaveSize::Wave32)?;
    let second = reader.word()?;
    let Opcode::Vector(y) = reader.machine.table().get(Format::Vopd, word.field(17, 5))? else { return None };
    let x_result = second.field(24, 8);
    let y_result = second.field(17, 7) << 1 | !x_result & 1;
    let mut half = |opcode: &'static VectorOpcode, result, sources: Word| {
        require(opcode.sources.len() > 1 || sources.field(9, 8) == 0)?;
        fill_short(reader, blank(opcode, Format::Vopd), result, sources.field(0, 9), sources.field(9, 8))
    };
    Some([half(x, x_result, word)?, half(y, y_result, second)?])
}

/// Decodes operands of which only the first may be other than a VGPR.
fn fill_short(reader: &mut Reader, mut instruction: Vector, result: u32, first: u32, second: u32) -> Option<Vector> {
    let opcode = instruction.opcode;
    if let Behavior::Packed(_) = opcode.behavior {
        instruction.modifiers.select_high = 0b111;
    }
    // From RDNA3 on, the top bit of a 16-bit operand's register number selects the half.
    let has_halves = reader.family() >= Family::Gfx11;
    let mut split = |code: u32, of: Option<&Type>, select: u8| {
        let is_high = has_halves && of.is_some_and(|of| of.is_short()) && code >= FIRST_VGPR + 128;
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
pub(super) fn decode_long(
    reader: &mut Reader,
    opcode: &'static VectorOpcode,
    word: Word,
    format: Format,
) -> Option<Vector> {
    require(!opcode.has(Trait::NoVop3) || reader.machine.is_cdna())?;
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
    if opcode.has(Trait::HasTruthTable) {
        let truth_table = modifiers.scale << 6 | modifiers.abs << 3 | modifiers.neg;
        modifiers = Modifiers { truth_table, select: modifiers.select, ..Modifiers::default() };
    }
    fill_long(reader, Vector { modifiers, ..blank(opcode, format) }, word, second, flags)
}

pub(super) fn decode_packed(reader: &mut Reader, opcode: &'static VectorOpcode, word: Word) -> Option<Vector> {
    let second = reader.word()?;
    if let Some(Special::Matrix(matrix)) = opcode.special()
        && matrix.layout == Layout::Cdna
    {
        return decode_mfma(reader, opcode, word, second);
    }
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
    } else if opcode.has(Trait::ReadsAccumulator) || opcode.has(Trait::WritesAccumulator) {
        modifiers = Modifiers::default();
    } else if opcode.sources == [Type::I32, Type::I32, Type::F32] {
        // A dot product of 8-bit floats has the modifiers of an ordinary float for its sum.
        modifiers.abs = std::mem::take(&mut modifiers.neg_high);
    }
    fill_long(reader, Vector { modifiers, ..blank(opcode, Format::Vop3p) }, word, second, 0)
}

fn decode_mfma(reader: &mut Reader, opcode: &'static VectorOpcode, word: Word, second: Word) -> Option<Vector> {
    let broadcast = Broadcast { size: word.small(8, 3), block: word.small(11, 4), lanes: second.small(29, 3) };
    let modifiers = Modifiers { broadcast, ..Modifiers::default() };
    let blank = Vector { modifiers, is_long: true, ..blank(opcode, Format::Vop3p) };
    let mut instruction =
        fill(reader, blank, word.field(0, 8), 0, [0, 9, 18].map(|low| Origin::Code(second.field(low, 9))))?;
    let operands = instruction.sources.iter_mut().chain(&mut instruction.result);
    for (operand, is_accumulator) in operands.zip([second.bit(27), second.bit(28), word.bit(15), word.bit(15)]) {
        if is_accumulator {
            move_to_accumulators(operand);
        }
    }
    Some(instruction)
}

fn move_to_accumulators(operand: &mut Operand) {
    if let Operand::Vgpr(first) = operand {
        *first += FIRST_ACCUMULATOR;
    }
}

fn fill_long(reader: &mut Reader, mut instruction: Vector, word: Word, second: Word, flags: u32) -> Option<Vector> {
    let mut codes = [0, 9, 18].map(|low| second.field(low, 9));
    let opcode = instruction.opcode;
    let fields = opcode.sources.len().min(if opcode.has(Trait::Accumulates) { 2 } else { 3 });
    reader
        .check_reserved(codes[fields..].iter().all(|&unused| unused == 0) && (fields > 0 || word.field(0, 8) == 0))?;
    reader.check_reserved((instruction.modifiers.abs | instruction.modifiers.neg) >> fields == 0)?;
    instruction.is_long = true;
    if reader.family() >= Family::Gfx11 {
        instruction.dpp = read_dpp(reader, instruction.opcode, &mut codes[0])?.map(|(dpp, _)| dpp);
    }
    let instruction = fill(reader, instruction, word.field(0, 8), flags, codes.map(Origin::Code))?;
    (reader.literal.is_none() || !reader.machine.is_cdna()).then_some(instruction)
}

fn blank(opcode: &'static VectorOpcode, format: Format) -> Vector {
    let modifiers = Modifiers::default();
    Vector {
        opcode,
        format,
        is_long: false,
        result: None,
        flags: None,
        sources: Vec::new(),
        modifiers,
        dpp: None,
        sdwa: None,
    }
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
    let writes_scalar =
        opcode.has(Trait::Scalar) || matches!(opcode.special(), Some(Special::ReadFirstLane | Special::ReadLane));
    if let Some(of) = opcode.result {
        require(!writes_scalar || result < 128)?;
        instruction.result = Some(reader.source(result + if writes_scalar { 0 } else { FIRST_VGPR }, of)?);
    }
    if opcode.has(Trait::WritesExec) && !reader.machine.is_cdna() {
        instruction.flags = Some(EXEC);
    } else if opcode.has_flag {
        require(flags < 128)?;
        instruction.flags = Some(reader.sgprs(flags as u8, Type::Mask.registers(reader.wave))?);
    }
    if opcode.has(Trait::Accumulates) {
        origins[2] = Origin::Result;
        if !opcode.has(Trait::SelectsByte) {
            let select = &mut instruction.modifiers.select;
            *select = *select & !4 | (*select & SELECT_RESULT) >> 1;
        }
    }
    // Only `v_div_fmas` has a fourth source.
    for (&of, origin) in opcode.sources.iter().zip(origins.into_iter().chain([Origin::Code(VCC.into())])) {
        instruction.sources.push(match origin {
            Origin::Code(code) => reader.source(code, of)?,
            Origin::Literal => Operand::Literal(reader.literal()?),
            Origin::Result => instruction.result?,
        });
    }
    require(operands_fit(&instruction))?;
    reader.check_reserved(modifiers_fit(&instruction))?;
    if opcode.has(Trait::ReadsAccumulator) {
        move_to_accumulators(&mut instruction.sources[0]);
    }
    if opcode.has(Trait::WritesAccumulator) {
        instruction.result.iter_mut().for_each(move_to_accumulators);
    }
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
        Behavior::Special(Special::Matrix(matrix)) => (all, if matrix.sum.bits() == 16 { all } else { 0 }),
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
            None if instruction.opcode.has(Trait::Scalar) => !is_vgpr(0),
            Some(Special::PermuteRowByLane | Special::PermuteOtherRowByLane) => is_vgpr(0) && is_vgpr(1),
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
    reader.check_reserved(!opcode.has(Trait::NoDpp))?;
    // CDNA can also broadcast 64-bit operands.
    let is_cdna = reader.machine.is_cdna();
    require(if is_cdna { *code == DPP16 } else { opcode.sources.iter().chain(&opcode.result).all(is_narrow) })?;
    let word = reader.word()?;
    let dpp = if *code == DPP16 {
        Dpp {
            pattern: row_pattern(word.field(8, 9), is_cdna)?,
            row_mask: word.small(28, 4),
            bank_mask: word.small(24, 4),
            reads_zero: word.bit(19),
            fetches_inactive: word.bit(18) && !is_cdna,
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

fn row_pattern(control: u32, is_cdna: bool) -> Option<Pattern> {
    let amount = control as u8 & 0xf;
    Some(match control {
        0x000..=0x0ff => Pattern::Quads(control as u8),
        0x101..=0x10f => Pattern::ShiftLeft(amount),
        0x111..=0x11f => Pattern::ShiftRight(amount),
        0x121..=0x12f => Pattern::RotateRight(amount),
        0x140 => Pattern::Mirror,
        0x141 => Pattern::HalfMirror,
        0x150..=0x15f => Pattern::Share(amount),
        0x160..=0x16f if !is_cdna => Pattern::Xor(amount),
        0x130 | 0x134 if is_cdna => Pattern::WaveLeft { wraps: amount == 4 },
        0x138 | 0x13c if is_cdna => Pattern::WaveRight { wraps: amount == 12 },
        0x142 if is_cdna => Pattern::Broadcast15,
        0x143 if is_cdna => Pattern::Broadcast31,
        _ => return None,
    })
}
