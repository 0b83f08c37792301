//! Chooses how the hardware treats `f32` subnormals while a kernel runs.

use std::sync::Arc;

use crate::front::Linked;
use crate::ir::{Form, Function, Instruction, Mod, Op, Rounding, Space, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denormals {
    /// The hardware keeps them, and each `.ftz` instruction flushes for itself.
    Kept,
    /// The hardware flushes them. An instruction that needs them has `.subnormal`, and switches the mode for itself.
    Flushed,
}

/// It takes this many `.ftz` instructions to outweigh one that must switch the mode.
const FLUSHES_FOR_A_SWITCH: usize = 8;

impl Denormals {
    /// Also marks the instructions that must switch the mode.
    pub fn choose(linked: &Linked, functions: &mut [Function]) -> Self {
        let all = || functions.iter().flat_map(Function::instructions);
        let asks_to_flush = |form: &Form| form.has(Mod::Ftz) && form.types.iter().any(|ty| ty.element() == Type::F32);
        let objects = |one: &Instruction| needs_subnormals(&one.form) && !linked.sources[one.position.unit].may_flush;
        let (flushes, objections) = (all().filter(|one| asks_to_flush(&one.form)), all().filter(|one| objects(one)));
        if flushes.count() < (FLUSHES_FOR_A_SWITCH * objections.count()).max(1)
            || all().any(|one| objects(one) && !can_switch(&one.form))
        {
            return Self::Kept;
        }
        let blocks = functions.iter_mut().flat_map(|function| &mut function.blocks);
        for one in blocks.flat_map(|block| &mut block.instructions).filter(|one| objects(one)) {
            Arc::make_mut(&mut one.form).modifiers.push(Mod::Subnormal);
        }
        Self::Flushed
    }
}

/// Whether it becomes one instruction. NVIDIA's math library has such steps without `.ftz`, whatever the options.
fn can_switch(form: &Form) -> bool {
    matches!(form.op, Op::FloatAdd | Op::FloatSub | Op::FloatMul | Op::Fma)
        && form.types[..] == [Type::F32]
        && !form.has(Mod::Sat)
}

/// Whether the instruction, or the code that it becomes, gives another result if the hardware flushes.
fn needs_subnormals(form: &Form) -> bool {
    let has = |element| form.types.iter().any(|ty| ty.element() == element);
    let is_directed = matches!(form.rounding(), Some(Rounding::Zero | Rounding::Down | Rounding::Up));
    let is_exposed = has(Type::F32) && !form.has(Mod::Ftz) || has(Type::Bf16) && form.op != Op::Ex2;
    match form.op {
        Op::FloatAdd | Op::FloatSub | Op::FloatMul | Op::Fma | Op::FloatMin | Op::FloatMax | Op::Setp => is_exposed,
        Op::DivApprox | Op::RcpApprox | Op::SqrtApprox | Op::Rsqrt | Op::Lg2 | Op::Ex2 => is_exposed,
        Op::FloatDiv | Op::Rcp | Op::Sqrt => is_exposed || has(Type::F32) && is_directed,
        Op::Set | Op::Slct => is_exposed && matches!(form.types[1].element(), Type::F32 | Type::Bf16),
        Op::Atom => has(Type::Bf16) || has(Type::F32) && form.space != Space::Global,
        Op::Cvt => match (form.types[0].element(), form.types[1].element()) {
            (Type::F32 | Type::Bf16, Type::F64) => is_exposed || is_directed,
            (Type::F64, Type::F32 | Type::Bf16) => is_exposed,
            (_, Type::F32 | Type::Bf16) => {
                is_exposed && (form.has(Mod::Sat) && form.ty().is_float() || form.has(Mod::Rm) || form.has(Mod::Rp))
            }
            _ => false,
        },
        _ => false,
    }
}
