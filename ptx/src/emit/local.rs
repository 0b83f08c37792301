//! The addresses of fields in local memory that is sure to stay in memory.

use super::Emitter;
use crate::ir::{Instruction, Operand, OperandKind, Space};
use crate::llvm::Val;

/// LLVM might keep a smaller variable in registers, if it sees all accesses.
const LARGE_VARIABLE: u64 = 512;

/// The address of a load or a store through a pointer from a caller, or through one that moves within a large variable.
pub fn field(e: &Emitter, i: &Instruction) -> Option<Val> {
    let operand = Some(&i.inputs[0]).filter(|_| i.form.space == Space::Local && !e.module.options.sanitize)?;
    let (base, OperandKind::Address(offset)) = (operand.register()?, operand.kind) else { return None };
    let stays_in_memory = match e.pointers[base].and_then(|pointer| Some((pointer.variable?, pointer.may_be_below))) {
        Some((variable, moves)) => moves && e.function.variables[variable].size > LARGE_VARIABLE,
        None => e.stays_called,
    };
    let base = || e.address(&Operand { kind: OperandKind::Address(0), ..operand.clone() }, Space::Local);
    stays_in_memory.then(|| e.target.local_offset(e, base(), offset))
}
