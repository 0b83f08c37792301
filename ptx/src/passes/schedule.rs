//! Gives the lanes of a warp their own program counters, within a region of a function.
//!
//! The region becomes the body of one loop, which starts with a switch on a register that says where each lane goes on.
//! A lane yields to the others, by going round that loop, wherever it would repeat a spin. It also yields before an
//! instruction at which lanes meet, until all that it needs have come; like instructions share one place, so lanes can
//! come from different ones. The register passes through a `pin`, or LLVM would rebuild the loops that hang.
//!
//! A region reaches from one barrier to another if it can, and is otherwise the whole function.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::barriers::is_barrier;
use super::synthesize::{self, instruction, register, word};
use crate::analysis::graph::Graph;
use crate::analysis::spins::Spin;
use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand, Position, RegisterId, Terminator, Type, Value};
use crate::isa;

/// How many barriers above and below a wait are tried as the bounds of its region.
const MAX_BOUNDS: usize = 3;
/// With more waits than this, their region is the whole function.
const MAX_REGIONS: usize = 64;

/// Who must come to an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meeting {
    /// The lanes in the mask that is this input, or else all. Lanes that are at a barrier are not waited for.
    Warp(Option<usize>),
    Block,
}

impl Meeting {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        match instruction.form.op {
            _ if is_barrier(instruction) => Some(Self::Block),
            Op::Mma | Op::WmmaMma | Op::WmmaLoad | Op::WmmaStore | Op::Ldmatrix | Op::Stmatrix | Op::Movmatrix => {
                Some(Self::Warp(None))
            }
            Op::Hint => None,
            _ if instruction.form.has(Mod::Sync) => Some(Self::Warp(Some(instruction.inputs.len() - 1))),
            _ => None,
        }
    }
}

struct Region {
    /// The block whose one edge leads in.
    top: BlockId,
    blocks: Vec<BlockId>,
    /// Where lanes start to drift apart.
    seeds: Vec<BlockId>,
}

/// `forks` are the branches after which lanes meet at different instructions.
pub fn schedule(
    function: &mut Function,
    spins: &[Spin],
    forks: &[BlockId],
    meeting: impl Fn(&Instruction) -> Option<Meeting>,
) {
    let last_pieces = isolate_meetings(function, &meeting);
    let back_edges: FxHashSet<_> =
        spins.iter().flat_map(|spin| spin.latches.iter().map(|latch| (last_pieces[*latch], spin.header))).collect();
    let seeds = spins.iter().map(|spin| spin.header).chain(forks.iter().map(|fork| last_pieces[*fork]));
    let graph = Graph::of(function);
    for region in regions(function, &graph, seeds.collect()) {
        let is_inside = |block: BlockId| region.blocks.binary_search(&block).is_ok();
        let drifting = graph.reach(region.seeds.iter().copied(), is_inside);
        let meetings = drifting
            .into_iter()
            .filter_map(|block| Some((block, meeting(function.blocks[block].instructions.first()?)?)))
            .collect();
        let mut dispatcher = Dispatcher::new(function, region.top);
        dispatcher.route_edges(&region, &back_edges);
        dispatcher.route_meetings(meetings);
        dispatcher.finish();
    }
}

/// Gives each meeting a block of its own that ends in a jump, and empties the entry. Returns, for each old block, the
/// new one that has its terminator.
fn isolate_meetings(function: &mut Function, meeting: impl Fn(&Instruction) -> Option<Meeting>) -> Vec<BlockId> {
    let old_blocks = function.block_ids();
    let isolate = |block: BlockId| {
        let places = function.blocks[block].instructions.iter().enumerate().filter(|(_, one)| meeting(one).is_some());
        let cuts =
            (block == Function::ENTRY).then_some(0).into_iter().chain(places.flat_map(|(index, _)| [index, index + 1]));
        let pieces: Vec<_> =
            cuts.collect::<Vec<_>>().into_iter().rev().map(|index| function.split_block(block, index)).collect();
        pieces.first().copied().unwrap_or(block)
    };
    old_blocks.map(isolate).collect()
}

