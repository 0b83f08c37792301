//! The loops of a function, as a forest. Each is known by its header.

use super::graph::Graph;
use crate::ir::BlockId;

pub struct Loops {
    /// For each block, the innermost loop around it. For a header that is the loop around its own.
    around: Vec<Option<BlockId>>,
    is_header: Vec<bool>,
}

impl Loops {
    /// Takes the reversed graph of a function whose blocks are in reverse postorder, and whose loops have one entry.
    pub fn of(reversed: &Graph) -> Self {
        let count = reversed.successors.len();
        let mut loops = Self { around: vec![None; count], is_header: vec![false; count] };
        // Leads from a block towards the outermost loop around it that has been found.
        let mut outward: Vec<_> = reversed.nodes().collect();
        for header in reversed.nodes().rev() {
            let mut pending: Vec<_> = reversed.latches(header).collect();
            loops.is_header[header] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                while outward[block] != block {
                    outward[block] = outward[outward[block]];
                    block = outward[block];
                }
                if block > header {
                    (loops.around[block], outward[block]) = (Some(header), header);
                    pending.extend(&reversed.successors[block]);
                }
            }
        }
        loops
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.is_header[block]
    }

    /// The loops that a block belongs to, from the innermost out.
    pub fn holding(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let innermost = if self.is_header[block] { Some(block) } else { self.around[block] };
        std::iter::successors(innermost, |header| self.around[*header])
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        self.holding(block).find(|one| *one <= header) == Some(header)
    }

    /// For each block, whether it heads a loop that has one of these blocks. A block does not count for its own loop.
    pub fn around_any(&self, blocks: impl IntoIterator<Item = BlockId>) -> Vec<bool> {
        let mut is_around = vec![false; self.around.len()];
        for mut block in blocks {
            while let Some(header) = self.around[block].filter(|header| !is_around[*header]) {
                (is_around[header], block) = (true, header);
            }
        }
        is_around
    }
}
