//! The IR as text, which file tests match against.

use std::fmt::{self, Display, Formatter};

use super::{Function, Instruction, Operand, OperandKind, Terminator, Value};

fn joined<T: Display>(items: &[T]) -> String {
    items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "function {}({}) -> ({})", self.name, joined(&self.parameters), joined(&self.results))?;
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "b{index}:")?;
            for instruction in &block.instructions {
                writeln!(f, "    {instruction}")?;
            }
            writeln!(f, "    {}", block.terminator)?;
        }
        Ok(())
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let present =
            |operands: &[Operand]| joined(&operands.iter().filter(|operand| operand.is_present()).collect::<Vec<_>>());
        if !self.outputs.is_empty() {
            write!(f, "{} = ", present(&self.outputs))?;
        }
        write!(f, "{} {}", self.form.mnemonic, present(&self.inputs))
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jump(target) => write!(f, "jump b{}", target.0),
            Self::Branch(condition, [yes, no]) => {
                write!(f, "branch r{}, b{}, b{}", condition.0, yes.0, no.0)
            }
            Self::Switch { value, cases, default } => {
                let cases: Vec<_> = cases.iter().map(|(case, target)| format!("{case}: b{}", target.0)).collect();
                write!(f, "switch r{} [{}] else b{}", value.0, joined(&cases), default.0)
            }
            Self::Return => f.write_str("return"),
            Self::Exit => f.write_str("exit"),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parts = joined(&self.parts);
        let not = if self.negated { "!" } else { "" };
        match self.kind {
            OperandKind::Address(offset) => write!(f, "[{parts}{offset:+}]"),
            OperandKind::Contents => write!(f, "*{parts}"),
            _ if self.parts.len() > 1 => write!(f, "{{{parts}}}"),
            _ => write!(f, "{not}{parts}"),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => write!(f, "r{}", register.0),
            Self::Immediate(bits) => write!(f, "{bits:#x}"),
            Self::Special(special) => write!(f, "{special:?}"),
            Self::Variable(variable, 0) => write!(f, "v{}", variable.0),
            Self::Variable(variable, offset) => write!(f, "v{}{offset:+}", variable.0),
            Self::Function(function) => write!(f, "f{}", function.0),
            Self::Sink => f.write_str("_"),
        }
    }
}