/// Regions that hold all the seeds, that are entered from their tops alone, and that do not overlap.
fn regions(function: &Function, graph: &Graph, seeds: Vec<BlockId>) -> Vec<Region> {
    let (reversed, above, below) = (graph.reversed(), graph.dominators(Function::ENTRY), graph.postdominators());
    let barriers = |parents: &[Option<BlockId>], seed: BlockId| -> Vec<BlockId> {
        let line = std::iter::successors(parents[seed.0 as usize], |block| parents[block.0 as usize]);
        line.filter(|block| function.blocks[*block].instructions.first().is_some_and(|one| one.form.op == Op::Barrier))
            .take(MAX_BOUNDS)
            .collect()
    };
    let between = |top: BlockId, bottom: Option<BlockId>, seed: BlockId| {
        let blocks = graph.reach(graph.successors[top].iter().copied(), |block| Some(block) != bottom);
        let is_inside = |block: &BlockId| blocks.binary_search(block).is_ok();
        let is_closed =
            blocks.iter().flat_map(|block| &reversed.successors[*block]).all(|from| *from == top || is_inside(from));
        (is_closed && is_inside(&seed) && !is_inside(&top)).then_some(Region { top, blocks, seeds: vec![seed] })
    };
    let mut regions: Vec<Region> = Vec::new();
    for &seed in &seeds {
        if let Some(region) = regions.iter_mut().find(|region| region.blocks.binary_search(&seed).is_ok()) {
            region.seeds.push(seed);
            continue;
        }
        let bottoms: Vec<_> = barriers(&below, seed).into_iter().map(Some).chain([None]).collect();
        let mut tops = barriers(&above, seed).into_iter().chain([Function::ENTRY]);
        match tops.find_map(|top| bottoms.iter().find_map(|bottom| between(top, *bottom, seed))) {
            Some(region) if regions.len() < MAX_REGIONS && !shares_blocks(&region, &regions) => regions.push(region),
            _ => {
                return vec![Region { top: Function::ENTRY, blocks: graph.nodes().skip(1).collect(), seeds }];
            }
        }
    }
    regions
}

fn shares_blocks(new: &Region, old: &[Region]) -> bool {
    old.iter().flat_map(|region| &region.blocks).any(|block| new.blocks.binary_search(block).is_ok())
}

/// Set in the state of a lane that is at a barrier, and of one that has left the region.
const AT_BARRIER: u32 = 1 << 30;
const HAS_LEFT: u32 = 1 << 31;

/// The loop around one region, while it is built.
struct Dispatcher<'f> {
    function: &'f mut Function,
    position: Position,
    /// Where each lane goes on.
    state: RegisterId,
    /// The lanes that are still in the region, and those of them that are not at a barrier.
    present: RegisterId,
    running: RegisterId,
    head: BlockId,
    latch: BlockId,
    /// Each state with its block. State 0 is the start.
    states: Vec<(u64, BlockId)>,
    /// For a block, the one that yields in order to go there.
    yields: FxHashMap<BlockId, BlockId>,
}

impl<'f> Dispatcher<'f> {
    fn new(function: &'f mut Function, top: BlockId) -> Self {
        let (position, start) = (function.blocks[top].position, function.blocks[top].terminator.successors()[0]);
        let [state, present, running] = [(); 3].map(|()| function.add_register(Type::B32));
        let [head, latch] = [(); 2].map(|()| function.add_block(Vec::new(), Terminator::Return, position));
        let mut dispatcher = Self {
            function,
            position,
            state,
            present,
            running,
            head,
            latch,
            states: vec![(0, start)],
            yields: FxHashMap::default(),
        };
        let enter = dispatcher.block(vec![dispatcher.set(state, word(0))], Terminator::Jump(head));
        dispatcher.function.blocks[top].terminator = Terminator::Jump(enter);
        dispatcher
    }

