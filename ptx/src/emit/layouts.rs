//! Remembers where matrix fragments came from, and which have been moved into the matrix unit's layout.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::ir::Instruction;
use crate::llvm::Val;

/// Where in shared memory a register of a fragment was loaded from.
#[derive(Clone, Copy)]
pub struct Source {
    pub access: Access,
    /// Each thread's address is this value plus the constant.
    pub base: Val,
    pub offset: i64,
    /// The first of the threads whose addresses count.
    pub first_thread: u32,
    /// Of each line of 16 bytes.
    pub align: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// `ldmatrix`: eight threads each point to a line.
    Lines,
    /// `ldmatrix.trans`: eight threads each point to one element of all the lines.
    Transposed,
    /// `ld`: the threads of each quad point to the words of a line, which follow each other.
    Words,
}

/// Registers in NVIDIA's layout, and what they are converted to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Fragment {
    Factor { registers: Vec<Val>, is_b: bool, is_interleaved: bool },
    Sums(Vec<Val>),
}

/// What is known about values of the present block.
#[derive(Default)]
pub struct Layouts {
    /// Only those whose memory is unchanged.
    sources: RefCell<FxHashMap<Val, Source>>,
    converted: RefCell<FxHashMap<Fragment, Vec<Val>>>,
}

impl Layouts {
    pub fn start_block(&self) {
        self.sources.take();
        self.converted.take();
    }

    /// Call it for each instruction.
    pub fn pass(&self, i: &Instruction) {
        if !i.form.only_reads() {
            self.sources.take();
        }
    }

    pub fn note_loaded(&self, value: Val, source: Source) {
        self.sources.borrow_mut().insert(value, source);
    }

    pub fn source(&self, value: Val) -> Option<Source> {
        self.sources.borrow().get(&value).copied()
    }

    pub fn converted(&self, fragment: Fragment, convert: impl FnOnce() -> Vec<Val>) -> Vec<Val> {
        self.converted.borrow_mut().entry(fragment).or_insert_with(convert).clone()
    }
}
