//! The short cut for a full wave that moves whole words, all at one address or one lane after the other.

use isa::meaning::memory::Action;
use isa::registers::{LANES, Row, for_lanes};

use super::Request;
use super::check::permits;
use crate::Space;
use crate::execute::Executor;

/// The offsets of the lanes for elements of 0 to 4 words. Reading them from a table keeps the
/// compiler from treating the first lanes apart, which would spoil the vector code.
static PROGRESSIONS: [Row; 5] = {
    let (mut rows, mut at) = ([Row::splat(0); 5], 0);
    while at < 5 * LANES {
        rows[at / LANES].0[at % LANES] = (4 * (at / LANES) * (at % LANES)) as u32;
        at += 1;
    }
    rows
};

/// The distance from each lane's offset to the next, if the short cut can take these offsets.
#[inline(always)]
pub fn linear_stride(request: &Request, offsets: &Row, active: u32) -> Option<u64> {
    let stride = u64::from(offsets[1].wrapping_sub(offsets[0]));
    let fits = match request.action {
        Action::Load(_) => (stride == 0 || stride == request.size()) && !request.is_poll,
        Action::Store(_) => stride == request.size(),
        _ => false,
    };
    if !fits || request.size() < 4 || active != u32::MAX || offsets[0] > offsets[LANES - 1] {
        return None;
    }
    let progression = &PROGRESSIONS[stride as usize / 4];
    is_uniform(&for_lanes(|lane| offsets[lane].wrapping_sub(progression[lane]))).then_some(stride)
}

#[inline(always)]
pub fn is_uniform(words: &[u32; LANES]) -> bool {
    let (mut all, mut any) = (u32::MAX, 0);
    for &word in words {
        (all, any) = (all & word, any | word);
    }
    all == any
}

impl Executor<'_, '_> {
    /// Makes the access if it is valid and no check watches. Says whether it did.
    #[inline(always)]
    pub(super) fn try_linear(&mut self, request: &Request, space: Space, first: u64, stride: u64) -> bool {
        let (size, is_load) = (request.size(), matches!(request.action, Action::Load(_)));
        let span = stride * (LANES as u64 - 1) + size;
        let pointer = match space {
            _ if self.is_watched => return false,
            Space::Lds if first + span <= self.common.lds.allocated_size() => self.common.lds.base() + first,
            Space::Global => match self.view.find(first) {
                Some(found) if found.maps(first, span) && permits(found, request.operation()) => {
                    found.host_address(first)
                }
                _ => return false,
            },
            _ => return false,
        };
        let rows = &mut self.wave.registers.rows[if is_load { request.loaded } else { request.data[0] }..];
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
