//! What an instruction reads, writes and waits for: all that the checks for hazards need to know of it.

use std::ops::Range;

use isa::Machine;
use isa::decode::Instruction;
use isa::decode::memory::{Address, Memory, Segment};
use isa::decode::operand::{Operand, Vgprs};
use isa::decode::scalar::Scalar;
use isa::decode::vector::{Portion, SELECT_RESULT, Vector};
use isa::lanes::Type;
use isa::meaning::memory::{Action, Addressing};
use isa::meaning::scalar::{Behavior, Condition, Counter, System, Tested, Wait};
use isa::meaning::vector::{Matrix, Special, Trait};
use isa::registers::{EXEC, M0, MAX_VGPRS, NULL, VCC, WaveSize};

/// The vector registers, then the scalar ones by their slots, then the hardware registers by their numbers.
pub type Register = u16;
pub const FIRST_SCALAR: Register = MAX_VGPRS as Register;
pub const FIRST_HARDWARE: Register = FIRST_SCALAR + 128;
pub const REGISTERS: usize = FIRST_HARDWARE as usize + 64;

#[derive(Default)]
pub struct Effects {
    pub pc: u64,
    pub name: &'static str,
    pub unit: Unit,
    pub reads: Vec<(Range<Register>, Role)>,
    pub writes: Vec<Range<Register>>,
    /// The counters that count it until its results have arrived.
    pub counted_by: Vec<Counter>,
    pub waits: Vec<(Counter, u32)>,
    /// The wait states that it gives beyond its own.
    pub pause: u32,
    /// Whether all results of vector arithmetic have been written when it has issued.
    pub drains_arithmetic: bool,
    /// Whether its result goes to other bits of its register than the lowest.
    pub shifts_result: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Scalar,
    Vector,
    Transcendental,
    Dot,
    Matrix(Matrix),
    /// The LDS too.
    Memory,
}

/// How a register is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// As a lane mask, such as a carry.
    Mask,
    /// As VCC by `v_div_fmas`.
    DivisionFlags,
    LaneSelect,
    /// By `v_readlane` or its kin.
    OneLane,
    /// By DPP.
    OtherLanes,
    /// As EXEC by a permutation of lanes.
    Permutation,
    /// As the addend of a dot product or a matrix product.
    Sum,
    /// As more than 8 bytes to store.
    WideData,
    /// As the address of a vector memory instruction.
    Address,
    /// As M0 by an instruction that does not name it.
    Index,
}

impl Unit {
    pub fn is_vector_arithmetic(self) -> bool {
        !matches!(self, Self::Scalar | Self::Memory)
    }
}

impl Effects {
    pub fn of(instruction: &Instruction, pc: u64, machine: &Machine, wave: WaveSize) -> Self {
        let mut effects = Self { pc, ..Self::default() };
        match instruction {
            Instruction::Scalar(scalar) => effects.scalar(scalar, machine, wave),
            Instruction::Vector(vector) => effects.vector(vector, wave),
            Instruction::Dual(pair) => pair.iter().for_each(|vector| effects.vector(vector, wave)),
            Instruction::Memory(memory) => effects.memory(memory, machine),
            Instruction::Refused { .. } => {}
        }
        effects
    }

    fn read(&mut self, operand: Operand, count: u8, role: Role) {
        self.reads.extend(registers(operand, count).map(|range| (range, role)));
    }

    fn write(&mut self, operand: Operand, count: u8) {
        self.writes.extend(registers(operand, count));
    }

    fn scalar(&mut self, instruction: &Scalar, machine: &Machine, wave: WaveSize) {
        let (opcode, mask) = (instruction.opcode, Type::Mask.registers(wave));
        (self.name, self.waits) = (opcode.name, instruction.waits(machine));
        for (position, &source) in instruction.sources.iter().enumerate() {
            self.read(source, instruction.type_of(position).registers(wave), Role::Plain);
        }
        if let Some((slot, of)) = instruction.result.zip(opcode.result) {
            self.write(Operand::Sgpr(slot), of.registers(wave));
        }
        let immediate = instruction.input(0, wave).constant as u32;
        let hardware = FIRST_HARDWARE + immediate as Register % 64;
        match opcode.behavior {
            Behavior::Pause => self.pause = immediate & 15,
            Behavior::Wait(Wait::Arithmetic) => self.drains_arithmetic = immediate >> 12 == 0,
            Behavior::Wait(Wait::Everything) => self.drains_arithmetic = true,
            Behavior::Alu(alu) if alu.writes_exec() => self.write(Operand::Sgpr(EXEC), mask),
            Behavior::Branch(Condition::Zero(Tested::Vcc) | Condition::NotZero(Tested::Vcc)) => {
                self.read(Operand::Sgpr(VCC), mask, Role::Plain);
            }
            Behavior::System(System::GetRegister) => self.reads.push((hardware..hardware + 1, Role::Plain)),
            Behavior::System(System::SetRegister) => {
                self.reads.push((hardware..hardware + 1, Role::Plain));
                self.writes.push(hardware..hardware + 1);
            }
            Behavior::System(System::MessageWithReply) => self.counted_by.push(Counter::Reply),
            Behavior::System(System::MoveRelative(_) | System::Message) => self.read(Operand::Sgpr(M0), 1, Role::Index),
            _ => {}
        }
    }

