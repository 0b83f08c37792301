//! Finds where the addresses of a kernel's atomics come from, so that a launch can tell whether they are the host's.

use std::collections::BTreeSet;

use crate::Block;
use crate::abi::AtomicTargets;
use crate::ir::{Function, Instruction, Op, Operand, Place, Value};

/// Past this many rounds, or this many origins of one register, an address may be anything.
const MAX_ROUNDS: usize = 32;
const MAX_ORIGINS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// The 64 bits at this offset in the kernel's parameters.
    Parameter(u32),
    /// A variable in the device's memory.
    Device,
    Unknown,
}

/// What the instructions that `is_at_risk` picks may update. The kernel is the first of the functions.
pub fn atomic_targets(functions: &[Function], is_at_risk: impl Fn(&Instruction) -> bool) -> AtomicTargets {
    let kernel = &functions[0];
    if functions[1..].iter().flat_map(Function::instructions).any(&is_at_risk) {
        return AtomicTargets::Anything;
    }
    let atomics: Vec<_> = kernel.instructions().filter(|one| is_at_risk(one)).collect();
    let Some(registers) = (if atomics.is_empty() { Some(Vec::new()) } else { origins(kernel) }) else {
        return AtomicTargets::Anything;
    };
    let mut parameters = BTreeSet::new();
    for found in atomics.iter().map(|one| origins_of(kernel, &registers, &one.inputs[0])) {
        if found.is_empty() || found.contains(&Origin::Unknown) {
            return AtomicTargets::Anything;
        }
        parameters
            .extend(found.into_iter().filter_map(|it| if let Origin::Parameter(at) = it { Some(at) } else { None }));
    }
    AtomicTargets::Parameters(parameters.into_iter().collect())
}

/// For each register, the pointers that it may have been made from. An index has none.
fn origins(kernel: &Function) -> Option<Vec<BTreeSet<Origin>>> {
    let mut registers = vec![BTreeSet::new(); kernel.registers.len()];
    for _ in 0..MAX_ROUNDS {
        let mut has_changed = false;
        for one in kernel.instructions() {
            let parts =
                one.outputs.iter().filter(|output| output.ty.bits() == 64).flat_map(|output| (0..).zip(&output.parts));
            for (index, part) in parts {
                let Value::Register(register) = *part else { continue };
                let (found, known) = (produced(kernel, &registers, one, 8 * index), &mut registers[register]);
                if !known.contains(&Origin::Unknown) && !found.is_subset(known) {
                    known.extend(found);
                    known.extend((known.len() > MAX_ORIGINS).then_some(Origin::Unknown));
                    has_changed = true;
                }
            }
        }
        if !has_changed {
            return Some(registers);
        }
    }
    None
}

/// For the part of a result that starts at `byte`.
fn produced(kernel: &Function, registers: &[BTreeSet<Origin>], one: &Instruction, byte: u32) -> BTreeSet<Origin> {
    let of = |inputs: &[Operand]| inputs.iter().flat_map(|input| origins_of(kernel, registers, input)).collect();
    match one.form.op {
        Op::Ld => {
            let offset = kernel.parameter_offset(&one.inputs[0]);
            [offset.map_or(Origin::Unknown, |offset| Origin::Parameter(offset.saturating_add(byte)))].into()
        }
        Op::Mov if one.inputs[0].parts.len() > 1 => [Origin::Unknown].into(),
        Op::Mad => of(&one.inputs[2..]),
        Op::Mul | Op::Shl | Op::Shr | Op::Div | Op::Rem => BTreeSet::new(),
        op if op.is_arithmetic() => of(&one.inputs),
        _ => [Origin::Unknown].into(),
    }
}

fn origins_of(kernel: &Function, registers: &[BTreeSet<Origin>], operand: &Operand) -> BTreeSet<Origin> {
    match operand.parts.first() {
        Some(Value::Register(register)) => registers[register.0 as usize].clone(),
        Some(Value::Variable(variable, _)) => match kernel.variables[*variable].place {
            Place::Block(Block::Managed, _) => [Origin::Unknown].into(),
            _ => [Origin::Device].into(),
        },
        _ => BTreeSet::new(),
    }
}
