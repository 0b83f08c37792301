//! Loads and stores of the `.local` variables that are kept as arrays, element by element.

use super::Emitter;
use crate::analysis::{Array, Pointer};
use crate::ir::{Instruction, Space};
use crate::llvm::{I32, Ty, Val};

/// Where the program is told that such a variable is. Not at 0, since a loop may step below its start and compare.
const MADE_UP_ADDRESS: u32 = 1 << 16;

pub fn llvm_type(array: Array) -> String {
    format!("[{} x i{}]", array.length, array.element_bits)
}

pub fn made_up_address(e: &Emitter) -> Val {
    e.target.pointer(Space::Local).with_bits(MADE_UP_ADDRESS.into())
}

/// The elements that one instruction accesses.
pub struct Elements {
    ty: Ty,
    pointers: Vec<Val>,
}

impl Elements {
    /// Those of a load or a store of `size` bytes, if it is one of an array.
    pub fn of(e: &Emitter, i: &Instruction, size: u32) -> Option<Self> {
        let id = Pointer::of(e.function, &e.pointers, &i.inputs[0])?.variable?;
        let (array, memory) = (e.arrays[id]?, e.frame[id]?);
        let element_size = array.element_bits / 8;
        let offset = e.sub(e.unsigned(e.bits(e.address(&i.inputs[0], Space::Local)), I32), MADE_UP_ADDRESS);
        let first = e.lshr(offset, element_size.ilog2());
        let pointer = |number| {
            // The bound keeps LLVM from making it an offset in bytes, with which the array would stay in memory.
            let index = e.umin(e.add(first, number), array.length - 1);
            e.value(memory.ty, format_args!("getelementptr {}, {memory}, i32 0, {index}", llvm_type(array)))
        };
        Some(Self { ty: Ty::int(array.element_bits), pointers: (0..size / element_size).map(pointer).collect() })
    }

    pub fn load(&self, e: &Emitter) -> Val {
        e.vector(&self.pointers.iter().map(|pointer| e.load(self.ty, *pointer, self.ty.bits() / 8)).collect::<Vec<_>>())
    }

    pub fn store(&self, e: &Emitter, value: Val) {
        for (element, pointer) in e.split(value, self.ty.bits()).into_iter().zip(&self.pointers) {
            e.store(element, *pointer, self.ty.bits() / 8);
        }
    }
}
