//! A dispatch and its kernel descriptor, checked and turned into the first state of its waves.

use isa::Machine;
use isa::apertures::SCRATCH_APERTURE;
use isa::bits::split;
use isa::decode::KernelDescriptor;
use isa::resource::Buffer;

use crate::{AddressSpace, Dispatch, Fault, FaultKind};

const MAX_WORKGROUP_SIZE: u64 = 1024;
/// Hardware's limit for each work-item.
const MAX_SCRATCH_SIZE: u32 = 256 * 1024;
/// All of a cooperative launch must be resident at once. The largest gfx1100 holds 3072 waves.
const MAX_COOPERATIVE_WAVES: u64 = 8192;
/// Where each wave's scratch starts in the buffer that it is given. It is not 0, so that code must add it.
pub const WAVE_SCRATCH_OFFSET: u32 = 0x1000_0000;

pub struct Launch<'a> {
    pub dispatch: &'a Dispatch,
    pub machine: &'static Machine,
    pub kernel: KernelDescriptor,
    pub entry: u64,
    /// The values of the first SGPRs, which all waves share.
    pub user_sgprs: Vec<u32>,
    /// The number of workgroups on each axis, and in all.
    counts: [u32; 3],
    pub workgroups: u64,
    /// In a full workgroup.
    pub waves: usize,
}

/// A workgroup's position and size.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub id: [u32; 3],
    pub size: [u32; 3],
}

impl Place {
    /// The coordinates of the work-item with this position in the workgroup.
    pub fn work_item(&self, index: usize) -> [u32; 3] {
        let (index, [width, height, _]) = (index as u32, self.size);
        [index % width, index / width % height, index / width / height]
    }

    pub fn fault(&self, kind: FaultKind, pc: u64, item: usize) -> Fault {
        Fault { kind, pc, workgroup: self.id, work_item: self.work_item(item) }
    }
}

impl<'a> Launch<'a> {
    /// The error says why it cannot run.
    pub fn new(dispatch: &'a Dispatch, machine: &'static Machine, space: &AddressSpace) -> Result<Self, String> {
        let items = check_sizes(dispatch, machine)?;
        let mut words = [0; KernelDescriptor::WORDS];
        read_words(dispatch.kernel_object, &mut words, space).map_err(|at| format!("the kernel descriptor at {at}"))?;
        let kernel = KernelDescriptor::read(machine, words);
        let user_sgprs = user_sgprs(dispatch, &kernel, space)?;
        if user_sgprs.len() > kernel.user_sgpr_count.into() {
            let (enabled, counted) = (user_sgprs.len(), kernel.user_sgpr_count);
            return Err(format!("the kernel descriptor enables {enabled} user SGPRs but counts {counted}"));
        }
        let counts = [0, 1, 2].map(|axis| dispatch.grid_size[axis].div_ceil(dispatch.workgroup_size[axis].into()));
        let workgroups = counts.iter().try_fold(1i64, |all, &count| all.checked_mul(count.into()));
        let workgroups = workgroups.ok_or("the grid has 2^63 workgroups or more")? as u64;
        let waves = items.div_ceil(kernel.wave_size.lanes());
        if dispatch.cooperative && workgroups.saturating_mul(waves as u64) > MAX_COOPERATIVE_WAVES {
            return Err(format!("a cooperative launch can have at most {MAX_COOPERATIVE_WAVES} waves"));
        }

        let entry = dispatch.kernel_object.wrapping_add(kernel.entry_offset);
        Ok(Self { dispatch, machine, kernel, entry, user_sgprs, counts, workgroups, waves })
    }

    /// The waves on each SIMD that registers and LDS allow.
    pub fn waves_on_simd(&self) -> usize {
        let Self { machine, kernel, dispatch, waves, .. } = self;
        let (simd, vgprs) = (machine.simd, kernel.register_counts.iter().sum::<usize>());
        let width = kernel.wave_size.halves() / machine.wave.halves();
        let by_registers = simd.vgprs / (vgprs * width).next_multiple_of(simd.vgpr_block);
        let units = if kernel.spans_two_units { 2 } else { 1 };
        let lds = dispatch.group_segment_size.next_multiple_of(machine.lds_block);
        let by_lds = (units * machine.lds_size)
            .checked_div(lds)
            .map_or(usize::MAX, |workgroups| (workgroups as usize * waves).div_ceil(units as usize * simd.per_unit));
        simd.waves.min(by_registers).min(by_lds)
    }

    /// The workgroup with this position in the grid, where x changes fastest.
    pub fn place(&self, index: u64) -> Place {
        let [width, height, _] = self.counts.map(u64::from);
        let id = [index % width, index / width % height, index / width / height].map(|at| at as u32);
        let size = [0, 1, 2].map(|axis| {
            let full = u32::from(self.dispatch.workgroup_size[axis]);
            full.min(self.dispatch.grid_size[axis] - id[axis] * full)
        });
        Place { id, size }
    }
}

/// Returns the work-items in a full workgroup.
fn check_sizes(dispatch: &Dispatch, machine: &Machine) -> Result<usize, String> {
    let Dispatch { workgroup_size, group_segment_size: lds, private_segment_size: scratch, .. } = *dispatch;
    let items = workgroup_size.into_iter().map(u64::from).product();
    if !(1..=MAX_WORKGROUP_SIZE).contains(&items) {
        return Err(format!("a workgroup of {workgroup_size:?} does not have 1 to {MAX_WORKGROUP_SIZE} work-items"));
    }
    if lds > machine.lds_size {
        return Err(format!("{lds} bytes of LDS are more than {}", machine.lds_size));
    }
    if scratch > MAX_SCRATCH_SIZE {
        return Err(format!("{scratch} bytes of scratch are more than {MAX_SCRATCH_SIZE}"));
    }
    Ok(items as usize)
}

/// The error ends a sentence about what was to be read.
fn read_words(address: u64, words: &mut [u32], space: &AddressSpace) -> Result<(), String> {
    let _pinned = space.pin();
    let allocation = space.find(address).filter(|found| found.maps(address, size_of_val(words) as u64));
    let start = allocation.ok_or_else(|| format!("{address:#x} is not in mapped memory"))?.host_address(address);
    for (index, word) in words.iter_mut().enumerate() {
        // SAFETY: the bytes are mapped, and the pin keeps them so.
        *word = unsafe { (start as *const u32).add(index).read_unaligned() };
    }
    Ok(())
}

/// The values that the descriptor enables, in their fixed order.
fn user_sgprs(dispatch: &Dispatch, kernel: &KernelDescriptor, space: &AddressSpace) -> Result<Vec<u32>, String> {
    let values: [&[u32]; 7] = [
        &Buffer::of_scratch(kernel.wave_size),
        &split(dispatch.packet_address),
        &split(dispatch.queue_address),
        &split(dispatch.kernarg_address),
        &split(dispatch.dispatch_id),
        &split(SCRATCH_APERTURE),
        &[dispatch.private_segment_size],
    ];
    let enabled = values.into_iter().zip(kernel.user_values).filter(|(_, is_enabled)| *is_enabled);
    let mut words: Vec<u32> = enabled.flat_map(|(words, _)| words).copied().collect();
    if !kernel.preloaded.is_empty() {
        let (first, address) =
            (words.len(), dispatch.kernarg_address.wrapping_add(4 * u64::from(kernel.preloaded.start)));
        words.resize(first + kernel.preloaded.len(), 0);
        read_words(address, &mut words[first..], space).map_err(|at| format!("the argument at {at}"))?;
    }
    Ok(words)
}
