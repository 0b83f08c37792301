//! Vector arithmetic as text.

use super::{Line, Printer, list};
use crate::decode::operand::Operand;
use crate::decode::vector::{Dpp, Modifiers, Pattern, Portion, SELECT_RESULT, Sdwa, Vector};
use crate::encoding::{Family, Format, Policies};
use crate::lanes::Type;
use crate::meaning::vector::{Behavior, Element, Layout, Matrix, Special, Trait};
use crate::registers::WaveSize;

impl Printer {
    pub(super) fn vector(self, instruction: &Vector) -> String {
        let Vector { opcode, modifiers, format, .. } = *instruction;
        let mut line = Line::new(format!("{}{}", opcode.name, self.suffix(instruction)));
        if let Some((result, of)) = instruction.result.zip(opcode.result) {
            line.operand(self.operand(result, of) + self.half(instruction, result, of, SELECT_RESULT));
        }
        if let Some(slot) = instruction.flags.filter(|_| !opcode.has(Trait::WritesExec) || self.machine.is_cdna()) {
            line.operand(self.sgprs(slot, Type::Mask.registers(self.wave)));
        }
        for position in 0..written_sources(instruction) {
            line.operand(self.source(instruction, position));
        }

        line.modifier_if(modifiers.truth_table != 0, format!("bitop3:{}", small_number(modifiers.truth_table)));
        match opcode.special() {
            Some(Special::Matrix(matrix)) if matrix.layout == Layout::Cdna => {
                self.broadcast(&mut line, instruction, matrix)
            }
            _ if opcode.has(Trait::ReadsAccumulator) || opcode.has(Trait::WritesAccumulator) => {}
            _ if format == Format::Vop3p => packed_modifiers(&mut line, instruction),
            _ if instruction.is_long && modifiers.select != 0 => self.selects(&mut line, instruction),
            _ => {}
        }
        line.modifier_if(modifiers.clamp, "clamp");
        line.modifier_if(modifiers.scale != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.scale)]);
        if let Some(dpp) = instruction.dpp {
            self.dpp_modifiers(&mut line, dpp);
        }
        if let Some(sdwa) = instruction.sdwa {
            portions(&mut line, instruction, sdwa);
        }
        line.finish()
    }

    /// Says which encoding it is, if the opcode has several.
    fn suffix(self, instruction: &Vector) -> &'static str {
        let Vector { opcode, format, is_long, dpp, .. } = instruction;
        let has_long = !opcode.has(Trait::NoVop3) || self.machine.is_cdna() && opcode.has(Trait::Accumulates);
        let has_both = matches!(format, Format::Vop1 | Format::Vop2 | Format::Vopc) && has_long;
        match (dpp.is_some(), is_long) {
            _ if opcode.sources.is_empty() => "",
            _ if instruction.sdwa.is_some() => "_sdwa",
            (true, true) => "_e64_dpp",
            (true, false) if *format == Format::Vopc => "",
            (true, false) => "_dpp",
            (false, true) if has_both => "_e64",
            (false, false) if has_both => "_e32",
            (false, _) => "",
        }
    }

    fn half(self, instruction: &Vector, operand: Operand, of: Type, bit: u8) -> &'static str {
        match operand {
            Operand::Vgpr(_)
                if of.is_short() && instruction.format != Format::Vop3p && self.machine.family() >= Family::Gfx11 =>
            {
                if instruction.modifiers.select & bit == 0 {
                    ".l"
                } else {
                    ".h"
                }
            }
            _ => "",
        }
    }

    fn source(self, instruction: &Vector, position: usize) -> String {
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
        // Before RDNA3, the amount of a funnel shift is a whole word.
        let of =
            if opcode.name.starts_with("v_align") && self.machine.family() < Family::Gfx11 { Type::I32 } else { of };
        let written_as = if value.is_constant() { constant_type(instruction, value, of, self.wave) } else { of };
        let text = self.operand(value, written_as) + self.half(instruction, value, of, bit);
        if *format == Format::Vop3p && !is_mixed {
            return text;
        }
        if instruction.sdwa.is_some_and(|sdwa| sdwa.extends_sign.get(position) == Some(&true)) {
            return format!("sext({text})");
        }
        match (modifiers.neg & bit != 0, modifiers.abs & bit != 0) {
            (false, false) => text,
            (true, false) if value.is_constant() => format!("neg({text})"),
            (true, false) => format!("-{text}"),
            (false, true) => format!("|{text}|"),
            (true, true) => format!("-|{text}|"),
        }
    }

    fn selects(self, line: &mut Line, instruction: &Vector) {
        let Vector { opcode, modifiers: Modifiers { select, .. }, .. } = *instruction;
        let bits = match opcode.special() {
            Some(
                Special::PermuteRow
                | Special::PermuteOtherRow
                | Special::PermuteRowByLane
                | Special::PermuteOtherRowByLane,
            ) => vec![0, 1],
            Some(Special::SwapGroups(_)) => {
                line.modifier_if(select & 2 != 0, "bound_ctrl:1");
                return line.modifier_if(select & 1 != 0, "fi:1");
            }
            _ if opcode.has(Trait::SelectsByte) && !self.machine.is_cdna() => {
                let byte = if opcode.has(Trait::Accumulates) { select >> 2 } else { select << 1 & 2 | select >> 1 & 1 };
                return line.modifier_if(byte != 0, format!("byte_sel:{byte}"));
            }
            _ if opcode.sources.contains(&Type::Mask) => return,
            _ => (0..opcode.sources.len()).chain([3]).collect(),
        };
        line.modifiers.push(format!("op_sel:[{}]", list(bits.iter().map(|bit| select >> bit & 1))));
    }

    fn broadcast(self, line: &mut Line, instruction: &Vector, matrix: Matrix) {
        let broadcast = instruction.modifiers.broadcast;
        line.modifier_if(broadcast.size != 0, format!("cbsz:{}", broadcast.size));
        line.modifier_if(broadcast.block != 0, format!("abid:{}", broadcast.block));
        let negates = matrix.sum == Element::F64 && self.machine.encoding.policies == Policies::Cdna3;
        let negated = format!("neg:[{}]", list((0..3).map(|bit| broadcast.lanes >> bit & 1)));
        line.modifier_if(broadcast.lanes != 0, if negates { negated } else { format!("blgp:{}", broadcast.lanes) });
    }

    fn dpp_modifiers(self, line: &mut Line, dpp: Dpp) {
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
            Pattern::WaveLeft { wraps } => if wraps { "wave_rol:1" } else { "wave_shl:1" }.into(),
            Pattern::WaveRight { wraps } => if wraps { "wave_ror:1" } else { "wave_shr:1" }.into(),
            Pattern::Broadcast15 => "row_bcast:15".into(),
            Pattern::Broadcast31 => "row_bcast:31".into(),
            Pattern::Share(lane) if self.machine.is_cdna() => format!("row_newbcast:{lane}"),
            Pattern::Share(lane) => format!("row_share:{lane}"),
            Pattern::Xor(mask) => format!("row_xmask:{mask}"),
        });
        if !matches!(dpp.pattern, Pattern::Eights(_)) {
            line.modifiers.push(format!("row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
            line.modifier_if(dpp.reads_zero, "bound_ctrl:1");
        }
        line.modifier_if(dpp.fetches_inactive, "fi:1");
    }
}

