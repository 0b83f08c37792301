//! From the IR of a kernel and what it calls to the text of an LLVM module.
//!
//! `function` lays out one function and `emitter` keeps its registers; `instruction` hands each operation to the file of its
//! family. To add a family: give it rows in `isa/table.rs`, a file here, and arms in `instruction.rs`. What is long or
//! has loops is better written in PTX, under `runtime/`, and called with `Emitter::routine`.

mod address;
mod approximate;
mod array;
mod atomic;
mod barrier;
mod bits;
mod call;
mod compare;
mod convert;
mod copy;
mod debug;
mod emitter;
mod factor;
mod float;
mod format;
mod fragment;
mod function;
mod image;
mod instruction;
mod integer;
mod layouts;
mod local;
mod matrix;
mod memory;
mod opaque;
mod operand;
mod overflow;
mod pacing;
pub mod parts;
mod rays;
mod relayout;
mod rows;
mod special;
mod stack;
mod video;
mod warp;

use std::cell::RefCell;
use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

pub use self::image::refusal as image_refusal;
use crate::abi::{Hidden, HiddenArgument, KernelAbi};
use crate::analysis;
use crate::front::Linked;
use crate::ir::{Function, FunctionId, Instruction, Op, Place, Space, Variable};
use crate::llvm::{SharedFunctions, Val};
use crate::passes::{self, Denormals, Program};
use crate::target::{self, Seating, Target};
use crate::{Error, KernelInfo, Kind, Options};
use debug::{LineTables, Metadata};
use emitter::Emitter;
use parts::Linkage;

/// The LLVM module, and how to launch its kernel.
pub fn emit(linked: &Linked, program: &Program, options: &Options) -> Result<(String, KernelAbi), Error> {
    let metadata = Metadata::default();
    let module = Module::new(linked, program, options, &metadata, None);
    Ok((module.write()?, module.abi()))
}

pub fn check_images(linked: &Linked, functions: &[Function]) -> Result<(), Error> {
    let refused = |one: &Instruction| {
        let message = format!("`{}` is not supported: {}", one.form.mnemonic, image_refusal(one)?);
        Some(linked.diagnose(one.position, Kind::Unsupported, message))
    };
    let diagnostics: Vec<_> = functions.iter().flat_map(Function::instructions).filter_map(refused).collect();
    if diagnostics.is_empty() { Ok(()) } else { Err(Error { diagnostics }) }
}

/// What the functions of one LLVM module have in common.
struct Module<'m> {
    linked: &'m Linked<'m>,
    program: &'m Program,
    kernel: KernelInfo,
    /// The kernel, or the function of a part. The module has that, and what it calls outside other parts.
    root: FunctionId,
    /// If the kernel is in parts.
    linkage: Option<&'m Linkage>,
    options: &'m Options,
    target: Box<dyn Target>,
    metadata: &'m Metadata,
    line_tables: Option<LineTables<'m>>,
    used: RefCell<Used>,
    shared_functions: SharedFunctions,
}

/// What the code so far has asked for.
#[derive(Default)]
struct Used {
    hidden: Vec<HiddenArgument>,
    argument_size: u32,
    /// The kernel reads this much of its arguments, whatever their size.
    preloaded_size: u32,
    /// Each is the global variable of its index. All dynamic shared memory is one of them.
    shared: Vec<Variable>,
    shared_numbers: FxHashMap<Place, usize>,
    /// Whether a function looks at the kernel's arguments, hidden or not.
    has_arguments: bool,
    callees: Vec<FunctionId>,
    defined: BTreeSet<FunctionId>,
    /// In parts, the functions that have been given a name.
    named: IndexSet<FunctionId>,
}

