//! Shared virtual memory: the program's own pages, which Linux's HMM lets a GPU use. HIP's managed memory is that.
//!
//! The pages never move here. What they were told about where to be is only remembered.

use std::ops::Range;

use super::{Memory, PAGE};
use crate::ids::{Agent, Pool, PoolKind};
use crate::status::{Result, Status};

/// `hsa_amd_svm_attribute_pair_t`
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Setting {
    pub attribute: u64,
    pub value: u64,
}

impl Setting {
    /// Where the pages were last prefetched to.
    pub const PREFETCH_LOCATION: u64 = 5;
    /// The attributes from here on say how the agent in the value can reach the pages.
    const ACCESSIBLE: u64 = 0x200;
    const NO_ACCESS: u64 = 0x202;
    const ACCESS_QUERY: u64 = 0x203;

    /// Whether the two are about the same thing.
    fn competes_with(self, other: Setting) -> bool {
        if self.attribute.min(other.attribute) >= Self::ACCESSIBLE {
            self.value == other.value
        } else {
            self.attribute == other.attribute
        }
    }
}

pub struct Advice {
    pages: Range<u64>,
    setting: Setting,
}

impl Memory {
    pub fn advise(&self, address: u64, size: u64, settings: &[Setting]) -> Result {
        let pages = pages(address, size)?;
        self.add_pin(address, size, Pool { owner: Agent::Cpu, kind: PoolKind::Fine }, true)?;
        let mut advice = self.advice.lock();
        for &setting in settings {
            advice.retain(|old| !(old.setting.competes_with(setting) && holds(&pages, &old.pages)));
            advice.push(Advice { pages: pages.clone(), setting });
        }
        Ok(())
    }

    /// The answer to a question about a range. It is 0, or no access, if the pages differ or were never told.
    pub fn advice(&self, address: u64, size: u64, question: Setting) -> Result<Setting> {
        let (pages, advice) = (pages(address, size)?, self.advice.lock());
        let overlaps = |old: &&Advice| old.pages.start < pages.end && pages.start < old.pages.end;
        let latest = advice.iter().filter(overlaps).rfind(|old| old.setting.competes_with(question));
        Ok(match latest {
            Some(latest) if holds(&latest.pages, &pages) => latest.setting,
            _ if question.attribute == Setting::ACCESS_QUERY => Setting { attribute: Setting::NO_ACCESS, ..question },
            _ => Setting { value: 0, ..question },
        })
    }
}

fn pages(address: u64, size: u64) -> Result<Range<u64>> {
    let end = address.checked_add(size).and_then(|end| end.checked_next_multiple_of(PAGE));
    Ok(address - address % PAGE..end.ok_or(Status::INVALID_ARGUMENT)?)
}

fn holds(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
