//! What a kernel does with its arguments: the types behind its pointers, which values are image handles, and what
//! keeps it from giving the same result twice. It is a guess for tools that show and replay launches; code never
//! depends on it.
//!
//! Values are followed through the kernel's registers, whatever the order of the instructions, and not into callees.

use std::collections::{BTreeMap, BTreeSet};

use crate::Block;
use crate::front::{self, Linked, Report};
use crate::ir::{Function, FunctionId, Instruction, Op, Operand, Place, Special, Type, Value};

/// Where an address or a handle comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The value at this offset in the kernel's parameters.
    Parameter(u32),
    /// A value in the memory that such a parameter points to, or further on from there.
    BehindParameter(u32),
    /// The address of the variable at this offset in one of the module's blocks.
    Variable { is_managed: bool, offset: u64 },
    /// A value in a variable, or further on from there.
    BehindVariables,
}

/// The type of the elements of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// With the size in bytes.
    Unsigned(u8),
    Signed(u8),
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// What the kernel stores through each pointer, or else what it loads.
    pub elements: BTreeMap<Origin, Element>,
    /// The values that are texture or surface handles.
    pub handles: BTreeSet<Origin>,
    /// Whether it also uses a handle that could not be followed.
    pub has_other_handles: bool,
    pub uses_images: bool,
    /// Whether it calls `malloc` or `free`.
    pub uses_heap: bool,
    /// Whether it calls `cudaGraphSetConditional`.
    pub sets_condition: bool,
    /// Whether it takes a function's address, or calls through one.
    pub uses_function_addresses: bool,
    /// Whether it reads a clock, or the number of its launch or of its multiprocessor.
    pub reads_clock: bool,
    pub uses_atomics: bool,
}

/// How sure a type is, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Moved,
    Computed,
}

impl Usage {
    pub(crate) fn of(linked: &Linked, kernel: FunctionId) -> Usage {
        let mut usage = Usage::default();
        let (mut pending, mut seen) = (vec![kernel], BTreeSet::from([kernel]));
        let heap = ["malloc", "free", "__cudaCDP2Malloc", "__cudaCDP2Free"].map(|name| linked.routine(name));
        let setter = linked.routine("cudaGraphSetConditional");
        while let Some(id) = pending.pop() {
            let function = front::resolve(linked, id, &mut Report::default());
            let origins = origins(&function);
            for instruction in function.instructions() {
                usage.note(&function, &origins, instruction);
                usage.uses_heap |= instruction.callee().is_some_and(|callee| heap.contains(&Some(callee)));
                usage.sets_condition |= setter.is_some() && instruction.callee() == setter;
                pending.extend(instruction.callee().filter(|&callee| linked.is_users(callee) && seen.insert(callee)));
            }
            if id == kernel {
                usage.elements = elements(&function, &origins);
            }
        }
        usage
    }

    fn note(&mut self, function: &Function, origins: &Origins, instruction: &Instruction) {
        let is_direct_call = instruction.callee().is_some();
        for value in instruction.inputs.iter().skip(is_direct_call.into()).flat_map(|input| &input.parts) {
            self.uses_function_addresses |= matches!(value, Value::Function(_));
            self.reads_clock |= matches!(value, Value::Special(special) if is_unrepeatable(*special));
        }
        match instruction.form.op {
            Op::Call => self.uses_function_addresses |= !is_direct_call,
            Op::Atom => self.uses_atomics = true,
            Op::Tex | Op::Tld4 | Op::Txq | Op::Suld | Op::Sust | Op::Sured | Op::Suq => {
                let handle = &instruction.inputs[0];
                let found = origins_of(function, origins, handle);
                self.uses_images = true;
                self.has_other_handles |= found.is_empty() && handle.register().is_some();
                self.handles.extend(found);
            }
            _ => {}
        }
    }
}

/// For each register.
type Origins = Vec<BTreeSet<Origin>>;

fn origins(function: &Function) -> Origins {
    /// Real code needs two or three. The bound keeps contrived code linear.
    const ROUNDS: usize = 8;
    const MOST_ORIGINS: usize = 8;
    let mut origins = vec![BTreeSet::new(); function.registers.len()];
    for _ in 0..ROUNDS {
        for instruction in function.instructions() {
            let Some(output) = instruction.outputs.first().filter(|output| output.ty.bits() == 64) else {
                continue;
            };
            for (part, register) in (0..).zip(output.registers()) {
                let found = produced(function, &origins, instruction, 8 * part);
                let room = MOST_ORIGINS - origins[register].len();
                origins[register].extend(found.into_iter().take(room));
            }
        }
    }
    origins
}

