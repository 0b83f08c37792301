//! A large kernel as several LLVM modules, of which other kernels can use the same.
//!
//! Each large function is a part, with its own copy of the small ones that it calls. A part is named by a hash of its
//! text, so equal functions share one, and whatever in a kernel changes a function's code gives another.
//! A function stays with the kernel if it, or one that it calls, needs the kernel's arguments, shared memory or the
//! thread's index.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Metadata, Module, call};
use crate::abi::KernelAbi;
use crate::front::Linked;
use crate::ir::{Function, FunctionId, Instruction};
use crate::parts::{Call, Part, Parts};
use crate::passes::Program;
use crate::target::linkage;
use crate::{Error, Options};

/// A function of this many instructions is worth a call, and a run of LLVM.
const LARGE_FUNCTION: usize = 160;
/// A kernel with fewer instructions in such functions is compiled whole, where LLVM may inline them.
const LARGE_PROGRAM: usize = 6_000;
/// The same for a module's only kernel, whose parts are not shared, and only spread over the cores.
const LARGE_LONE_PROGRAM: usize = 20_000;
/// Stands for a part's name until its text is known.
const UNNAMED: &str = "part.unnamed";

/// How a module calls the parts before it.
#[derive(Default)]
pub struct Linkage {
    /// For each function that is a part, the index and the name of that.
    parts: FxHashMap<FunctionId, (usize, String)>,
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
    let (mut linkage, mut parts) = (Linkage::default(), Vec::<Part>::new());
    let (mut numbers, mut bound) = (FxHashMap::default(), FxHashSet::default());
    for function in program.callees_first() {
        if function.instructions().filter_map(Instruction::callee).any(|callee| bound.contains(&callee)) {
            bound.insert(function.id);
        } else if large_size(function).is_some() {
            let metadata = Metadata::default();
            let module = Module::new(linked, program, options, &metadata, Some((&linkage, function.id)));
            let text = module.write()?;
            if module.is_bound_to_kernel() || linkage::reads_launch_state(&text) {
                bound.insert(function.id);
                continue;
            }
            let calls = calls(&module, &linkage);
            let name = format!("part.{:.32}", blake3::hash(text.as_bytes()).to_hex());
            let number = *numbers.entry(name.clone()).or_insert_with(|| {
                let declarations: String = calls.iter().map(|call| linkage::declaration(&call.signature)).collect();
                let llvm = text.replacen(UNNAMED, &name, 1) + &declarations + &linkage::statement_of_needs(&name);
                let title = format!("{} as {name}", function.name);
                parts.push(Part { title, llvm, callees: calls.iter().map(|call| call.part).collect() });
                parts.len() - 1
            });
            linkage.parts.insert(function.id, (number, name));
        }
    }
    let metadata = Metadata::default();
    let module = Module::new(linked, program, options, &metadata, Some((&linkage, program.kernel().id)));
    let kernel = module.write()?;
    Ok((Parts { parts, kernel, calls: calls(&module, &linkage) }, module.abi()))
}

/// Of the parts that a written module calls, each once.
fn calls(module: &Module, linkage: &Linkage) -> Vec<Call> {
    let signature = |function: &FunctionId| {
        let (part, name) = linkage.parts.get(function)?;
        Some((name, Call { part: *part, signature: call::declared(module, *function) }))
    };
    let named = module.used.borrow().named.clone();
    named.iter().filter_map(signature).collect::<BTreeMap<_, _>>().into_values().collect()
}

impl Module<'_> {
    pub(super) fn is_part(&self, function: FunctionId) -> bool {
        let is_new_part = function == self.root && function != self.program.kernel().id;
        is_new_part || self.linkage.is_some_and(|linkage| linkage.parts.contains_key(&function))
    }

    /// Whether LLVM will not inline the function.
    pub(super) fn stays_called(&self, function: &Function) -> bool {
        self.is_part(function.id) || self.program.has_several_calls(function.id) && large_size(function).is_some()
    }

    fn is_bound_to_kernel(&self) -> bool {
        let used = self.used.borrow();
        used.has_arguments || !used.shared.is_empty()
    }

    /// A function's name in LLVM. In a part it tells nothing of the PTX's, which differs between equal functions.
    pub(super) fn function_name(&self, function: FunctionId) -> String {
        let Some(linkage) = self.linkage else {
            return format!("{}.{}", self.linked.functions[function].syntax.name, function.0);
        };
        let number = self.used.borrow_mut().named.insert_full(function).0;
        match linkage.parts.get(&function) {
            Some((_, name)) => name.clone(),
            None if function == self.root => UNNAMED.to_owned(),
            None => format!("function.{number}"),
        }
    }
}
