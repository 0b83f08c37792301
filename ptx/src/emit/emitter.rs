//! The state of the function that is being written: its registers, its frame, and the ways out of it.

use std::cell::RefCell;
use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::Module;
use super::layouts::Layouts;
use crate::analysis::{Array, Pointer, Quads};
use crate::ir::{Function, RegisterId};
use crate::llvm::{Builder, I1, I32, I64, IntoVal, Ty, Val, list};
use crate::target::{MatrixUnit, Target};

/// The builder of one function, with all that its instructions need.
pub struct Emitter<'e> {
    pub builder: Builder,
    pub module: &'e Module<'e>,
    pub target: &'e dyn Target,
    pub function: &'e Function,
    /// Points to the kernel's arguments. Every function but a free part is passed it.
    pub arguments: Val,
    /// The address of the module's device block, if functions are passed that.
    pub device_block: Option<Val>,
    /// The registers that are kept as pointers. All others are integers.
    pub pointers: Vec<Option<Pointer>>,
    /// The variables that are kept as arrays. The program's pointers to them are made up, and only give indices.
    pub arrays: Vec<Option<Array>>,
    /// The unit whose layout the `wmma` fragments have, if not NVIDIA's.
    pub opaque_unit: Option<&'e dyn MatrixUnit>,
    pub layouts: Layouts,
    /// Known in a kernel that is seated for `mma`.
    pub quads: Option<Quads<'e>>,
    pub scaled_indices: Vec<bool>,
    /// The start of the kernel's arguments, if it has loaded that at once.
    pub argument_words: Vec<Val>,
    /// For each register, whether anything reads it.
    pub is_read: Vec<bool>,
    /// The stack slot of each register that carries a value from block to block.
    pub slots: Vec<Option<Val>>,
    /// The registers' values so far in this block.
    pub values: RefCell<FxHashMap<RegisterId, Val>>,
    /// The address of each variable of the frame.
    pub frame: Vec<Option<Val>>,
    /// Whether it is a function that LLVM will not inline.
    pub stays_called: bool,
    /// The memory for `alloca`, and a slot with how much of it is taken. Only a kernel has it.
    pub arena: Option<[Val; 2]>,
    /// The address from which on shared memory is global memory, and where address 0 would be in that.
    pub overflow: Option<(u32, Val)>,
    /// The function's node in the line tables.
    pub subprogram: Option<u32>,
}

impl Deref for Emitter<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl Emitter<'_> {
    /// Ends the thread. A function does so by telling its caller to.
    pub fn exit(&self) {
        self.leave(
            self.function.results.iter().map(|result| passed_type(self.function.words(result)).undefined()).collect(),
            true,
        );
    }

    pub fn leave_if(&self, condition: Val) {
        let (leave, stay) = (self.label(), self.label());
        self.branch(condition, leave, stay);
        self.start(leave);
        self.exit();
        self.start(stay);
    }

    pub fn leave(&self, mut results: Vec<Val>, has_exited: bool) {
        if self.function.is_kernel {
            if self.overflow.is_some() {
                self.routine("release_overflow", &[]);
            }
            return self.line(format_args!("ret void"));
        }
        results.extend(self.module.program.may_exit(self.function.id).then(|| has_exited.of(I1)));
        let structure = structure(&results.iter().map(|result| result.ty).collect::<Vec<_>>());
        let mut whole = I1.undefined();
        for (index, result) in results.iter().enumerate() {
            whole = self.value(I1, format_args!("insertvalue {structure} {whole:#}, {result}, {index}"));
        }
        if results.is_empty() {
            self.line(format_args!("ret void"))
        } else {
            self.line(format_args!("ret {structure} {whole:#}"))
        }
    }

    /// How a register is kept.
    pub fn register_type(&self, register: RegisterId) -> Ty {
        match self.pointers[register] {
            Some(pointer) => self.target.pointer(pointer.space()),
            None => Ty::int(self.function.registers[register].bits()),
        }
    }

    /// A register's value, as it is kept.
    pub fn register(&self, register: RegisterId) -> Val {
        *self.values.borrow_mut().entry(register).or_insert_with(|| {
            let ty = self.register_type(register);
            self.slots[register].map_or(ty.undefined(), |slot| self.load(ty, slot, 4))
        })
    }

    pub fn set_register(&self, register: RegisterId, value: Val) {
        self.values.borrow_mut().insert(register, value);
        if let Some(slot) = self.slots[register] {
            self.store(value, slot, 4);
        }
    }
}

/// The type in which an argument or a result of so many words is passed.
pub fn passed_type(words: u32) -> Ty {
    if words.is_multiple_of(2) { I64.times(words / 2) } else { I32.times(words) }
}

pub fn structure(types: &[Ty]) -> String {
    if types.is_empty() { "void".to_owned() } else { format!("{{{}}}", list(types)) }
}
