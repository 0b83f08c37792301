//! One function's frame, blocks and terminators.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::layouts::Layouts;
use super::pacing::{self, Pacing};
use super::{Emitter, Module, array, call, instruction, stack};
use crate::Block;
use crate::analysis::{self, Array, Quads};
use crate::ir::{BlockId, Function, Op, Place, Position, RegisterId, Space, Terminator, Variable};
use crate::llvm::{Builder, I32, I64, IntoVal, Label, Val};
use crate::target::Seating;
use crate::target::linkage::Ties;

/// A function whose body is written. A kernel's signature must wait until all hidden arguments are known.
pub(super) struct Definition {
    /// Of a `.func`.
    signature: Option<String>,
    arguments: Val,
    subprogram: Option<u32>,
    body: String,
}

impl Definition {
    pub fn text(self, module: &Module) -> String {
        let signature = self.signature.unwrap_or_else(|| {
            let (name, size) = (&module.kernel.name, module.argument_size());
            module.target.kernel_signature(name, self.arguments, size, module.max_threads())
        });
        let debug = self.subprogram.map(|node| format!(" !dbg !{node}")).unwrap_or_default();
        format!("\ndefine {signature} #0{debug} {{\n{}}}\n", self.body)
    }
}

impl<'e> Emitter<'e> {
    pub fn define(module: &'e Module<'e>, function: &'e Function) -> Definition {
        let builder = Builder::default();
        let pointers = analysis::pointers(function);
        let mut arrays = analysis::arrays(function, &pointers);
        if module.options.sanitize {
            arrays.fill(None);
        }
        let arguments = module.target.pointer(Space::Param);
        let mut e = Self {
            arguments: if module.ties(function.id) == Some(Ties::Free) {
                arguments.undefined()
            } else {
                builder.fresh(arguments)
            },
            device_block: call::takes_device_block(module, function.id).then(|| builder.fresh(I64)),
            builder,
            module,
            target: &*module.target,
            function,
            scaled_indices: analysis::scaled_indices(function, &pointers),
            argument_words: Vec::new(),
            pointers,
            arrays,
            opaque_unit: module
                .target
                .matrix_unit()
                .filter(|unit| analysis::fragments_are_opaque(function, |ty| unit.takes(ty))),
            layouts: Layouts::default(),
            quads: (function.is_kernel && module.target.seating() != Seating::IN_ORDER).then(|| Quads::of(function)),
            is_read: analysis::read_registers(function),
            slots: Vec::new(),
            values: RefCell::default(),
            frame: Vec::new(),
            stays_called: module.stays_called(function),
            arena: None,
            overflow: None,
            subprogram: module.line_tables.as_ref().and_then(|tables| tables.subprogram(function)),
        };
        e.locate(function.position);
        e.allocate_frame();
        let signature = if function.is_kernel { None } else { Some(call::enter(&e)) };
        let arguments = e.arguments;
        if function.is_kernel {
            e.preload_arguments();
            // Of several loads LLVM would make a phi, which it may fail to pass in scalar registers.
            e.device_block = module.program.callees_use_device_block.then(|| e.bits(e.block(Block::Device)));
            e.arguments = pacing::arguments(&e);
        }
        e.find_overflow();
        if function.is_kernel {
            e.enter_kernel();
        }
        e.blocks();
        Definition { signature, arguments, subprogram: e.subprogram, body: e.builder.finish() }
    }

    fn locate(&self, position: Position) {
        self.location.set(
            self.module
                .line_tables
                .as_ref()
                .zip(self.subprogram)
                .map(|(tables, scope)| tables.location(scope, position)),
        );
    }

    fn allocate(&self, ty: impl std::fmt::Display, align: u32) -> Val {
        let pointer = self.target.frame_pointer();
        let place =
            self.value(pointer, format_args!("alloca {ty}, align {align}, addrspace({})", pointer.address_space()));
        self.cast("addrspacecast", place, self.target.pointer(Space::Local))
    }

