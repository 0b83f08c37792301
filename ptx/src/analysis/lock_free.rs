//! Proves that a loop is a lock-free update: it goes round only if a compare-and-swap found something else than the value
//! last read from that place. Then another thread has made progress, and this one waits for nobody.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand, RegisterId, Terminator};

/// A chain of copies is followed this far.
const MAX_COPIES: usize = 8;

/// Every round passes the block `exit`, whose branch either stays in the loop or leaves it.
/// `definitions` has the instructions of the loop that write each register.
pub fn leaves_on_success(
    function: &Function,
    exit: BlockId,
    is_inside: impl Fn(BlockId) -> bool,
    definitions: &FxHashMap<RegisterId, Vec<(BlockId, usize)>>,
) -> bool {
    let definition = |register: RegisterId| match definitions.get(&register)?[..] {
        [(block, index)] => Some(&function.blocks[block].instructions[index]),
        _ => None,
    };
    let origin = |operand: &Operand| {
        let is_copy = |one: &Instruction| one.form.op == Op::Mov && one.outputs[0].parts.len() == 1;
        let source = |one: &&Instruction| definition(one.inputs.first()?.register()?);
        std::iter::successors(definition(operand.register()?), source).take(MAX_COPIES).find(|one| !is_copy(one))
    };
    let is_proved = || {
        let Terminator::Branch(condition, [yes, _]) = function.blocks[exit].terminator else { return None };
        let test = definition(condition).filter(|test| test.form.op == Op::Setp && !test.inputs[2].is_present())?;
        let stays_if = if is_inside(yes) { [Mod::Ne, Mod::Neu] } else { [Mod::Eq, Mod::Equ] };
        test.form.which(&stays_if).filter(|_| test.outputs[0].register() == Some(condition))?;
        let [first, second] = [origin(&test.inputs[0])?, origin(&test.inputs[1])?];
        let is_retry = |swap: &Instruction, compared: &Instruction| {
            let reads_the_place = compared.inputs.first() == swap.inputs.first()
                && (std::ptr::eq(swap, compared) || compared.form.op == Op::Ld);
            // A search that moves on may come round again, and then waits.
            let is_fixed = || swap.inputs[0].registers().all(|address| !definitions.contains_key(&address));
            swap.form.has(Mod::Cas)
                && reads_the_place
                && is_fixed()
                && origin(&swap.inputs[1]).is_some_and(|expected| std::ptr::eq(expected, compared))
        };
        Some(is_retry(first, second) || is_retry(second, first))
    };
    is_proved().unwrap_or(false)
}
