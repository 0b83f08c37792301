//! The agents (one CPU and the GPUs), their memory pools, and the handles of both.

use crate::status::{Result, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agent {
    Cpu,
    Gpu(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool {
    pub owner: Agent,
    pub kind: PoolKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolKind {
    Coarse,
    Fine,
    Kernarg,
    /// LDS. Nothing is allocated from it; it tells the size.
    Group,
}

impl Agent {
    pub fn all(device_count: usize) -> impl Iterator<Item = Agent> {
        std::iter::once(Agent::Cpu).chain((0..device_count).map(Agent::Gpu))
    }

    /// Its position in [`Agent::all`].
    pub fn index(self) -> usize {
        match self {
            Agent::Cpu => 0,
            Agent::Gpu(index) => 1 + index,
        }
    }

    /// Its bit in the rights to an allocation. The CPU has none.
    pub fn bit(self) -> u16 {
        if let Agent::Gpu(index) = self { 1 << index } else { 0 }
    }

    pub fn handle(self) -> u64 {
        self.index() as u64 + 1
    }

    pub fn from_handle(handle: u64, device_count: usize) -> Result<Agent> {
        Agent::all(device_count).find(|agent| agent.handle() == handle).ok_or(Status::INVALID_AGENT)
    }

    pub fn pools(self) -> [Pool; 3] {
        let kinds = match self {
            Agent::Cpu => [PoolKind::Fine, PoolKind::Kernarg, PoolKind::Coarse],
            Agent::Gpu(_) => [PoolKind::Coarse, PoolKind::Fine, PoolKind::Group],
        };
        kinds.map(|kind| Pool { owner: self, kind })
    }
}

impl Pool {
    pub fn handle(self) -> u64 {
        self.owner.handle() << 8 | self.kind as u64
    }

    pub fn from_handle(handle: u64, device_count: usize) -> Result<Pool> {
        Agent::from_handle(handle >> 8, device_count)?
            .pools()
            .into_iter()
            .find(|pool| pool.handle() == handle)
            .ok_or(Status::INVALID_ARGUMENT)
    }

    pub fn flags(self) -> u32 {
        match self.kind {
            PoolKind::Group => 0,
            PoolKind::Fine => 2,
            PoolKind::Kernarg => 3,
            PoolKind::Coarse => 4,
        }
    }
}
