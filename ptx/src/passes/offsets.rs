//! Turns `add r, base, 32` and then `ldmatrix [r]` into `ldmatrix [base+32]`.
//!
//! Lanes fetch each other's addresses for that instruction. With one base, they fetch once for many of them.
//! Compilers leave the addition apart because `ldmatrix` is written as inline assembly. Other accesses are left to LLVM.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definition_counts;
use crate::ir::{Function, Instruction, Mod, Op, OperandKind, RegisterId, Value};

pub fn has_address(one: &Instruction) -> bool {
    one.form.op == Op::Ldmatrix
}

/// A sum and its base must each have one definition. If they are in one block, the base never changes without the sum.
/// Otherwise that holds to the end of the sum's block.
pub fn fold(function: &mut Function) {
    let definitions = definition_counts(function);
    let mut sums: FxHashMap<RegisterId, (RegisterId, i64)> = FxHashMap::default();
    for block in &mut function.blocks {
        let mut defined_later: FxHashSet<_> = block.instructions.iter().flat_map(Instruction::writes).collect();
        let (mut defined_here, mut only_here) = (FxHashSet::default(), FxHashSet::default());
        for one in &mut block.instructions {
            if has_address(one)
                && let address = &mut one.inputs[0]
                && let Some(&(base, offset)) = address.register().and_then(|sum| sums.get(&sum))
                && let OperandKind::Address(written) = address.kind
            {
                address.parts[0] = Value::Register(base);
                address.kind = OperandKind::Address(written.wrapping_add(offset));
            }
            if let Some((sum, base, offset)) = constant_sum(one)
                && definitions[sum] == 1
                && definitions[base] == 1
                && !defined_later.contains(&base)
            {
                if !defined_here.contains(&base) || only_here.contains(&base) {
                    only_here.insert(sum);
                }
                let (base, before) = sums.get(&base).copied().unwrap_or((base, 0));
                sums.insert(sum, (base, before.wrapping_add(offset)));
            }
            defined_here.extend(one.writes().filter(|register| defined_later.remove(register)));
        }
        for sum in only_here {
            sums.remove(&sum);
        }
    }
}

/// The result, the register and the constant of a plain addition. An address in shared memory has 32 bits.
fn constant_sum(one: &Instruction) -> Option<(RegisterId, RegisterId, i64)> {
    let form = &*one.form;
    (form.op == Op::Add && form.ty().element().bits() >= 32 && !form.has(Mod::Sat)).then_some(())?;
    Some((one.outputs[0].register()?, one.inputs[0].register()?, (one.inputs[1].immediate()? as i32).into()))
}
