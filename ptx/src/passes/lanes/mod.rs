//! Lets threads wait for each other as they may on NVIDIA's GPUs, where each has its own program counter.
//!
//! The lanes of a wave run in step. That is right wherever no branch parts lanes that need each other, and `hazards` tries
//! to prove that of every branch. From the others on, lanes take turns under a `dispatcher`.
//! First, all functions that wait or meet become part of the kernel, so that one graph shows every way to a meeting.

mod dispatcher;
mod hazards;
mod hubs;
mod inline;
mod masks;
mod merge;
mod regions;
mod shared_barriers;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::calls::{self, Reaching};
use super::reducible::make_reducible;
use super::simplify::{renumber, simplify};
use super::synthesize::{copy, instruction, register, word};
use crate::analysis::divergence::Rows;
use crate::analysis::meetings::Meeting;
use crate::analysis::waits::{self, Wait, is_pause, is_poll};
use crate::ir::{Function, Instruction, Mod, Op, Space, Type};
use crate::isa;
use crate::processor::WaveSize;
use hazards::Hazards;

/// The GPU and the launch.
#[derive(Clone, Copy)]
pub struct Setting {
    /// `None` where lanes do not run in step.
    pub wave: Option<WaveSize>,
    pub rows: Rows,
    /// Whether a thread may stop for good, so that others wait for it in vain.
    pub may_fault: bool,
}

#[derive(Default)]
pub struct Outcome {
    /// Whether the code is only right for [`Rows::WholeWarps`].
    pub needs_whole_rows: bool,
    /// Whether recursive calls keep their frames in the memory of `alloca`.
    pub has_own_stack: bool,
}

/// What calls do, as far as it matters here.
struct Callees {
    polling: Reaching,
    pausing: Reaching,
    writing: Reaching,
}

impl Callees {
    fn of(functions: &[Function]) -> Self {
        Self {
            polling: Reaching::instruction(functions, is_poll),
            pausing: Reaching::instruction(functions, is_pause),
            writing: Reaching::instruction(functions, is_write),
        }
    }

    fn waits(&self, function: &Function) -> Vec<Wait> {
        let polls = |one: &Instruction| is_poll(one) || self.polling.is_called_by(one);
        waits::waits(function, &polls, &|one| is_pause(one) || self.pausing.is_called_by(one))
    }
}

/// Whether the instruction may end another thread's wait.
fn is_write(one: &Instruction) -> bool {
    use Op::*;
    match one.form.op {
        St => !matches!(one.form.space, Space::Local | Space::Param),
        Atom | CpAsync | CpBulk | Stmatrix | WmmaStore | Sust | Sured | CountArrival => true,
        MbarrierInit | MbarrierArrive | MbarrierTransaction | CpAsyncArrive => true,
        _ => false,
    }
}

/// The loops of all functions must have one entry each, and still do afterwards. Functions that are no longer called go.
pub fn make_safe(functions: &mut Vec<Function>, setting: Setting) -> Outcome {
    if setting.wave.is_some() {
        functions.iter_mut().for_each(masks::drop_needless_meetings);
    }
    let callees = Callees::of(functions);
    let has_own_stack = gather_into_kernel(functions, &callees);
    let kernel = &mut functions[0];
    if setting.wave == Some(WaveSize::Wave64) {
        shared_barriers::share(kernel);
    }
    let reads_lanes = kernel.instructions().any(hazards::reads_other_lanes);
    if reads_lanes {
        isolate_meetings(kernel);
    }
    let waits = callees.waits(kernel);
    if !reads_lanes && waits.is_empty() {
        return Outcome { needs_whole_rows: false, has_own_stack };
    }
    for &(block, index) in waits.iter().flat_map(|wait| &wait.plain_polls) {
        Arc::make_mut(&mut kernel.blocks[block].instructions[index].form).modifiers.push(Mod::Volatile);
    }
    if setting.may_fault {
        waits.iter().for_each(|wait| watch_for_faults(kernel, wait));
    }
    let needs_whole_rows = setting.wave.is_some_and(|wave| {
        let writes = |one: &Instruction| is_write(one) || callees.writing.is_called_by(one);
        schedule(kernel, &waits, &writes, wave, setting.rows)
    });
    simplify(kernel);
    make_reducible(kernel);
    Outcome { needs_whole_rows, has_own_stack }
}

/// Returns whether it has relied on the block's shape.
fn schedule(
    kernel: &mut Function,
    waits: &[Wait],
    writes: &dyn Fn(&Instruction) -> bool,
    wave: WaveSize,
    rows: Rows,
) -> bool {
    let hazards = Hazards::new(kernel, waits, writes, wave);
    let general = regions::plan(&hazards, Rows::Any);
    let special = (rows != Rows::Any && !general.regions.is_empty()).then(|| regions::plan(&hazards, rows));
    let special = special.filter(|special| special.size() < general.size());
    let (is_special, plan) = (special.is_some(), special.unwrap_or(general));
    for &header in &plan.anchored {
        let block = &mut kernel.blocks[header];
        block.instructions.push(instruction(isa::internal(Op::Anchor), &[], &[], block.position));
    }
    plan.regions.iter().for_each(|region| dispatcher::dispatch(kernel, region, wave));
    is_special
}

/// Functions that use `alloca` come too, since the kernel has the memory for that. Returns whether any was recursive.
fn gather_into_kernel(functions: &mut Vec<Function>, callees: &Callees) -> bool {
    let belongs = |one: &Instruction| {
        Meeting::of(one).is_some() || matches!(one.form.op, Op::Alloca | Op::StackSave | Op::StackRestore)
    };
    let wanted = Reaching::new(functions, |it| {
        !it.is_kernel && (it.instructions().any(belongs) || !callees.waits(it).is_empty())
    });
    if !wanted.contains(functions[0].id) {
        return false;
    }
    inline::inline_all(functions, |function| wanted.contains(function));
    let has_own_stack = merge::merge_all(functions, |function| wanted.contains(function));
    simplify(&mut functions[0]);
    make_reducible(&mut functions[0]);
    let called: FxHashSet<_> = calls::callers_first(functions).into_iter().map(|index| functions[index].id).collect();
    functions.retain(|function| called.contains(&function.id));
    has_own_stack
}

/// Gives each meeting a block of its own, which heads no loop and ends in a jump.
fn isolate_meetings(function: &mut Function) {
    for block in function.block_ids() {
        let places =
            function.blocks[block].instructions.iter().enumerate().filter(|(_, one)| Meeting::of(one).is_some());
        let cuts: Vec<_> = places.flat_map(|(index, _)| [index, index + 1]).collect();
        for index in cuts.into_iter().rev() {
            function.split_block(block, index);
        }
    }
    renumber(function);
}

/// A fault ends one wave only, and those that wait for it must notice.
fn watch_for_faults(function: &mut Function, wait: &Wait) {
    let (rounds, position) =
        ([register(Type::B32, function.add_register(Type::B32))], function.blocks[wait.header].position);
    function.blocks[Function::ENTRY].instructions.push(copy(&rounds[0], &word(0), position));
    function.blocks[wait.header].instructions.push(instruction(isa::internal(Op::Watch), &rounds, &rounds, position));
}
