//! The formats SOP1, SOP2, SOPC, SOPK and SOPP.

use super::operand::{Operand, scalar_input, scalar_output, sgprs};
use super::{Reader, require};
use crate::bits::Word;
use crate::lanes::Type;
use crate::meaning::scalar::{Behavior, Field, ImmediateKind, Relative, ScalarOpcode, System};
use crate::meaning::{Format, ISA};
use crate::registers::{SINK, ScalarInput, Slots, WaveSize};

pub struct Scalar {
    pub opcode: &'static ScalarOpcode,
    /// The code of the first register.
    pub result: Option<u8>,
    /// One for each of the opcode's. An immediate comes as a literal, extended to 32 bits.
    pub sources: Vec<Operand>,
}

pub(super) fn decode(reader: &mut Reader, word: Word, format: Format, number: u32) -> Option<Scalar> {
    let opcode = ISA.scalar.get(&(format, number))?;
    let result = match opcode.result {
        Some(of) => Some(sgprs(word.small(16, 7), of.registers(reader.wave))?),
        None => None,
    };
    let mut sources = Vec::new();
    for (position, field) in (0..).zip(&opcode.sources) {
        sources.push(match *field {
            Field::Value(of) if format == Format::Sopk => reader.source(word.field(16, 7), of)?,
            Field::Value(of) => reader.source(word.field(8 * position, 8), of)?,
            Field::Immediate(_) if format == Format::Sop1 => Operand::Literal(word.field(0, 8)),
            Field::Immediate(ImmediateKind::Signed | ImmediateKind::Branch) => {
                Operand::Literal(word.signed(0, 16) as u32)
            }
            Field::Immediate(_) => Operand::Literal(word.field(0, 16)),
            Field::Literal => Operand::Literal(reader.literal()?),
        });
    }
    require(format != Format::Sopp || !sources.is_empty() || word.field(0, 16) == 0)?;
    let needs_register = match opcode.behavior {
        Behavior::System(System::MoveRelative(relative)) => relative == Relative::Source,
        Behavior::Link => opcode.result.is_none(),
        _ => false,
    };
    require(!needs_register || !sources[0].is_constant())?;
    Some(Scalar { opcode, result, sources })
}

impl Scalar {
    /// How to read a source. One that the opcode lacks reads as 0.
    pub fn input(&self, position: usize, wave: WaveSize) -> ScalarInput {
        match self.sources.get(position) {
            Some(&operand) => scalar_input(operand, self.type_of(position), wave),
            None => ScalarInput::constant(0),
        }
    }

    pub fn output(&self, wave: WaveSize) -> Slots {
        let result = self.result.zip(self.opcode.result);
        result.map_or(Slots { low: SINK, high: SINK }, |(code, of)| scalar_output(code, of, wave))
    }

    pub fn type_of(&self, position: usize) -> Type {
        if let Some(&Field::Value(of)) = self.opcode.sources.get(position) { of } else { Type::I32 }
    }
}
