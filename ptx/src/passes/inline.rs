//! Inlines chosen calls, so that a wait and what ends it are in one function when `schedule` looks for them.
//! A call is left alone if it passes a register for a `.param` or the reverse, or if the caller has grown too large.

use super::synthesize;
use crate::ir::{
    BlockId, Function, Instruction, Op, Operand, OperandKind, Place, RegisterId, Terminator, Value, VariableId,
};

/// How many instructions inlining may add to one function.
const MAX_GROWTH: usize = 20_000;

/// `callee` gives the function to put in the place of a call, if any.
pub fn inline_calls<'c>(function: &mut Function, callee: impl Fn(&Instruction) -> Option<&'c Function>) {
    let mut room = MAX_GROWTH;
    for block in function.block_ids() {
        for index in (0..function.blocks[block].instructions.len()).rev() {
            let call = &function.blocks[block].instructions[index];
            if let Some(callee) = callee(call).filter(|callee| can_inline(function, call, callee))
                && let Some(left) = room.checked_sub(callee.instructions().count() + callee.blocks.len())
            {
                room = left;
                inline(function, block, index, callee);
            }
        }
    }
}

/// Each operand of the call, with the callee's own.
fn pairs<'p>(call: &'p Instruction, callee: &'p Function) -> impl Iterator<Item = (&'p Operand, &'p Operand)> {
    call.inputs[1..].iter().zip(&callee.parameters).chain(call.outputs.iter().zip(&callee.results))
}

fn can_inline(caller: &Function, call: &Instruction, callee: &Function) -> bool {
    let is_alike = |(outer, inner): (&Operand, &Operand)| match (outer.kind, outer.parts[0]) {
        (OperandKind::Contents, Value::Variable(variable, _)) => {
            inner.kind == outer.kind && caller.variables[variable].place == Place::Frame
        }
        _ => inner.kind == outer.kind && inner.ty.bits() == outer.ty.bits() && inner.parts.len() == outer.parts.len(),
    };
    pairs(call, callee).all(is_alike) && callee.instructions().all(|one| one.form.op != Op::Alloca)
}

fn inline(function: &mut Function, block: BlockId, index: usize, callee: &Function) {
    let after = function.split_block(block, index + 1);
    let call = function.blocks[block].instructions.remove(index);
    let (first_register, first_block) = (function.registers.len() as u32, function.blocks.len() as u32);
    function.registers.extend(&callee.registers);
    // A `.param` of the callee becomes the caller's own, which is dead after the call.
    let mut variables: Vec<Option<VariableId>> = vec![None; callee.variables.len()];
    for (outer, inner) in pairs(&call, callee) {
        if let (OperandKind::Contents, Value::Variable(outer, _), Value::Variable(inner, _)) =
            (outer.kind, outer.parts[0], inner.parts[0])
        {
            variables[inner] = Some(outer);
        }
    }
    let variables: Vec<_> = variables
        .into_iter()
        .zip(&callee.variables)
        .map(|(known, own)| known.unwrap_or_else(|| function.add_variable(*own)))
        .collect();
    let rename = |operand: &mut Operand| {
        for part in &mut operand.parts {
            match part {
                Value::Register(register) => register.0 += first_register,
                Value::Variable(variable, _) => *variable = variables[*variable],
                _ => {}
            }
        }
    };
    let renamed = |operand: &Operand| {
        let mut operand = operand.clone();
        rename(&mut operand);
        operand
    };
    let copy = |to: Operand, from: Operand| {
        (to.kind == OperandKind::Plain).then(|| synthesize::copy(&to, &from, call.position))
    };
    let arguments = call.inputs[1..]
        .iter()
        .zip(&callee.parameters)
        .filter_map(|(outer, inner)| copy(renamed(inner), outer.clone()));
    function.blocks[block].instructions.extend(arguments);
    function.blocks[block].terminator = Terminator::Jump(BlockId(first_block));
    let results =
        call.outputs.iter().zip(&callee.results).filter_map(|(outer, inner)| copy(outer.clone(), renamed(inner)));
    function.blocks[after].instructions.splice(0..0, results);
    for mut block in callee.blocks.iter().cloned() {
        block.instructions.iter_mut().flat_map(|one| one.outputs.iter_mut().chain(&mut one.inputs)).for_each(rename);
        block.terminator.successors_mut().into_iter().for_each(|next| next.0 += first_block);
        match &mut block.terminator {
            Terminator::Branch(RegisterId(number), _) | Terminator::Switch { value: RegisterId(number), .. } => {
                *number += first_register
            }
            Terminator::Return => block.terminator = Terminator::Jump(after),
            Terminator::Jump(_) | Terminator::Exit => {}
        }
        function.blocks.push(block);
    }
}
