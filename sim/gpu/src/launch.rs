//! A dispatch and its kernel descriptor, checked and turned into the first state of its waves.

use isa::apertures::{MAX_LDS_SIZE, SCRATCH_APERTURE};
use isa::bits::{Word, join};
use isa::float::Mode;
use isa::registers::WaveSize;

use crate::{AddressSpace, Dispatch, Fault, FaultKind};

const DESCRIPTOR_WORDS: usize = 16;
const MAX_WORKGROUP_SIZE: u64 = 1024;
/// Hardware's limit for each work-item.
const MAX_SCRATCH_SIZE: u32 = 256 * 1024;
/// All of a cooperative launch must be resident at once. The largest gfx1100 holds 3072 waves.
const MAX_COOPERATIVE_WAVES: u64 = 8192;

pub struct Launch<'a> {
    pub dispatch: &'a Dispatch,
    pub entry: u64,
    pub wave_size: WaveSize,
    pub vgpr_count: usize,
    pub mode: Mode,
    /// The values of the first SGPRs, which all waves share.
    pub user_sgprs: Vec<u32>,
    /// The SGPR after the user ones, which is not `user_sgprs.len()` if they are padded.
    pub first_system_sgpr: u8,
    /// Which of the workgroup's three coordinates follow there, and then the wave's place in it.
    pub system_sgprs: [bool; 4],
    /// The coordinates of a work-item that v0 gets: 1 to 3.
    pub work_item_axes: usize,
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
    pub fn new(dispatch: &'a Dispatch, space: &AddressSpace) -> Result<Self, String> {
        let items = check_sizes(dispatch)?;
        let descriptor = read_descriptor(dispatch.kernel_object, space)?;
        let [resources1, resources2, properties] = [12, 13, 14].map(|word| descriptor[word]);
        let entry_offset = join(descriptor[4].0, descriptor[5].0);
        let wave_size = if properties.bit(10) { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let flag = |position, bit| if resources1.bit(position) { bit } else { 0 };
        let mode =
            resources1.field(12, 8) | flag(21, Mode::DX10_CLAMP) | flag(23, Mode::IEEE) | flag(26, Mode::F16_OVERFLOW);

        let (user_sgprs, first_system_sgpr) = (user_sgprs(dispatch, properties), resources2.small(1, 5));
        if user_sgprs.len() > first_system_sgpr.into() {
            return Err(format!(
                "the kernel descriptor enables {} user SGPRs but counts {first_system_sgpr}",
                user_sgprs.len()
            ));
        }
        let counts = [0, 1, 2].map(|axis| dispatch.grid_size[axis].div_ceil(dispatch.workgroup_size[axis].into()));
        let workgroups = counts.iter().try_fold(1i64, |all, &count| all.checked_mul(count.into()));
        let workgroups = workgroups.ok_or("the grid has 2^63 workgroups or more")? as u64;
        let waves = items.div_ceil(wave_size.lanes());
        if dispatch.cooperative && workgroups.saturating_mul(waves as u64) > MAX_COOPERATIVE_WAVES {
            return Err(format!("a cooperative launch can have at most {MAX_COOPERATIVE_WAVES} waves"));
        }

        Ok(Self {
            dispatch,
            entry: dispatch.kernel_object.wrapping_add(entry_offset),
            wave_size,
            vgpr_count: ((resources1.field(0, 6) as usize + 1) * 8 / wave_size.halves()).min(256),
            mode: Mode(mode),
            user_sgprs,
            first_system_sgpr,
            system_sgprs: [7, 8, 9, 10].map(|position| resources2.bit(position)),
            work_item_axes: (resources2.field(11, 2) as usize + 1).min(3),
            counts,
            workgroups,
            waves,
        })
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
fn check_sizes(dispatch: &Dispatch) -> Result<usize, String> {
    let Dispatch { workgroup_size, group_segment_size: lds, private_segment_size: scratch, .. } = *dispatch;
    let items = workgroup_size.into_iter().map(u64::from).product();
    if !(1..=MAX_WORKGROUP_SIZE).contains(&items) {
        return Err(format!("a workgroup of {workgroup_size:?} does not have 1 to {MAX_WORKGROUP_SIZE} work-items"));
    }
    if lds > MAX_LDS_SIZE {
        return Err(format!("{lds} bytes of LDS are more than {MAX_LDS_SIZE}"));
    }
    if scratch > MAX_SCRATCH_SIZE {
        return Err(format!("{scratch} bytes of scratch are more than {MAX_SCRATCH_SIZE}"));
    }
    Ok(items as usize)
}

fn read_descriptor(address: u64, space: &AddressSpace) -> Result<[Word; DESCRIPTOR_WORDS], String> {
    let _pinned = space.pin();
    if !space.find(address).is_some_and(|found| found.maps(address, 4 * DESCRIPTOR_WORDS as u64)) {
        return Err(format!("the kernel descriptor at {address:#x} is not in mapped memory"));
    }
    // SAFETY: the bytes are mapped, and the pin keeps them so.
    Ok(unsafe { (address as *const [u32; DESCRIPTOR_WORDS]).read_unaligned() }.map(Word))
}

/// The values that the descriptor's properties enable, in their fixed order.
fn user_sgprs(dispatch: &Dispatch, properties: Word) -> Vec<u32> {
    let values = [
        // The descriptor of a scratch buffer, which gfx1100 does not use.
        (0, 4),
        (dispatch.packet_address, 2),
        (dispatch.queue_address, 2),
        (dispatch.kernarg_address, 2),
        (dispatch.dispatch_id, 2),
        (SCRATCH_APERTURE, 2),
        (dispatch.private_segment_size.into(), 1),
    ];
    let enabled = (0..).zip(values).filter(|&(position, _)| properties.bit(position));
    enabled.flat_map(|(_, (value, words))| (0..words).map(move |word| value.unbounded_shr(32 * word) as u32)).collect()
}
