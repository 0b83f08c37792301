//! Instructions as text, in the syntax of LLVM with true 16-bit registers.

mod immediate;
mod memory;
mod vector;

use crate::decode::operand::scalar_input;
use crate::decode::operand::{Aperture, FLOAT_CONSTANTS, Operand};
use crate::decode::scalar::Scalar;
use crate::decode::{Instruction, decode};
use crate::float::{F16, Float};
use crate::lanes::Type;
use crate::meaning::scalar::Field;
use crate::registers::{EXEC, FIRST_TTMP, M0, NULL, VCC, WaveSize};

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
pub fn disassemble(words: &[u32], wave: WaveSize) -> Disassembly {
    let Some((instruction, words)) = decode(words, wave) else { return Disassembly::Illegal };
    let text = match instruction {
        Instruction::Scalar(scalar) => scalar_text(&scalar, wave),
        Instruction::Vector(vector) => vector::text(&vector, wave),
        Instruction::Dual(pair) => pair.map(|vector| vector::text(&vector, wave)).join(" :: "),
        Instruction::Memory(memory) => memory::text(&memory),
        Instruction::Refused(refused) => return Disassembly::Refused { name: &refused.name },
    };
    Disassembly::Instruction { text, words }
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

fn scalar_text(instruction: &Scalar, wave: WaveSize) -> String {
    let mut line = Line::new(&instruction.opcode.name);
    if let Some((code, of)) = instruction.result.zip(instruction.opcode.result) {
        line.operand(sgprs(code, of.registers(wave)));
    }
    for (&source, field) in instruction.sources.iter().zip(&instruction.opcode.sources) {
        line.operand(match (*field, source) {
            (Field::Immediate(kind), Operand::Literal(value)) => immediate::text(kind, value as u16),
            (Field::Value(of), _) => operand(source, of, wave),
            _ => operand(source, Type::I32, wave),
        });
    }
    line.finish()
}

fn operand(operand: Operand, of: Type, wave: WaveSize) -> String {
    let count = of.registers(wave);
    match operand {
        Operand::Sgpr(code) => sgprs(code, count),
        Operand::Vgpr(first) => range("v", first, count),
        Operand::Integer(value) => value.to_string(),
        Operand::Float(index) => float_constant(index.into(), of),
        Operand::Literal(word) => literal(word, of),
        Operand::Aperture(Aperture::SharedBase) => "src_shared_base".into(),
        Operand::Aperture(Aperture::SharedLimit) => "src_shared_limit".into(),
        Operand::Aperture(Aperture::PrivateBase) => "src_private_base".into(),
        Operand::Aperture(Aperture::PrivateLimit) => "src_private_limit".into(),
        Operand::Scc => "src_scc".into(),
    }
}

fn sgprs(code: u8, count: u8) -> String {
    let special = |name: &str, first| match (count, code == first) {
        (1, true) => format!("{name}_lo"),
        (1, false) => format!("{name}_hi"),
        _ => name.into(),
    };
    match code {
        ..VCC => range("s", code, count),
        VCC..FIRST_TTMP => special("vcc", VCC),
        FIRST_TTMP..NULL => range("ttmp", code - FIRST_TTMP, count),
        NULL => "null".into(),
        M0 => "m0".into(),
        _ => special("exec", EXEC),
    }
}

fn range(file: &str, first: u8, count: u8) -> String {
    if count == 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", first + (count - 1)) }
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
