//! `ld` and `st`

use super::array::Elements;
use super::{Emitter, atomic, local, rows};
use crate::analysis::Pointer;
use crate::ir::{Form, Instruction, Mod, Op, Place, Space, Variable};
use crate::llvm::{I32, IntoVal, Ty, Val};
use crate::target::Scope;

/// How a load or a store is ordered.
enum Access {
    Plain,
    Volatile,
    Atomic(Scope),
    /// The same as a read-modify-write, which alone the sanitizer knows for synchronisation in shared memory.
    Update(Scope),
}

impl Access {
    fn of(e: &Emitter, form: &Form, ty: Ty) -> Self {
        let is_ordered = form.which(&[Mod::Relaxed, Mod::Acquire, Mod::Release]).is_some();
        // Programs rely on `ld.cg` to see what other blocks have written.
        let skips_first_cache =
            form.op == Op::Ld && form.has(Mod::Cg) && !form.has(Mod::Nc) && form.space != Space::Shared;
        let weak = if e.module.options.sanitize { Self::Volatile } else { Self::Plain };
        match form.space {
            Space::Const | Space::Param => Self::Plain,
            Space::Local => weak,
            _ if form.has(Mod::Volatile) => Self::Volatile,
            _ if !is_ordered && !skips_first_cache => weak,
            // LLVM has no atomics this wide. A volatile access is one instruction that passes the caches.
            _ if ty.bits() > 64 => Self::Volatile,
            Space::Shared | Space::Generic if e.module.options.sanitize && is_ordered && ty.bits() >= 32 => {
                Self::Update(atomic::scope(form))
            }
            _ => Self::Atomic(atomic::scope(form)),
        }
    }
}

/// The type in memory. PTX aligns a vector to its whole size.
fn moved_type(form: &Form) -> (Ty, u32) {
    let ty = Ty::int(form.ty().bits()).times(form.vector_length());
    (if form.ty().bits() == 128 { I32.times(ty.bits() / 32) } else { ty }, ty.bits() / 8)
}

/// Parameters are aligned only as they are declared.
fn alignment(form: &Form, size: u32) -> u32 {
    size.min(if form.space == Space::Param { 4 } else { 16 })
}

/// The address of a load or a store. Padding or the next variable would hide a small overrun from the sanitizer, so
/// under it an access that leaves its variable goes far astray.
fn accessed(e: &Emitter, i: &Instruction) -> Val {
    const ASTRAY: u32 = 1 << 20;
    let pointer = local::field(e, i).unwrap_or_else(|| e.address(&i.inputs[0], i.form.space));
    let variable = Pointer::of(e.function, &e.pointers, &i.inputs[0]).and_then(|kind| kind.variable);
    let is_bounded =
        |it: Variable| it.space == Space::Local || matches!(it.place, Place::Shared(..)) && e.overflow.is_none();
    let Some(id) = variable.filter(|id| e.module.options.sanitize && is_bounded(e.function.variables[*id])) else {
        return pointer;
    };
    let start = e.bits(e.cast("addrspacecast", e.variable(id), pointer.ty));
    let places = (e.function.variables[id].size + 1).saturating_sub(moved_type(&i.form).1.into());
    e.offset(pointer, e.select(e.ult(e.sub(e.bits(pointer), start), places), 0, ASTRAY))
}

/// Under the sanitizer, marks an access with which threads may talk to each other.
fn marked<T>(e: &Emitter, form: &Form, access: impl FnOnce() -> T) -> T {
    let is_ordered = form.which(&[Mod::Volatile, Mod::Relaxed, Mod::Acquire, Mod::Release]).is_some();
    if !e.module.options.sanitize || !(is_ordered || form.op == Op::Ld && form.has(Mod::Cg)) {
        return access();
    }
    e.target.mark_racing(e, true);
    let result = access();
    e.target.mark_racing(e, false);
    result
}

pub fn load(e: &Emitter, i: &Instruction) {
    let (form, (ty, size)) = (&*i.form, moved_type(&i.form));
    if let Some(elements) = Elements::of(e, i, size) {
        return e.write_parts(&i.outputs[0], &e.split(elements.load(e), form.ty().bits()));
    }
    if let Some(value) = e.function.parameter_offset(&i.inputs[0]).and_then(|offset| e.preloaded(offset, ty)) {
        return e.write_parts(&i.outputs[0], &e.split(value, form.ty().bits()));
    }
    let (pointer, align) = (accessed(e, i), alignment(form, size));
    let value = marked(e, form, || match Access::of(e, form, ty) {
        Access::Plain if form.has(Mod::Nc) => e.load_invariant(ty, pointer, align),
        Access::Plain => e.load(ty, pointer, align),
        Access::Volatile => e.value(ty, format_args!("load volatile {ty}, {}, align {align}", e.reach(pointer))),
        Access::Update(scope) => atomic::modify(e, "volatile add", pointer, 0.of(Ty::int(ty.bits())), scope),
        Access::Atomic(scope) => atomic::load(e, Ty::int(ty.bits()), pointer, scope),
    });
    if form.has(Mod::Acquire) {
        e.fence(atomic::scope(form), "acquire");
    }
    if ty == I32 {
        rows::note_word(e, i, value);
    }
    e.write_parts(&i.outputs[0], &e.split(value, form.ty().bits()));
}

pub fn store(e: &Emitter, i: &Instruction) {
    let (form, (ty, size)) = (&*i.form, moved_type(&i.form));
    let value = e.bitcast(e.vector(&e.read_parts(&i.inputs[1])), ty);
    if let Some(elements) = Elements::of(e, i, size) {
        return elements.store(e, value);
    }
    let (pointer, align) = (accessed(e, i), alignment(form, size));
    if form.has(Mod::Release) {
        e.fence(atomic::scope(form), "release");
    }
    marked(e, form, || match Access::of(e, form, ty) {
        Access::Plain => e.store(value, pointer, align),
        Access::Volatile => e.line(format_args!("store volatile {value}, {}, align {align}", e.reach(pointer))),
        Access::Update(scope) => drop(atomic::modify(e, "volatile xchg", pointer, e.bits(value), scope)),
        Access::Atomic(scope) => {
            e.line(format_args!(
                "store atomic {}, {} {} monotonic, align {size}",
                e.bits(value),
                e.reach(pointer),
                e.target.sync_scope(scope)
            ));
        }
    });
}
