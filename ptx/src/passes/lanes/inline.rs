//! Inlines chosen functions, callees first.
//! A call is left alone if it is recursive, if it passes a register for a `.param` or the reverse, or if the code has
//! grown too much.

use rustc_hash::FxHashMap;

use crate::ir::{
    Block, BlockId, Function, FunctionId, Instruction, Op, Operand, OperandKind, Place, RegisterId, Terminator, Value,
    VariableId,
};
use crate::passes::simplify::simplify;
use crate::passes::{calls, synthesize};

/// Inlining may add this many times the size of all functions, and this many instructions more.
const MAX_GROWTH: (usize, usize) = (8, 50_000);

fn size(function: &Function) -> usize {
    function.instructions().count() + function.blocks.len()
}

pub fn inline_all(functions: &mut [Function], is_wanted: impl Fn(FunctionId) -> bool) {
    let mut room = MAX_GROWTH.0 * functions.iter().map(size).sum::<usize>() + MAX_GROWTH.1;
    let recursive = calls::recursive(functions);
    let mut done: FxHashMap<_, (usize, usize)> = FxHashMap::default();
    for index in calls::callers_first(functions).into_iter().rev() {
        if !is_wanted(functions[index].id) {
            continue;
        }
        let mut function = functions[index].clone();
        for block in function.block_ids() {
            for place in (0..function.blocks[block].instructions.len()).rev() {
                let call = &function.blocks[block].instructions[place];
                if let Some(&(callee, size)) = call.callee().and_then(|callee| done.get(&callee))
                    && size <= room
                    && can_inline(&function, call, &functions[callee])
                {
                    room -= size;
                    inline(&mut function, block, place, &functions[callee]);
                }
            }
        }
        simplify(&mut function);
        if !recursive.contains(&function.id) {
            done.insert(function.id, (index, size(&function)));
        }
        functions[index] = function;
    }
}

/// The numbers that a function's registers, variables and blocks have within another.
pub struct Graft {
    first_register: u32,
    pub entry: BlockId,
    pub variables: Vec<VariableId>,
}

impl Graft {
    /// Adds a copy of `source` to `function`. `known` has the variables that are there already.
    pub fn new(function: &mut Function, source: &Function, known: &FxHashMap<VariableId, VariableId>) -> Self {
        let (first_register, entry) = (function.registers.len() as u32, BlockId(function.blocks.len() as u32));
        function.registers.extend(&source.registers);
        let place =
            |(id, own): (VariableId, &_)| known.get(&id).copied().unwrap_or_else(|| function.add_variable(*own));
        let variables = (0..).map(VariableId).zip(&source.variables).map(place).collect();
        let graft = Self { first_register, entry, variables };
        function.blocks.extend(source.blocks.iter().map(|block| graft.block(block.clone())));
        graft
    }

    pub fn register(&self, register: RegisterId) -> RegisterId {
        RegisterId(register.0 + self.first_register)
    }

    pub fn operand(&self, operand: &Operand) -> Operand {
        let rename = |part: &Value| match *part {
            Value::Register(register) => Value::Register(self.register(register)),
            Value::Variable(variable, offset) => Value::Variable(self.variables[variable], offset),
            other => other,
        };
        Operand { parts: operand.parts.iter().map(rename).collect(), ..*operand }
    }

    fn block(&self, mut block: Block) -> Block {
        let operands = block.instructions.iter_mut().flat_map(|one| one.outputs.iter_mut().chain(&mut one.inputs));
        operands.for_each(|operand| *operand = self.operand(operand));
        block.terminator.successors_mut().into_iter().for_each(|next| next.0 += self.entry.0);
        if let Terminator::Branch(tested, _) | Terminator::Switch { value: tested, .. } = &mut block.terminator {
            *tested = self.register(*tested);
        }
        block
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
    // A `.param` of the callee becomes the caller's own, which is dead after the call.
    let shared = pairs(&call, callee).filter_map(|(outer, inner)| match (outer.kind, outer.parts[0], inner.parts[0]) {
        (OperandKind::Contents, Value::Variable(outer, _), Value::Variable(inner, _)) => Some((inner, outer)),
        _ => None,
    });
    let graft = Graft::new(function, callee, &shared.collect());
    let copy = |to: &Operand, from: &Operand| {
        (to.kind == OperandKind::Plain).then(|| synthesize::copy(to, from, call.position))
    };
    let arguments =
        call.inputs[1..].iter().zip(&callee.parameters).filter_map(|(outer, inner)| copy(&graft.operand(inner), outer));
    function.blocks[block].instructions.extend(arguments);
    function.blocks[block].terminator = Terminator::Jump(graft.entry);
    let results =
        call.outputs.iter().zip(&callee.results).filter_map(|(outer, inner)| copy(outer, &graft.operand(inner)));
    function.blocks[after].instructions.splice(0..0, results);
    for block in function.blocks[graft.entry.0 as usize..].iter_mut().filter(|it| it.terminator == Terminator::Return) {
        block.terminator = Terminator::Jump(after);
    }
}
