//! The short cut for a full wave that moves whole words, all at one address or one lane after the other.

use super::Request;
use super::check::permits;
use crate::Space;
use crate::execute::Executor;
use crate::isa::memory::Action;
use crate::registers::{LANES, Row, for_lanes};

/// The distance from each lane's offset to the next, if it is the same throughout.
#[inline(always)]
pub fn stride_of(offsets: &Row) -> Option<u64> {
    let stride = offsets[1].wrapping_sub(offsets[0]);
    let mut difference = 0;
    for lane in 0..LANES {
        difference |= offsets[lane] ^ offsets[0].wrapping_add(stride.wrapping_mul(lane as u32));
    }
    (difference == 0 && offsets[0] <= offsets[LANES - 1]).then_some(stride.into())
}

impl Executor<'_, '_> {
    /// Makes the access if the short cut applies and the access is valid. Says whether it did.
    #[inline(always)]
    pub(super) fn try_linear(
        &mut self,
        request: &Request,
        space: Space,
        first: u64,
        stride: u64,
        active: u32,
    ) -> bool {
        let size = request.size();
        let is_load = matches!(request.action, Action::Load(_));
        let fits_pattern = is_load && stride == 0
            || (is_load || matches!(request.action, Action::Store(_))) && stride == size;
        if !fits_pattern
            || size < 4
            || active != u32::MAX
            || request.is_poll
            || self.findings.is_some()
        {
            return false;
        }
        let span = stride * (LANES as u64 - 1) + size;
        let pointer = match space {
            Space::Lds if first + span <= self.lds.allocated_size() => self.lds.base() + first,
            Space::Global => match self.view.find(first) {
                Some(found) if found.maps(first, span) && permits(&found, request.operation()) => {
                    first
                }
                _ => return false,
            },
            _ => return false,
        };
        let rows =
            &mut self.wave.registers.rows[if is_load { request.loaded } else { request.data[0] }..];
        // SAFETY: the span has been checked, and the pinned view keeps the allocation alive.
        unsafe {
            match size / 4 {
                1 => copy::<1>(rows, pointer, is_load, stride),
                2 => copy::<2>(rows, pointer, is_load, stride),
                3 => copy::<3>(rows, pointer, is_load, stride),
                _ => copy::<4>(rows, pointer, is_load, stride),
            }
        }
        true
    }
}

/// # Safety
/// `pointer` is valid for `WORDS` words, and but for a broadcast for those of all lanes.
#[inline(always)]
unsafe fn copy<const WORDS: usize>(rows: &mut [Row], pointer: u64, is_load: bool, stride: u64) {
    let rows = &mut rows[..WORDS];
    let mut elements = [[0u32; WORDS]; LANES];
    if stride == 0 {
        // SAFETY: the caller's contract.
        let element = unsafe { (pointer as *const [u32; WORDS]).read_unaligned() };
        for word in 0..WORDS {
            rows[word] = Row::splat(element[word]);
        }
    } else if is_load {
        // SAFETY: the caller's contract.
        elements = unsafe { (pointer as *const [[u32; WORDS]; LANES]).read_unaligned() };
        for (word, row) in rows.iter_mut().enumerate() {
            *row = Row(for_lanes(|lane| elements[lane][word]));
        }
    } else {
        for lane in 0..LANES {
            for word in 0..WORDS {
                elements[lane][word] = rows[word][lane];
            }
        }
        // SAFETY: the caller's contract.
        unsafe { (pointer as *mut [[u32; WORDS]; LANES]).write_unaligned(elements) };
    }
}
