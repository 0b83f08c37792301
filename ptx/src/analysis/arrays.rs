//! Finds the small `.local` variables that are only ever indexed, so that LLVM can keep them in registers.
//!
//! LLVM does that for an array with typed indices, but not for bytes behind a pointer that moves. A variable is left
//! alone if its address goes anywhere but into other addresses of it, comparisons of those, and loads and stores.

use super::{Pointer, read_registers};
use crate::ir::{Function, Instruction, Op, Operand, Place, Space, Type, Variable, VariableId};

/// No version of LLVM keeps more in registers.
const MAX_LENGTH: u64 = 32;

/// A variable as elements of its narrowest access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Array {
    pub element_bits: u32,
    pub length: u64,
}

/// For each variable of the function.
pub fn arrays(function: &Function, pointers: &[Option<Pointer>]) -> Vec<Option<Array>> {
    let is_read = read_registers(function);
    let variable = |operand: &Operand| Pointer::of(function, pointers, operand).and_then(|pointer| pointer.variable);
    let stays_within = |id: VariableId, instruction: &Instruction| {
        instruction.writes().all(|register| {
            let is_alike = |pointer: Pointer| pointer.variable == Some(id) && pointer.space() == Space::Local;
            !is_read[register] || pointers[register.0 as usize].is_some_and(is_alike)
        })
    };

    let is_local = |one: &Variable| one.place == Place::Frame && one.space == Space::Local;
    let mut widths: Vec<_> = function.variables.iter().map(|one| is_local(one).then_some(64)).collect();
    function.results.iter().filter_map(variable).for_each(|id| widths[id] = None);
    for instruction in function.instructions() {
        let form = &instruction.form;
        for (index, id) in instruction.inputs.iter().map(variable).enumerate().filter_map(|(at, id)| Some((at, id?))) {
            widths[id] = widths[id].and_then(|width: u32| match form.op {
                Op::Ld | Op::St => (index == 0 && form.space == Space::Local).then(|| width.min(form.ty().bits())),
                Op::Setp => instruction.inputs[..2].iter().all(|input| variable(input) == Some(id)).then_some(width),
                Op::Mov | Op::Cvt | Op::Cvta | Op::Add | Op::Sub | Op::Mad | Op::Selp => {
                    stays_within(id, instruction).then_some(width)
                }
                _ => None,
            });
        }
        // In a vector an address is only data.
        let vectors = instruction.inputs.iter().filter(|input| input.parts.len() > 1);
        for part in vectors.flat_map(|vector| &vector.parts) {
            if let Some(id) = variable(&Operand::scalar(Type::B64, *part)) {
                widths[id] = None;
            }
        }
    }
    let array = |(width, one): (Option<u32>, &Variable)| {
        let array = Array { element_bits: width?, length: (8 * one.size).div_ceil(width?.into()) };
        Some(array).filter(|array| (2..=MAX_LENGTH).contains(&array.length))
    };
    widths.into_iter().zip(&function.variables).map(array).collect()
}
