//! From instructions to the steps that the executor runs.
//!
//! A block is lowered once for a wave size and a denormal mode. What those decide is settled here:
//! a modifier, a flush or the second half of a wave64 is a step of its own, and a hint is no step.

pub mod access;
pub mod effects;
pub mod matrix;
pub mod memory;
mod modifiers;
pub mod permute;
mod scalar;
mod sites;
mod splats;
mod vector;

use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use isa::Machine;
use isa::decode::operand::{Operand, Vgprs, scalar_input, scalar_output};
use isa::decode::scalar::Scalar;
use isa::decode::vector::Vector;
use isa::decode::{Instruction, MAX_WORDS, decode};
use isa::float::Mode;
use isa::lanes::{Call, Kernel};
use isa::meaning::alu::{Alu, ScalarCall};
use isa::meaning::scalar::System;
use isa::meaning::vector::Special;
use isa::registers::{FIRST_ACCUMULATOR, ScalarInput, Slots, Vgpr, WaveSize};

use self::access::Access;
use self::effects::Effects;
use self::matrix::Product;
use self::permute::{Gather, Permute, PermuteRows};
use self::splats::Splats;
use crate::FaultKind;
use crate::profile::Contents;
use memory::{MemoryStep, ScalarLoad};

/// The most instructions in a block. Waves take turns only between blocks.
const MAX_INSTRUCTIONS: u32 = 256;

const INDEXING: &str = "only moves are indexed, and only until the next branch";

/// What code is lowered for, besides a wave size and a mode.
#[derive(Clone, Copy)]
pub struct Target {
    pub machine: &'static Machine,
    pub checks_hazards: bool,
}

/// Instructions that run one after the other.
pub struct Block {
    pub steps: Vec<Step>,
    pub instructions: u32,
    pub matrix_instructions: u32,
    pub contents: Arc<Contents>,
    /// The ordinary and the accumulation registers that a wave needs to run it.
    pub register_counts: [usize; 2],
    pub exit: Exit,
    /// The address of the last instruction, and of the one after it.
    pub last_pc: u64,
    pub next_pc: u64,
    /// The blocks at the next address and at the target of the exit, or null until they are known.
    pub successors: [AtomicPtr<Block>; 2],
}

/// The common kinds lie in the block itself, each in no more than a cache line.
#[repr(u8)]
pub enum Step {
    /// `row`, `slot` and `constant` are a [`Splat`]. Most instructions have at most one scalar source, which so needs no step.
    Lanes {
        row: u8,
        slot: u8,
        site: u8,
        constant: u32,
        call: Call,
        kernel: &'static dyn Kernel,
    },
    Scalar {
        site: u8,
        alu: Alu,
        call: ScalarCall,
    },
    Access(Access),
    Splat(Splat),
    /// Without a `lane`, it reads the first active one.
    ReadLane {
        vgpr: Vgpr,
        slot: u8,
        lane: Option<ScalarInput>,
    },
    WriteLane {
        vgpr: Vgpr,
        lane: ScalarInput,
        value: ScalarInput,
    },
    PermuteRows(PermuteRows),
    Pull(Permute),
    Gather(Box<Gather>),
    Matrix(Box<Product>),
    ScalarLoad(ScalarLoad),
    Other(Box<OtherStep>),
}

const _: () = assert!(size_of::<Step>() <= 64);

#[repr(u8)]
pub enum OtherStep {
    Push(Permute),
    /// Copies the first lane of a row to a scalar slot.
    Extract {
        row: u16,
        slot: u8,
    },
    /// Lets other threads see the wave's stores.
    Release,
    /// Invalidates the compute unit's cache, the one behind it, or both.
    Invalidate([bool; 2]),
    /// Checks the instruction that follows for hazards.
    Issue(Effects),
    SetPriority(bool),
    BarrierSignal,
    Clock {
        output: Slots,
        is_steady: bool,
    },
    System {
        pc: u64,
        system: System,
        instruction: Scalar,
    },
    CrossLane(Vector),
    Memory(Box<MemoryStep>),
}

/// Fills a row with a scalar slot ORed with a constant.
#[derive(Clone, Copy)]
pub struct Splat {
    pub row: u8,
    pub slot: u8,
    pub constant: u32,
}

impl Splat {
    /// No splat goes to row 0.
    pub const NONE: Self = Self { row: 0, slot: 0, constant: 0 };
}

