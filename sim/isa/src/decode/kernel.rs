//! The 64 bytes that describe a kernel, as LLVM's AMDGPU guide lays them out.

use std::ops::Range;

use crate::bits::{Word, join};
use crate::encoding::Family;
use crate::float::Mode;
use crate::machine::Machine;
use crate::registers::WaveSize;

/// Code that is given arguments in registers starts with this many bytes that load them, for older firmware.
const PRELOAD_PROLOGUE: u64 = 256;

pub struct KernelDescriptor {
    /// From the descriptor to the first instruction.
    pub entry_offset: u64,
    pub wave_size: WaveSize,
    /// The ordinary vector registers, and the accumulation registers.
    pub register_counts: [usize; 2],
    /// The bytes for each work-item, without a dynamic stack.
    pub scratch_size: u32,
    pub mode: Mode,
    /// Which values the first SGPRs get: the scratch buffer, the packet, the queue, the arguments, the dispatch's id,
    /// the base of scratch, and its size.
    pub user_values: [bool; 7],
    /// The words of the arguments that follow those.
    pub preloaded: Range<u32>,
    /// It may be more than the values take.
    pub user_sgpr_count: u8,
    /// Which values follow: the workgroup's three coordinates, the wave's place in it, and its offset into scratch.
    pub system_values: [bool; 5],
    /// The coordinates that a work-item gets: 1 to 3.
    pub work_item_axes: usize,
    /// Whether the waves of a workgroup may be spread over two compute units.
    pub spans_two_units: bool,
}

impl KernelDescriptor {
    pub const WORDS: usize = 16;

    pub fn read(machine: &Machine, words: [u32; Self::WORDS]) -> Self {
        let [resources3, resources1, resources2, properties] = [11, 12, 13, 14].map(|word| Word(words[word]));
        let wave_size = if properties.bit(10) { machine.wave } else { WaveSize::Wave64 };
        let granules = resources1.field(0, 6) as usize + 1;
        let (register_counts, preloaded) = if machine.is_cdna() {
            let ordinary = (4 * (resources3.field(0, 6) as usize + 1)).min(8 * granules);
            let first = properties.field(23, 9);
            ([ordinary, (8 * granules - ordinary).min(256)], first..first + properties.field(16, 7))
        } else {
            ([(8 * granules / wave_size.halves()).min(256), 0], 0..0)
        };

        let flag = |position, bit| if resources1.bit(position) { bit } else { 0 };
        let nan_handling = match machine.family() {
            Family::Gfx12 => Mode::DX10_CLAMP,
            _ => flag(21, Mode::DX10_CLAMP) | flag(23, Mode::IEEE),
        };
        let [x, y, z] = [7, 8, 9].map(|position| resources2.bit(position));
        Self {
            entry_offset: join(words[4], words[5]).wrapping_add(if preloaded.is_empty() {
                0
            } else {
                PRELOAD_PROLOGUE
            }),
            wave_size,
            register_counts,
            scratch_size: words[1],
            mode: Mode(resources1.field(12, 8) | nan_handling | flag(26, Mode::F16_OVERFLOW) | machine.wired_mode),
            user_values: std::array::from_fn(|position| properties.bit(position as u32)),
            preloaded,
            user_sgpr_count: resources2.small(1, 5),
            system_values: [x, y, z, resources2.bit(10), resources2.bit(0) && machine.entry.has_scratch_buffer],
            work_item_axes: (resources2.field(11, 2) as usize + 1).min(3),
            spans_two_units: !machine.is_cdna() && resources1.bit(29),
        }
    }
}