    fn allocate_frame(&mut self) {
        let carried = analysis::carried_registers(self.function);
        let slot = |(number, is_carried): (u32, bool)| {
            is_carried.then(|| self.allocate(self.register_type(RegisterId(number)), 4))
        };
        self.slots = (0..).zip(carried).map(slot).collect();
        let bytes = |size: u64, align: u32| {
            self.allocate(format_args!("[{} x i8]", size.max(1).next_multiple_of(4)), align.max(4))
        };
        let place = |(one, array): (&Variable, &Option<Array>)| match array {
            Some(array) => Some(self.allocate(array::llvm_type(*array), one.align.max(array.element_bits / 8))),
            None => (one.place == Place::Frame).then(|| bytes(one.size, one.align)),
        };
        let frame = self.function.variables.iter().zip(&self.arrays).map(place).collect();
        let allocates = self
            .function
            .instructions()
            .any(|one| matches!(one.form.op, Op::Alloca | Op::StackSave | Op::StackRestore));
        let arena = allocates.then(|| [bytes(stack::arena_size(self.module).into(), 16), self.allocate(I32, 4)]);
        (self.frame, self.arena) = (frame, arena);
        if let Some([_, taken]) = arena {
            self.store(0.of(I32), taken, 4);
        }
    }

    /// LLVM loads each argument where it is first needed, and waits each time. In a large kernel that saves registers.
    fn preload_arguments(&mut self) {
        const LARGEST_KERNEL: usize = 400;
        let words = self.target.preloaded_words();
        if words > 0 && self.function.instructions().nth(LARGEST_KERNEL).is_none() && !self.module.options.sanitize {
            self.module.used.borrow_mut().preloaded_size = 4 * words;
            self.argument_words = self.split(self.load_invariant(I32.times(words), self.arguments, 16), 32);
        }
    }

    fn enter_kernel(&self) {
        let program = self.module.program;
        if program.is_recursive {
            stack::reserve(self);
        }
        if program.has(Op::CountArrival) || self.module.options.sanitize && program.has(Op::BarrierReduce) {
            self.routine("clear_barriers", &[]);
        }
    }

    fn blocks(&self) {
        let labels: Vec<Label> = self.function.blocks.iter().map(|_| self.label()).collect();
        let (mut rolled_loops, mut pacing) = (FxHashMap::default(), Pacing::of(self.function));
        for id in self.function.block_ids() {
            let block = &self.function.blocks[id];
            if id != Function::ENTRY {
                self.start(labels[id]);
                self.values.borrow_mut().clear();
                self.layouts.start_block();
            }
            for (index, one) in block.instructions.iter().enumerate() {
                self.locate(one.position);
                // An instruction may branch inside, so its inputs are fetched where every path sees them.
                for register in one.reads() {
                    self.register(register);
                }
                self.layouts.pass(one);
                instruction::emit(self, one);
                if let Some(pacing) = &mut pacing {
                    pacing.follow(self, one, index);
                }
            }
            self.locate(block.position);
            // Blocks are in reverse postorder, so a loop's branches to its header go backwards.
            let header = block
                .terminator
                .successors()
                .into_iter()
                .find(|next| *next <= id && self.function.blocks[*next].keep_rolled);
            let metadata =
                header.map(|header| *rolled_loops.entry(header).or_insert_with(|| self.module.metadata.rolled_loop()));
            self.terminator(
                &block.terminator,
                &labels,
                &metadata.map(|node| format!(", !llvm.loop !{node}")).unwrap_or_default(),
            );
        }
    }

    fn terminator(&self, terminator: &Terminator, labels: &[Label], metadata: &str) {
        let label = |block: &BlockId| labels[block.0 as usize];
        match terminator {
            Terminator::Jump(target) => self.line(format_args!("br label {}{metadata}", label(target))),
            Terminator::Branch(condition, [yes, no]) => {
                self.line(format_args!(
                    "br {}, label {}, label {}{metadata}",
                    self.register(*condition),
                    label(yes),
                    label(no)
                ));
            }
            Terminator::Switch { value, cases, default } => {
                let value = self.bits(self.register(*value));
                let cases: Vec<_> = cases
                    .iter()
                    .map(|(case, target)| format!("{}, label {}", case.of(value.ty), label(target)))
                    .collect();
                self.line(format_args!("switch {value}, label {} [{}]", label(default), cases.join(" ")));
            }
            Terminator::Return if !self.function.is_kernel => self.leave(call::results(self), false),
            Terminator::Return | Terminator::Exit => self.exit(),
        }
    }
}
