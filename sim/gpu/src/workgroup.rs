//! A resident workgroup: its waves, its LDS and its barrier.

use isa::registers::{EXEC, LANES, Row, for_lanes, row_of};

use crate::launch::{Launch, Place};
use crate::sanitizer::Shadow;
use crate::storage::Lds;
use crate::wave::{Polls, State, Wave};

/// Its buffers are reused by the next workgroup, of any dispatch.
#[derive(Default)]
pub struct Workgroup {
    pub place: Place,
    /// Any beyond the workgroup's own have ended.
    pub waves: Vec<Wave>,
    pub lds: Lds,
    /// The first values of v0. They serve again while `place` keeps its size and the axes stay as many.
    work_item_ids: Vec<Row>,
    work_item_axes: usize,
}

impl Workgroup {
    #[inline(always)]
    pub fn start(&mut self, launch: &Launch, place: Place, sanitize: bool) {
        let items = place.size.iter().product::<u32>() as usize;
        let (lanes, halves) = (launch.wave_size.lanes(), launch.wave_size.halves());
        let count = items.div_ceil(lanes);
        if (self.place.size, self.work_item_axes) != (place.size, launch.work_item_axes) {
            self.work_item_ids = work_item_ids(place, launch.work_item_axes, items.next_multiple_of(2 * LANES));
        }
        (self.place, self.work_item_axes) = (place, launch.work_item_axes);
        self.lds.reset(launch.dispatch.group_segment_size);
        self.lds.shadow = sanitize.then(|| Shadow::new(launch.dispatch.group_segment_size, count));
        if self.waves.len() < count {
            self.waves.resize_with(count, Wave::default);
        }
        self.waves[count..].iter_mut().for_each(|wave| wave.state = State::Ended);

        for (index, wave) in self.waves[..count].iter_mut().enumerate() {
            (wave.pc, wave.last_pc, wave.index) = (launch.entry, 0, index);
            (wave.state, wave.polls) = (State::Runnable, Polls::default());
            wave.scratch.reset(launch.dispatch.private_segment_size, lanes);
            let registers = &mut wave.registers;
            registers.reset(launch.wave_size, launch.vgpr_count, launch.mode);

            for (sgpr, &value) in (0..).zip(&launch.user_sgprs) {
                registers.set_scalar(sgpr, value);
            }
            let position = u32::from(index == 0) << 31 | (index as u32) << 20 | count as u32;
            let system = [place.id[0], place.id[1], place.id[2], position].into_iter().zip(launch.system_sgprs);
            for (sgpr, (value, _)) in (launch.first_system_sgpr..).zip(system.filter(|&(_, is_enabled)| is_enabled)) {
                registers.set_scalar(sgpr, value);
            }
            let active = u64::MAX >> (64 - lanes.min(items - index * lanes));
            registers.set_scalar(EXEC, active as u32);
            registers.set_scalar(EXEC + 1, (active >> 32) as u32);
            for half in 0..halves {
                registers.rows[row_of(0, half)] = self.work_item_ids[index * halves + half];
            }
        }
    }

    /// Releases the waves at the barrier once no wave can run. Returns whether any can run now.
    pub fn release_barrier(&mut self) -> bool {
        if self.waves.iter().any(|wave| wave.state == State::Runnable) {
            return true;
        }
        let mut any = false;
        for wave in self.waves.iter_mut().filter(|wave| wave.state == State::AtBarrier) {
            (wave.state, any) = (State::Runnable, true);
        }
        if let Some(shadow) = &mut self.lds.shadow {
            shadow.barrier();
        }
        any
    }
}

/// Each work-item's coordinates, 10 bits for each axis.
fn work_item_ids(place: Place, axes: usize, count: usize) -> Vec<Row> {
    let id = |item| (0..axes).map(|axis| (place.work_item(item)[axis] & 0x3ff) << (10 * axis)).sum();
    (0..count).step_by(LANES).map(|first| Row(for_lanes(|lane| id(first + lane)))).collect()
}