    fn block(&mut self, instructions: Vec<Instruction>, terminator: Terminator) -> BlockId {
        self.function.add_block(instructions, terminator, self.position)
    }

    fn op(&self, mnemonic: &str, output: RegisterId, inputs: &[Operand]) -> Instruction {
        let mut outputs = vec![register(self.function.registers[output], output)];
        outputs.extend(mnemonic.starts_with("setp").then(|| Operand::absent(Type::Pred)));
        instruction(isa::known(mnemonic), &outputs, inputs, self.position)
    }

    fn set(&self, output: RegisterId, value: Operand) -> Instruction {
        self.op("mov.b32", output, &[value])
    }

    /// A block that goes round the loop to `target`.
    fn yield_to(&mut self, target: BlockId, flag: u32) -> BlockId {
        if let Some(known) = self.yields.get(&target) {
            return *known;
        }
        let state = self.states.len() as u32 | flag;
        self.states.push((state.into(), target));
        let block = self.block(vec![self.set(self.state, word(state))], Terminator::Jump(self.latch));
        self.yields.insert(target, block);
        block
    }

    /// Sends through the latch the edges that repeat a spin, and all that leave the region.
    fn route_edges(&mut self, region: &Region, back_edges: &FxHashSet<(BlockId, BlockId)>) {
        for &block in &region.blocks {
            let mut terminator = self.function.blocks[block].terminator.clone();
            if matches!(terminator, Terminator::Return | Terminator::Exit) {
                terminator = Terminator::Jump(self.block(Vec::new(), terminator));
            }
            for next in terminator.successors_mut() {
                if region.blocks.binary_search(next).is_err() {
                    *next = self.yield_to(*next, HAS_LEFT);
                } else if back_edges.contains(&(block, *next)) {
                    *next = self.yield_to(*next, 0);
                }
            }
            self.function.blocks[block].terminator = terminator;
        }
    }

    fn route_meetings(&mut self, meetings: Vec<(BlockId, Meeting)>) {
        let mut groups: BTreeMap<String, (Meeting, Vec<BlockId>)> = BTreeMap::new();
        for (block, meeting) in meetings {
            let one = &self.function.blocks[block].instructions[0];
            let key = match meeting {
                // Which barrier it is, and whether it has a count, decide how it is emitted.
                Meeting::Block if is_barrier(one) => {
                    let fixed: Vec<_> =
                        one.inputs.iter().take(2).map(|input| (input.is_present(), input.immediate())).collect();
                    format!("{} {fixed:?}", one.form.mnemonic)
                }
                Meeting::Warp(Some(_)) => one.form.mnemonic.clone(),
                _ => block.0.to_string(),
            };
            groups.entry(key).or_insert((meeting, Vec::new())).1.push(block);
        }
        for (meeting, blocks) in groups.into_values() {
            self.share_place(meeting, &blocks);
        }
    }

    /// Moves the like instructions that these blocks hold to one place, where lanes wait for each other.
    fn share_place(&mut self, meeting: Meeting, blocks: &[BlockId]) {
        let originals: Vec<_> =
            blocks.iter().map(|block| self.function.blocks[*block].instructions.remove(0)).collect();
        let shared = self.generalize(&originals);
        let (origin, perform) = (self.function.add_register(Type::B32), self.block(Vec::new(), Terminator::Return));
        let wait = self.wait_for_lanes(meeting, &shared, perform);
        let arrive = self.yield_to(wait, if meeting == Meeting::Block { AT_BARRIER } else { 0 });
        let copy = |to: &Operand, from: &Operand| {
            (to != from && to.is_present()).then(|| synthesize::copy(to, from, shared.position))
        };
        let mut cases = Vec::new();
        for (&block, original) in blocks.iter().zip(&originals) {
            let mut before: Vec<_> =
                shared.inputs.iter().zip(&original.inputs).filter_map(|(to, from)| copy(to, from)).collect();
            before.push(self.set(origin, word(cases.len() as u32)));
            let after = original.outputs.iter().zip(&shared.outputs).filter_map(|(to, from)| copy(to, from)).collect();
            let onward = std::mem::replace(&mut self.function.blocks[block].terminator, Terminator::Jump(arrive));
            self.function.blocks[block].instructions = before;
            cases.push((cases.len() as u64, self.block(after, onward)));
        }
        let default = cases.pop().expect("a group has an instruction").1;
        let block = &mut self.function.blocks[perform];
        (block.instructions, block.terminator) = (vec![shared], Terminator::Switch { value: origin, cases, default });
    }

