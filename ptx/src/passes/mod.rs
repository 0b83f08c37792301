//! Gathers a kernel and what it calls, and prepares them for the emitter.

mod barriers;
mod calls;
mod constants;
mod denormals;
mod factors;
mod indirect_calls;
mod inline;
mod libdevice;
mod matrix_unit;
mod offsets;
mod packing;
mod pairing;
mod reducible;
mod refusals;
mod schedule;
mod simplify;
mod synthesize;
mod waits;

use std::borrow::Cow;
use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::analysis::divergence::{Fork, forks};
use crate::front::{self, Linked, Report};
use crate::ir::{
    BlockId, Function, FunctionId, Instruction, Op, Place, Position, Space, Terminator, Variable, verifier,
};
use crate::target::{KernelFacts, Target};
use crate::{Diagnostic, Error, Kind, Options, limits};
pub use barriers::Barriers;
use calls::Reaching;
pub use denormals::Denormals;
pub use refusals::kernels_in_doubt;
pub use schedule::Meeting;

/// A kernel and the user's functions that it reaches, with what is true of them all.
pub struct Program {
    /// The kernel comes first.
    pub functions: Vec<Function>,
    pub denormals: Denormals,
    pub barriers: Barriers,
    pub is_recursive: bool,
    pub static_shared_size: u64,
    pub local_size: u64,
    /// How many `mma` and `wmma.mma` instructions there are.
    pub matrix_products: usize,
    pub warnings: Vec<Diagnostic>,
    any_spins: bool,
    exiting: Reaching,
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
        let waits = waits::make_safe(&mut functions, may_fault, options.target.is_amd());
        functions.iter_mut().for_each(reducible::make_reducible);
        functions.iter().try_for_each(check)?;
        let variables = || functions.iter().flat_map(|function| &function.variables);
        let warning = |(position, why): (Position, &str)| linked.diagnose(position, Kind::Warning, why.to_owned());
        let program = Self {
            denormals: Denormals::of(&functions),
            barriers: Barriers::of(&functions),
            is_recursive: calls::is_recursive(&functions),
            static_shared_size: static_shared_size(variables()),
            local_size: variables()
                .filter(|variable| variable.space == Space::Local)
                .map(|variable| variable.size)
                .sum(),
            warnings: waits.unsafe_places.into_iter().map(warning).collect(),
            matrix_products: functions
                .iter()
                .flat_map(Function::instructions)
                .filter(|one| is_matrix_product(one))
                .count(),
            any_spins: waits.any_spins,
            exiting: Reaching::new(&functions, |function| {
                function.blocks.iter().any(|block| block.terminator == Terminator::Exit)
            }),
            functions,
        };
        if program.static_shared_size > limits::SHARED_SIZE {
            let (name, size) = (&program.kernel().name, program.static_shared_size);
            let message =
                format!("`{name}` has {size} bytes of shared memory, and the limit is {}", limits::SHARED_SIZE);
            return Err(linked.diagnose(program.kernel().position, Kind::Invalid, message).into());
        }
        Ok(program)
    }

    pub fn kernel(&self) -> &Function {
        &self.functions[0]
    }

    /// Whether a call of the function may end the thread.
    pub fn may_exit(&self, function: FunctionId) -> bool {
        self.exiting.contains(function)
    }

    /// What the choice of instructions depends on.
    pub fn facts(&self, options: &Options) -> KernelFacts {
        let shares_waves = options.wave_size() == crate::WaveSize::Wave64;
        KernelFacts {
            flushes: self.denormals != Denormals::Kept,
            warps_may_wait: shares_waves && self.warps_may_wait(),
            warps_may_multiply_apart: shares_waves && self.warps_may_multiply_apart(),
        }
    }

    /// Whether one warp may wait for another, other than at a barrier that the whole block takes together.
    fn warps_may_wait(&self) -> bool {
        self.any_spins || self.barriers.any_counted() || waits::barriers_may_diverge(&self.functions)
    }

    /// Whether one warp may come to a matrix product while another is elsewhere, and has work left.
    fn warps_may_multiply_apart(&self) -> bool {
        let (kernel, multiplying) = (self.kernel(), Reaching::instruction(&self.functions, is_matrix_product));
        let multiplies = |block: &BlockId| kernel.blocks[*block].instructions.iter().any(is_matrix_product);
        let parts_warps = |forks: Vec<Fork>| forks.iter().flat_map(|fork| &fork.sides).flatten().any(multiplies);
        kernel.instructions().any(|one| multiplying.is_called_by(one))
            || multiplying.contains(kernel.id) && forks(kernel, |_| true).is_none_or(parts_warps)
    }
}

fn is_matrix_product(one: &Instruction) -> bool {
    matches!(one.form.op, Op::Mma | Op::WmmaMma)
}

/// The passes that only make a function faster, most of them on some targets alone.
pub fn tune<'f>(function: &'f Function, target: &dyn Target) -> Cow<'f, Function> {
    let mut function = Cow::Borrowed(function);
    if function.instructions().any(offsets::has_address) {
        offsets::fold(function.to_mut());
    }
    if let Some(unit) = target.matrix_unit()
        && function.instructions().any(|one| matrix_unit::fits(one, unit))
    {
        matrix_unit::prepare(function.to_mut(), unit);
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
    libdevice::relax_rounding(&mut function);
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

fn static_shared_size<'v>(variables: impl Iterator<Item = &'v Variable>) -> u64 {
    let mut seen = FxHashSet::default();
    let shared =
        variables.filter(|variable| matches!(variable.place, Place::Shared(..)) && seen.insert(variable.place));
    shared.fold(0, |size, variable| size.next_multiple_of(variable.align.into()) + variable.size)
}
