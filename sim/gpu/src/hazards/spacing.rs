//! The distances that software must keep between instructions.
//!
//! CDNA's are the tables of wait states in its manuals. RDNA's come from the manuals' rule for WMMA, and from the two
//! errata that LLVM guards against on the simulated processors.

use std::ops::Range;

use isa::machine::Timing::{self, Cdna2, Cdna3, Cdna4};
use isa::meaning::vector::{Element, Matrix};
use isa::registers::{EXEC, M0};

use super::{Found, name_of};
use crate::Hazard;
use crate::lower::effects::{Effects, FIRST_HARDWARE, FIRST_SCALAR, REGISTERS, Register, Role, Unit};

/// No rule reaches further than this.
const HORIZON: u64 = 32;

pub struct Spacing {
    now: Clock,
    /// The last time at which all results of vector arithmetic were known to be written.
    drained: u64,
    /// The wait state at which the matrix core takes its next instruction.
    matrix_core_free: u64,
    writes: Vec<Write>,
    /// For each register, the last instruction that goes on reading it after it has issued.
    readers: Vec<Reader>,
}

/// Counts wait states, vector instructions, and those among them that are transcendental.
#[derive(Clone, Copy, Default)]
struct Clock {
    states: u64,
    vector: u64,
    transcendental: u64,
}

/// The last write of a register.
#[derive(Clone, Copy, Default)]
struct Write {
    pc: u64,
    name: &'static str,
    unit: Unit,
    is_shifted: bool,
    /// The first of the registers that it wrote together, and their end.
    group: [Register; 2],
    /// The clock just after it.
    at: Clock,
}

#[derive(Clone, Copy, Default)]
struct Reader {
    pc: u64,
    at: u64,
    /// The wait states before vector arithmetic may write the register.
    needed: u32,
}

impl Default for Spacing {
    fn default() -> Self {
        Self {
            now: Clock::default(),
            drained: 0,
            matrix_core_free: 0,
            writes: vec![Write::default(); REGISTERS],
            readers: vec![Reader::default(); REGISTERS],
        }
    }
}

impl Spacing {
    pub fn reset(&mut self) {
        self.now.states += HORIZON;
        self.now.vector += HORIZON;
    }

    pub fn issue(&mut self, timing: Timing, effects: &Effects) -> Option<Found> {
        let is_cdna = matches!(timing, Cdna2 | Cdna3 | Cdna4);
        // An MFMA waits for the one before it. AMD's own kernels count on the time that this takes.
        if let (Unit::Matrix(matrix), true) = (effects.unit, is_cdna) {
            self.now.states = self.now.states.max(self.matrix_core_free);
            self.matrix_core_free = self.now.states + u64::from(matrix.passes(timing));
        }
        let found = if is_cdna { self.check_cdna(timing, effects) } else { self.check_rdna(timing, effects) };

        self.now.states += 1 + u64::from(effects.pause);
        self.now.vector += u64::from(effects.unit.is_vector_arithmetic());
        self.now.transcendental += u64::from(effects.unit == Unit::Transcendental);
        if effects.drains_arithmetic {
            self.drained = self.now.states;
        }
        let Effects { pc, name, unit, shifts_result: is_shifted, .. } = *effects;
        for range in &effects.writes {
            let write = Write { pc, name, unit, is_shifted, group: [range.start, range.end], at: self.now };
            self.writes[usize::from(range.start)..range.end.into()].fill(write);
        }
        for (range, role) in effects.reads.iter().filter(|_| is_cdna) {
            let needed = match (role, unit) {
                (Role::WideData, _) => 1 + u32::from(timing != Cdna2),
                (Role::Sum, Unit::Matrix(matrix)) if matrix.is_xdl(timing) => matrix.passes(timing) - 1,
                _ => continue,
            };
            self.readers[usize::from(range.start)..range.end.into()].fill(Reader { pc, at: self.now.states, needed });
        }
        found
    }