    fn vector(&mut self, instruction: &Vector, wave: WaveSize) {
        use Special::{
            PermuteOtherRow, PermuteOtherRowByLane, PermuteRow, PermuteRowByLane, ReadFirstLane, ReadLane, SwapHalves,
            WriteLane,
        };
        let (opcode, mask) = (instruction.opcode, Type::Mask.registers(wave));
        self.name = opcode.name;
        self.unit = match opcode.special() {
            Some(Special::Matrix(matrix)) => Unit::Matrix(matrix),
            _ if opcode.has(Trait::Transcendental) => Unit::Transcendental,
            _ if opcode.has(Trait::DotProduct) => Unit::Dot,
            _ => Unit::Vector,
        };
        for (position, (&source, &of)) in instruction.sources.iter().zip(&opcode.sources).enumerate() {
            let role = match (position, opcode.special()) {
                (3, _) => Role::DivisionFlags,
                _ if of == Type::Mask => Role::Mask,
                (0, _) if instruction.dpp.is_some() => Role::OtherLanes,
                (0, Some(ReadLane | ReadFirstLane)) => Role::OneLane,
                (1, Some(ReadLane | WriteLane)) => Role::LaneSelect,
                (2, _) if matches!(self.unit, Unit::Dot | Unit::Matrix(_)) => Role::Sum,
                _ => Role::Plain,
            };
            self.read(source, of.registers(wave), role);
        }
        match opcode.special() {
            Some(ReadLane | ReadFirstLane | WriteLane) => self.read(Operand::Sgpr(EXEC), mask, Role::OneLane),
            Some(PermuteRow | PermuteOtherRow | PermuteRowByLane | PermuteOtherRowByLane | SwapHalves) => {
                self.read(Operand::Sgpr(EXEC), mask, Role::Permutation);
            }
            Some(Special::Matrix(_)) => self.read(Operand::Sgpr(EXEC), mask, Role::Mask),
            _ if instruction.dpp.is_some() => self.read(Operand::Sgpr(EXEC), mask, Role::OtherLanes),
            _ => {}
        }
        if let Some((result, of)) = instruction.result.zip(opcode.result) {
            self.write(result, of.registers(wave));
            let is_high = of.is_short()
                && !instruction.has_packed_modifiers()
                && instruction.modifiers.select & SELECT_RESULT != 0;
            self.shifts_result = is_high || instruction.sdwa.is_some_and(|sdwa| sdwa.result != Portion::WHOLE);
        }
        for slot in instruction.flags.into_iter().chain(opcode.has(Trait::WritesExec).then_some(EXEC)) {
            self.write(Operand::Sgpr(slot), mask);
        }
    }

    fn memory(&mut self, instruction: &Memory, machine: &Machine) {
        let vgprs = |group: Vgprs| group.first..group.end() as Register;
        (self.name, self.unit, self.drains_arithmetic) = (instruction.opcode.name, Unit::Memory, true);
        self.writes.extend(instruction.result.map(vgprs));
        let has_scalar_offset =
            matches!(&instruction.address, Address::Buffer(address) if !address.scalar_offset.is_constant());
        let can_be_late = !has_scalar_offset && matches!(instruction.address, Address::Flat(_) | Address::Buffer(_));
        for group in instruction.data.into_iter().flatten() {
            self.reads.push((vgprs(group), if group.count > 2 && can_be_late { Role::WideData } else { Role::Plain }));
        }
        self.reads.extend(instruction.address_vgprs().iter().map(|&group| (vgprs(group), Role::Plain)));
        if instruction.opcode.addressing == Addressing::LaneId || matches!(instruction.action, Action::LoadToLds(_)) {
            self.read(Operand::Sgpr(M0), 1, Role::Index);
        }

        let is_store = instruction.result.is_none() && (instruction.data[0].is_some() || instruction.writes_back());
        self.counted_by.push(match instruction.action {
            _ if is_store && !machine.is_cdna() => Counter::Store,
            Action::Sample { .. } if machine.family() == isa::Family::Gfx12 => Counter::Sample,
            Action::IntersectRay { .. } if machine.family() == isa::Family::Gfx12 => Counter::Bvh,
            _ => Counter::Load,
        });
        match &instruction.address {
            Address::None => self.counted_by.retain(|_| matches!(instruction.action, Action::Maintain(_))),
            Address::Lds(_) => self.counted_by = vec![Counter::Lds],
            Address::Scalar(address) => {
                (self.unit, self.counted_by, self.drains_arithmetic) = (Unit::Scalar, vec![Counter::Scalar], false);
                if let Action::Load(data) = instruction.action {
                    let words = if instruction.opcode.addressing == Addressing::Buffer { 4 } else { 2 };
                    self.read(Operand::Sgpr(address.base), words, Role::Plain);
                    self.read(Operand::Sgpr(address.offset_register), 1, Role::Plain);
                    self.write(Operand::Sgpr(address.target), data.bytes.div_ceil(4));
                } else if let Action::Clock { .. } = instruction.action {
                    self.write(Operand::Sgpr(address.target), 2);
                }
            }
            Address::Flat(address) => {
                self.counted_by.extend((address.segment == Segment::Flat).then_some(Counter::Lds));
                let words = if address.segment == Segment::Scratch { 1 } else { 2 };
                self.read(Operand::Sgpr(address.sgpr.unwrap_or(NULL)), words, Role::Address);
            }
            Address::Buffer(address) => {
                self.read(Operand::Sgpr(address.descriptor), 4, Role::Address);
                self.read(address.scalar_offset, 1, Role::Address);
            }
            Address::Image(address) => {
                let words = if let Action::IntersectRay { .. } = instruction.action { 4 } else { 8 };
                self.read(Operand::Sgpr(address.descriptor), words, Role::Address);
                self.read(Operand::Sgpr(address.sampler.unwrap_or(NULL)), 4, Role::Address);
            }
        }
    }
}

fn registers(operand: Operand, count: u8) -> Option<Range<Register>> {
    let first = match operand {
        Operand::Vgpr(first) => first,
        Operand::Sgpr(slot) if slot != NULL => FIRST_SCALAR + Register::from(slot),
        _ => return None,
    };
    Some(first..first + Register::from(count))
}
