//! Vector arithmetic as text.

use super::{Line, operand, sgprs};
use crate::decode::operand::Operand;
use crate::decode::vector::{Dpp, Pattern, SELECT_RESULT, Vector};
use crate::lanes::Type;
use crate::meaning::Format;
use crate::meaning::vector::{Behavior, Special, Trait};
use crate::registers::WaveSize;

pub fn text(instruction: &Vector, wave: WaveSize) -> String {
    let Vector { opcode, modifiers, format, .. } = *instruction;
    let mut line = Line::new(format!("{}{}", opcode.name, suffix(instruction)));
    if let Some((result, of)) = instruction.result.zip(opcode.result) {
        line.operand(operand(result, of, wave) + half(instruction, result, of, SELECT_RESULT));
    }
    if let Some(code) = instruction.flags.filter(|_| !opcode.has(Trait::WritesExec)) {
        line.operand(sgprs(code, Type::Mask.registers(wave)));
    }
    for position in 0..written_sources(instruction) {
        line.operand(source(instruction, position, wave));
    }

    if format == Format::Vop3p {
        packed_modifiers(&mut line, instruction);
    } else if instruction.is_long && modifiers.select != 0 && !opcode.sources.contains(&Type::Mask) {
        let bits = match opcode.special() {
            Some(Special::PermuteRow | Special::PermuteOtherRow) => vec![0, 1],
            _ => (0..opcode.sources.len()).chain([3]).collect(),
        };
        line.modifiers.push(format!("op_sel:[{}]", list(bits.iter().map(|bit| modifiers.select >> bit & 1))));
    }
    line.modifier_if(modifiers.clamp, "clamp");
    line.modifier_if(modifiers.scale != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.scale)]);
    if let Some(dpp) = instruction.dpp {
        dpp_modifiers(&mut line, dpp);
    }
    line.finish()
}

/// Says which encoding it is, if the opcode has several.
fn suffix(instruction: &Vector) -> &'static str {
    let Vector { opcode, format, is_long, dpp, .. } = instruction;
    let has_both = matches!(format, Format::Vop1 | Format::Vop2 | Format::Vopc) && !opcode.has(Trait::NoVop3);
    match (dpp.is_some(), is_long) {
        _ if opcode.sources.is_empty() => "",
        (true, true) => "_e64_dpp",
        (true, false) if *format == Format::Vopc => "",
        (true, false) => "_dpp",
        (false, true) if has_both => "_e64",
        (false, false) if has_both => "_e32",
        (false, _) => "",
    }
}

/// Sources that the opcode implies are not written.
fn written_sources(instruction: &Vector) -> usize {
    let Vector { opcode, format, sources, .. } = instruction;
    let omits_third = opcode.has(Trait::Accumulates) || *format == Format::Vopd && opcode.sources.contains(&Type::Mask);
    sources.len().min(if omits_third { 2 } else { 3 })
}

fn half(instruction: &Vector, operand: Operand, of: Type, bit: u8) -> &'static str {
    match operand {
        Operand::Vgpr(_) if of.is_short() && instruction.format != Format::Vop3p => {
            if instruction.modifiers.select & bit == 0 { ".l" } else { ".h" }
        }
        _ => "",
    }
}

fn source(instruction: &Vector, position: usize, wave: WaveSize) -> String {
    let Vector { opcode, modifiers, format, .. } = instruction;
    let (value, bit) = (instruction.sources[position], 1 << position);
    let is_mixed = matches!(opcode.behavior, Behavior::Mixed(_));
    let is_constant_field =
        position == 1 && opcode.has(Trait::LiteralFactor) || position == 2 && opcode.has(Trait::LiteralAddend);
    if let Operand::Literal(word) = value
        && is_constant_field
    {
        return format!("{word:#x}");
    }
    let of = opcode.sources[position];
    let written_as = if value.is_constant() { constant_type(instruction, value, of, wave) } else { of };
    let text = operand(value, written_as, wave) + half(instruction, value, of, bit);
    if *format == Format::Vop3p && !is_mixed {
        return text;
    }
    match (modifiers.neg & bit != 0, modifiers.abs & bit != 0) {
        (false, false) => text,
        (true, false) if value.is_constant() => format!("neg({text})"),
        (true, false) => format!("-{text}"),
        (false, true) => format!("|{text}|"),
        (true, true) => format!("-|{text}|"),
    }
}

/// LLVM writes the constants of a few opcodes as if they had another type than their own.
fn constant_type(instruction: &Vector, constant: Operand, of: Type, wave: WaveSize) -> Type {
    let Vector { opcode, format, .. } = instruction;
    match (opcode.behavior, constant) {
        (Behavior::Special(Special::Matrix(..)), _) if wave == WaveSize::Wave32 => Type::F64,
        (Behavior::Mixed(_), _) => Type::F16,
        (Behavior::Packed(_), Operand::Literal(word)) if *format == Format::Vop2 && word >> 16 != word & 0xffff => {
            Type::U64
        }
        _ if opcode.sources == [Type::F16, Type::I16] => Type::F16,
        _ if opcode.sources == [Type::F16, Type::F16, Type::Mask] => Type::I16,
        _ => of,
    }
}

fn packed_modifiers(line: &mut Line, instruction: &Vector) {
    let Vector { opcode, modifiers, sources, .. } = instruction;
    let is_mixed = matches!(opcode.behavior, Behavior::Mixed(_));
    let all = (1 << sources.len()) - 1;
    let selects =
        !matches!(opcode.special(), Some(Special::Matrix(_, Type::F32 | Type::I32))) && opcode.sources[0] != Type::I32;
    let select_high = if selects { modifiers.select_high } else { all };
    let neg = if is_mixed { 0 } else { modifiers.neg };
    for (name, mask, usual) in [
        ("op_sel", modifiers.select, 0),
        ("op_sel_hi", select_high, if is_mixed { 0 } else { all }),
        ("neg_lo", neg, 0),
        ("neg_hi", modifiers.neg_high, 0),
    ] {
        let bits = (0..sources.len()).map(|bit| mask >> bit & 1);
        line.modifier_if(mask & all != usual, format!("{name}:[{}]", list(bits)));
    }
}

fn dpp_modifiers(line: &mut Line, dpp: Dpp) {
    line.modifiers.push(match dpp.pattern {
        Pattern::Eights(selectors) => {
            format!("dpp8:[{}]", list((0..8).map(|lane| selectors >> (3 * lane) & 7)))
        }
        Pattern::Quads(selectors) => {
            format!("quad_perm:[{}]", list((0..4).map(|lane| selectors >> (2 * lane) & 3)))
        }
        Pattern::ShiftLeft(by) => format!("row_shl:{by}"),
        Pattern::ShiftRight(by) => format!("row_shr:{by}"),
        Pattern::RotateRight(by) => format!("row_ror:{by}"),
        Pattern::Mirror => "row_mirror".into(),
        Pattern::HalfMirror => "row_half_mirror".into(),
        Pattern::Share(lane) => format!("row_share:{lane}"),
        Pattern::Xor(mask) => format!("row_xmask:{mask}"),
    });
    if !matches!(dpp.pattern, Pattern::Eights(_)) {
        line.modifiers.push(format!("row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
        line.modifier_if(dpp.reads_zero, "bound_ctrl:1");
    }
    line.modifier_if(dpp.fetches_inactive, "fi:1");
}

pub fn list(values: impl Iterator<Item = impl ToString>) -> String {
    values.map(|value| value.to_string()).collect::<Vec<_>>().join(",")
}
