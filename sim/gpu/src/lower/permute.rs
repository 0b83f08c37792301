//! Lowers what moves values between lanes: DPP, `v_permlane16`, and the permutations of the LDS unit.

use isa::bits::Word;
use isa::decode::memory::{LdsAddress, Memory};
use isa::decode::operand::{Operand, scalar_input};
use isa::decode::vector::{Dpp, Pattern, Vector};
use isa::lanes::Type;
use isa::meaning::memory::Action;
use isa::meaning::vector::Special;
use isa::registers::{EXEC, LANES, SINK, ScalarInput, TEMPORARY, Vgpr, WaveSize, for_lanes, mask_where, row_of};

use super::{Lowering, OtherStep, Step};

/// The slots for the lanes of each half that DPP lets write.
pub const DPP_WRITERS: u8 = TEMPORARY;
/// The first of the rows that take what DPP fetches, two for each half.
pub const GATHERED: u16 = 0;

/// A fetch from lanes that are known beforehand.
pub struct Gather {
    /// The source's row in each half of the wave.
    pub from: [u16; 2],
    pub to: u16,
    /// Counted over the whole wave.
    pub sources: [u32; LANES],
    /// Whether each source is among its lane's 16. Then the first of `from` has them.
    pub is_near: bool,
    /// The lanes that have a source.
    pub in_range: u32,
    /// The lanes that the row and bank masks let write.
    pub enabled: u32,
    pub reads_zero: bool,
    pub fetches_inactive: bool,
    /// The slot that holds the active lanes, and the one that gets the lanes that write.
    pub exec: u8,
    pub writers: u8,
}

/// A fetch within each row of 16 lanes, or from the other row of its half.
pub struct PermuteRows {
    pub source: Vgpr,
    pub result: Vgpr,
    pub selectors: Selectors,
    pub is_crossed: bool,
    pub reads_zero: bool,
    pub fetches_inactive: bool,
}

pub enum Selectors {
    /// Four bits for each of 16 lanes.
    Fields([ScalarInput; 2]),
    /// A row for each half.
    Lanes([u16; 2]),
}

/// A permutation in which each lane gives the address of another.
pub struct Permute {
    pub addresses: Vgpr,
    pub offset: u16,
    pub data: Vgpr,
    pub result: Vgpr,
    pub crosses_halves: bool,
    pub fetches_inactive: bool,
}

impl Lowering {
    /// For one half of the wave. It reads 0 from an inactive lane, and lets all write.
    pub(super) fn plain_gather(
        &self,
        vgpr: Vgpr,
        half: usize,
        to: u16,
        source: impl Fn(usize) -> Option<usize>,
    ) -> Gather {
        let source = |lane: usize| source(half * LANES + lane);
        let is_near = (0..LANES).all(|lane| source(lane).is_none_or(|source| source / 16 == 2 * half + lane / 16));
        let halves = if is_near { [half; 2] } else { [0, self.wave.halves() - 1] };
        Gather {
            from: halves.map(|half| row_of(vgpr, half) as u16),
            to,
            sources: for_lanes(|lane| source(lane).unwrap_or(0) as u32),
            is_near,
            in_range: mask_where(|lane| source(lane).is_some()),
            enabled: u32::MAX,
            reads_zero: true,
            fetches_inactive: false,
            exec: EXEC + half as u8,
            writers: SINK,
        }
    }

