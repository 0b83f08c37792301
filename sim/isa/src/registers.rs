//! A wave's registers.
//!
//! Both files have a few slots beyond the architectural ones, so that the executor treats a null
//! register, a constant and an intermediate value like any other register.

use std::ops::{Deref, DerefMut};

use crate::bits::join;
use crate::float::Mode;

/// The lanes that are computed together. A wave64 runs as two such halves.
pub const LANES: usize = 32;

// The slots of the scalar registers are RDNA3's codes for them.
pub const VCC: u8 = 106;
pub const FIRST_TTMP: u8 = 108;
pub const NULL: u8 = 124;
pub const M0: u8 = 125;
pub const EXEC: u8 = 126;
pub const SCC: u8 = 128;
/// Always 0.
pub const ZERO: u8 = 129;
/// Always all ones.
pub const ONES: u8 = 130;
/// Takes the writes that have no effect.
pub const SINK: u8 = 131;
/// Always 1.
pub const ONE: u8 = 132;
/// The first of four slots for intermediate values.
pub const TEMPORARY: u8 = 133;

/// Rows for intermediate values. They come before the VGPRs.
pub const TEMPORARY_ROWS: usize = 44;

/// A vector register. The accumulation registers of CDNA follow the 256 ordinary ones.
pub type Vgpr = u16;
pub const FIRST_ACCUMULATOR: Vgpr = 256;
pub const MAX_VGPRS: usize = 512;

/// What uninitialised storage holds. As an `f32` it is normal, so the host computes on it quickly.
pub const GARBAGE: u32 = 0xDEAD_BEA1;

/// The number of work-items in a wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WaveSize {
    #[default]
    Wave32,
    Wave64,
}

impl WaveSize {
    #[inline(always)]
    pub fn halves(self) -> usize {
        match self {
            Self::Wave32 => 1,
            Self::Wave64 => 2,
        }
    }

    #[inline(always)]
    pub fn lanes(self) -> usize {
        self.halves() * LANES
    }
}

/// One VGPR of 32 lanes.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Row(pub [u32; LANES]);

impl Row {
    #[inline(always)]
    pub const fn splat(value: u32) -> Self {
        Self([value; LANES])
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The index in [`Registers::rows`] of one half of a VGPR.
#[inline(always)]
pub fn row_of(vgpr: Vgpr, half: usize) -> usize {
    TEMPORARY_ROWS + half * MAX_VGPRS + usize::from(vgpr)
}

/// The positions of the set bits of `mask`, lowest first.
#[inline(always)]
pub fn set_bits(mask: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut rest = mask.into();
    std::iter::from_fn(move || {
        let lane = (rest != 0).then(|| rest.trailing_zeros() as usize);
        rest &= rest.wrapping_sub(1);
        lane
    })
}

/// A value for each lane. Unlike `array::from_fn`, it is sure to be inlined, and so vectorised.
#[inline(always)]
pub fn for_lanes<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// A mask of the lanes for which `test` holds.
#[inline(always)]
pub fn mask_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// The slots that hold the two words of a scalar.
#[derive(Clone, Copy)]
pub struct Slots {
    pub low: u8,
    pub high: u8,
}

/// A scalar input: registers or a constant, with the other one zero.
#[derive(Clone, Copy)]
pub struct ScalarInput {
    pub slots: Slots,
    pub constant: u64,
}

impl ScalarInput {
    pub fn constant(constant: u64) -> Self {
        Self { slots: Slots { low: ZERO, high: ZERO }, constant }
    }

    pub fn slots(low: u8, high: u8) -> Self {
        Self { slots: Slots { low, high }, constant: 0 }
    }
}

#[repr(C, align(64))]
pub struct Registers {
    /// Indexed by the operand's code. The size spares a `u8` index its bounds check.
    scalars: [u32; 256],
    pub rows: Vec<Row>,
    pub mode: Mode,
    pub size: WaveSize,
    /// The ordinary and the accumulation registers that the kernel asked for.
    pub counts: [usize; 2],
}

impl Default for Registers {
    fn default() -> Self {
        let mut scalars = [0; 256];
        scalars[usize::from(ONES)] = u32::MAX;
        scalars[usize::from(ONE)] = 1;
        let (mode, size) = Default::default();
        Self { rows: Vec::new(), scalars, mode, size, counts: [0; 2] }
    }
}

impl Registers {
    /// Prepares for a new wave, whose registers hold garbage.
    #[inline(always)]
    pub fn reset(&mut self, size: WaveSize, counts: [usize; 2], mode: Mode) {
        (self.size, self.counts, self.mode) = (size, counts, mode);
        let end = if counts[1] > 0 { usize::from(FIRST_ACCUMULATOR) + counts[1] } else { counts[0] };
        self.rows.resize(self.rows.len().max(row_of(0, size.halves() - 1) + end), Row::default());
        let garbage = Row(for_lanes(|lane| GARBAGE + lane as u32));
        for half in 0..size.halves() {
            self.rows[row_of(0, half)..][..counts[0]].fill(garbage);
            if counts[1] > 0 {
                self.rows[row_of(FIRST_ACCUMULATOR, half)..][..counts[1]].fill(garbage);
            }
        }
        self.scalars[..usize::from(FIRST_TTMP)].fill(GARBAGE);
        self.set_scalar(M0, GARBAGE);
        self.set_scalar(SCC, 0);
    }

    #[inline(always)]
    pub fn scalar(&self, slot: u8) -> u32 {
        self.scalars[usize::from(slot)]
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, slot: u8, value: u32) {
        self.scalars[usize::from(slot)] = value;
    }

    #[inline(always)]
    pub fn read(&self, input: ScalarInput) -> u64 {
        let Slots { low, high } = input.slots;
        u64::from(self.scalar(low)) | u64::from(self.scalar(high)) << 32 | input.constant
    }

    #[inline(always)]
    pub fn write(&mut self, slots: Slots, value: u64) {
        self.set_scalar(slots.low, value as u32);
        self.set_scalar(slots.high, (value >> 32) as u32);
    }

    /// The active lanes of one half.
    #[inline(always)]
    pub fn exec_half(&self, half: usize) -> u32 {
        self.scalar(EXEC + half as u8)
    }

    /// The active lanes of the whole wave.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        join(self.exec_half(0), if self.size == WaveSize::Wave64 { self.exec_half(1) } else { 0 })
    }

    /// The lowest active lane, or lane 0 if none is active.
    #[inline(always)]
    pub fn first_lane(&self) -> usize {
        set_bits(self.exec()).next().unwrap_or(0)
    }

    /// One lane of a VGPR, counted over the whole wave.
    #[inline(always)]
    pub fn lane(&self, vgpr: Vgpr, lane: usize) -> u32 {
        self.rows[row_of(vgpr, lane / LANES)][lane % LANES]
    }

    #[inline(always)]
    pub fn set_lane(&mut self, vgpr: Vgpr, lane: usize, value: u32) {
        self.rows[row_of(vgpr, lane / LANES)][lane % LANES] = value;
    }
}
