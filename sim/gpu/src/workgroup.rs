//! A resident workgroup: its waves, what they share, and its barrier.

use isa::registers::{EXEC, FIRST_TTMP, LANES, Registers, Row, Vgpr, for_lanes, row_of};

use crate::Config;
use crate::caches::Caches;
use crate::launch::{Launch, Place, WAVE_SCRATCH_OFFSET};
use crate::sanitizer::{Attendance, GlobalShadow, Member, Records, SharedShadow};
use crate::storage::{Lds, Matrices};
use crate::wave::{Polls, State, Wave};

/// Its buffers are reused by the next workgroup, of any dispatch.
#[derive(Default)]
pub struct Workgroup {
    pub place: Place,
    /// Any beyond the workgroup's own have ended.
    pub waves: Vec<Wave>,
    pub common: Common,
    /// The work-items' coordinates, packed. They serve again while `place` keeps its size and the axes stay as many.
    work_item_ids: Vec<Row>,
    work_item_axes: usize,
}

/// What the waves of a workgroup share.
#[derive(Default)]
pub struct Common {
    pub lds: Lds,
    pub matrices: Matrices,
    /// The multiprocessor that it is on.
    pub seat: usize,
    /// Present if hazards are checked.
    pub caches: Option<Box<Caches>>,
    /// Present if the sanitizer is on.
    pub records: Option<Box<Records>>,
}

impl Workgroup {
    /// `position` is its place in the order of the grid.
    #[inline(always)]
    pub fn start(&mut self, launch: &Launch, position: u64, config: &Config) {
        let (kernel, place, lds_size) = (&launch.kernel, launch.place(position), launch.dispatch.group_segment_size);
        let items = place.size.iter().product::<u32>() as usize;
        let (lanes, halves) = (kernel.wave_size.lanes(), kernel.wave_size.halves());
        let count = items.div_ceil(lanes);
        if (self.place.size, self.work_item_axes) != (place.size, kernel.work_item_axes) {
            self.work_item_ids = work_item_ids(place, kernel.work_item_axes, items.next_multiple_of(2 * LANES));
        }
        (self.place, self.work_item_axes) = (place, kernel.work_item_axes);
        self.common.lds.reset(lds_size, launch.machine.lds_block);
        self.common.records = config.sanitize.then(|| {
            let (lds, attendance) = (SharedShadow::new(lds_size, count), Attendance::new(count));
            Box::new(Records { lds, attendance, member: Member::new(position) })
        });
        if config.hazards {
            self.common.caches.get_or_insert_default().reset();
        }
        if self.waves.len() < count {
            self.waves.resize_with(count, Wave::default);
        }
        self.waves[count..].iter_mut().for_each(|wave| wave.state = State::Ended);

        for (index, wave) in self.waves[..count].iter_mut().enumerate() {
            (wave.pc, wave.last_pc, wave.index) = (launch.entry, 0, index);
            (wave.state, wave.polls) = (State::Runnable, Polls::default());
            (wave.has_signaled, wave.has_priority) = (false, false);
            wave.scratch.reset(launch.dispatch.private_segment_size, halves);
            if config.hazards {
                wave.scoreboard.get_or_insert_default().reset();
            }
            let registers = &mut wave.registers;
            registers.reset(kernel.wave_size, kernel.register_counts, kernel.mode);
            set_first_sgprs(registers, launch, place, index as u32, count as u32);
            let active = u64::MAX >> (64 - lanes.min(items - index * lanes));
            registers.set_scalar(EXEC, active as u32);
            registers.set_scalar(EXEC + 1, (active >> 32) as u32);
            for half in 0..halves {
                let ids = &self.work_item_ids[index * halves + half];
                if launch.machine.entry.packs_work_item_ids {
                    registers.rows[row_of(0, half)] = *ids;
                    continue;
                }
                for axis in 0..kernel.work_item_axes {
                    registers.rows[row_of(axis as Vgpr, half)] =
                        Row(for_lanes(|lane| ids[lane] >> (10 * axis) & 0x3ff));
                }
            }
        }
    }

    /// Releases the waves at the barrier once no wave can run. Returns whether any can run now.
    pub fn release_barrier(&mut self, global: &GlobalShadow) -> bool {
        if self.waves.iter().any(|wave| wave.state == State::Runnable) {
            return true;
        }
        let mut any = false;
        for wave in self.waves.iter_mut().filter(|wave| wave.state == State::AtBarrier) {
            (wave.state, any) = (State::Runnable, true);
        }
        if let Some(records) = self.common.records.as_mut().filter(|_| any) {
            records.lds.barrier();
            records.attendance.release();
            global.meet(&mut records.member);
        }
        any
    }
}

#[inline(always)]
fn set_first_sgprs(
    registers: &mut Registers,
    launch: &Launch,
    Place { id: [x, y, z], .. }: Place,
    index: u32,
    count: u32,
) {
    for (sgpr, &value) in (0..).zip(&launch.user_sgprs) {
        registers.set_scalar(sgpr, value);
    }
    let mut enabled = launch.kernel.system_values;
    if launch.machine.entry.has_ids_in_trap_registers {
        let has_y_and_z = enabled[1] || enabled[2];
        let y_and_z =
            if has_y_and_z { y & 0xffff | (u32::from(enabled[2]) * z) << 16 } else { isa::registers::GARBAGE };
        for (ttmp, value) in [(7, y_and_z), (8, index << 25 | u32::from(has_y_and_z) << 30), (9, x)] {
            registers.set_scalar(FIRST_TTMP + ttmp, value);
        }
        enabled[..3].fill(false);
    }
    let position = u32::from(index == 0) << 31 | index << 20 | count;
    let values =
        [x, y, z, position, WAVE_SCRATCH_OFFSET].into_iter().zip(enabled).filter(|&(_, is_enabled)| is_enabled);
    for (sgpr, (value, _)) in (launch.kernel.user_sgpr_count..).zip(values) {
        registers.set_scalar(sgpr, value);
    }
}

/// Each work-item's coordinates, 10 bits for each axis.
fn work_item_ids(place: Place, axes: usize, count: usize) -> Vec<Row> {
    let id = |item| (0..axes).map(|axis| (place.work_item(item)[axis] & 0x3ff) << (10 * axis)).sum();
    (0..count).step_by(LANES).map(|first| Row(for_lanes(|lane| id(first + lane)))).collect()
}
