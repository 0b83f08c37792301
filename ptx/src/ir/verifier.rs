//! Checks what the passes must preserve. A failure here is our bug: the user's errors are found by `front`.
//!
//! - Every block, register and variable that is named exists, and nothing branches to the entry.
//! - A branch tests a predicate, and a switch has no case twice.
//! - No block holds an operation that is a terminator.
//! - An output is a register, a sink or a `.param` variable.
//! - A register is at least as wide as its operand, and is a predicate exactly if its operand is.

use rustc_hash::FxHashSet;

use super::{Block, Function, Instruction, Op, Operand, OperandKind, Terminator, Type, Value};

/// The first broken invariant, and where it is broken.
pub fn verify(function: &Function) -> Result<(), String> {
    function.blocks.iter().try_for_each(|block| {
        for instruction in &block.instructions {
            check_instruction(function, instruction).map_err(|flaw| format!("`{instruction}` {flaw}"))?;
        }
        check_terminator(function, block).map_err(|flaw| format!("`{}` {flaw}", block.terminator))
    })
}

fn require(holds: bool, flaw: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(flaw) }
}

fn check_terminator(function: &Function, block: &Block) -> Result<(), &'static str> {
    for target in block.terminator.successors() {
        require((1..function.blocks.len()).contains(&(target.0 as usize)), "goes to no block, or to the entry")?;
    }
    let condition = block.terminator.condition().and_then(|register| function.registers.get(register.0 as usize));
    match &block.terminator {
        Terminator::Branch(..) => require(condition == Some(&Type::Pred), "tests no predicate"),
        Terminator::Switch { cases, .. } => {
            require(condition.is_some(), "tests no register")?;
            require(cases.iter().map(|case| case.0).collect::<FxHashSet<_>>().len() == cases.len(), "has a case twice")
        }
        _ => Ok(()),
    }
}

fn check_instruction(function: &Function, instruction: &Instruction) -> Result<(), &'static str> {
    require(!matches!(instruction.form.op, Op::Bra | Op::Brx | Op::Ret | Op::Exit), "is a terminator")?;
    for output in instruction.outputs.iter().filter(|output| output.kind != OperandKind::Contents) {
        require(
            output.parts.iter().all(|part| matches!(part, Value::Register(_) | Value::Sink)),
            "writes to no register",
        )?;
    }
    instruction.outputs.iter().chain(&instruction.inputs).try_for_each(|operand| check_operand(function, operand))
}

fn check_operand(function: &Function, operand: &Operand) -> Result<(), &'static str> {
    operand.parts.iter().try_for_each(|part| match part {
        Value::Register(register) => {
            let ty = function.registers.get(register.0 as usize).ok_or("names no register")?;
            require(
                ty.bits() >= operand.ty.bits() && (*ty == Type::Pred) == (operand.ty == Type::Pred),
                "has a register of the wrong type",
            )
        }
        Value::Variable(variable, _) => require((variable.0 as usize) < function.variables.len(), "names no variable"),
        _ => Ok(()),
    })
}
