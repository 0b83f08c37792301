//! The matrix unit as `mma` uses it, with the moves between lanes that its layout takes.

use super::assembly::through_assembly;
use super::{MatrixUnit, Seating};
use crate::llvm::{Builder, I1, I32, IntoVal, Val};
use crate::processor::WaveSize;

/// Lanes and threads are numbered within one warp, or within the wave if the unit spans two.
#[derive(Clone, Copy)]
pub struct MmaUnit {
    pub hardware: &'static dyn MatrixUnit,
    pub(super) wave: WaveSize,
    /// Whether the kernel's threads have the seating that suits the hardware. Otherwise each value is sent to its seat.
    pub is_seated: bool,
}

impl MmaUnit {
    pub fn seating(self) -> Seating {
        if self.hardware.warps() == 2 { Seating::MIXED_WARPS } else { Seating::SPLIT_QUADS }
    }

    pub fn lane(self, b: &Builder) -> Val {
        b.and(self.wave.lane(b), 32 * self.hardware.warps() - 1)
    }

    /// The thread whose seat this lane is.
    pub fn thread(self, b: &Builder) -> Val {
        self.seating().map(b, self.lane(b))
    }

    pub fn read_lane(self, b: &Builder, value: Val, lane: Val) -> Val {
        let is_within_warp = self.wave == WaveSize::Wave64 && self.hardware.warps() == 1;
        permute(b, value, if is_within_warp { b.or(lane, b.and(self.wave.lane(b), 32)) } else { lane })
    }

    pub fn read_thread(self, b: &Builder, value: Val, thread: Val) -> Val {
        self.read_lane(b, value, if self.is_seated { self.seating().map(b, thread) } else { thread })
    }

    /// Sends each thread's value to its seat, or back.
    pub fn reseat(self, b: &Builder, value: Val) -> Val {
        if self.is_seated || value.constant().is_some() { value } else { self.read_lane(b, value, self.thread(b)) }
    }

    /// Of two neighbouring lanes, the even one gets the `first` values of both, and the odd one the `second`.
    pub fn exchange(self, b: &Builder, [first, second]: [Val; 2]) -> [Val; 2] {
        const SWAP_NEIGHBOURS: u32 = 0b10_11_00_01;
        const ALL: u32 = 15;
        if first == second && first.constant().is_some() {
            return [first, second];
        }
        let is_odd = b.ne(b.and(self.wave.lane(b), 1), 0);
        let own_or_neighbours = |own: Val, other: Val, takes: Val| {
            let operands = [I32.undefined(), other, SWAP_NEIGHBOURS.of(I32), ALL.of(I32), ALL.of(I32), true.of(I1)];
            let neighbours = b.intrinsic("amdgcn.update.dpp", &operands);
            match self.wave {
                // On RDNA, LLVM makes one instruction of the move and a choice of bytes, but not of it and a plain choice.
                WaveSize::Wave32 => {
                    let bytes = through_assembly(b, b.select(takes, 0x0706_0504.of(I32), 0x0302_0100), 'v', "");
                    b.call(I32, "llvm.amdgcn.perm", &[neighbours, own, bytes])
                }
                WaveSize::Wave64 => b.select(takes, neighbours, own),
            }
        };
        [own_or_neighbours(first, second, is_odd), own_or_neighbours(second, first, b.not(is_odd))]
    }
}

impl WaveSize {
    /// The hardware's number for the lane.
    pub(super) fn lane(self, b: &Builder) -> Val {
        let low = b.call(I32, "llvm.amdgcn.mbcnt.lo", &[(-1).of(I32), 0.of(I32)]);
        if self == Self::Wave64 { b.call(I32, "llvm.amdgcn.mbcnt.hi", &[(-1).of(I32), low]) } else { low }
    }
}

/// The value of a lane of the wave.
pub(super) fn permute(b: &Builder, value: Val, lane: Val) -> Val {
    b.call(I32, "llvm.amdgcn.ds.bpermute", &[b.shl(lane, 2), value])
}
