//! What shows of a kernel once it and its callees are checked, without any translation.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{barriers, check_shared_size, gather, static_shared_size, variables};
use crate::Error;
use crate::front::Linked;
use crate::ir::{Function, FunctionId, Op, Place, Space};

/// It holds for every target, and for every variant whose shared memory fits the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outline {
    /// Those of the kernel and of the functions that it reaches, each counted once.
    pub instructions: u32,
    /// As [`crate::abi::KernelAbi::static_shared_size`].
    pub static_shared_size: u32,
    /// The code takes no more shared memory than this before the dynamic part, in whichever order LLVM lays it out.
    pub most_shared_size: u32,
}

/// LLVM aligns a variable to this, where that allows wider accesses.
const WIDEST_ACCESS: u32 = 16;
/// The variables of `runtime/barriers.ptx`, and their alignment.
const BARRIER_SIZES: [u64; 2] = [128, 4];
const BARRIER_ALIGN: u32 = 32;

impl Outline {
    /// `check` may refuse the functions for reasons of its own.
    pub(crate) fn of(
        linked: &Linked,
        kernel: FunctionId,
        check: impl FnOnce(&[Function]) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let mut functions = gather(linked, kernel)?;
        check(&functions)?;
        let static_shared_size = static_shared_size(variables(&functions));
        check_shared_size(linked, &functions[0], static_shared_size)?;
        let instructions = functions.iter().flat_map(Function::instructions).count();
        barriers::split_counted(&mut functions);
        Ok(Self {
            instructions: instructions.try_into().unwrap_or(u32::MAX),
            static_shared_size: static_shared_size as u32,
            most_shared_size: most_shared_size(&functions).try_into().unwrap_or(u32::MAX),
        })
    }
}

fn most_shared_size(functions: &[Function]) -> u64 {
    let mut seen = FxHashSet::default();
    let declared = variables(functions).filter(|it| it.space == Space::Shared && seen.insert(it.place));
    let mut all: Vec<_> =
        declared.map(|it| (if it.place == Place::DynamicShared { 0 } else { it.size.max(1) }, it.align)).collect();
    let mut instructions = functions.iter().flat_map(Function::instructions);
    if instructions.any(|one| matches!(one.form.op, Op::CountArrival | Op::BarrierReduce)) {
        all.extend(BARRIER_SIZES.map(|size| (size, BARRIER_ALIGN)));
    }
    let align = all.iter().map(|(_, align)| *align).fold(WIDEST_ACCESS, u32::max);
    all.iter().map(|(size, _)| size.next_multiple_of(align.into())).sum()
}
