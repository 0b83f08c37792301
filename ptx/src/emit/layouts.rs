//! Remembers where matrix fragments came from, and which have been moved into the matrix unit's layout.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::ir::{Instruction, Mod, Op};
use crate::isa::matrix::Matrix;
use crate::llvm::Val;

/// The address that each lane gives to `ldmatrix` or `stmatrix`, as a value and a constant.
#[derive(Clone, Copy)]
pub struct RowAddresses {
    pub base: Val,
    pub offset: i64,
}

/// Registers of A, B or C, in NVIDIA's layout.
type Fragment = (Matrix, Vec<Val>);

/// What is known about values of the present block.
#[derive(Default)]
pub struct Layouts {
    /// For each result of an `ldmatrix` whose memory is unchanged: each lane's address, and which matrix it is.
    sources: RefCell<FxHashMap<Val, (RowAddresses, u32)>>,
    /// Fragments in the unit's layout.
    converted: RefCell<FxHashMap<Fragment, Vec<Val>>>,
}

impl Layouts {
    pub fn start_block(&self) {
        self.sources.take();
        self.converted.take();
    }

    /// Call it for each instruction.
    pub fn pass(&self, i: &Instruction) {
        let op = i.form.op;
        let is_plain_load = op == Op::Ld && i.form.which(&[Mod::Volatile, Mod::Acquire, Mod::Relaxed]).is_none();
        if !(op.is_arithmetic() || is_plain_load || matches!(op, Op::Ldmatrix | Op::UnitMma { .. })) {
            self.sources.take();
        }
    }

    pub fn note_loaded(&self, matrices: &[Val], addresses: RowAddresses) {
        self.sources.borrow_mut().extend(matrices.iter().zip(0..).map(|(value, number)| (*value, (addresses, number))));
    }

    /// The addresses of the `ldmatrix` that gave a value, and which of its matrices that is.
    pub fn source(&self, value: Val) -> Option<(RowAddresses, u32)> {
        self.sources.borrow().get(&value).copied()
    }

    pub fn converted(&self, matrix: Matrix, registers: &[Val], convert: impl FnOnce() -> Vec<Val>) -> Vec<Val> {
        self.converted.borrow_mut().entry((matrix, registers.to_vec())).or_insert_with(convert).clone()
    }
}
