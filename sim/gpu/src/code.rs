//! The lowered blocks of an executable allocation, made when first reached.

use std::sync::OnceLock;

use isa::float::Mode;
use isa::registers::WaveSize;

use crate::Allocation;
use crate::lower::{Block, Target, lower_block};

/// The table of blocks is allocated in pages, since most of a large library never runs.
const PAGE_WORDS: usize = 256;

type Page = OnceLock<Box<[OnceLock<Box<Block>>; PAGE_WORDS]>>;
type Table = OnceLock<Box<[Page]>>;

pub struct Code {
    base: u64,
    backing: u64,
    size: u64,
    /// A table for each wave size and denormal mode, without and with the checks for hazards. Code is for one machine.
    tables: [[[Table; Mode::DENORMAL_MODES]; 2]; 2],
}

impl Code {
    pub fn new(&Allocation { base, backing, size, mapped_size, .. }: &Allocation) -> Self {
        Self { base, backing, size: size.min(mapped_size), tables: Default::default() }
    }

    /// Whether an instruction can start at `pc`.
    #[inline(always)]
    pub fn holds(&self, pc: u64) -> bool {
        pc.is_multiple_of(4) && pc >= self.base && self.size.saturating_sub(pc - self.base) >= 4
    }

    /// The block that starts at `pc`, if that is in this code.
    ///
    /// # Safety
    /// The allocation is still valid.
    #[inline(always)]
    pub unsafe fn block(&self, pc: u64, target: Target, wave: WaveSize, mode: Mode) -> Option<&Block> {
        if !self.holds(pc) {
            return None;
        }
        let word = (pc - self.base) as usize / 4;
        let table = self.tables[usize::from(target.checks_hazards)][wave.halves() - 1][mode.denormals()]
            .get_or_init(|| (0..=self.size as usize / 4 / PAGE_WORDS).map(|_| Page::new()).collect());
        let page = table[word / PAGE_WORDS].get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_WORDS]));
        Some(page[word % PAGE_WORDS].get_or_init(|| {
            // SAFETY: the word is aligned and lies in the allocation, which the caller vouches for.
            let fetch = |at| self.holds(at).then(|| unsafe { ((at - self.base + self.backing) as *const u32).read() });
            Box::new(lower_block(pc, target, wave, mode, fetch))
        }))
    }
}
