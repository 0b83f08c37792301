//! Directed graphs over block numbers: orders, reachability and dominators. Nothing here recurses.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::{BlockId, Function};

pub struct Graph {
    pub successors: Vec<SmallVec<[BlockId; 2]>>,
}

impl Graph {
    pub fn of(function: &Function) -> Self {
        Self { successors: function.blocks.iter().map(|block| block.terminator.successors()).collect() }
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.successors.len() as u32).map(BlockId)
    }

    pub fn reversed(&self) -> Self {
        let mut successors = vec![SmallVec::new(); self.successors.len()];
        for from in self.nodes() {
            self.successors[from].iter().for_each(|to| successors[*to].push(from));
        }
        Self { successors }
    }

    /// The nodes that can be reached from `start`, each before those that it leads to but for cycles.
    /// Of two successors the first comes first, where that is free.
    pub fn reverse_postorder(&self, start: BlockId) -> Vec<BlockId> {
        let mut is_seen = vec![false; self.successors.len()];
        self.depth_first(&[start], |node| !std::mem::replace(&mut is_seen[node], true))
    }

    /// The same for all the nodes of a set, along the edges within it.
    pub fn reverse_postorder_within(&self, nodes: &[BlockId]) -> Vec<BlockId> {
        let mut left: FxHashSet<_> = nodes.iter().copied().collect();
        self.depth_first(nodes, |node| left.remove(&node))
    }

    /// `enters` allows each node at most once.
    fn depth_first(&self, starts: &[BlockId], mut enters: impl FnMut(BlockId) -> bool) -> Vec<BlockId> {
        let mut order = Vec::new();
        // A node is on the stack once to be entered, and then once to be left.
        let mut stack: Vec<_> = starts.iter().map(|start| (*start, false)).collect();
        while let Some((node, is_leaving)) = stack.pop() {
            if is_leaving {
                order.push(node);
            } else if enters(node) {
                stack.push((node, true));
                stack.extend(self.successors[node].iter().map(|next| (*next, false)));
            }
        }
        order.reverse();
        order
    }

    /// The starts and what they lead to, in order of number, through nodes that `may_enter` allows.
    pub fn reach(
        &self,
        starts: impl IntoIterator<Item = BlockId>,
        may_enter: impl Fn(BlockId) -> bool,
    ) -> Vec<BlockId> {
        self.reach_up_to(starts, may_enter, |_| false)
    }

    /// The same, but no way leads on from a node that `is_last` picks.
    pub fn reach_up_to(
        &self,
        starts: impl IntoIterator<Item = BlockId>,
        may_enter: impl Fn(BlockId) -> bool,
        is_last: impl Fn(BlockId) -> bool,
    ) -> Vec<BlockId> {
        let mut pending: Vec<_> = starts.into_iter().collect();
        let mut seen = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if may_enter(node) && seen.insert(node) && !is_last(node) {
                pending.extend(&self.successors[node]);
            }
        }
        let mut found: Vec<_> = seen.into_iter().collect();
        found.sort_unstable();
        found
    }

    /// The strongly connected parts of a sorted set of blocks that have more than one block, by Kosaraju's method.
    pub fn cycles(&self, reversed: &Self, region: &[BlockId]) -> Vec<Vec<BlockId>> {
        let mut left: FxHashSet<_> = region.iter().copied().collect();
        let mut found = Vec::new();
        for block in self.reverse_postorder_within(region) {
            let part = reversed.reach([block], |one| left.contains(&one));
            for one in &part {
                left.remove(one);
            }
            found.extend((part.len() > 1).then_some(part));
        }
        found
    }

    /// Of a reversed graph: for each node, whether it leads to one of the goals, or is one.
    pub fn leading_to(&self, is_goal: impl Fn(BlockId) -> bool) -> Vec<bool> {
        let mut leads = vec![false; self.successors.len()];
        self.reach(self.nodes().filter(|node| is_goal(*node)), |_| true)
            .into_iter()
            .for_each(|node| leads[node] = true);
        leads
    }

    /// Of a reversed graph whose nodes were in reverse postorder: those that branch back to `header`.
    pub fn latches(&self, header: BlockId) -> impl Iterator<Item = BlockId> {
        self.successors[header].iter().copied().filter(move |from| *from >= header)
    }

    /// Of the same: the loop of `header`, in order.
    pub fn loop_body(&self, header: BlockId) -> Vec<BlockId> {
        [vec![header], self.reach(self.latches(header), |block| block > header)].concat()
    }

    /// Each node's immediate dominator, by the method of Cooper, Harvey and Kennedy. The root has none.
    pub fn dominators(&self, root: BlockId) -> Vec<Option<BlockId>> {
        let (order, predecessors) = (self.reverse_postorder(root), self.reversed().successors);
        let mut rank = vec![0; self.successors.len()];
        order.iter().enumerate().for_each(|(place, node)| rank[*node] = place);
        let mut parents = vec![None; self.successors.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in &order[1..] {
                let common = |mut a: BlockId, mut b: BlockId| {
                    while a != b {
                        let deeper = if rank[a] > rank[b] { &mut a } else { &mut b };
                        *deeper = parents[*deeper].unwrap_or(root);
                    }
                    a
                };
                // From the last predecessor to the first, a long chain of them is climbed only once.
                let mut known: SmallVec<[_; 4]> = predecessors[node]
                    .iter()
                    .copied()
                    .filter(|from| *from == root || parents[*from].is_some())
                    .collect();
                known.sort_unstable_by_key(|from| std::cmp::Reverse(rank[*from]));
                let parent = known.into_iter().reduce(common);
                has_changed |= std::mem::replace(&mut parents[node], parent) != parent;
            }
        }
        parents
    }

    /// Each node's immediate postdominator, or none if its paths end apart. An endless loop ends at its last node.
    pub fn postdominators(&self) -> Vec<Option<BlockId>> {
        let (mut reversed, end) = (self.reversed(), BlockId(self.successors.len() as u32));
        let mut ends = SmallVec::new();
        let mut reaches_end = vec![false; self.successors.len()];
        for node in self.nodes().filter(|node| self.successors[*node].is_empty()).chain(self.nodes().rev()) {
            if !reaches_end[node] {
                ends.push(node);
                reversed.reach([node], |from| !reaches_end[from]).into_iter().for_each(|from| reaches_end[from] = true);
            }
        }
        reversed.successors.push(ends);
        reversed.dominators(end).into_iter().map(|parent| parent.filter(|parent| *parent != end)).collect()
    }
}
