//! The formats SOP1, SOP2, SOPC, SOPK and SOPP.

use super::operand::{Operand, scalar_input, scalar_output};
use super::{Reader, require};
use crate::bits::Word;
use crate::encoding::{Format, joined};
use crate::lanes::Type;
use crate::machine::Machine;
use crate::meaning::scalar::{Behavior, Counter, Field, ImmediateKind, ScalarOpcode, System, Wait};
use crate::meaning::vector::Relative;
use crate::registers::{SINK, ScalarInput, Slots, WaveSize};

pub struct Scalar {
    pub opcode: &'static ScalarOpcode,
    /// The slot of the first register.
    pub result: Option<u8>,
    /// One for each of the opcode's. An immediate comes as a literal, extended to 32 bits.
    pub sources: Vec<Operand>,
}

pub(super) fn decode(reader: &mut Reader, opcode: &'static ScalarOpcode, word: Word, format: Format) -> Option<Scalar> {
    let result = match opcode.result {
        Some(of) => Some(reader.sgprs(word.small(16, 7), of.registers(reader.wave))?),
        None => None,
    };
    let mut sources = Vec::new();
    let mut fields = [0, 8].map(|low| word.field(low, 8)).into_iter();
    for field in &opcode.sources {
        sources.push(match *field {
            Field::Value(of) if format == Format::Sopk => reader.source(word.field(16, 7), of)?,
            Field::Value(of) => reader.source(fields.next()?, of)?,
            Field::Immediate(_) if matches!(format, Format::Sop1 | Format::Sopc) => Operand::Literal(fields.next()?),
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

    /// The counters that it waits for, each with the count that it waits for.
    pub fn waits(&self, machine: &Machine) -> Vec<(Counter, u32)> {
        let operand = if let Some(&Operand::Literal(value)) = self.sources.last() { value } else { 0 };
        let fields = &machine.encoding.counters;
        match self.opcode.behavior {
            Behavior::Wait(Wait::Combined) => vec![
                (Counter::Load, joined(fields.loads, operand.into())),
                (Counter::LdsAndScalar, fields.lds_and_scalar.of(operand.into())),
            ],
            Behavior::Wait(Wait::One(counter)) => vec![(counter, operand & 0x3f)],
            Behavior::Wait(Wait::AndLds(counter)) => {
                vec![(counter, operand >> 8 & 0x3f), (Counter::Lds, operand & 0x3f)]
            }
            Behavior::Wait(Wait::Everything) => {
                [Counter::Load, Counter::Store, Counter::Sample, Counter::Bvh, Counter::LdsAndScalar]
                    .map(|counter| (counter, 0))
                    .into()
            }
            _ => Vec::new(),
        }
    }

    pub fn type_of(&self, position: usize) -> Type {
        if let Some(&Field::Value(of)) = self.opcode.sources.get(position) { of } else { Type::I32 }
    }
}
