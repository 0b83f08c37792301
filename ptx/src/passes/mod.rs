//! Gathers a kernel and what it calls, and prepares them for the emitter.

mod addresses;
mod barriers;
mod calls;
mod constants;
mod denormals;
mod factors;
mod familiar;
mod fast_math;
mod flushes;
mod indirect_calls;
mod lanes;
mod matrix_unit;
mod offsets;
mod outline;
mod packing;
mod pairing;
mod reducible;
mod refusals;
mod rolling;
mod signs;
mod simplify;
mod synthesize;

use std::borrow::Cow;
use std::cell::{LazyCell, OnceCell};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::divergence::{Divergence, Rows};
use crate::analysis::ladders;
use crate::front::{self, Linked, Report};
use crate::ir::{BlockId, Function, FunctionId, Instruction, Op, Place, Space, Terminator, Variable, verifier};
use crate::target::{KernelFacts, Target};
use crate::{Diagnostic, Error, Kind, Options, limits};
use calls::Reaching;
pub use denormals::Denormals;
pub use familiar::Familiar;
pub use outline::Outline;
pub use refusals::kernels_in_doubt;

/// A kernel and the user's functions that it reaches, with what is true of them all.
pub struct Program {
    /// The kernel comes first.
    pub functions: Vec<Function>,
    pub denormals: Denormals,
    pub is_recursive: bool,
    pub static_shared_size: u64,
    pub local_size: u64,
    /// What a program sees as the address of the first byte of shared or of local memory.
    pub short_origin: u32,
    /// How many `mma` and `wmma.mma` instructions there are.
    pub matrix_products: usize,
    /// Whether the code is only right for blocks whose rows are whole warps.
    pub needs_whole_rows: bool,
    /// Whether recursive calls keep their frames in the memory of `alloca`.
    pub has_own_stack: bool,
    /// What the code may assume of its blocks, and whether their threads are a multiple of 64.
    rows: Rows,
    has_whole_waves: bool,
    /// Whether a function other than the kernel names a variable of the module's device block.
    pub callees_use_device_block: bool,
    exiting: Reaching,
    call_counts: FxHashMap<FunctionId, usize>,
}

impl Program {
    pub fn new(linked: &Linked, kernel: FunctionId, options: &Options) -> Result<Self, Error> {
        let mut functions = gather(linked, kernel)?;
        let assertion = linked.routine("__assertfail");
        let faults = |one: &Instruction| {
            matches!(one.form.op, Op::Trap | Op::BadCall | Op::Alloca)
                || one.callee().is_some_and(|callee| Some(callee) == assertion)
        };
        let may_fault = functions.iter().flat_map(Function::instructions).any(faults);
        fast_math::relax(&mut functions);
        barriers::split_counted(&mut functions);
        functions.iter_mut().for_each(reducible::make_reducible);
        let declared_size = linked.kernel_info(kernel).required_threads;
        let declared_rows = declared_size.map(|[x, ..]| x.is_multiple_of(32));
        let rows = if declared_rows.unwrap_or(!options.any_block_shape) { Rows::WholeWarps } else { Rows::Any };
        let wave = options.target.is_amd().then(|| options.wave_size());
        let local_size = variables(&functions).filter(|it| it.space == Space::Local).map(|it| it.size).sum();
        let lanes = lanes::make_safe(&mut functions, lanes::Setting { wave, rows, may_fault });
        addresses::compare_with_signs(&mut functions[0]);
        functions.iter().try_for_each(check)?;
        let callees_use_device_block = variables(&functions[1..])
            .any(|it| matches!(it.place, Place::Block(crate::Block::Device, _) | Place::Image(_)));
        let program = Self {
            denormals: Denormals::choose(linked, &mut functions),
            is_recursive: !calls::recursive(&functions).is_empty(),
            static_shared_size: static_shared_size(variables(&functions)),
            local_size,
            short_origin: addresses::origin(&functions),
            matrix_products: functions
                .iter()
                .flat_map(Function::instructions)
                .filter(|one| is_matrix_product(one))
                .count(),
            needs_whole_rows: lanes.needs_whole_rows,
            has_own_stack: lanes.has_own_stack,
            rows,
            has_whole_waves: declared_size.map_or(!options.any_block_shape, |size| {
                size.into_iter().fold(1, u32::wrapping_mul).is_multiple_of(64)
            }),
            callees_use_device_block,
            call_counts: calls::counts(&functions),
            exiting: Reaching::new(&functions, |function| {
                function.blocks.iter().any(|block| block.terminator == Terminator::Exit)
            }),
            functions,
        };
        check_shared_size(linked, program.kernel(), program.static_shared_size)?;
        Ok(program)
    }

    pub fn kernel(&self) -> &Function {
        &self.functions[0]
    }

    /// Each function after those that it calls, but for recursion.
    pub fn callees_first(&self) -> impl Iterator<Item = &Function> {
        calls::callers_first(&self.functions).into_iter().rev().map(|index| &self.functions[index])
    }

    pub fn has(&self, op: Op) -> bool {
        self.functions.iter().flat_map(Function::instructions).any(|one| one.form.op == op)
    }

    /// Whether LLVM would have to copy the function to inline it.
    pub fn has_several_calls(&self, function: FunctionId) -> bool {
        self.call_counts.get(&function).is_some_and(|count| *count > 1)
    }

    /// Whether a call of the function may end the thread.
    pub fn may_exit(&self, function: FunctionId) -> bool {
        self.exiting.contains(function)
    }

