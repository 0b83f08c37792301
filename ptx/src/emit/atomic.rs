//! Atomics and fences. Each access is relaxed, with fences around it where PTX asks for order.

use super::format::Format;
use super::{Emitter, Module, float};
use crate::ir::{Form, Instruction, Mod, Op, Rounding, Space, Type};
use crate::llvm::{F16, F32, I1, I32, IntoVal, Ty, Val};
use crate::processor::FloatAtomicAdd;
use crate::target::Scope;

pub fn scope(form: &Form) -> Scope {
    match form.which(&[Mod::Cta, Mod::Sys]) {
        Some(Mod::Cta) => Scope::Block,
        Some(_) => Scope::System,
        None => Scope::Device,
    }
}

impl Emitter<'_> {
    pub fn fence(&self, scope: Scope, ordering: &str) {
        self.line(format_args!("fence {} {ordering}", self.target.sync_scope(scope)));
    }
}

pub fn fence(e: &Emitter, i: &Instruction) {
    let ordering = match i.form.which(&[Mod::Acquire, Mod::Release, Mod::AcqRel]) {
        Some(ordering) => ordering.to_string(),
        None => "seq_cst".to_owned(),
    };
    e.fence(scope(&i.form), &ordering);
}

pub fn load(e: &Emitter, ty: Ty, pointer: Val, scope: Scope) -> Val {
    let pointer = e.reach(pointer);
    e.value(
        ty,
        format_args!("load atomic {ty}, {pointer} {} monotonic, align {}", e.target.sync_scope(scope), ty.bits() / 8),
    )
}

/// An `atomicrmw`, which gives the old value.
pub fn modify(e: &Emitter, operation: &str, pointer: Val, operand: Val, scope: Scope) -> Val {
    let (ty, sync_scope, metadata) = (operand.ty, e.target.sync_scope(scope), e.target.atomic_metadata(scope));
    let (pointer, align) = (e.reach(pointer), ty.bits() / 8);
    e.value(
        ty,
        format_args!("atomicrmw {operation} {pointer}, {operand} {sync_scope} monotonic, align {align}{metadata}"),
    )
}

/// Whether the instruction is an atomic that this code would lose in the host's memory.
pub fn may_be_lost(module: &Module, i: &Instruction) -> bool {
    let form = &*i.form;
    form.op == Op::Atom
        && form.space != Space::Shared
        && module.target.loses_atomics_on_host()
        && !expects_host(module, form)
        && !crosses_pcie(form)
}

/// Whether PCIe has the operation.
fn crosses_pcie(form: &Form) -> bool {
    form.has(Mod::Cas) || form.has(Mod::Exch) || form.has(Mod::Add) && !form.ty().is_float()
}

fn expects_host(module: &Module, form: &Form) -> bool {
    module.options.host_atomics || scope(form) == Scope::System
}

/// `atom` and `red`. The elements of a vector are updated one by one, as PTX allows.
pub fn update(e: &Emitter, i: &Instruction) {
    let form = &*i.form;
    let pointer = e.address(&i.inputs[0], form.space);
    if form.has(Mod::Release) || form.has(Mod::AcqRel) {
        e.fence(scope(form), "release");
    }
    let cell = |(index, operand): (u32, Val)| {
        Cell { e, form, pointer: e.offset(pointer, index * form.ty().bytes()) }.update(operand, e.optional(i, 2))
    };
    let old: Vec<_> = (0..).zip(e.read_parts(&i.inputs[1])).map(cell).collect();
    if form.has(Mod::Acquire) || form.has(Mod::AcqRel) {
        e.fence(scope(form), "acquire");
    }
    if let Some(output) = i.outputs.first() {
        e.write_parts(output, &old);
    }
}

/// One element in memory. Each method updates it and returns its old bits.
struct Cell<'c> {
    e: &'c Emitter<'c>,
    form: &'c Form,
    pointer: Val,
}

