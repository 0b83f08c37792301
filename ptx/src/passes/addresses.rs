//! Keeps addresses in shared and local memory in order when a loop steps below the first variable.
//!
//! That variable has the address 0 here, and not on NVIDIA's GPUs.

use crate::analysis::short_addresses;
use crate::ir::{Function, Instruction, Mod, Op, Operand, OperandKind, Place, Space, Type, Value};

/// Leaves room for a step of 16 bytes for each thread, and 48 KiB of variables still fit in 16 bits.
const RAISED_ORIGIN: u32 = 16 << 10;

fn is_short(space: Space) -> bool {
    matches!(space, Space::Shared | Space::Local)
}

/// Mends the comparisons of two known addresses, at no cost. It sees none that has come through a parameter, so it runs
/// both before and after functions become part of the kernel.
pub fn compare_with_signs(function: &mut Function) {
    if !function.variables.iter().any(|variable| is_short(variable.space)) {
        return;
    }
    let (registers, variables) = (short_addresses(function), &function.variables);
    let is_address = |operand: &Operand| match operand.parts[..] {
        [Value::Register(register)] => registers[register],
        [Value::Variable(id, _)] => is_short(variables[id].space),
        _ => false,
    };
    for one in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if matches!(one.form.op, Op::Setp | Op::Set) && one.inputs[..2].iter().all(is_address) {
            for input in &mut one.inputs[..2] {
                input.ty = match input.ty {
                    Type::U32 => Type::S32,
                    Type::U64 => Type::S64,
                    other => other,
                };
            }
        }
    }
}

/// The number that a program sees for the first byte of either memory. Any but 0 costs additions.
pub fn origin(functions: &[Function]) -> u32 {
    if functions.iter().any(may_compare_without_signs) { RAISED_ORIGIN } else { 0 }
}

/// Whether something made from an address is put in order as an unsigned number, or leaves the function.
fn may_compare_without_signs(function: &Function) -> bool {
    let derived = made_from_addresses(function);
    let is_derived = |operand: &Operand| {
        operand.kind == OperandKind::Plain
            && (names_address(function, operand) || operand.registers().any(|register| derived[register]))
    };
    let is_doubtful = |one: &Instruction| match one.form.op {
        Op::St | Op::Atom | Op::Call => one.inputs.iter().any(is_derived),
        Op::Setp | Op::Set if one.form.has(Mod::Eq) || one.form.has(Mod::Ne) => false,
        Op::Setp | Op::Set | Op::Min | Op::Max => one.inputs.iter().any(|it| !it.ty.is_signed() && is_derived(it)),
        _ => false,
    };
    function.results.iter().any(is_derived) || function.instructions().any(is_doubtful)
}

fn names_address(function: &Function, operand: &Operand) -> bool {
    operand.parts.iter().any(|part| match *part {
        Value::Variable(id, _) => {
            is_short(function.variables[id].space) || function.variables[id].place == Place::Frame
        }
        _ => false,
    })
}

/// For each register, whether any arithmetic leads to it from an address.
fn made_from_addresses(function: &Function) -> Vec<bool> {
    let (mut pending, mut readers) = (Vec::new(), vec![Vec::new(); function.registers.len()]);
    for one in function.instructions() {
        let values = || one.inputs.iter().filter(|input| input.kind == OperandKind::Plain);
        match one.form.op {
            Op::Cvta if one.form.has(Mod::To) && is_short(one.form.space) => pending.push(one),
            Op::Alloca => pending.push(one),
            Op::Cvta | Op::Setp | Op::Set => {}
            _ if values().any(|input| names_address(function, input)) => pending.push(one),
            _ => values().flat_map(Operand::registers).for_each(|register| readers[register].push(one)),
        }
    }
    let mut derived = vec![false; function.registers.len()];
    while let Some(one) = pending.pop() {
        for register in one.writes() {
            derived[register] = true;
            pending.append(&mut readers[register]);
        }
    }
    derived
}