/// The origins of the part of a result that starts at `byte`.
fn produced(function: &Function, origins: &Origins, instruction: &Instruction, byte: u32) -> BTreeSet<Origin> {
    let of = |inputs: &[Operand]| {
        inputs.iter().flat_map(|input| origins_of(function, origins, input)).collect::<BTreeSet<_>>()
    };
    let inputs = instruction.inputs.as_slice();
    match instruction.form.op {
        Op::Mov | Op::Cvta | Op::Add | Op::Selp | Op::And | Op::Or => of(inputs),
        Op::Sub => of(&inputs[..1]),
        Op::Mad => of(&inputs[2..]),
        Op::Ld => match function.parameter_offset(&inputs[0]) {
            Some(start) => [Origin::Parameter(start.wrapping_add(byte))].into(),
            None => of(&inputs[..1]).into_iter().map(Origin::followed).collect(),
        },
        _ => BTreeSet::new(),
    }
}

fn origins_of(function: &Function, origins: &Origins, operand: &Operand) -> BTreeSet<Origin> {
    match operand.parts.first() {
        Some(&Value::Register(register)) => origins[register].clone(),
        Some(&Value::Variable(variable, _)) => match function.variables[variable].place {
            Place::Block(block, offset) => [Origin::Variable { is_managed: block == Block::Managed, offset }].into(),
            _ => BTreeSet::new(),
        },
        _ => BTreeSet::new(),
    }
}

impl Origin {
    fn followed(self) -> Origin {
        match self {
            Origin::Parameter(offset) | Origin::BehindParameter(offset) => Origin::BehindParameter(offset),
            Origin::Variable { .. } | Origin::BehindVariables => Origin::BehindVariables,
        }
    }
}

/// nvcc often moves floats as plain bits, so an access has the type that arithmetic gives to its register.
fn elements(function: &Function, origins: &Origins) -> BTreeMap<Origin, Element> {
    let computed = register_types(function);
    let mut best: BTreeMap<Origin, ((bool, Evidence), Element)> = BTreeMap::new();
    for instruction in function.instructions() {
        let (is_store, data) = match instruction.form.op {
            Op::Ld => (false, &instruction.outputs[0]),
            Op::St | Op::Atom => (true, &instruction.inputs[1]),
            _ => continue,
        };
        let by_use = data.registers().find_map(|register| computed[register]).filter(|ty| ty.bits() == data.ty.bits());
        let (evidence, ty) = match by_use {
            _ if data.ty.is_float() => (Evidence::Computed, data.ty),
            Some(ty) => (Evidence::Computed, ty),
            None => (Evidence::Moved, data.ty),
        };
        for origin in origins_of(function, origins, &instruction.inputs[0]) {
            let found = ((is_store && evidence == Evidence::Computed, evidence), Element::of(ty));
            let kept = best.entry(origin).or_insert(found);
            // A buffer of both integers and floats is compared exactly, since a tolerance could hide a wrong integer.
            if found.0 > kept.0 || (found.0 == kept.0 && found.0.0 && kept.1.is_float() && !found.1.is_float()) {
                *kept = found;
            }
        }
    }
    best.into_iter().map(|(origin, (_, element))| (origin, element)).collect()
}

/// The type in which each register is computed with, floats before integers, and through plain copies.
fn register_types(function: &Function) -> Vec<Option<Type>> {
    let mut types: Vec<_> = function.registers.iter().map(|ty| Some(*ty).filter(|ty| ty.is_float())).collect();
    let is_copy = |instruction: &&Instruction| matches!(instruction.form.op, Op::Mov | Op::Selp | Op::Shfl);
    for instruction in
        function.instructions().filter(|it| !is_copy(it) && !matches!(it.form.op, Op::Ld | Op::St | Op::Call))
    {
        for operand in instruction.outputs.iter().chain(&instruction.inputs) {
            for register in operand.registers() {
                if types[register].is_none_or(|known| operand.ty.is_float() && !known.is_float()) {
                    types[register] = Some(operand.ty);
                }
            }
        }
    }
    for instruction in function.instructions().filter(is_copy) {
        let copied =
            || instruction.outputs.iter().take(1).chain(instruction.inputs.iter().take(1)).flat_map(Operand::registers);
        if let Some(ty) = copied().filter_map(|register| types[register]).find(|ty| ty.is_float()) {
            copied().for_each(|register| types[register] = Some(ty));
        }
    }
    types
}

fn is_unrepeatable(special: Special) -> bool {
    matches!(special, Special::Clock(_) | Special::GlobalTimer(_) | Special::GridId | Special::SmId)
}

impl Element {
    fn of(ty: Type) -> Element {
        match ty.element() {
            Type::F16 => Element::F16,
            Type::Bf16 => Element::Bf16,
            Type::F32 | Type::Tf32 => Element::F32,
            Type::F64 => Element::F64,
            ty if ty.is_signed() => Element::Signed(ty.bytes().clamp(1, 8) as u8),
            ty => Element::Unsigned(ty.bytes().clamp(1, 8) as u8),
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Element::Unsigned(_) | Element::Signed(_))
    }

    /// In bytes.
    pub fn size(self) -> usize {
        match self {
            Element::Unsigned(size) | Element::Signed(size) => size.into(),
            Element::F16 | Element::Bf16 => 2,
            Element::F32 => 4,
            Element::F64 => 8,
        }
    }
}
