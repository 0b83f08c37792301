//! One thread's share of a dispatch.
//!
//! A thread runs one workgroup after the other, in the order of the grid. While those that it holds
//! only wait, it takes on more, as hardware would have them resident beside each other.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use isa::host::{Cpu, DefaultFloatMode};
use parking_lot::Mutex;

use crate::execute::{Executor, Stop};
use crate::findings::Findings;
use crate::launch::Launch;
use crate::lower::Target;
use crate::profile::Counts;
use crate::sanitizer::GlobalShadow;
use crate::seats::Seats;
use crate::view::View;
use crate::wave::State;
use crate::workgroup::Workgroup;
use crate::{AddressSpace, Config, Fault, FaultKind};

/// Instructions in a wave's turn, and in a workgroup's. Freeing memory waits for the latter.
const WAVE_TURN: u64 = 4096;
const WORKGROUP_TURN: u64 = 32 * 1024;
/// A wave that does more than this between two waits is not just spinning.
const SPIN_LENGTH: u64 = 256;
/// After this many instructions in which no workgroup ended, another is taken on, in case the
/// waves wait in a way that was not noticed.
const PATIENCE: u64 = 4 * 1024 * 1024;
/// The waves that a thread holds at most, unless the launch is cooperative.
const MAX_RESIDENT_WAVES: usize = 1024;
/// Shuffling keeps a workgroup this close to its turn, as kernels rely on the order of dispatch.
const SHUFFLE_WINDOW: u64 = 8;
/// How long a thread whose waves all wait spins before it naps, and its longest nap.
const SPIN_TIME: Duration = Duration::from_micros(200);
const MAX_NAP: Duration = Duration::from_millis(1);

/// What the threads of a dispatch share.
pub struct Job<'a> {
    pub launch: Launch<'a>,
    pub space: &'a AddressSpace,
    pub config: &'a Config,
    pub cpu: Cpu,
    pub seats: &'a Seats,
    pub shadow: GlobalShadow,
    /// Those of the threads that have ended.
    pub counts: Mutex<Counts>,
    pub next_workgroup: AtomicU64,
    pub has_failed: AtomicBool,
}

impl Job<'_> {
    pub fn has_unclaimed_work(&self) -> bool {
        self.next_workgroup.load(Relaxed) < self.launch.workgroups
    }

    /// Takes a workgroup, and gives its position in the grid.
    fn claim(&self) -> Option<u64> {
        let index = self.next_workgroup.fetch_add(1, Relaxed);
        let is_window_full = index | (SHUFFLE_WINDOW - 1) < self.launch.workgroups;
        let seed = self.config.shuffle_seed.filter(|_| is_window_full);
        let flip = seed.map_or(0, |seed| Random(seed ^ (index / SHUFFLE_WINDOW)).below(SHUFFLE_WINDOW));
        (index < self.launch.workgroups).then_some(index ^ flip)
    }
}

pub struct Worker<'a> {
    job: &'a Job<'a>,
    view: View<'a>,
    random: Option<Random>,
    /// Workgroups' buffers that are not in use.
    pub spare: Vec<Workgroup>,
    pub findings: Findings,
    /// Present if the dispatch is profiled.
    pub counts: Option<Counts>,
    pub instructions: u64,
    pub matrix_instructions: u64,
}