impl Cell<'_> {
    fn update(&self, operand: Val, replacement: Option<Val>) -> Val {
        let (e, ty) = (self.e, self.form.ty());
        let operations = [Mod::And, Mod::Or, Mod::Xor, Mod::Add, Mod::Min, Mod::Max, Mod::Inc, Mod::Dec, Mod::Exch];
        match (self.form.which(&operations), ty) {
            (operation, Type::B128) => {
                let address = e.cast("addrspacecast", self.pointer, e.target.pointer(Space::Generic));
                let arguments = [address, operand, replacement.unwrap_or(operand), operation.is_some().of(I32)];
                e.bits(e.routine("exchange_128", &arguments)[0])
            }
            (None, _) => self.compare_and_swap(operand, replacement.unwrap_or(operand))[0],
            (_, Type::F32) => self.add_single(e.bitcast(operand, F32)),
            (_, Type::F64) => self.native("fadd", Format::of(ty).value(e, operand)),
            (Some(Mod::Add), Type::F16x2) => self.native("fadd", e.bitcast(operand, F16.times(2))),
            (Some(operation), _) if ty.is_float() => {
                self.retry(operand.ty, |old| self.combine_halves(operation, old, operand))
            }
            (Some(Mod::Inc), _) => self.native("uinc_wrap", operand),
            (Some(Mod::Dec), _) => self.native("udec_wrap", operand),
            (Some(Mod::Exch), _) => self.native("xchg", operand),
            (Some(extreme @ (Mod::Min | Mod::Max)), _) if !ty.is_signed() => {
                self.native(&format!("u{extreme}"), operand)
            }
            (Some(operation), _) => self.native(&operation.to_string(), operand),
        }
    }

    /// Whether only the atomics of PCIe may be used.
    fn is_across_pcie(&self) -> bool {
        let e = self.e;
        self.pointer.ty != e.target.pointer(Space::Shared)
            && e.target.loses_atomics_on_host()
            && expects_host(e.module, self.form)
    }

    /// What `atomicrmw` does.
    fn native(&self, operation: &str, operand: Val) -> Val {
        let e = self.e;
        let direct = |operand| e.bits(modify(e, operation, self.pointer, operand, scope(self.form)));
        if !self.is_across_pcie() {
            return direct(operand);
        }
        if crosses_pcie(self.form) {
            // LLVM would make an `or` of a sum with zero.
            return direct(
                e.join(&e.split(operand, 32).into_iter().map(|word| e.target.hide(e, word)).collect::<Vec<_>>()),
            );
        }
        self.retry(Ty::int(operand.ty.bits()), |old| {
            e.bits(match operation {
                "fadd" => e.fadd(e.bitcast(old, operand.ty), operand),
                "uinc_wrap" => e.select(e.uge(old, operand), 0, e.add(old, 1)),
                "udec_wrap" => e.select(e.or(e.eq(old, 0), e.ugt(old, operand)), operand, e.sub(old, 1)),
                "min" | "max" => e.intrinsic(&format!("s{operation}"), &[old, operand]),
                "umin" | "umax" => e.intrinsic(operation, &[old, operand]),
                _ => e.binary(operation, old, operand),
            })
        })
    }

    /// Also returns whether it swapped.
    fn compare_and_swap(&self, expected: Val, new: Val) -> Vec<Val> {
        let (sync_scope, align) = (self.e.target.sync_scope(scope(self.form)), new.ty.bits() / 8);
        self.e.values(
            &[new.ty, I1],
            format_args!(
                "cmpxchg {}, {expected}, {new} {sync_scope} monotonic monotonic, align {align}",
                self.e.reach(self.pointer)
            ),
        )
    }

    fn retry(&self, ty: Ty, new: impl FnOnce(Val) -> Val) -> Val {
        self.e.repeat(load(self.e, ty, self.pointer, scope(self.form)), |old| {
            let outcome = self.compare_and_swap(old, new(old));
            (outcome[0], outcome[1])
        })
    }

    fn combine_halves(&self, operation: Mod, old: Val, operand: Val) -> Val {
        let (e, format) = (self.e, Format::of(self.form.ty()));
        let combine = |(a, b)| match operation {
            Mod::Add => format.round(e, e.fadd(format.value(e, a), format.value(e, b)), Rounding::Nearest),
            _ => float::extreme_of(e, self.form, operation == Mod::Min, &[a, b]),
        };
        e.join(&e.split(old, 16).into_iter().zip(e.split(operand, 16)).map(combine).collect::<Vec<_>>())
    }

    /// Measured: subnormals are flushed in global memory and kept in shared memory, through generic addresses too.
    fn add_single(&self, operand: Val) -> Val {
        let e = self.e;
        let in_shared = |pointer| match (Self { pointer, ..*self }, e.overflow) {
            (cell, None) => cell.native("fadd", operand),
            (cell, Some(_)) => cell.retry(I32, |old| e.bits(e.fadd(e.bitcast(old, F32), operand))),
        };
        let in_global = |pointer| {
            let cell = Self { pointer, ..*self };
            let sum = |old| float::flush(e, e.fadd(float::flush(e, e.bitcast(old, F32)), float::flush(e, operand)));
            let exact = || cell.retry(I32, |old| e.bits(sum(old)));
            let instruction = e.target.float_atomic_add(scope(self.form));
            if instruction == FloatAtomicAdd::Absent || cell.is_across_pcie() {
                return exact();
            }
            // Only a tiny operand can leave a subnormal sum, or be changed by a subnormal in memory.
            let doubled_magnitude = e.shl(e.bits(operand), 1);
            // A zero must flush what is in memory, which some instructions do themselves.
            let least = i32::from(instruction == FloatAtomicAdd::Flushing);
            let is_tiny = e.ult(e.sub(doubled_magnitude, least), 2 * 2f32.powi(-100).to_bits());
            let slowly = || {
                let seen = load(e, I32, pointer, scope(self.form));
                e.choose(e.ne(e.bits(sum(seen)), seen), exact, || seen)
            };
            // Such a lane adds slowly, and then nothing. A branch that the whole warp takes is the cheaper kind.
            let rest = e.select(is_tiny, -0.0, operand);
            let any_is_tiny = e.unlikely(e.ne(e.target.ballot(e, is_tiny), 0));
            let old = e.choose(any_is_tiny, || e.choose(is_tiny, slowly, || I32.undefined()), || I32.undefined());
            e.select(is_tiny, old, cell.native("fadd", rest))
        };
        match self.form.space {
            Space::Shared => in_shared(self.pointer),
            Space::Global => in_global(self.pointer),
            _ => e.choose(
                e.target.is_in(e, self.pointer, Space::Shared),
                || in_shared(e.target.narrow_address(e, e.bits(self.pointer), Space::Shared)),
                || in_global(e.cast("inttoptr", e.bits(self.pointer), e.target.pointer(Space::Global))),
            ),
        }
    }
}
