//! Vector instructions that do not work lane by lane, or whose registers depend on M0.

use isa::Machine;
use isa::bits::join;
use isa::decode::operand::{Operand, scalar_input};
use isa::decode::vector::{SELECT_RESULT, Vector};
use isa::host::Cpu;
use isa::lanes::{Clamp, Type};
use isa::meaning::integer::{Integer, masked_sad};
use isa::meaning::vector::{Relative, Special};
use isa::registers::{M0, Registers, Row, Vgpr, WaveSize, row_of, set_bits};

#[inline(always)]
pub fn run(registers: &mut Registers, instruction: &Vector, machine: &Machine, cpu: Cpu) {
    let result = instruction.result.and_then(Operand::vgpr).unwrap_or(0);
    match instruction.opcode.special() {
        // These have steps of their own.
        None | Some(Special::Nothing | Special::Matrix(_)) => {}
        Some(Special::ReadFirstLane | Special::ReadLane | Special::WriteLane) => {}
        Some(Special::PermuteRow | Special::PermuteRowByLane) => {}
        Some(Special::PermuteOtherRow | Special::PermuteOtherRowByLane) => {}
        Some(Special::SwapHalves) => {
            if registers.size == WaveSize::Wave64 {
                let swapped = [1, 0].map(|half| source_row(registers, instruction, 0, half));
                for (half, values) in swapped.iter().enumerate() {
                    let active = registers.exec_half(half);
                    cpu.assign(&mut registers.rows[row_of(result, half)], values, active);
                }
            }
        }
        Some(Special::SwapGroups(lanes)) => {
            swap_groups(registers, instruction.sources[0].vgpr().unwrap_or(0), result, lanes.into())
        }
        Some(Special::Swap) => swap(registers, instruction, instruction.sources[0].vgpr().unwrap_or(0), result),
        Some(Special::SwapRelative) => {
            if let (Some(from), Some(to)) =
                indexed(registers, instruction, Relative::Split.offsets(registers.scalar(M0)))
            {
                swap(registers, instruction, from, to);
            }
        }
        Some(Special::MoveRelative(relative)) => {
            // CDNA has its mode of indexing in the upper bits.
            let index = registers.scalar(M0) & if machine.is_cdna() { 0xff } else { u32::MAX };
            move_relative(registers, instruction, relative.offsets(index), cpu);
        }
        Some(Special::QuadSad) => quad_sad(registers, instruction, result),
    }
}

/// One lane of a source of at most 64 bits.
fn source(registers: &Registers, instruction: &Vector, position: usize, lane: usize) -> u64 {
    let of = instruction.opcode.sources[position];
    match instruction.sources[position] {
        Operand::Vgpr(vgpr) if of == Type::U64 => join(registers.lane(vgpr, lane), registers.lane(vgpr + 1, lane)),
        Operand::Vgpr(vgpr) => registers.lane(vgpr, lane).into(),
        operand => registers.read(scalar_input(operand, of, registers.size)),
    }
}

/// One half of a source of 32 bits.
#[inline(always)]
fn source_row(registers: &Registers, instruction: &Vector, position: usize, half: usize) -> Row {
    match instruction.sources[position] {
        Operand::Vgpr(vgpr) => registers.rows[row_of(vgpr, half)],
        _ => Row::splat(source(registers, instruction, position, 0) as u32),
    }
}

/// Exchanges the even groups of lanes of `source` with the odd ones of `result`. Only active lanes are written.
fn swap_groups(registers: &mut Registers, source: Vgpr, result: Vgpr, lanes: usize) {
    let active = registers.exec();
    for even in (0..registers.size.lanes()).filter(|lane| lane & lanes == 0) {
        let odd = even + lanes;
        for (vgpr, lane, value) in
            [(source, even, registers.lane(result, odd)), (result, odd, registers.lane(source, even))]
        {
            if active >> lane & 1 != 0 {
                registers.set_lane(vgpr, lane, value);
            }
        }
    }
}

/// Swaps two VGPRs, or the halves of them that a 16-bit instruction selects.
fn swap(registers: &mut Registers, instruction: &Vector, a: Vgpr, b: Vgpr) {
    let mask = if instruction.opcode.sources[0].is_short() { 0xffff } else { u32::MAX };
    let [a_shift, b_shift] = [1, SELECT_RESULT].map(|bit| if instruction.modifiers.select & bit != 0 { 16 } else { 0 });
    for lane in set_bits(registers.exec()) {
        let difference = (registers.lane(a, lane) >> a_shift ^ registers.lane(b, lane) >> b_shift) & mask;
        registers.set_lane(a, lane, registers.lane(a, lane) ^ difference << a_shift);
        registers.set_lane(b, lane, registers.lane(b, lane) ^ difference << b_shift);
    }
}

/// The source's VGPR and the result's with their offsets added, each if the wave has it.
fn indexed(
    registers: &Registers,
    instruction: &Vector,
    (source_offset, result_offset): (u32, u32),
) -> (Option<Vgpr>, Option<Vgpr>) {
    let shifted = |operand: Option<Operand>, offset: u32| {
        let vgpr = usize::from(operand?.vgpr()?) + offset as usize;
        (vgpr < registers.counts[0]).then_some(vgpr as Vgpr)
    };
    (shifted(Some(instruction.sources[0]), source_offset), shifted(instruction.result, result_offset))
}

/// A source out of range reads v0, and a write out of range is dropped.
#[inline(always)]
fn move_relative(registers: &mut Registers, instruction: &Vector, offsets: (u32, u32), cpu: Cpu) {
    let (from, Some(to)) = indexed(registers, instruction, offsets) else { return };
    for half in 0..registers.size.halves() {
        let value = match instruction.sources[0] {
            Operand::Vgpr(_) => registers.rows[row_of(from.unwrap_or(0), half)],
            _ => Row::splat(source(registers, instruction, 0, 0) as u32),
        };
        let active = registers.exec_half(half);
        cpu.assign(&mut registers.rows[row_of(to, half)], &value, active);
    }
}

fn quad_sad(registers: &mut Registers, instruction: &Vector, result: Vgpr) {
    let sums = instruction.sources[2].vgpr().unwrap_or(0);
    for lane in set_bits(registers.exec()) {
        let [data, reference] = [0, 1].map(|position| source(registers, instruction, position, lane));
        let values = [0, 1, 2, 3].map(|window| {
            let added = masked_sad((data >> (8 * window)) as u32, reference as u32);
            registers.lane(sums + window, lane).plus(added, Clamp(instruction.modifiers.clamp))
        });
        for (window, value) in (0..).zip(values) {
            registers.set_lane(result + window, lane, value);
        }
    }
}
