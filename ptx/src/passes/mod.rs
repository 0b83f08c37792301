//! Gathers a kernel and what it calls, and prepares them for the emitter.

mod barriers;
mod constants;
mod denormals;
mod indirect_calls;
mod simplify;
mod synthesize;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::graph::reverse_postorder;
use crate::front::{self, Flaw, Linked, Report};
use crate::ir::{
    Function, FunctionId, Instruction, Op, Place, Position, Space, Terminator, verifier,
};
use crate::{Diagnostic, Error, Kind, limits};
pub use barriers::Barriers;
pub use denormals::Denormals;

/// A kernel and the user's functions that it reaches, with what is true of them all.
pub struct Program {
    /// The kernel comes first.
    pub functions: Vec<Function>,
    pub denormals: Denormals,
    pub barriers: Barriers,
    /// Whether one warp may wait for another, other than at a barrier that the whole block takes together.
    pub warps_wait: bool,
    pub is_recursive: bool,
    pub static_shared_size: u64,
    pub local_size: u64,
    pub warnings: Vec<Diagnostic>,
    exiting: FxHashSet<FunctionId>,
}

impl Program {
    pub fn new(linked: &Linked, kernel: FunctionId) -> Result<Self, Error> {
        let functions = gather(linked, kernel)?;
        let barriers = Barriers::of(&functions);
        functions.iter().try_for_each(check)?;
        let program = Self {
            denormals: Denormals::of(&functions),
            warps_wait: barriers.any_counted(),
            barriers,
            is_recursive: is_recursive(&functions),
            static_shared_size: static_shared_size(&functions),
            local_size: functions
                .iter()
                .flat_map(|one| &one.variables)
                .filter(|one| one.space == Space::Local)
                .map(|one| one.size)
                .sum(),
            warnings: Vec::new(),
            exiting: reaching(&functions, |function| {
                function.blocks.iter().any(|block| block.terminator == Terminator::Exit)
            }),
            functions,
        };
        if program.static_shared_size > limits::SHARED_SIZE {
            let (name, size) = (&program.kernel().name, program.static_shared_size);
            let message = format!(
                "`{name}` has {size} bytes of shared memory, and the limit is {}",
                limits::SHARED_SIZE
            );
            return Err(diagnose(linked, program.kernel().position, Kind::Invalid, message).into());
        }
        Ok(program)
    }

    pub fn kernel(&self) -> &Function {
        &self.functions[0]
    }

    /// Whether a call of the function may end the thread.
    pub fn may_exit(&self, function: FunctionId) -> bool {
        self.exiting.contains(&function)
    }
}

fn diagnose(linked: &Linked, position: Position, kind: Kind, message: String) -> Diagnostic {
    linked.sources[position.unit].diagnose(Flaw { kind, at: position.at as usize, message })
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
    function
}

fn check(function: &Function) -> Result<(), Error> {
    verifier::verify(function).map_err(|flaw| {
        Diagnostic::new(Kind::Internal, format!("compiler bug in `{}`: {flaw}", function.name))
            .into()
    })
}

/// The runtime's functions are left to the emitter.
fn gather(linked: &Linked, kernel: FunctionId) -> Result<Vec<Function>, Error> {
    let (mut functions, mut report) = (Vec::new(), Report::default());
    let (mut pending, mut seen) = (vec![kernel], FxHashSet::from_iter([kernel]));
    let address_taken = OnceCell::new();
    while let Some(id) = pending.pop() {
        let mut function = prepared(linked, id, &mut report);
        if function.instructions().any(indirect_calls::is_indirect) {
            indirect_calls::make_direct(
                &mut function,
                linked,
                address_taken.get_or_init(|| linked.address_taken()),
            );
            simplify::simplify(&mut function);
        }
        for one in function.instructions() {
            let Some(reason) = crate::emit::image::refusal(one) else { continue };
            let message = format!("`{}` is not supported: {reason}", one.form.mnemonic);
            report.add(
                &linked.sources[one.position.unit],
                Flaw { kind: Kind::Unsupported, at: one.position.at as usize, message },
            );
        }
        pending.extend(
            callees(&function).filter(|callee| linked.is_users(*callee) && seen.insert(*callee)),
        );
        functions.push(function);
    }
    report.finish().map(|()| functions)
}

fn callees(function: &Function) -> impl Iterator<Item = FunctionId> {
    function.instructions().filter_map(Instruction::callee)
}

/// The functions that have a property, and those that call them.
fn reaching(functions: &[Function], has: impl Fn(&Function) -> bool) -> FxHashSet<FunctionId> {
    let mut callers: FxHashMap<FunctionId, Vec<FunctionId>> = FxHashMap::default();
    for function in functions {
        callees(function).for_each(|callee| callers.entry(callee).or_default().push(function.id));
    }
    let mut pending: Vec<_> =
        functions.iter().filter(|function| has(function)).map(|function| function.id).collect();
    let mut found = FxHashSet::default();
    while let Some(function) = pending.pop() {
        found.insert(function);
        pending.extend(callers.remove(&function).unwrap_or_default());
    }
    found
}

fn is_recursive(functions: &[Function]) -> bool {
    let numbers: FxHashMap<_, _> = functions.iter().map(|function| function.id).zip(0..).collect();
    let called = |number: u32| {
        callees(&functions[number as usize]).filter_map(|callee| numbers.get(&callee).copied())
    };
    let mut earlier = FxHashSet::default();
    reverse_postorder(functions.len(), 0, called).into_iter().any(|number| {
        earlier.insert(number);
        called(number).any(|callee| earlier.contains(&callee))
    })
}

fn static_shared_size(functions: &[Function]) -> u64 {
    let mut seen = FxHashSet::default();
    let variables = functions.iter().flat_map(|function| &function.variables);
    let shared = variables.filter(|variable| {
        matches!(variable.place, Place::Shared(..)) && seen.insert(variable.place)
    });
    shared.fold(0, |size, variable| size.next_multiple_of(variable.align.into()) + variable.size)
}