    /// Fetches for both halves before either is computed, since lanes may read across them.
    pub(super) fn gather(&mut self, instruction: &Vector, dpp: Dpp) {
        let Some(vgpr) = instruction.sources[0].vgpr() else { return };
        let Dpp { reads_zero, fetches_inactive, .. } = dpp;
        for half in 0..self.wave.halves() {
            let enabled =
                mask_where(|lane| dpp.row_mask >> (2 * half + lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0);
            for word in 0..u16::from(instruction.opcode.sources[0].registers(self.wave)).min(2) {
                let source = |lane: usize| source_lane(dpp.pattern, lane as u8).map(usize::from);
                let plain = self.plain_gather(vgpr + word, half, GATHERED + 2 * half as u16 + word, source);
                let writers = DPP_WRITERS + half as u8;
                self.block.steps.push(Step::Gather(Box::new(Gather {
                    enabled,
                    reads_zero,
                    fetches_inactive,
                    writers,
                    ..plain
                })));
            }
        }
    }

    pub(super) fn permute_rows(&mut self, instruction: &Vector, special: Special) {
        let input = |position: usize| scalar_input(instruction.sources[position], Type::I32, self.wave);
        let selectors = match instruction.sources[1..] {
            [Operand::Vgpr(vgpr)] => Selectors::Lanes([0, 1].map(|half| row_of(vgpr, half) as u16)),
            [_] => {
                let ScalarInput { slots, constant } = input(1);
                Selectors::Lanes([self.splat(slots.low, constant as u32); 2])
            }
            _ => Selectors::Fields([1, 2].map(input)),
        };
        self.block.steps.push(Step::PermuteRows(PermuteRows {
            source: instruction.sources[0].vgpr().unwrap_or(0),
            result: instruction.result.and_then(Operand::vgpr).unwrap_or(0),
            selectors,
            is_crossed: matches!(special, Special::PermuteOtherRow | Special::PermuteOtherRowByLane),
            reads_zero: instruction.modifiers.select & 2 != 0,
            fetches_inactive: instruction.modifiers.select & 1 != 0,
        }));
    }

    pub(super) fn permute(&mut self, instruction: &Memory, &LdsAddress { vgpr, offset, .. }: &LdsAddress) {
        let Some((first, result)) = vgpr.zip(instruction.result).map(|(vgpr, result)| (vgpr.first, result.first))
        else {
            return;
        };
        let Some(data) = instruction.data[0].map(|data| data.first) else {
            return self.swizzle(first, result, Word(offset.into()));
        };
        let crosses_halves = self.target.machine.permutes_whole_wave && self.wave == WaveSize::Wave64;
        let step = Permute { addresses: first, offset, data, result, crosses_halves, fetches_inactive: false };
        match instruction.action {
            Action::BackwardPermute { fetches_inactive } => {
                self.block.steps.push(Step::Pull(Permute { fetches_inactive, ..step }))
            }
            _ => self.push(OtherStep::Push(step)),
        }
    }

    fn swizzle(&mut self, source: Vgpr, result: Vgpr, pattern: Word) {
        for half in 0..self.wave.halves() {
            let origin =
                |lane: usize| Some(half * LANES + swizzle_source(pattern, (lane % LANES) as u32) as usize % LANES);
            self.block.steps.push(Step::Gather(Box::new(self.plain_gather(source, half, GATHERED, origin))));
            self.copy_row(GATHERED, row_of(result, half) as u16, EXEC + half as u8);
        }
    }
}

fn swizzle_source(pattern: Word, lane: u32) -> u32 {
    let mask = pattern.field(0, 5);
    match pattern.0 {
        0xe000.. => (lane.reverse_bits() >> 27 >> mask.count_ones()) | lane & mask,
        0xc000.. => {
            let by = pattern.field(5, 5);
            lane & mask | (if pattern.bit(10) { lane + 32 - by } else { lane + by }) & !mask
        }
        0x8000.. => lane & !3 | pattern.field(2 * (lane & 3), 2),
        _ => (lane & mask | pattern.field(5, 5)) ^ pattern.field(10, 5),
    }
}

/// The lane of the wave that `lane` reads, if there is one.
fn source_lane(pattern: Pattern, lane: u8) -> Option<u8> {
    let (row, column) = (lane & !15, lane & 15);
    let in_row = match pattern {
        Pattern::Eights(selectors) => column & 8 | (selectors >> (3 * (column & 7))) as u8 & 7,
        Pattern::Quads(selectors) => column & 12 | selectors >> (2 * (column & 3)) & 3,
        Pattern::ShiftLeft(by) => column + by,
        Pattern::ShiftRight(by) => column.wrapping_sub(by),
        Pattern::RotateRight(by) => column.wrapping_sub(by) & 15,
        Pattern::Mirror => column ^ 15,
        Pattern::HalfMirror => column ^ 7,
        Pattern::Share(source) => source,
        Pattern::Xor(mask) => column ^ mask,
        Pattern::WaveLeft { wraps } => return (wraps || lane < 63).then_some((lane + 1) % 64),
        Pattern::WaveRight { wraps } => return (wraps || lane > 0).then_some((lane + 63) % 64),
        Pattern::Broadcast15 => return row.checked_sub(1),
        Pattern::Broadcast31 => return (lane >= 32).then_some(31),
    };
    (in_row < 16).then_some(row | in_row)
}
