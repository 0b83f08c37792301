//! Turns the repeating rungs of a ladder (`analysis/ladders.rs`) back into a loop, so that LLVM compiles one turn of them.

use super::simplify;
use super::synthesize::{Writer, branch, copy, register, word};
use crate::analysis::ladders::{self, Carried, Repetition};
use crate::ir::{BlockId, Function, Operand, OperandKind, RegisterId, Terminator, Type, Value};
use crate::isa;

pub fn roll(function: &mut Function, repetitions: &[Repetition]) {
    repetitions.iter().for_each(|repetition| make_loop(function, repetition));
    simplify::renumber(function);
}

/// The last turn becomes the loop's body, since what follows reads its registers. Nothing leads to the other turns any more.
fn make_loop(function: &mut Function, repetition: &Repetition) {
    let Repetition { before, ref last_turn, exit, turns, ref steps, ref carried } = *repetition;
    let (head, last) = (last_turn[0], last_turn[last_turn.len() - 1]);
    let position = function.blocks[head].position;
    let mut w = Writer::new(function, position);
    // It gains a bit in each turn. With a plain counter, LLVM would spend on the loop much of the time that it saves.
    let tally = w.fresh(Type::B32);
    let turn = w.word("popc.b32", &[&tally]);

    let mut steps = steps.iter().copied();
    for &block in last_turn {
        for mut one in std::mem::take(&mut w.function.blocks[block].instructions) {
            for input in &mut one.inputs {
                if let Some(last) = ladders::number(w.function, &one.form, input)
                    && let Some(step) = steps.next().filter(|step| *step != 0)
                {
                    vary(&mut w, input, last.wrapping_sub(i64::from(step) * i64::from(turns - 1)), step, &turn);
                }
            }
            w.push(one);
        }
        w.function.blocks[block].instructions = w.take();
    }

    w.copy(&tally, &word(0));
    carry(&mut w, carried, |it| it.first);
    let entry = w.block(Terminator::Jump(head));
    lead(w.function, before, exit, entry);

    let latch = w.label();
    let after = lead(w.function, last, exit, latch);
    carry(&mut w, carried, |it| it.next);
    let next = w.word("mad.lo.u32", &[&tally, &word(2), &word(1)]);
    w.copy(&tally, &next);
    let goes_on = w.test("setp.ne.u32", &[&tally, &word(u32::MAX >> (ladders::MOST_TURNS - turns))]);
    w.fill(latch, branch(&goes_on, [head, after]));
    function.blocks[head].keep_rolled = true;
}

/// Makes an input's number `first` in the first turn, and `step` more in each.
fn vary(w: &mut Writer, input: &mut Operand, first: i64, step: i32, turn: &Operand) {
    let step = word(step as u32);
    let wide = |w: &mut Writer, start| {
        let start = w.value(Type::B64, isa::known("mov.b64"), &[&Operand::scalar(Type::B64, start)]);
        w.value(Type::B64, isa::known("mad.wide.s32"), &[turn, &step, &start])
    };
    let value = match input.kind {
        OperandKind::Address(_) => {
            input.kind = OperandKind::Address(first);
            wide(w, ladders::base(input))
        }
        _ if input.ty.bits() == 64 => wide(w, Value::Immediate(first as u64)),
        _ => w.word("mad.lo.s32", &[turn, &step, &word(first as u32)]),
    };
    input.parts = value.parts;
}

fn carry(w: &mut Writer, carried: &[Carried], source: impl Fn(&Carried) -> RegisterId) {
    for it in carried {
        let ty = w.function.registers[it.register];
        w.push(copy(&register(ty, it.register), &register(ty, source(it)), w.position));
    }
}

/// Leads a rung to `to` where it does not leave, and gives the block that it led to.
fn lead(function: &mut Function, rung: BlockId, exit: BlockId, to: BlockId) -> BlockId {
    let next = function.blocks[rung].terminator.successors_mut().into_iter().find(|next| **next != exit);
    std::mem::replace(next.expect("a rung has a way on"), to)
}
