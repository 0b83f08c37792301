//! A kernel launch and its outcome.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::{Fault, Profile, Space};

/// The fields of an AQL kernel dispatch packet, and where it came from.
#[derive(Clone, Debug, Default)]
pub struct Dispatch {
    /// The address of the 64-byte kernel descriptor.
    pub kernel_object: u64,
    pub kernarg_address: u64,
    /// In work-items. The last workgroup of an axis may be partial.
    pub grid_size: [u32; 3],
    pub workgroup_size: [u16; 3],
    /// Bytes of LDS for each workgroup.
    pub group_segment_size: u32,
    /// Bytes of scratch for each work-item.
    pub private_segment_size: u32,
    /// Kernels may read the packet and the queue, so both should lie in allocations.
    pub packet_address: u64,
    pub queue_address: u64,
    pub dispatch_id: u64,
    /// Whether all workgroups must be able to wait for one another.
    pub cooperative: bool,
    /// What the sanitizer takes for misaligned.
    pub alignment: Alignment,
    /// Whether the code raises its priority around each access that may race, such as a volatile one. Only then can the
    /// sanitizer tell races in global memory.
    pub marks_racing_accesses: bool,
    /// Whether the kernel only moves data, so that it may read memory which was never written.
    pub is_copy: bool,
    /// The compute units that it may use, with a bit for each. `None` stands for all.
    pub compute_units: Option<u32>,
    /// Whether the outcome gets a [`Profile`].
    pub is_profiled: bool,
    /// Setting one of these flags ends the dispatch soon, with [`crate::FaultKind::Cancelled`].
    pub cancel: Vec<Arc<AtomicBool>>,
}

/// The alignment that a kernel's loads and stores are meant to have. Hardware needs none, and
/// compilers merge narrow accesses into wide ones, so only the kernel's maker can say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Alignment {
    #[default]
    Any,
    /// The access's size, as CUDA demands. It suits code whose accesses were not merged.
    Natural,
}

impl Alignment {
    pub(crate) fn required(self, space: Space, size: u64) -> u64 {
        match self {
            Self::Any => 1,
            // Compilers spill wide values to scratch at any word.
            Self::Natural if space != Space::Scratch && size.is_power_of_two() => size,
            Self::Natural => size.min(4),
        }
    }
}

/// What became of a dispatch.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Instructions executed, each counted once for a wave.
    pub wave_instructions: u64,
    /// Those among them that are WMMA or MFMA.
    pub matrix_instructions: u64,
    pub profile: Option<Profile>,
    /// What the checks saw, once for each kind and instruction. These do not stop the kernel.
    pub findings: Vec<Fault>,
    /// What stopped the kernel, if it did not run to its end.
    pub fault: Option<Fault>,
}
