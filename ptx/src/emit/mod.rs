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
mod matrix;
mod memory;
mod opaque;
mod operand;
mod overflow;
mod pacing;
mod rays;
mod relayout;
mod rows;
mod special;
mod stack;
mod video;
mod warp;

use std::cell::RefCell;
use std::collections::BTreeSet;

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

/// The LLVM module, and how to launch its kernel.
pub fn emit(linked: &Linked, program: &Program, options: &Options) -> Result<(String, KernelAbi), Error> {
    check_images(linked, program)?;
    let kernel = linked.kernel_info(program.kernel().id);
    let metadata = Metadata::default();
    let module = Module {
        linked,
        metadata: &metadata,
        program,
        options,
        target: target::new(options, program.facts(options)),
        line_tables: options.line_info.then(|| LineTables::new(linked, &metadata, program.kernel().position.unit)),
        used: RefCell::new(Used { argument_size: kernel.parameter_size, ..Used::default() }),
        kernel,
        shared_functions: SharedFunctions::default(),
    };
    let define = |function| Emitter::define(&module, &passes::tune(function, &*module.target));
    let mut definitions: Vec<_> = program.functions.iter().map(define).collect();
    let mut defined: BTreeSet<_> = program.functions.iter().map(|function| function.id).collect();
    while let Some(id) = module.next_callee() {
        if defined.insert(id) {
            definitions.push(Emitter::define(&module, &passes::routine(linked, id)?));
        }
    }
    let abi = module.abi(&defined);
    let mut text = format!("target triple = \"{}\"\n\n{}", module.target.triple(), module.shared_variables());
    if options.sanitize {
        // The software GPU checks alignment, and races in global memory, in a code object that has these symbols.
        text += "@natural_alignment = weak protected addrspace(1) constant i8 0\n";
        text += "@marks_racing_accesses = weak protected addrspace(1) constant i8 0\n";
    }
    for definition in definitions {
        text += &definition.text(&module, abi.argument_size);
    }
    text += &module.shared_functions.text();
    let denormals = if program.denormals == Denormals::Kept { "ieee,ieee" } else { "preserve-sign,preserve-sign" };
    text += &format!(
        "\nattributes #0 = {{ convergent nounwind \"denormal-fp-math-f32\"=\"{denormals}\" {} }}\n",
        module.target.attributes()
    );
    text.extend(module.line_tables.as_ref().map(LineTables::text));
    Ok((text + &metadata.text(), abi))
}

fn check_images(linked: &Linked, program: &Program) -> Result<(), Error> {
    let refused = |one: &Instruction| {
        let message = format!("`{}` is not supported: {}", one.form.mnemonic, image_refusal(one)?);
        Some(linked.diagnose(one.position, Kind::Unsupported, message))
    };
    let diagnostics: Vec<_> = program.functions.iter().flat_map(Function::instructions).filter_map(refused).collect();
    if diagnostics.is_empty() { Ok(()) } else { Err(Error { diagnostics }) }
}

/// What the functions of one kernel have in common.
struct Module<'m> {
    linked: &'m Linked<'m>,
    program: &'m Program,
    kernel: KernelInfo,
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
    shared_numbers: rustc_hash::FxHashMap<Place, usize>,
    callees: Vec<FunctionId>,
}

impl Module<'_> {
    fn next_callee(&self) -> Option<FunctionId> {
        self.used.borrow_mut().callees.pop()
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

    fn abi(&self, defined: &BTreeSet<FunctionId>) -> KernelAbi {
        let used = self.used.borrow();
        let uses =
            |names: &[&str]| names.iter().filter_map(|name| self.linked.routine(name)).any(|id| defined.contains(&id));
        KernelAbi {
            argument_size: used.argument_size.max(used.preloaded_size).max(1).next_multiple_of(8),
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
