//! Chooses the parts of a kernel in which lanes take turns.
//!
//! A region starts at branches that are not proved right. It ends where lanes no longer matter to each other, or at one
//! meeting that all of them need, since there they are in step again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::hazards::{Group, Hazards, reads_other_lanes};
use crate::analysis::divergence::{Divergence, Rows, Varies};
use crate::analysis::meetings::may_meet;
use crate::ir::{BlockId, Function};
use crate::processor::WaveSize;

/// With more regions than this, or if they have not settled after so many rounds, there is one without an end.
const MAX_REGIONS: usize = 64;
const MAX_ROUNDS: usize = 4;

pub struct Region {
    /// In order.
    pub blocks: Vec<BlockId>,
    /// The blocks that hold a meeting.
    pub meetings: Vec<BlockId>,
    /// By its header, each loop that lanes must be able to leave for a while.
    pub yields: FxHashMap<BlockId, Yield>,
}

/// When the lanes that go round a loop let others run.
#[derive(Clone, Copy, PartialEq)]
pub enum Yield {
    Always,
    /// Most such loops end soon, and then the lanes stay together.
    Seldom,
}

pub struct Plan {
    pub regions: Vec<Region>,
    /// The headers of loops that LLVM must not join with a loop inside them, or lanes would not wait at its exit.
    pub anchored: Vec<BlockId>,
}

impl Plan {
    pub fn size(&self) -> usize {
        self.regions.iter().map(|region| region.blocks.len()).sum()
    }
}

pub fn plan(hazards: &Hazards, rows: Rows) -> Plan {
    let mut parts: Vec<Vec<BlockId>> = Vec::new();
    // Lanes that have drifted apart hold different values, so other branches may no longer be uniform.
    for _ in 0..MAX_ROUNDS {
        let drifting = parts.concat();
        let Some(divergence) = hazards.divergence(rows, &drifting) else { break };
        let mut seeds = hazards.unproved(&divergence);
        seeds.retain(|seed| !parts.iter().any(|part| part.binary_search(seed).is_ok()));
        if seeds.is_empty() {
            let regions = parts.into_iter().map(|part| region(hazards, part)).collect();
            return Plan { regions, anchored: anchored(hazards, &divergence) };
        }
        for seed in seeds {
            add_seed(hazards, &mut parts, seed);
        }
    }
    let everything = hazards.graph.reach([Function::ENTRY], |block| hazards.matters[block]);
    Plan { regions: vec![region(hazards, everything)], anchored: Vec::new() }
}

fn add_seed(hazards: &Hazards, parts: &mut Vec<Vec<BlockId>>, seed: BlockId) {
    if parts.iter().any(|part| part.binary_search(&seed).is_ok()) {
        return;
    }
    let mut starts = vec![seed];
    if parts.len() >= MAX_REGIONS {
        starts.extend(parts.drain(..).flatten());
    }
    loop {
        let part = extent(hazards, &starts);
        let overlaps = |other: &mut Vec<BlockId>| other.iter().any(|block| part.binary_search(block).is_ok());
        let known = starts.len();
        starts.extend(parts.extract_if(.., overlaps).flatten());
        if starts.len() == known {
            return parts.push(part);
        }
    }
}

/// The smallest region that has these blocks.
fn extent(hazards: &Hazards, starts: &[BlockId]) -> Vec<BlockId> {
    let matters = |block: BlockId| hazards.matters[block];
    let up_to = |group: &Group| {
        let (ends, blocks): (Vec<_>, Vec<_>) = hazards
            .graph
            .reach_up_to(starts.iter().copied(), matters, |block| hazards.holds_all(block, *group))
            .into_iter()
            .partition(|block| hazards.holds_all(*block, *group));
        let is_only_way = |end: BlockId| {
            let meets_it = |block: &BlockId| {
                hazards.meeting(*block).zip(hazards.meeting(end)).is_some_and(|(a, b)| may_meet(a, b))
            };
            !starts.contains(&end) && !blocks.iter().any(meets_it)
        };
        (ends.len() <= 1 && ends.iter().copied().all(is_only_way)).then_some(blocks)
    };
    let groups = if hazards.wave == WaveSize::Wave64 { &[Group::Pair][..] } else { &[Group::Warp, Group::Pair] };
    groups.iter().find_map(up_to).unwrap_or_else(|| hazards.graph.reach(starts.iter().copied(), matters))
}

fn region(hazards: &Hazards, blocks: Vec<BlockId>) -> Region {
    let meetings = |block: &BlockId| hazards.meeting(*block).is_some();
    let wait_headers = hazards.waits.iter().map(|wait| wait.header);
    // Lanes go on from the middle of these loops.
    let is_resumed = hazards.loops.around_any(hazards.function.block_ids().filter(meetings).chain(wait_headers));
    let waits =
        hazards.waits.iter().map(|wait| (wait.header, if wait.is_likely { Yield::Always } else { Yield::Seldom }));
    let resumed = blocks.iter().filter(|block| is_resumed[**block]).map(|header| (*header, Yield::Always));
    Region {
        meetings: blocks.iter().copied().filter(meetings).collect(),
        yields: waits.chain(resumed).collect(),
        blocks,
    }
}

fn anchored(hazards: &Hazards, divergence: &Divergence) -> Vec<BlockId> {
    let (function, loops) = (hazards.function, &hazards.loops);
    let repeating = divergence.forks.iter().filter(|fork| fork.varies > Varies::Never && fork.repeats());
    let has_uneven_loop = loops.around_any(repeating.filter_map(|fork| loops.holding(fork.block).next()));
    let reading =
        function.block_ids().filter(|block| function.blocks[*block].instructions.iter().any(reads_other_lanes));
    let headers: FxHashSet<_> = reading.flat_map(|block| loops.holding(block)).collect();
    function.block_ids().filter(|block| has_uneven_loop[*block] && headers.contains(block)).collect()
}
