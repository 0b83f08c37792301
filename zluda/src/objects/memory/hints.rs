//! Advice about managed memory, kept so that queries answer as on NVIDIA's driver.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::prelude::*;

/// For each address at which the hints change, those that hold from there on.
#[derive(Default)]
pub struct Hints(Mutex<BTreeMap<u64, Hint>>);

#[derive(Clone, Copy, Default)]
pub struct Hint {
    pub is_read_mostly: bool,
    pub preferred: Option<Place>,
    pub prefetched: Option<Place>,
    /// Bit 0 for the host, then one for each device.
    pub accessed_by: u128,
}

/// A location as queries give it back.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub kind: CUmemLocationType,
    pub id: i32,
}

impl Hints {
    /// Calls `visit` for each stretch of equal hints in the range.
    pub fn visit(&self, range: Range<u64>, visit: impl FnMut(&mut Hint)) {
        let mut hints = self.0.lock();
        for boundary in [range.start, range.end] {
            let there = hints.range(..=boundary).next_back().map(|(_, hint)| *hint);
            hints.insert(boundary, there.unwrap_or_default());
        }
        hints.range_mut(range).map(|(_, hint)| hint).for_each(visit);
    }
}
