//! Makes functions that could not be inlined part of the kernel, with one copy of each.
//!
//! A call notes where to return to, and jumps. A recursive function takes its `.local` variables from `alloca`, and saves
//! its registers and `.param` variables there around each such call.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::inline::Graft;
use crate::analysis::carried_registers;
use crate::ir::{
    BlockId, Function, FunctionId, Instruction, Op, Operand, OperandKind, Place, RegisterId, Space, Terminator, Type,
    Value, Variable, VariableId,
};
use crate::isa;
use crate::passes::calls;
use crate::passes::synthesize::{Writer, register, switch, word};

/// One function within the kernel.
struct Subroutine {
    entry: BlockId,
    /// To which every return jumps.
    end: BlockId,
    parameters: Vec<Operand>,
    results: Vec<Operand>,
    /// The number of the call that is running, and the block after each.
    caller: Operand,
    continuations: Vec<(u64, BlockId)>,
    /// If it is recursive, what a call must not change.
    saved: Vec<Operand>,
}

/// Returns whether any of the functions is recursive.
pub fn merge_all(functions: &mut [Function], is_wanted: impl Fn(FunctionId) -> bool) -> bool {
    let (recursive, reached) = (calls::recursive(functions), calls::callers_first(functions));
    let is_merged = |one: &Instruction| one.callee().is_some_and(&is_wanted);
    let [kernel, others @ ..] = functions else { return false };
    let mut calls: Vec<_> = isolate_calls(kernel, is_merged).into_iter().map(|block| (None, block)).collect();
    let mut subroutines = FxHashMap::default();
    for source in reached[1..].iter().map(|index| &others[index - 1]).filter(|source| is_wanted(source.id)) {
        let mut source = source.clone();
        let own_calls = isolate_calls(&mut source, is_merged);
        let first = kernel.blocks.len() as u32;
        calls.extend(own_calls.into_iter().map(|block| (Some(source.id), BlockId(first + block.0))));
        subroutines.insert(source.id, Subroutine::new(kernel, &source, recursive.contains(&source.id)));
    }

    let top = register(Type::B64, kernel.add_register(Type::B64));
    for (caller, block) in calls {
        let call = kernel.blocks[block].instructions.pop().expect("the call ends its block");
        let saved = caller.map_or(Vec::new(), |caller| subroutines[&caller].saved.clone());
        let callee = call.callee().and_then(|callee| subroutines.get_mut(&callee)).expect("the callee is merged");
        callee.call(&mut Writer::new(kernel, call.position), block, &call, &saved, &top);
    }
    let has_own_stack = subroutines.keys().any(|function| recursive.contains(function));
    for Subroutine { end, caller, continuations, .. } in subroutines.into_values() {
        kernel.blocks[end].terminator = switch(&caller, continuations);
    }
    has_own_stack
}

/// Ends a block after each call, and gives those blocks.
fn isolate_calls(function: &mut Function, is_merged: impl Fn(&Instruction) -> bool) -> Vec<BlockId> {
    let mut blocks = Vec::new();
    for block in function.block_ids() {
        while let Some(index) = function.blocks[block].instructions.iter().rposition(&is_merged) {
            function.split_block(block, index + 1);
            blocks.push(function.split_block(block, index));
        }
    }
    blocks
}

impl Subroutine {
    fn new(kernel: &mut Function, source: &Function, is_recursive: bool) -> Self {
        let graft = Graft::new(kernel, source, &FxHashMap::default());
        let body = graft.entry.0 as usize..kernel.blocks.len();
        let w = &mut Writer::new(kernel, source.position);
        let (end, caller) = (w.label(), w.fresh(Type::B32));
        for block in w.function.blocks[body.clone()].iter_mut().filter(|block| block.terminator == Terminator::Return) {
            block.terminator = Terminator::Jump(end);
        }

        let (mut saved, mut locals) = (Vec::new(), FxHashMap::default());
        let mark = (is_recursive || source.instructions().any(|one| one.form.op == Op::Alloca)).then(|| save_stack(w));
        if is_recursive {
            let carried = (0..).map(RegisterId).zip(carried_registers(source)).filter(|(_, is)| *is);
            saved.extend(carried.map(|(own, _)| register(source.registers[own], graft.register(own))));
            for (&id, variable) in
                graft.variables.iter().zip(&source.variables).filter(|(_, it)| it.place == Place::Frame)
            {
                if variable.space == Space::Local {
                    saved.push(locals.entry(id).or_insert(allocate(w, variable.size, variable.align)).clone());
                } else {
                    saved.push(Operand {
                        kind: OperandKind::Contents,
                        ..Operand::scalar(Type::B32, Value::Variable(id, 0))
                    });
                }
            }
            saved.extend(mark.iter().chain([&caller]).cloned());
        }
        let entry = w.block(Terminator::Jump(graft.entry));
        mark.iter().for_each(|mark| restore_stack(w, mark));
        w.fill(end, Terminator::Exit);
        body.for_each(|block| move_locals(w, BlockId(block as u32), &locals));
        let [parameters, results] =
            [&source.parameters, &source.results].map(|own| own.iter().map(|it| graft.operand(it)).collect());
        Self { entry, end, parameters, results, caller, continuations: Vec::new(), saved }
    }

