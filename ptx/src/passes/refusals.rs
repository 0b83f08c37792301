//! Picks out the kernels of a module that may not compile, reading each function once.
//!
//! A kernel is in doubt if it reaches a function with an error or an image instruction that is refused, or more shared
//! memory than there is. Only compiling it settles that, since the error may lie in dead code.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{indirect_calls, static_shared_size};
use crate::front::{self, Linked, Report};
use crate::ir::{FunctionId, Instruction, Place, Variable};
use crate::limits;

/// What matters here of one function.
struct Summary {
    is_flawed: bool,
    callees: Vec<FunctionId>,
    shared: Vec<Variable>,
}

/// `refusal` says why an instruction cannot be emitted.
pub fn kernels_in_doubt<'l>(linked: &'l Linked, refusal: fn(&Instruction) -> Option<&'static str>) -> Vec<&'l str> {
    let address_taken = OnceCell::new();
    let summarize = |id| {
        let mut report = Report::default();
        let function = front::resolve(linked, id, &mut report);
        let mut callees: Vec<_> = function.instructions().filter_map(Instruction::callee).collect();
        if function.instructions().any(indirect_calls::is_indirect) {
            callees.extend(address_taken.get_or_init(|| linked.address_taken()));
        }
        Summary {
            is_flawed: report.finish().is_err() || function.instructions().any(|it| refusal(it).is_some()),
            callees,
            shared: function.variables.into_iter().filter(|it| matches!(it.place, Place::Shared(..))).collect(),
        }
    };
    let summaries: FxHashMap<_, _> =
        linked.function_ids().filter(|id| linked.is_users(*id)).map(|id| (id, summarize(id))).collect();
    let names = linked.info.kernels.iter().map(|kernel| kernel.name.as_str());
    names.filter(|name| linked.kernel(name).is_some_and(|kernel| is_in_doubt(kernel, &summaries))).collect()
}

fn is_in_doubt(kernel: FunctionId, summaries: &FxHashMap<FunctionId, Summary>) -> bool {
    let (mut reached, mut pending, mut seen) = (Vec::new(), vec![kernel], FxHashSet::from_iter([kernel]));
    while let Some(id) = pending.pop() {
        if let Some(summary) = summaries.get(&id) {
            pending.extend(summary.callees.iter().filter(|callee| seen.insert(**callee)));
            reached.push(summary);
        }
    }
    reached.iter().any(|summary| summary.is_flawed)
        || static_shared_size(reached.iter().flat_map(|summary| &summary.shared)) > limits::SHARED_SIZE
}
