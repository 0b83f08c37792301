//! What a dispatch ran and what it occupied, for those who tune kernels.

use std::collections::BTreeMap;
use std::sync::Arc;

use isa::decode::KernelDescriptor;
use rustc_hash::FxHashMap;

/// The instructions of a block.
#[derive(Debug, Default)]
pub struct Contents {
    pub mnemonics: Vec<&'static str>,
    pub cost: u64,
}

/// How often waves ran each block, by its address. A block ends at a branch, so blocks may overlap.
#[derive(Default)]
pub struct Counts(FxHashMap<u64, (u64, Arc<Contents>)>);

impl Counts {
    #[inline(never)]
    pub fn count(&mut self, pc: u64, contents: &Arc<Contents>) {
        self.0.entry(pc).or_insert_with(|| (0, contents.clone())).0 += 1;
    }

    pub fn add(&mut self, other: Counts) {
        for (pc, (executions, contents)) in other.0 {
            self.0.entry(pc).or_insert((0, contents)).0 += executions;
        }
    }
}

#[derive(Clone, Debug)]
pub struct Profile {
    /// How often waves executed each mnemonic.
    pub opcodes: BTreeMap<&'static str, u64>,
    /// The instructions, each weighed by what it costs to issue.
    pub cost: u64,
    /// Each block's distance from the kernel's entry, and its executions.
    pub blocks: Vec<(i64, u64)>,
    /// The descriptor's ordinary and accumulation registers.
    pub vgprs: usize,
    /// The descriptor's scratch for each work-item, which leaves out a dynamic stack.
    pub fixed_scratch_bytes: u32,
    /// The waves on each SIMD that registers and LDS allow.
    pub waves: usize,
}

impl Profile {
    pub(crate) fn new(counts: &Counts, kernel: &KernelDescriptor, entry: u64, waves: usize) -> Self {
        let (mut opcodes, mut cost, mut blocks) = (BTreeMap::new(), 0, Vec::new());
        for (pc, (executions, contents)) in &counts.0 {
            contents.mnemonics.iter().for_each(|&mnemonic| *opcodes.entry(mnemonic).or_default() += executions);
            cost += executions * contents.cost;
            blocks.push((pc.wrapping_sub(entry).cast_signed(), *executions));
        }
        blocks.sort_unstable();
        let (vgprs, fixed_scratch_bytes) = (kernel.register_counts.iter().sum(), kernel.scratch_size);
        Self { opcodes, cost, blocks, vgprs, fixed_scratch_bytes, waves }
    }
}
