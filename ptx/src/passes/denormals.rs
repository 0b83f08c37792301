//! Chooses how the hardware treats `f32` subnormals while a kernel runs.

use crate::front::Linked;
use crate::ir::{Form, Function, Instruction, Mod, Op, Rounding, Space, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denormals {
    /// The hardware keeps them, and each `.ftz` instruction flushes for itself.
    Kept,
    /// The hardware flushes them, as every instruction that cares asks.
    Flushed,
}

impl Denormals {
    pub fn of(linked: &Linked, functions: &[Function]) -> Self {
        let all = || functions.iter().flat_map(Function::instructions);
        let asks_to_flush = |form: &Form| form.has(Mod::Ftz) && form.types.iter().any(|ty| ty.element() == Type::F32);
        let objects = |one: &Instruction| needs_subnormals(&one.form) && !linked.sources[one.position.unit].may_flush;
        if all().any(|one| asks_to_flush(&one.form)) && !all().any(objects) { Self::Flushed } else { Self::Kept }
    }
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
