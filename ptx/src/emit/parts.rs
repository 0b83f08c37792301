//! A large kernel as several LLVM modules, of which other kernels can use the same.
//!
//! Each large function is a part, with its own copy of the small ones that it calls. A part is named by a hash of its
//! text, so equal functions share one, and whatever in a kernel changes a function's code gives another.
//! A function stays with the kernel if it, or one that it calls, names shared memory.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Metadata, Module, call};
use crate::abi::{HiddenArgument, KernelAbi};
use crate::front::Linked;
use crate::ir::{Function, FunctionId, Instruction};
use crate::parts::{Call, Part, Parts};
use crate::passes::Program;
use crate::target::linkage::{self, Ties};
use crate::{Error, Options};

/// A function of this many instructions is worth a call, and a run of LLVM.
const LARGE_FUNCTION: usize = 160;
/// A kernel with fewer instructions in such functions is compiled whole, where LLVM may inline them.
const LARGE_PROGRAM: usize = 6_000;
/// The same for a module's only kernel, whose parts are not shared, and only spread over the cores.
const LARGE_LONE_PROGRAM: usize = 20_000;
/// Stands for a part's name until its text is known.
const UNNAMED: &str = "part.unnamed";

/// What the modules so far mean for the next.
#[derive(Default)]
pub struct Linkage {
    parts: FxHashMap<FunctionId, Symbol>,
    /// That of the part that is being written.
    root_ties: Ties,
    /// Their places are the same in all modules.
    pub(super) hidden: Vec<HiddenArgument>,
}

struct Symbol {
    /// The index of the part.
    part: usize,
    name: String,
    ties: Ties,
}

fn large_size(function: &Function) -> Option<usize> {
    Some(function.instructions().count()).filter(|size| *size >= LARGE_FUNCTION && !function.is_kernel)
}

/// Recursion and matrix instructions bear on the stack and the registers of all functions, so those kernels stay whole.
pub fn is_worthwhile(linked: &Linked, program: &Program, options: &Options) -> bool {
    let is_plain = options.target.is_amd() && !options.line_info && !options.sanitize;
    let is_separable = !program.is_recursive && program.matrix_products == 0 && options.shared_overflow.is_none();
    let least = if linked.info.kernels.len() > 1 { LARGE_PROGRAM } else { LARGE_LONE_PROGRAM };
    is_plain && is_separable && program.functions.iter().filter_map(large_size).sum::<usize>() >= least
}

pub fn emit(linked: &Linked, program: &Program, options: &Options) -> Result<(Parts, KernelAbi), Error> {
    let write = |linkage: &Linkage, root| {
        let metadata = Metadata::default();
        let module = Module::new(linked, program, options, &metadata, Some((linkage, root)));
        Ok::<_, Error>((module.write()?, calls(&module, linkage), module.used.take()))
    };
    let (mut linkage, mut parts) = (Linkage::default(), Vec::<Part>::new());
    let (mut numbers, mut staying, mut defined) = (FxHashMap::default(), FxHashSet::default(), BTreeSet::new());
    for function in program.callees_first() {
        if function.instructions().filter_map(Instruction::callee).any(|callee| staying.contains(&callee)) {
            staying.insert(function.id);
        } else if large_size(function).is_some() {
            linkage.root_ties = Ties::Free;
            let (mut text, calls, used) = write(&linkage, function.id)?;
            if !used.shared.is_empty() {
                staying.insert(function.id);
                continue;
            }
            if used.has_arguments || linkage::reads_place(&text) || calls.iter().any(|it| it.ties == Ties::ToLaunch) {
                linkage.root_ties = Ties::ToLaunch;
                text = write(&linkage, function.id)?.0;
            }
            text.extend(calls.iter().map(|call| linkage::declaration(&call.signature, call.ties)));
            let name = format!("part.{:.32}", blake3::hash(text.as_bytes()).to_hex());
            let part = *numbers.entry(name.clone()).or_insert_with(|| {
                parts.push(Part {
                    title: format!("{} as {name}", function.name),
                    llvm: text.replacen(UNNAMED, &name, 1) + &linkage::statement_of_needs(&name),
                    callees: calls.iter().map(|call| call.part).collect(),
                });
                parts.len() - 1
            });
            linkage.parts.insert(function.id, Symbol { part, name, ties: linkage.root_ties });
            linkage.hidden = used.hidden;
            defined.extend(used.defined);
        }
    }
    let metadata = Metadata::default();
    let module = Module::new(linked, program, options, &metadata, Some((&linkage, program.kernel().id)));
    let kernel = module.write()?;
    module.used.borrow_mut().defined.extend(defined);
    Ok((Parts { parts, kernel, calls: calls(&module, &linkage) }, module.abi()))
}

/// Of the parts that a written module calls, each once.
fn calls(module: &Module, linkage: &Linkage) -> Vec<Call> {
    let call = |function: &FunctionId| {
        let &Symbol { part, ref name, ties } = linkage.parts.get(function)?;
        Some((name, Call { part, signature: call::declared(module, *function), ties }))
    };
    let named = module.used.borrow().named.clone();
    named.iter().filter_map(call).collect::<BTreeMap<_, _>>().into_values().collect()
}

impl Module<'_> {
    /// Those of a function that is a part.
    pub(super) fn ties(&self, function: FunctionId) -> Option<Ties> {
        let linkage = self.linkage.filter(|_| function != self.program.kernel().id)?;
        if function == self.root { Some(linkage.root_ties) } else { linkage.parts.get(&function).map(|it| it.ties) }
    }

    /// Whether LLVM will not inline the function.
    pub(super) fn stays_called(&self, function: &Function) -> bool {
        self.ties(function.id).is_some()
            || self.program.has_several_calls(function.id) && large_size(function).is_some()
    }

    /// A function's name in LLVM. In a part it tells nothing of the PTX's, which differs between equal functions.
    pub(super) fn function_name(&self, function: FunctionId) -> String {
        let Some(linkage) = self.linkage else {
            return format!("{}.{}", self.linked.functions[function].syntax.name, function.0);
        };
        let number = self.used.borrow_mut().named.insert_full(function).0;
        match linkage.parts.get(&function) {
            Some(symbol) => symbol.name.clone(),
            None if function == self.root => UNNAMED.to_owned(),
            None => format!("function.{number}"),
        }
    }
}
