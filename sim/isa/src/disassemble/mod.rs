//! Instructions as text, in the syntax of LLVM with true 16-bit registers from RDNA3 on.

mod immediate;
mod memory;
mod vector;

use crate::decode::operand::{Aperture, FLOAT_CONSTANTS, Operand, Vgprs, scalar_input};
use crate::decode::scalar::Scalar;
use crate::decode::{Instruction, decode};
use crate::float::{F16, Float};
use crate::lanes::Type;
use crate::machine::Machine;
use crate::meaning::scalar::Field;
use crate::registers::{FIRST_ACCUMULATOR, FIRST_TTMP, M0, NULL, VCC, WaveSize};

/// One decoded instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disassembly {
    Instruction {
        text: String,
        words: usize,
    },
    /// An opcode that the software GPU refuses, whose operands it does not decode.
    Refused {
        name: &'static str,
    },
    Illegal,
}

/// Decodes the instruction at the start of `words`, as a wave of this size would.
pub fn disassemble(machine: &'static Machine, words: &[u32], wave: WaveSize) -> Disassembly {
    let Some((instruction, words)) = decode(machine, words, wave) else { return Disassembly::Illegal };
    let printer = Printer { machine, wave };
    let text = match instruction {
        Instruction::Scalar(scalar) => printer.scalar(&scalar),
        Instruction::Vector(vector) => printer.vector(&vector),
        Instruction::Dual(pair) => pair.map(|vector| printer.vector(&vector)).join(" :: "),
        Instruction::Memory(memory) => printer.memory(&memory),
        Instruction::Refused { name, .. } => return Disassembly::Refused { name },
    };
    Disassembly::Instruction { text, words }
}

#[derive(Clone, Copy)]
struct Printer {
    machine: &'static Machine,
    wave: WaveSize,
}

/// An instruction's text, put together from its parts.
struct Line {
    name: String,
    operands: Vec<String>,
    modifiers: Vec<String>,
}

impl Line {
    fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), operands: Vec::new(), modifiers: Vec::new() }
    }

    fn operand(&mut self, text: impl Into<String>) {
        self.operands.push(text.into());
    }

    fn modifier_if(&mut self, applies: bool, text: impl Into<String>) {
        self.modifiers.extend(applies.then(|| text.into()));
    }

    fn finish(self) -> String {
        let parts = [self.name, self.operands.join(", ")].into_iter().chain(self.modifiers);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl Printer {
    fn scalar(self, instruction: &Scalar) -> String {
        let mut line = Line::new(instruction.opcode.name);
        if let Some((slot, of)) = instruction.result.zip(instruction.opcode.result) {
            line.operand(self.sgprs(slot, of.registers(self.wave)));
        }
        for (&source, field) in instruction.sources.iter().zip(&instruction.opcode.sources) {
            line.operand(match (*field, source) {
                (Field::Immediate(kind), Operand::Literal(value)) => immediate::text(self.machine, kind, value as u16),
                (Field::Value(of), _) => self.operand(source, of),
                (_, Operand::Literal(word)) if instruction.sources.len() == 3 => format!("{word:#x}"),
                _ => self.operand(source, Type::I32),
            });
        }
        line.finish()
    }

    fn operand(self, operand: Operand, of: Type) -> String {
        let count = of.registers(self.wave);
        match operand {
            Operand::Sgpr(slot) => self.sgprs(slot, count),
            Operand::Vgpr(first) => vgprs(Vgprs { first, count }),
            Operand::Integer(value) => value.to_string(),
            Operand::Float(index) => float_constant(index.into(), of),
            Operand::Literal(word) => literal(word, of),
            Operand::Aperture(Aperture::SharedBase) => "src_shared_base".into(),
            Operand::Aperture(Aperture::SharedLimit) => "src_shared_limit".into(),
            Operand::Aperture(Aperture::PrivateBase) => "src_private_base".into(),
            Operand::Aperture(Aperture::PrivateLimit) => "src_private_limit".into(),
            Operand::Scc => "src_scc".into(),
            Operand::IsZero(VCC) => "src_vccz".into(),
            Operand::IsZero(_) => "src_execz".into(),
        }
    }

    fn sgprs(self, slot: u8, count: u8) -> String {
        let special = |name: &str| match (count, slot.is_multiple_of(2)) {
            (1, true) => format!("{name}_lo"),
            (1, false) => format!("{name}_hi"),
            _ => name.into(),
        };
        match slot {
            102 | 103 if self.machine.is_cdna() && count <= 2 => special("flat_scratch"),
            104 | 105 if self.machine.is_cdna() && count <= 2 => special("xnack_mask"),
            ..VCC => range("s", slot.into(), count),
            VCC..FIRST_TTMP => special("vcc"),
            FIRST_TTMP..NULL => range("ttmp", (slot - FIRST_TTMP).into(), count),
            NULL => "null".into(),
            M0 => "m0".into(),
            _ => special("exec"),
        }
    }
}

fn vgprs(Vgprs { first, count }: Vgprs) -> String {
    range(if first < FIRST_ACCUMULATOR { "v" } else { "a" }, first % FIRST_ACCUMULATOR, count)
}

fn range(file: &str, first: u16, count: u8) -> String {
    if count == 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", first + u16::from(count) - 1) }
}

fn list(values: impl Iterator<Item = impl ToString>) -> String {
    values.map(|value| value.to_string()).collect::<Vec<_>>().join(",")
}

fn float_constant(index: usize, of: Type) -> String {
    match FLOAT_CONSTANTS[index] {
        value if of == Type::I16 => format!("{:#x}", F16::narrow(value).bits()),
        value if index < 8 => format!("{value:.1}"),
        _ if matches!(of, Type::U64 | Type::I64 | Type::F64) => "0.15915494309189532".into(),
        _ => "0.15915494".into(),
    }
}

/// A literal that could have been an inline constant is marked.
fn literal(word: u32, of: Type) -> String {
    let of = if of == Type::I64 { Type::U64 } else { of };
    let inline_floats = (0..FLOAT_CONSTANTS.len() as u8).map(Operand::Float);
    let value = |operand| scalar_input(operand, of, WaveSize::Wave32).constant;
    let used = if of.is_float() && of.is_short() { 0xffff } else { u64::MAX };
    let is_inline = (-16..=64)
        .map(Operand::Integer)
        .chain(inline_floats)
        .any(|inline| (value(inline) ^ value(Operand::Literal(word))) & used == 0);
    let text = format!("{:#x}", if of.is_short() { word & 0xffff } else { word });
    if is_inline { format!("lit({text})") } else { text }
}