    /// One instruction for all, with a new register for each operand in which they differ.
    fn generalize(&mut self, originals: &[Instruction]) -> Instruction {
        let mut shared = originals[0].clone();
        let mut unify = |operand: &mut Operand, is_common: bool| {
            if !is_common {
                *operand = Operand::scalar(operand.ty, Value::Register(self.function.add_register(operand.ty)));
            }
        };
        for (index, input) in shared.inputs.iter_mut().enumerate() {
            unify(input, originals.iter().all(|one| one.inputs[index] == originals[0].inputs[index]));
        }
        for (index, output) in shared.outputs.iter_mut().enumerate() {
            unify(output, originals.iter().all(|one| one.outputs[index] == originals[0].outputs[index]));
        }
        shared
    }

    /// A block that goes to `perform` if no lane that the instruction needs is elsewhere, and otherwise yields again.
    fn wait_for_lanes(&mut self, meeting: Meeting, shared: &Instruction, perform: BlockId) -> BlockId {
        let (needed, mask) = match meeting {
            Meeting::Block => (self.present, word(u32::MAX)),
            Meeting::Warp(mask) => (self.running, mask.map_or(word(u32::MAX), |index| shared.inputs[index].clone())),
        };
        let (missing, is_complete) = (self.function.add_register(Type::B32), self.function.add_register(Type::Pred));
        let lanes = register(Type::B32, missing);
        let instructions = vec![
            self.op("activemask.b32", missing, &[]),
            self.op("not.b32", missing, std::slice::from_ref(&lanes)),
            self.op("and.b32", missing, &[lanes.clone(), register(Type::B32, needed)]),
            self.op("and.b32", missing, &[lanes.clone(), mask]),
            self.op("setp.eq.b32", is_complete, &[lanes, word(0)]),
        ];
        self.block(instructions, Terminator::Branch(is_complete, [perform, self.latch]))
    }

    fn finish(mut self) {
        let (state, test) = (register(Type::B32, self.state), self.function.add_register(Type::Pred));
        let below = |bound| [state.clone(), word(bound)];
        let head = vec![
            self.op("activemask.b32", self.present, &[]),
            self.op("setp.lt.u32", test, &below(AT_BARRIER)),
            self.op("vote.ballot.b32", self.running, &[register(Type::Pred, test)]),
        ];
        let pin = instruction(
            isa::internal(Op::Pin),
            std::slice::from_ref(&state),
            std::slice::from_ref(&state),
            self.position,
        );
        let latch = vec![pin, self.op("setp.lt.u32", test, &below(HAS_LEFT))];
        let (outside, inside): (Vec<_>, Vec<_>) = self.states.iter().partition(|state| state.0 >= HAS_LEFT.into());
        let switch = |value, mut cases: Vec<(u64, BlockId)>| {
            cases.pop().map_or(Terminator::Exit, |(_, default)| Terminator::Switch { value, cases, default })
        };
        let leave = self.block(Vec::new(), switch(self.state, outside));
        for (id, instructions, terminator) in [
            (self.head, head, switch(self.state, inside)),
            (self.latch, latch, Terminator::Branch(test, [self.head, leave])),
        ] {
            let block = &mut self.function.blocks[id];
            (block.instructions, block.terminator) = (instructions, terminator);
        }
    }
}
