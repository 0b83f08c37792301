//! From the addresses and image handles of one run to those of another.

use std::collections::BTreeMap;

/// NVIDIA's handles are small numbers, like much other data. Larger ones can be told by their value alone.
const DISTINCTIVE_HANDLE: u64 = 1 << 32;

#[derive(Default)]
pub struct Translation {
    /// By start.
    ranges: BTreeMap<u64, Moved>,
    handles: BTreeMap<u64, u64>,
}

struct Moved {
    size: u64,
    /// The start in the other run.
    to: u64,
}

impl Translation {
    pub fn add_range(&mut self, from: u64, size: u64, to: u64) {
        self.ranges.insert(from, Moved { size, to });
    }

    pub fn add_handle(&mut self, from: u64, to: u64) {
        self.handles.insert(from, to);
    }

    pub fn inverse(&self) -> Translation {
        Translation {
            ranges: self.ranges.iter().map(|(&from, &Moved { size, to })| (to, Moved { size, to: from })).collect(),
            handles: self.handles.iter().map(|(&from, &to)| (to, from)).collect(),
        }
    }

    /// A pointer may also be just past its buffer.
    pub fn address(&self, address: u64) -> Option<u64> {
        let (start, Moved { size, to }) = self.ranges.range(..=address).next_back()?;
        (address - start <= *size).then(|| to + (address - start))
    }

    /// The other run's form of a word. `is_handle` says that the kernel may use it as one.
    fn word(&self, word: u64, is_handle: bool) -> u64 {
        let handle = self.handles.get(&word).filter(|_| is_handle || word >= DISTINCTIVE_HANDLE);
        handle.copied().or_else(|| self.address(word)).unwrap_or(word)
    }

    /// Translates the aligned words of bytes that lie at `address`. `is_handle` gets each word's address.
    pub fn apply(&self, address: u64, bytes: &mut [u8], is_handle: impl Fn(u64) -> bool) {
        let moved = self.ranges.iter().filter(|&(&from, range)| from != range.to);
        let moved = moved.map(|(&from, range)| (from, from + range.size));
        let bounds = moved
            .chain(self.handles.keys().map(|&handle| (handle, handle)))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let Some((lowest, highest)) = bounds else { return };
        let first = address.next_multiple_of(8);
        let words = bytes.get_mut((first - address) as usize..).unwrap_or_default().as_chunks_mut().0;
        for (word, at) in words.iter_mut().zip((first..).step_by(8)) {
            let value = u64::from_le_bytes(*word);
            if (lowest..=highest).contains(&value) {
                *word = self.word(value, is_handle(at)).to_le_bytes();
            }
        }
    }
}