/// What a workgroup did in its turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Worked,
    Waited,
    Ended,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>, spare: Vec<Workgroup>) -> Self {
        let random = job.config.shuffle_seed.map(Random);
        Self {
            job,
            view: View::new(job.space, job.config.device),
            random,
            spare,
            findings: Findings::default(),
            counts: job.launch.dispatch.is_profiled.then(Counts::default),
            instructions: 0,
            matrix_instructions: 0,
        }
    }

    /// Runs workgroups until none is left. `between_turns` gets the instructions run so far.
    pub fn work(&mut self, between_turns: &mut dyn FnMut(u64)) -> Result<(), Fault> {
        let _float_mode = DefaultFloatMode::enter();
        let mut resident = Vec::new();
        let result = self.run_workgroups(&mut resident, between_turns);
        resident.iter().for_each(|workgroup| self.job.seats.leave(workgroup.common.seat));
        result
    }

    fn run_workgroups(
        &mut self,
        resident: &mut Vec<Workgroup>,
        between_turns: &mut dyn FnMut(u64),
    ) -> Result<(), Fault> {
        let Launch { dispatch, waves, .. } = self.job.launch;
        let capacity = if dispatch.cooperative { usize::MAX } else { MAX_RESIDENT_WAVES / waves };
        let (mut waiting, mut patience_ends) = (None, 0);
        while !self.job.has_failed.load(Relaxed) {
            if dispatch.cancel.iter().any(|cancel| cancel.load(Relaxed)) {
                return Err(Fault::of_dispatch(FaultKind::Cancelled));
            }
            let wants_more = resident.is_empty() || waiting.is_some() || self.instructions >= patience_ends;
            if wants_more
                && resident.len() < capacity
                && let Some(workgroup) = self.admit()
            {
                resident.push(workgroup);
                (waiting, patience_ends) = (None, self.instructions + PATIENCE);
            }
            if resident.is_empty() {
                break;
            }

            let mut all_waited = true;
            for index in (0..resident.len()).rev() {
                let turn = self.take_turn(&mut resident[index])?;
                all_waited &= turn == Turn::Waited;
                if turn == Turn::Ended {
                    self.job.seats.leave(resident[index].common.seat);
                    self.spare.push(resident.swap_remove(index));
                }
                between_turns(self.instructions);
            }
            waiting = all_waited.then(|| waiting.map_or_else(Waiting::new, Waiting::pause));
        }
        Ok(())
    }

    fn admit(&mut self) -> Option<Workgroup> {
        let position = self.job.claim()?;
        let mut workgroup = self.spare.pop().unwrap_or_default();
        self.job.cpu.run(
            #[inline(always)]
            |_| workgroup.start(&self.job.launch, position, self.job.config),
        );
        workgroup.common.seat = self.job.seats.take(position, self.job.launch.dispatch.compute_units);
        Some(workgroup)
    }

    fn take_turn(&mut self, workgroup: &mut Workgroup) -> Result<Turn, Fault> {
        let _pinned = self.view.pin();
        self.findings.place = workgroup.place;
        let turn = self.run_waves(workgroup)?;
        match &mut workgroup.common.caches {
            Some(caches) if turn == Turn::Ended => caches.release(&mut self.view),
            Some(caches) => caches.end_turn(&mut self.view),
            None => {}
        }
        Ok(turn)
    }

    fn run_waves(&mut self, workgroup: &mut Workgroup) -> Result<Turn, Fault> {
        let (end, mut turn) = (self.instructions + WORKGROUP_TURN, Turn::Waited);
        loop {
            let count = workgroup.waves.len();
            let mut has_worked = false;
            for position in 0..count {
                let index = self.random.as_mut().map_or(position, |random| random.below(count as u64) as usize);
                has_worked |= self.run_wave(workgroup, index)?;
            }
            turn = if has_worked { Turn::Worked } else { turn };
            if !workgroup.release_barrier(&self.job.shadow) {
                return Ok(Turn::Ended);
            }
            if !has_worked || self.instructions >= end {
                return Ok(turn);
            }
        }
    }

    /// Gives a wave its turn if it can run. Returns whether it did more than spin.
    fn run_wave(&mut self, workgroup: &mut Workgroup, index: usize) -> Result<bool, Fault> {
        let Workgroup { waves, common, place, .. } = workgroup;
        let wave = &mut waves[index];
        if wave.state != State::Runnable {
            return Ok(false);
        }
        let budget = self.random.as_mut().map_or(WAVE_TURN, |random| random.below(SPIN_LENGTH));
        let Job { launch, config, shadow, cpu, .. } = self.job;
        let mut executor = Executor {
            wave,
            common,
            view: &mut self.view,
            findings: &mut self.findings,
            counts: self.counts.as_mut(),
            launch,
            shadow,
            target: Target { machine: config.machine, checks_hazards: config.hazards },
            is_watched: config.sanitize || config.hazards,
            cpu: *cpu,
            instructions: 0,
            matrix_instructions: 0,
        };
        // SAFETY: `take_turn` has pinned the view.
        let stop = unsafe { executor.run(budget) };
        let instructions = executor.instructions;
        self.matrix_instructions += executor.matrix_instructions;
        self.instructions += instructions;

        let first_item = index * wave.registers.size.lanes();
        let stop = stop.map_err(|fault| place.fault(fault.kind, fault.pc, first_item + fault.lane))?;
        wave.state = match stop {
            Stop::Preempted | Stop::Waiting => State::Runnable,
            Stop::Barrier => State::AtBarrier,
            Stop::Ended => State::Ended,
        };
        Ok(stop != Stop::Waiting || instructions > SPIN_LENGTH)
    }
}

/// A stretch of time in which all of a thread's waves wait for something outside it.
#[derive(Clone, Copy)]
struct Waiting {
    since: Instant,
    last_nap: Instant,
}

impl Waiting {
    fn new() -> Self {
        let now = Instant::now();
        Self { since: now, last_nap: now }
    }

    /// Leaves the core to others now and then, for longer as the wait goes on.
    fn pause(self) -> Self {
        if self.last_nap.elapsed() < SPIN_TIME {
            return self;
        }
        std::thread::sleep((self.since.elapsed() / 16).min(MAX_NAP));
        Self { last_nap: Instant::now(), ..self }
    }
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % bound
    }
}
