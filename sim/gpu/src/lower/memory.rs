//! Lowers memory instructions: what each half of the wave moves, and through which rows.

use isa::decode::memory::{Address, Memory, ScalarAddress, Scope, Segment};
use isa::decode::operand::{Operand, Vgprs};
use isa::lanes::Type;
use isa::meaning::memory::{Action, Addressing, Data, Part};
use isa::meaning::refused::GDS;
use isa::registers::{FIRST_TTMP, ScalarInput, row_of};

use super::{Exit, Lowering, OtherStep, Step, scalar_input, scalar_output, unsupported};
use crate::{MemoryAccess, Operation, Space};

/// The temporary rows that take what is read, and those that hold converted data to store.
pub const LOADED: usize = 0;
pub const STAGED: usize = 4;

/// A vector memory instruction, for one half of the wave.
pub struct MemoryStep {
    pub instruction: Memory,
    /// The second serves the LDS instructions that have two addresses.
    pub requests: [Request; 2],
    /// The scalar part of a flat, global or scratch address.
    pub base: ScalarInput,
    /// The part of its last register that the result fills.
    pub part: Part,
    /// Whether the other part is cleared.
    pub clears_rest: bool,
}

/// One access by each lane of one half of the wave.
#[derive(Clone, Copy)]
pub struct Request {
    pub pc: u64,
    pub name: &'static str,
    pub half: usize,
    pub scope: Scope,
    pub action: Action,
    /// The first rows of the data operands, and of where what is read goes.
    pub data: [usize; 2],
    pub loaded: usize,
    /// Whether it reads memory that others may be changing.
    pub is_poll: bool,
}

pub struct ScalarLoad {
    pub pc: u64,
    /// The first SGPR to load.
    pub target: u8,
    pub data: Data,
    /// An address, or the first word of a buffer descriptor.
    pub base: ScalarInput,
    pub is_buffer: bool,
    pub offset: ScalarInput,
    pub immediate: i32,
}

impl Request {
    #[inline(always)]
    pub fn size(&self) -> u64 {
        match self.action {
            Action::Load(Data { bytes, .. }) | Action::Store(Data { bytes, .. }) => bytes.into(),
            Action::Atomic(atomic) => atomic.bytes.into(),
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn operation(&self) -> Operation {
        match self.action {
            Action::Load(_) => Operation::Read,
            Action::Store(_) => Operation::Write,
            _ => Operation::Atomic,
        }
    }

    /// Whether it makes no sense on memory that was never written.
    pub fn needs_contents(&self) -> bool {
        match self.action {
            Action::Atomic(atomic) => !atomic.class.can_initialize(),
            _ => self.operation() == Operation::Read,
        }
    }

    pub fn access(&self, space: Space, address: u64) -> MemoryAccess {
        MemoryAccess { space, operation: self.operation(), address, size: self.size() as u32 }
    }
}

impl Lowering {
    pub(super) fn memory(&mut self, instruction: Memory) -> Option<Exit> {
        const RESIDENCY: &str = "partially resident memory is not modelled";
        let refuse = |reason| Some(unsupported(instruction.opcode.name, reason));
        self.need(instruction.vgprs());
        match (&instruction.address, instruction.action) {
            (_, Action::Nothing | Action::Probe) => {}
            (_, Action::Maintain(_)) => self.maintain(&instruction),
            (Address::Scalar(address), Action::Clock { is_steady }) => {
                self.push(OtherStep::Clock { output: scalar_output(address.target, Type::U64, self.wave), is_steady });
            }
            (_, Action::LoadToLds(_)) if matches!(instruction.opcode.action, Action::LoadFormatted(..)) => {
                return refuse("a load into the LDS converts no format here");
            }
            (Address::Scalar(address), Action::Load(data)) => self.scalar_load(&instruction, address, data),
            (Address::Lds(address), _) if address.is_gds => return refuse(GDS),
            (Address::Buffer(address), _) if address.reports_residency => return refuse(RESIDENCY),
            (Address::Image(address), _) if address.reports_residency || address.reports_lod => {
                return refuse(RESIDENCY);
            }
            (Address::Lds(address), Action::Permute | Action::BackwardPermute { .. } | Action::Swizzle) => {
                self.permute(&instruction, address)
            }
            // It acts once for the whole wave.
            (_, Action::Count(_)) => self.half_access(&instruction, 0),
            _ => (0..self.wave.halves()).for_each(|half| self.half_access(&instruction, half)),
        }
        None
    }

    fn maintain(&mut self, instruction: &Memory) {
        if instruction.writes_back() {
            self.push(OtherStep::Release);
        }
        let [near, far] = instruction.invalidates();
        if far || near && self.target.checks_hazards {
            self.push(OtherStep::Invalidate([near, far]));
        }
    }

    fn scalar_load(&mut self, instruction: &Memory, address: &ScalarAddress, data: Data) {
        if address.target < FIRST_TTMP {
            self.block.steps.push(Step::ScalarLoad(ScalarLoad {
                pc: self.block.last_pc,
                target: address.target,
                data,
                base: scalar_input(Operand::Sgpr(address.base), Type::U64, self.wave),
                is_buffer: instruction.opcode.addressing == Addressing::Buffer,
                offset: scalar_input(Operand::Sgpr(address.offset_register), Type::I32, self.wave),
                immediate: address.offset,
            }));
        }
    }

    fn half_access(&mut self, instruction: &Memory, half: usize) {
        let action =
            if let Action::LoadToLds(data) = instruction.action { Action::Load(data) } else { instruction.action };
        let row = |data: Option<Vgprs>| data.map(|data| row_of(data.first, half));
        let first = row(instruction.data[0]).unwrap_or(STAGED);
        // Outside the LDS, an atomic's second operand follows its first.
        let atomic_words = if let Action::Atomic(atomic) = action { usize::from(atomic.bytes / 4) } else { 0 };
        let second = row(instruction.data[1]).unwrap_or(first + atomic_words);
        let (name, scope) = (instruction.opcode.name, instruction.cache.scope);
        let is_poll = instruction.result.is_some() && (scope > Scope::ComputeUnit || atomic_words > 0);
        let request = Request {
            pc: self.block.last_pc,
            name,
            half,
            scope,
            action,
            data: [first, second],
            loaded: LOADED,
            is_poll,
        };
        let next = Request { data: [second; 2], loaded: LOADED + request.size() as usize / 4, ..request };

        let mut base = ScalarInput::constant(0);
        if let Address::Flat(address) = &instruction.address
            && let Some(code) = address.sgpr
        {
            let of = if address.segment == Segment::Scratch { Type::I32 } else { Type::U64 };
            base = scalar_input(Operand::Sgpr(code), of, self.wave);
        }
        let clears_rest = self.target.machine.loads_whole_registers;
        let (part, instruction) = (part_of(instruction), instruction.clone());
        self.access(MemoryStep { instruction, requests: [request, next], base, part, clears_rest });
    }
}

fn part_of(instruction: &Memory) -> Part {
    match (instruction.opcode.action, &instruction.address) {
        (_, Address::Image(image)) if image.has_short_data && image.mask.count_ones() % 2 == 1 => Part::Low,
        (Action::Load(data), _) => data.part,
        (Action::LoadFormatted(count, part), _) if count % 2 == 1 => part,
        _ => Part::Whole,
    }
}