    fn check_cdna(&self, timing: Timing, effects: &Effects) -> Option<Found> {
        let lacking = |register: Register, at: u64, needed: u32, pc: u64| {
            let given = self.now.states - at;
            (given < needed.into())
                .then(|| (Hazard::WaitStates { register: name_of(register), given: given as u32, needed }, pc))
        };
        let read = |(range, role): &(Range<Register>, Role)| {
            range.clone().find_map(|register| {
                let write = &self.writes[usize::from(register)];
                lacking(
                    register,
                    write.at.states,
                    states_before_read(timing, write, effects, register, range, *role),
                    write.pc,
                )
            })
        };
        let overwrite = |register: Register| {
            let (write, reader) = (&self.writes[usize::from(register)], &self.readers[usize::from(register)]);
            let needed = match write.unit {
                Unit::Matrix(matrix) => result_states(timing, matrix, effects.unit),
                Unit::Dot if write.name != effects.name => 3,
                _ => 0,
            };
            lacking(register, write.at.states, needed, write.pc)
                .or_else(|| lacking(register, reader.at, reader.needed, reader.pc))
        };
        let is_plain_arithmetic = effects.unit.is_vector_arithmetic() && !matches!(effects.unit, Unit::Matrix(_));
        let mut overwritten = effects.writes.iter().filter(|_| is_plain_arithmetic).cloned().flatten();
        effects.reads.iter().find_map(read).or_else(|| overwritten.find_map(overwrite))
    }

    fn check_rdna(&self, timing: Timing, effects: &Effects) -> Option<Found> {
        let check = |register: Register, role: Role| {
            let write = &self.writes[usize::from(register)];
            let between = self.now.vector - write.at.vector;
            let cause = match (write.unit, effects.unit) {
                (Unit::Matrix(_), Unit::Matrix(_)) if role == Role::Plain && between == 0 => {
                    "a matrix product has written it"
                }
                (Unit::Vector, _) if role == Role::Permutation && between == 0 && timing != Timing::Rdna2 => {
                    "a comparison has written it"
                }
                (Unit::Transcendental, unit)
                    if timing == Timing::Rdna3
                        && unit.is_vector_arithmetic()
                        && between <= 5
                        && self.now.transcendental - write.at.transcendental <= 1
                        && self.drained < write.at.states =>
                {
                    "a transcendental instruction has written it"
                }
                _ => return None,
            };
            Some((Hazard::TooSoon { register: name_of(register), cause }, write.pc))
        };
        effects.reads.iter().find_map(|(range, role)| range.clone().find_map(|register| check(register, *role)))
    }
}

/// The wait states between a write and an instruction that reads `register` as a part of `range`.
fn states_before_read(
    timing: Timing,
    write: &Write,
    reader: &Effects,
    register: Register,
    range: &Range<Register>,
    role: Role,
) -> u32 {
    let from_cdna3 = |states: u32| if timing == Cdna2 { 0 } else { states };
    if register >= FIRST_HARDWARE {
        return 2;
    }
    if !write.unit.is_vector_arithmetic() {
        return u32::from(role == Role::Index && register == FIRST_SCALAR + Register::from(M0));
    }
    if register >= FIRST_SCALAR {
        let is_exec = register >= FIRST_SCALAR + Register::from(EXEC);
        return match (role, reader.unit) {
            (Role::Address | Role::OtherLanes, _) => 5,
            (Role::LaneSelect | Role::DivisionFlags, _) => 4,
            (Role::Mask, Unit::Matrix(_)) if is_exec => 4,
            (Role::OneLane, _) => from_cdna3(4),
            (Role::Plain, unit) if unit.is_vector_arithmetic() => from_cdna3(2),
            _ => 0,
        };
    }
    match (write.unit, reader.unit, role) {
        (Unit::Matrix(matrix), Unit::Matrix(_), Role::Sum)
            if write.group == [range.start, range.end] || matrix.sum == Element::F64 =>
        {
            0
        }
        (Unit::Matrix(matrix), Unit::Matrix(_), Role::Sum) => matrix.passes(timing),
        (Unit::Matrix(matrix), unit, _) => result_states(timing, matrix, unit),
        (Unit::Dot, _, Role::Sum) if write.name == reader.name => 0,
        (Unit::Dot, _, _) => 3,
        (_, Unit::Matrix(_), _) | (_, _, Role::OtherLanes) => 2,
        (_, _, Role::OneLane) => from_cdna3(1),
        (Unit::Transcendental, Unit::Vector | Unit::Dot, _) => from_cdna3(1),
        (_, unit, _) if write.is_shifted && unit.is_vector_arithmetic() => from_cdna3(1),
        _ => 0,
    }
}

/// The wait states before the result of an MFMA can be used, other than as the next one's sum.
fn result_states(timing: Timing, matrix: Matrix, user: Unit) -> u32 {
    let passes = matrix.passes(timing);
    match (matrix.sum, matrix.side, user) {
        (Element::F64, 4, Unit::Memory) => 9,
        (Element::F64, 4, _) => 6,
        (Element::F64, _, Unit::Memory) => 18,
        (Element::F64, _, _) => 11,
        _ if !matrix.is_xdl(timing) => passes + 2,
        _ => passes + 3 + u32::from(timing == Cdna4 && passes > 2),
    }
}