fn small_number(value: u8) -> String {
    if value <= 10 { value.to_string() } else { format!("{value:#x}") }
}

fn portions(line: &mut Line, instruction: &Vector, sdwa: Sdwa) {
    let name = |portion: Portion| {
        ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"][usize::from(portion.0)]
    };
    // The conversions from 8-bit floats ignore the fields of the result.
    if instruction.format != Format::Vopc
        && !instruction.opcode.name.ends_with("fp8")
        && !instruction.opcode.name.ends_with("bf8")
    {
        let rest = ["PAD", "SEXT", "PRESERVE"][sdwa.rest as usize];
        line.modifiers.push(format!("dst_sel:{} dst_unused:UNUSED_{rest}", name(sdwa.result)));
    }
    for (position, portion) in sdwa.sources.into_iter().enumerate().take(instruction.sources.len()) {
        line.modifiers.push(format!("src{position}_sel:{}", name(portion)));
    }
}

/// Sources that the opcode implies are not written.
fn written_sources(instruction: &Vector) -> usize {
    let Vector { opcode, format, sources, .. } = instruction;
    let omits_third = opcode.has(Trait::Accumulates) || *format == Format::Vopd && opcode.sources.contains(&Type::Mask);
    sources.len().min(if omits_third { 2 } else { 3 })
}

/// LLVM writes the constants of a few opcodes as if they had another type than their own.
fn constant_type(instruction: &Vector, constant: Operand, of: Type, wave: WaveSize) -> Type {
    let Vector { opcode, format, .. } = instruction;
    match (opcode.behavior, constant) {
        (Behavior::Special(Special::Matrix(matrix)), _) if matrix.layout != Layout::Rdna3 => matrix.sum.constant_type(),
        (Behavior::Special(Special::Matrix(..)), _) if wave == WaveSize::Wave32 => Type::F64,
        (Behavior::Mixed(_), _) => Type::F16,
        _ if opcode.sources == [Type::I16] && opcode.result == Some(Type::U64) => Type::I32,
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
    let selects = !matches!(opcode.special(), Some(Special::Matrix(matrix)) if matrix.sum.bits() == 32 || matrix.layout == Layout::Rdna4)
        && opcode.sources[0] != Type::I32;
    let select_high = if selects { modifiers.select_high } else { all };
    let neg = if is_mixed { 0 } else { modifiers.neg };
    for (name, mask, usual) in [
        ("op_sel", modifiers.select, 0),
        ("op_sel_hi", select_high, if is_mixed { 0 } else { all }),
        ("neg_lo", neg, 0),
        ("neg_hi", modifiers.neg_high | if is_mixed { 0 } else { modifiers.abs }, 0),
    ] {
        let bits = (0..sources.len()).map(|bit| mask >> bit & 1);
        line.modifier_if(mask & all != usual, format!("{name}:[{}]", list(bits)));
    }
}