    /// `top` points to the newest saved registers. Those start with its old value, and the mark of the stack.
    fn call(&mut self, w: &mut Writer, block: BlockId, call: &Instruction, saved: &[Operand], top: &Operand) {
        let onward = w.function.blocks[block].terminator.clone();
        let arguments: Vec<_> = call.inputs[1..].iter().map(|argument| set_aside(w, argument)).collect();
        let mark = w.fresh(Type::B64);
        let kept: Vec<_> = saved.iter().chain([&mark, top]).collect();
        let place = |end: &mut u32, one: &&Operand| {
            let start = end.next_multiple_of(one.ty.bytes());
            *end = start + 4 * w.function.words(one);
            Some(i64::from(start))
        };
        let offsets: Vec<_> = kept.iter().scan(0, place).collect();
        if !saved.is_empty() {
            let before = save_stack(w);
            w.copy(&mark, &before);
            let frame = allocate(w, offsets[offsets.len() - 1] as u64 + 8, 16);
            kept.iter().zip(&offsets).for_each(|(one, offset)| transfer(w, Op::St, one, frame.parts[0], *offset));
            w.copy(top, &frame);
        }
        self.parameters.iter().zip(arguments).for_each(|(parameter, place)| transfer(w, Op::Ld, parameter, place, 0));
        w.copy(&self.caller, &word(self.continuations.len() as u32));
        w.fill(block, Terminator::Jump(self.entry));

        let results: Vec<_> = self.results.iter().map(|result| set_aside(w, result)).collect();
        if !saved.is_empty() {
            kept.iter().zip(&offsets).for_each(|(one, offset)| transfer(w, Op::Ld, one, top.parts[0], *offset));
            restore_stack(w, &mark);
        }
        call.outputs.iter().zip(results).for_each(|(output, place)| transfer(w, Op::Ld, output, place, 0));
        self.continuations.push((self.continuations.len() as u64, w.block(onward)));
    }
}

fn save_stack(w: &mut Writer) -> Operand {
    w.value(Type::B64, isa::known("stacksave.u64"), &[])
}

fn restore_stack(w: &mut Writer, mark: &Operand) {
    w.write(isa::known("stackrestore.u64"), &[], std::slice::from_ref(mark));
}

fn long(value: u64) -> Operand {
    Operand::scalar(Type::B64, Value::Immediate(value))
}

fn allocate(w: &mut Writer, size: u64, align: u32) -> Operand {
    w.value(Type::B64, isa::known("alloca.u64"), &[&long(size), &word(align)])
}

/// Replaces the addresses of variables by registers that hold them.
fn move_locals(w: &mut Writer, block: BlockId, locals: &FxHashMap<VariableId, Operand>) {
    for mut one in std::mem::take(&mut w.function.blocks[block].instructions) {
        for input in &mut one.inputs {
            for part in &mut input.parts {
                let Value::Variable(variable, offset) = *part else { continue };
                let Some(start) = locals.get(&variable) else { continue };
                *part = w.value(Type::B64, isa::known("add.u64"), &[start, &long(offset as u64)]).parts[0];
                if matches!(input.kind, OperandKind::Address(_)) {
                    (input.ty, Arc::make_mut(&mut one.form).space) = (Type::B64, Space::Local);
                }
            }
        }
        w.push(one);
    }
    w.function.blocks[block].instructions = w.take();
}

/// The bytes that an operand takes in memory.
fn size(function: &Function, operand: &Operand) -> i64 {
    4 * i64::from(function.words(operand))
}

/// Copies an operand to a variable of its own, whose address it gives. Any operand of as many words can be read from that.
fn set_aside(w: &mut Writer, operand: &Operand) -> Value {
    let variable =
        Variable { space: Space::Param, size: size(w.function, operand) as u64, align: 4, place: Place::Frame };
    let place = Value::Variable(w.function.add_variable(variable), 0);
    transfer(w, Op::St, operand, place, 0);
    place
}

/// Loads or stores all of an operand, at an offset from the address of a `.param` variable or of local memory.
fn transfer(w: &mut Writer, op: Op, operand: &Operand, base: Value, offset: i64) {
    let at = |base, offset| Operand { kind: OperandKind::Address(offset), ..Operand::scalar(Type::B64, base) };
    let access = |w: &mut Writer, op: Op, value: Operand, address: Operand| {
        let space = if address.register().is_some() { Space::Local } else { Space::Param };
        let form = isa::known(&format!("{}.{space}.b{}", if op == Op::Ld { "ld" } else { "st" }, value.ty.bits()));
        if op == Op::Ld { w.write(form, &[value], &[address]) } else { w.write(form, &[], &[address, value]) }
    };
    if operand.kind == OperandKind::Contents {
        for index in (0..size(w.function, operand)).step_by(4) {
            let (word, own, other) = (w.fresh(Type::B32), at(operand.parts[0], index), at(base, offset + index));
            let (from, to) = if op == Op::Ld { (other, own) } else { (own, other) };
            access(w, Op::Ld, word.clone(), from);
            access(w, Op::St, word, to);
        }
    } else if operand.ty == Type::Pred && op == Op::St {
        let number = w.word("selp.b32", &[&word(1), &word(0), operand]);
        access(w, op, number, at(base, offset));
    } else if operand.ty == Type::Pred {
        let number = w.fresh(Type::B32);
        access(w, op, number.clone(), at(base, offset));
        let predicate = w.test("setp.ne.u32", &[&number, &word(0)]);
        w.copy(operand, &predicate);
    } else {
        for (index, part) in (0..).zip(&operand.parts) {
            access(w, op, Operand::scalar(operand.ty, *part), at(base, offset + index * i64::from(operand.ty.bytes())));
        }
    }
}