impl<'m> Module<'m> {
    /// `part` has the root, if the kernel is in parts.
    fn new(
        linked: &'m Linked,
        program: &'m Program,
        options: &'m Options,
        metadata: &'m Metadata,
        part: Option<(&'m Linkage, FunctionId)>,
    ) -> Self {
        let kernel = linked.kernel_info(program.kernel().id);
        let hidden = part.map(|(linkage, _)| linkage.hidden.clone()).unwrap_or_default();
        let argument_size = hidden.last().map_or(kernel.parameter_size, |last| last.offset + last.kind.size());
        Self {
            linked,
            metadata,
            program,
            options,
            root: part.map_or(program.kernel().id, |(_, root)| root),
            linkage: part.map(|(linkage, _)| linkage),
            target: target::new(options, program.facts(options)),
            line_tables: options.line_info.then(|| LineTables::new(linked, metadata, program.kernel().position.unit)),
            used: RefCell::new(Used { argument_size, hidden, ..Used::default() }),
            kernel,
            shared_functions: SharedFunctions::default(),
        }
    }

    fn write(&self) -> Result<String, Error> {
        let users: FxHashMap<_, _> = self.program.functions.iter().map(|function| (function.id, function)).collect();
        let mut definitions = Vec::new();
        self.used.borrow_mut().callees.push(self.root);
        while let Some(id) = self.next_undefined() {
            definitions.push(match users.get(&id) {
                Some(function) => Emitter::define(self, &passes::tune(function, &*self.target)),
                None => Emitter::define(self, &passes::routine(self.linked, id)?),
            });
        }
        let mut text = format!("target triple = \"{}\"\n\n{}", self.target.triple(), self.shared_variables());
        if self.options.sanitize {
            // The software GPU checks alignment, and races in global memory, in a code object that has these symbols.
            text += "@natural_alignment = weak protected addrspace(1) constant i8 0\n";
            text += "@marks_racing_accesses = weak protected addrspace(1) constant i8 0\n";
        }
        text.extend(definitions.into_iter().map(|definition| definition.text(self)));
        text += &self.shared_functions.text();
        let keeps_calls = self.linkage.is_some() || self.program.functions.iter().any(|it| self.stays_called(it));
        let bound = if keeps_calls { self.target.register_bound(self.max_threads()) } else { "" };
        let keeps_subnormals = self.program.denormals == Denormals::Kept;
        let denormals = if keeps_subnormals { "ieee,ieee" } else { "preserve-sign,preserve-sign" };
        text += &format!(
            "\nattributes #0 = {{ convergent nounwind \"denormal-fp-math-f32\"=\"{denormals}\" {} {bound}}}\n",
            self.target.attributes()
        );
        text.extend(self.line_tables.as_ref().map(LineTables::text));
        Ok(text + &self.metadata.text())
    }

    fn next_undefined(&self) -> Option<FunctionId> {
        let Used { callees, defined, .. } = &mut *self.used.borrow_mut();
        std::iter::from_fn(|| callees.pop())
            .find(|id| (*id == self.root || self.ties(*id).is_none()) && defined.insert(*id))
    }

    /// The most threads that a block can have.
    fn max_threads(&self) -> u32 {
        let bound = self.kernel.required_threads.or(self.kernel.max_threads);
        let threads = bound.map_or(u32::MAX, |size| size.into_iter().fold(1, u32::saturating_mul));
        threads.min(self.options.max_threads.unwrap_or(u32::MAX))
    }

    /// Where a hidden argument is in the argument block.
    fn hidden_offset(&self, kind: Hidden) -> u32 {
        let used = &mut *self.used.borrow_mut();
        if let Some(argument) = used.hidden.iter().find(|argument| argument.kind == kind) {
            return argument.offset;
        }
        let offset = used.argument_size.next_multiple_of(if kind.size() == 8 { 8 } else { 4 });
        used.hidden.push(HiddenArgument { kind, offset });
        used.argument_size = offset + kind.size();
        offset
    }

    fn shared_address(&self, variable: Variable) -> Val {
        let Used { shared, shared_numbers, .. } = &mut *self.used.borrow_mut();
        let number = *shared_numbers.entry(variable.place).or_insert_with(|| {
            shared.push(variable);
            shared.len() - 1
        });
        shared[number].align = shared[number].align.max(variable.align);
        Val::global(self.target.pointer(Space::Shared), number as u32)
    }

    fn shared_variables(&self) -> String {
        let pointer = self.target.pointer(Space::Shared);
        let space = pointer.address_space();
        let declare = |(number, variable): (u32, &Variable)| {
            let name = Val::global(pointer, number);
            match variable.place {
                // NVIDIA's dynamic shared memory is aligned to 16 bytes whatever it is declared as.
                Place::DynamicShared => format!(
                    "{name:#} = external addrspace({space}) global [0 x i8], align {}\n",
                    variable.align.max(16)
                ),
                _ => format!(
                    "{name:#} = internal addrspace({space}) global [{} x i8] undef, align {}\n",
                    variable.size.max(1),
                    variable.align
                ),
            }
        };
        (0..).zip(&self.used.borrow().shared).map(declare).collect()
    }

    fn argument_size(&self) -> u32 {
        let used = self.used.borrow();
        used.argument_size.max(used.preloaded_size).max(1).next_multiple_of(8)
    }

    fn abi(&self) -> KernelAbi {
        let used = self.used.borrow();
        let defined = &used.defined;
        let uses =
            |names: &[&str]| names.iter().filter_map(|name| self.linked.routine(name)).any(|id| defined.contains(&id));
        KernelAbi {
            argument_size: self.argument_size(),
            hidden: used.hidden.clone(),
            static_shared_size: self.program.static_shared_size as u32,
            local_size: self.program.local_size as u32,
            needs_whole_rows: self.program.needs_whole_rows || self.target.seating() != Seating::IN_ORDER,
            needs_whole_waves: self.target.seating() == Seating::MIXED_WARPS,
            atomic_targets: analysis::atomic_targets(&self.program.functions, |one| atomic::may_be_lost(self, one)),
            uses_stack: self.program.is_recursive || self.program.has(Op::Alloca),
            writes_messages: uses(&["reserve_message"]),
            uses_heap: uses(&["heap_state"]),
        }
    }
}
