//! A range of memory that the program has, and where it came from.

use std::sync::atomic::{AtomicBool, Ordering};

use super::hints::Hints;
use super::physical::Mapped;
use super::pool::Lease;
use crate::context::Context;
use crate::gpu::Gpu;
use crate::prelude::*;

/// A range of exactly the size that the program asked for.
pub struct Allocation {
    pub address: u64,
    pub size: usize,
    pub device: &'static Gpu,
    pub backing: Backing,
    pub id: u64,
    /// The context whose end frees it.
    pub owner: Option<Arc<Context>>,
    /// `CU_POINTER_ATTRIBUTE_SYNC_MEMOPS`
    pub syncs_copies: AtomicBool,
}

/// Where an allocation came from, which decides how it may be freed.
pub enum Backing {
    Device(hip::Buffer),
    Pinned {
        _buffer: hip::Buffer,
        flags: u32,
    },
    /// Listed at its host address, and at its device address if that differs.
    Registered(Arc<Registered>),
    Managed {
        _buffer: hip::Buffer,
        hints: Hints,
    },
    Pooled(Lease),
    /// Of a graph's allocation node.
    Graph,
    Mapped(Mapped),
    Imported(Imported),
    /// A graphics driver's memory. The program frees what it has mapped from Vulkan's.
    #[cfg(unix)]
    External {
        _mapping: hip::External,
        is_programs: bool,
    },
    /// The copy of an OpenGL buffer.
    Graphics,
    /// A module's variables. A `Listing` keeps these two in the index.
    Variables,
    ManagedVariables(Hints),
}

pub struct Registered {
    pub hip: hip::Registration,
    pub host_address: u64,
    pub flags: u32,
}

pub struct Imported {
    pub _hip: hip::Imported,
    pub handle: [u8; 64],
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Allocation,
    /// Such memory is freed, not closed.
    Pool,
}

impl Allocation {
    pub fn end(&self) -> u64 {
        self.address + self.size as u64
    }

    /// Whether the program has allocated it, and so should free it.
    pub fn must_be_freed(&self) -> bool {
        matches!(
            self.backing,
            Backing::Device(_) | Backing::Pinned { .. } | Backing::Managed { .. } | Backing::Pooled(_)
        )
    }

    /// Whether the host can use the memory at the same address.
    pub fn is_host_visible(&self) -> bool {
        self.host_flags().is_some() || self.hints().is_some()
    }

    /// The flags of page-locked host memory.
    pub fn host_flags(&self) -> Option<u32> {
        match &self.backing {
            Backing::Pinned { flags, .. } => Some(*flags),
            Backing::Registered(registered) => Some(registered.flags),
            _ => None,
        }
    }

    /// The hints of managed memory.
    pub fn hints(&self) -> Option<&Hints> {
        match &self.backing {
            Backing::Managed { hints, .. } | Backing::ManagedVariables(hints) => Some(hints),
            _ => None,
        }
    }

    /// Whether a copy that is normally asynchronous must wait.
    pub fn syncs_copies(&self) -> bool {
        self.syncs_copies.load(Ordering::Relaxed)
    }

    pub fn mapped(&self) -> Result<&Mapped> {
        match &self.backing {
            Backing::Mapped(mapped) => Ok(mapped),
            _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
        }
    }

    /// The reservation around a mapping, or any other allocation itself.
    pub fn whole_range(&self) -> (u64, usize) {
        self.mapped().map_or((self.address, self.size), |it| (it.reservation.address(), it.reservation.size()))
    }

    /// Where the host finds an address of this allocation.
    pub fn on_host(&self, address: u64) -> Option<u64> {
        match &self.backing {
            Backing::Registered(registered) => Some(registered.host_address + (address - self.address)),
            _ => self.is_host_visible().then_some(address),
        }
    }

    /// Where kernels find an address of this allocation.
    pub fn on_device(&self, address: u64) -> u64 {
        match &self.backing {
            Backing::Registered(registered) => registered.hip.device_address() + (address - self.address),
            _ => address,
        }
    }
}