/// How a block ends.
pub enum Exit {
    Next,
    /// Goes to `target` if whether `tested` is zero matches `if_zero`.
    Branch {
        tested: ScalarInput,
        if_zero: bool,
        target: u64,
    },
    /// What follows may need lowering for another denormal mode.
    NewMode,
    Jump(ScalarInput),
    Barrier,
    /// A barrier that the wave must have signaled.
    BarrierWait,
    Sleep,
    End,
    Fault(Box<FaultKind>),
}

/// Lowers the block at `pc`. `fetch` gives the word at an address, if it is code.
pub fn lower_block(pc: u64, target: Target, wave: WaveSize, mode: Mode, fetch: impl Fn(u64) -> Option<u32>) -> Block {
    let block = Block {
        steps: Vec::new(),
        instructions: 0,
        matrix_instructions: 0,
        contents: Arc::default(),
        register_counts: [0; 2],
        exit: Exit::Next,
        last_pc: pc,
        next_pc: pc,
        successors: Default::default(),
    };
    let mut lowering = Lowering {
        block,
        contents: Contents::default(),
        target,
        wave,
        mode,
        next_row: 0,
        splats: Splats::default(),
        indexing: None,
    };
    while lowering.block.instructions < MAX_INSTRUCTIONS || lowering.indexing.is_some() {
        let pc = lowering.block.next_pc;
        let mut words = [0; MAX_WORDS];
        let count =
            (pc..).step_by(4).zip(&mut words).map_while(|(at, word)| fetch(at).map(|read| *word = read)).count();
        if let Some(exit) = lowering.instruction(&words[..count]) {
            let leaves_indexing = lowering.indexing.is_some() && !matches!(exit, Exit::Fault(_));
            lowering.block.exit = if leaves_indexing { unsupported("s_set_gpr_idx_on", INDEXING) } else { exit };
            break;
        }
    }
    lowering.block.steps.shrink_to_fit();
    Block { contents: Arc::new(lowering.contents), ..lowering.block }
}

struct Lowering {
    block: Block,
    contents: Contents,
    target: Target,
    wave: WaveSize,
    /// Only the denormal bits count.
    mode: Mode,
    /// The first temporary row that the current instruction has not taken.
    next_row: u16,
    splats: Splats,
    /// While CDNA indexes vector registers, a bit for each operand that it applies to.
    indexing: Option<u8>,
}

impl Lowering {
    /// Lowers the next instruction. An exit ends the block.
    fn instruction(&mut self, words: &[u32]) -> Option<Exit> {
        let pc = self.block.next_pc;
        let Some(&word) = words.first() else {
            return Some(fault(FaultKind::BadJump { target: pc }));
        };
        self.block.last_pc = pc;
        let Some((instruction, length)) = decode(self.target.machine, words, self.wave) else {
            return Some(fault(FaultKind::IllegalInstruction { word }));
        };
        self.block.instructions += 1;
        self.contents.mnemonics.push(instruction.mnemonic());
        self.contents.cost += u64::from(instruction.cost(self.target.machine, self.wave));
        if let Instruction::Vector(vector) = &instruction
            && let Some(Special::Matrix(_)) = vector.opcode.special()
        {
            self.block.matrix_instructions += 1;
        }
        self.block.next_pc += 4 * length as u64;
        if self.target.checks_hazards {
            self.push(OtherStep::Issue(Effects::of(&instruction, pc, self.target.machine, self.wave)));
        }
        if let Instruction::Scalar(Scalar { sources, .. }) | Instruction::Vector(Vector { sources, .. }) = &instruction
            && sources.iter().any(|source| matches!(source, Operand::IsZero(_)))
        {
            return Some(unsupported("src_vccz", "VCCZ and EXECZ are not modelled as operands"));
        }
        match instruction {
            Instruction::Scalar(scalar) => return self.scalar(scalar, word),
            Instruction::Vector(vector) => return self.vector(vector),
            Instruction::Dual(pair) => self.dual(&pair),
            Instruction::Memory(memory) => return self.memory(memory),
            Instruction::Refused { name, reason } => return Some(unsupported(name, reason)),
        }
        None
    }

    fn push(&mut self, step: OtherStep) {
        self.block.steps.push(Step::Other(Box::new(step)));
    }

    fn need(&mut self, vgprs: impl Iterator<Item = Vgprs>) {
        for group in vgprs {
            let file = usize::from(group.first / FIRST_ACCUMULATOR);
            let count = &mut self.block.register_counts[file];
            *count = (*count).max(group.end() - file * usize::from(FIRST_ACCUMULATOR));
        }
    }
}

fn fault(kind: FaultKind) -> Exit {
    Exit::Fault(Box::new(kind))
}

fn unsupported(name: &str, reason: &'static str) -> Exit {
    fault(FaultKind::Unsupported { instruction: name.into(), reason })
}