    /// What the choice of instructions depends on.
    pub fn facts(&self, options: &Options) -> KernelFacts {
        let shares_waves = options.wave_size() == crate::WaveSize::Wave64;
        // The sanitizer names threads by their lanes, and the layout of `wmma` fragments goes by them.
        let may_be_seated = self.rows == Rows::WholeWarps
            && !options.sanitize
            && self.kernel().instructions().any(matrix_unit::has_fitting_shape)
            && ![Op::WmmaLoad, Op::WmmaStore, Op::WmmaMma].into_iter().any(|op| self.has(op));
        let divergence = LazyCell::new(|| Divergence::everywhere(self.kernel()));
        let apart =
            |counts_ends| self.matrix_products > 0 && self.warps_may_multiply_apart(divergence.as_ref(), counts_ends);
        KernelFacts {
            may_be_seated,
            multiplies_by_waves: shares_waves && may_be_seated && self.has_whole_waves && !apart(true),
            flushes: self.denormals != Denormals::Kept,
            warps_may_multiply_apart: shares_waves && apart(false),
        }
    }

    /// Whether one warp may come to a matrix product while another is elsewhere. With `counts_ends`, also while another has ended.
    fn warps_may_multiply_apart(&self, divergence: Option<&Divergence>, counts_ends: bool) -> bool {
        let kernel = self.kernel();
        let multiplies = |block: BlockId| kernel.blocks[block].instructions.iter().any(is_matrix_product);
        let only_ends = |block: &BlockId| {
            let block = &kernel.blocks[*block];
            block.instructions.is_empty() && matches!(block.terminator, Terminator::Return | Terminator::Exit)
        };
        let parts_warps = |divergence: &Divergence| {
            let ways = |block: BlockId| {
                kernel.blocks[block]
                    .terminator
                    .successors()
                    .into_iter()
                    .filter(|it| counts_ends || !only_ends(it))
                    .count()
            };
            divergence.forks.iter().filter(|fork| ways(fork.block) > 1).flat_map(|fork| fork.blocks()).any(multiplies)
        };
        let ends_in_call = || kernel.instructions().any(|one| self.exiting.is_called_by(one));
        counts_ends && ends_in_call() || divergence.is_none_or(parts_warps)
    }
}

fn variables(functions: &[Function]) -> impl Iterator<Item = &Variable> {
    functions.iter().flat_map(|function| &function.variables)
}

fn is_matrix_product(one: &Instruction) -> bool {
    matches!(one.form.op, Op::Mma | Op::WmmaMma)
}

/// The passes that only make a function faster to run or to compile, most of them on some targets alone.
pub fn tune<'f>(function: &'f Function, target: &dyn Target) -> Cow<'f, Function> {
    let repetitions = ladders::repetitions(function);
    let mut function = Cow::Borrowed(function);
    if !repetitions.is_empty() {
        rolling::roll(function.to_mut(), &repetitions);
    }
    if function.instructions().any(offsets::has_address) {
        offsets::fold(function.to_mut());
    }
    if let Some(unit) = target.mma_unit()
        && function.instructions().any(|one| matrix_unit::fits(one, unit.hardware))
    {
        matrix_unit::prepare(function.to_mut(), unit.hardware);
    }
    if target.packs_products() && function.instructions().any(packing::is_packable) {
        packing::pack(function.to_mut());
    }
    if target.pairs_products() && function.instructions().any(factors::is_product) {
        factors::alternate(function.to_mut());
    }
    function
}

/// The IR of one of the runtime's functions.
pub fn routine(linked: &Linked, id: FunctionId) -> Result<Function, Error> {
    let mut report = Report::default();
    let function = prepared(linked, id, &mut report);
    report.finish()?;
    check(&function)?;
    Ok(function)
}

/// The passes that every function takes.
fn prepared(linked: &Linked, id: FunctionId, report: &mut Report) -> Function {
    let mut function = front::resolve(linked, id, report);
    simplify::simplify(&mut function);
    constants::propagate(&mut function);
    flushes::mark_harmless(&mut function);
    signs::drop_flushes(&mut function);
    addresses::compare_with_signs(&mut function);
    function
}

fn check(function: &Function) -> Result<(), Error> {
    verifier::verify(function)
        .map_err(|flaw| Diagnostic::new(Kind::Internal, format!("compiler bug in `{}`: {flaw}", function.name)).into())
}

/// The runtime's functions are left to the emitter.
fn gather(linked: &Linked, kernel: FunctionId) -> Result<Vec<Function>, Error> {
    let (mut functions, mut report) = (Vec::new(), Report::default());
    let (mut pending, mut seen) = (vec![kernel], FxHashSet::from_iter([kernel]));
    let address_taken = OnceCell::new();
    while let Some(id) = pending.pop() {
        let mut function = prepared(linked, id, &mut report);
        if function.instructions().any(indirect_calls::is_indirect) {
            indirect_calls::make_direct(&mut function, linked, address_taken.get_or_init(|| linked.address_taken()))?;
            simplify::simplify(&mut function);
        }
        let callees = function.instructions().filter_map(Instruction::callee);
        pending.extend(callees.filter(|callee| linked.is_users(*callee) && seen.insert(*callee)));
        functions.push(function);
    }
    report.finish().map(|()| functions)
}

fn check_shared_size(linked: &Linked, kernel: &Function, size: u64) -> Result<(), Error> {
    if size <= limits::SHARED_SIZE {
        return Ok(());
    }
    let message =
        format!("`{}` has {size} bytes of shared memory, and the limit is {}", kernel.name, limits::SHARED_SIZE);
    Err(linked.diagnose(kernel.position, Kind::Invalid, message).into())
}

fn static_shared_size<'v>(variables: impl Iterator<Item = &'v Variable>) -> u64 {
    let mut seen = FxHashSet::default();
    let shared =
        variables.filter(|variable| matches!(variable.place, Place::Shared(..)) && seen.insert(variable.place));
    shared.fold(0, |size, variable| size.next_multiple_of(variable.align.into()) + variable.size)
}
