//! The device: its settings and its threads.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use isa::host::Cpu;
use parking_lot::Mutex;

use crate::findings::Findings;
use crate::launch::Launch;
use crate::profile::Profile;
use crate::seats::Seats;
use crate::worker::{Job, Worker};
use crate::workgroup::Workgroup;
use crate::{AddressSpace, Config, Dispatch, Fault, FaultKind, Outcome};

/// A dispatch gets one more thread each time it has run this many instructions, which take several
/// times as long as starting a thread. Most dispatches end before the first.
const INSTRUCTIONS_PER_HELPER: u64 = 50_000;

/// A software GPU. It uses no CPU between dispatches.
pub struct Gpu {
    memory: Arc<AddressSpace>,
    config: Config,
    cpu: Cpu,
    seats: Seats,
    /// Buffers from earlier dispatches, at most one for each thread.
    spare: Mutex<Vec<Workgroup>>,
}

impl Gpu {
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn new(memory: Arc<AddressSpace>, mut config: Config) -> Self {
        if config.threads == 0 {
            config.threads = thread::available_parallelism().map_or(1, usize::from);
        }
        Self {
            memory,
            cpu: if config.portable { Cpu::PORTABLE } else { Cpu::detect() },
            seats: Seats::new(config.machine),
            config,
            spare: Mutex::default(),
        }
    }

    /// Runs a kernel to its end on the calling thread, helped by others if it is long. Several threads
    /// may call this at once, and their kernels may wait for one another. It never panics.
    pub fn run(&self, dispatch: &Dispatch) -> Outcome {
        let launch = match Launch::new(dispatch, self.config.machine, &self.memory) {
            Ok(launch) => launch,
            Err(reason) => {
                let fault = Fault::of_dispatch(FaultKind::InvalidDispatch { reason });
                return Outcome { fault: Some(fault), ..Outcome::default() };
            }
        };
        let job = &Job {
            launch,
            space: &self.memory,
            config: &self.config,
            cpu: self.cpu,
            seats: &self.seats,
            shadow: Default::default(),
            counts: Mutex::default(),
            next_workgroup: 0.into(),
            has_failed: false.into(),
        };
        let shares = &Mutex::new(Vec::new());
        thread::scope(|scope| {
            let mut threads = 1;
            let own = self.work(job, &mut |instructions| {
                let is_due = instructions >= threads as u64 * INSTRUCTIONS_PER_HELPER;
                if is_due && threads < self.config.threads && job.has_unclaimed_work() {
                    threads += 1;
                    let help = move || {
                        let share = self.work(job, &mut |_| {});
                        shares.lock().push(share);
                    };
                    // If the system has no thread to spare, the others do its work.
                    let _ = thread::Builder::new().name("sim-waves".into()).spawn_scoped(scope, help);
                }
            });
            shares.lock().push(own);
        });
        let Job { launch, counts, .. } = job;
        let profile = dispatch
            .is_profiled
            .then(|| Profile::new(&counts.lock(), &launch.kernel, launch.entry, launch.waves_on_simd()));
        Outcome { profile, ..combine(std::mem::take(&mut shares.lock())) }
    }

    /// Does one thread's share of a job.
    fn work(&self, job: &Job, between_turns: &mut dyn FnMut(u64)) -> Outcome {
        let mut worker = Worker::new(job, self.spare.lock().pop().into_iter().collect());
        let result = catch_unwind(AssertUnwindSafe(|| worker.work(between_turns)));
        let fault = result.unwrap_or_else(|panic| Err(internal_error(&*panic))).err();
        job.has_failed.fetch_or(fault.is_some(), Relaxed);
        if let Some(counts) = worker.counts {
            job.counts.lock().add(counts);
        }
        let mut spare = self.spare.lock();
        spare.extend(worker.spare.pop());
        spare.truncate(self.config.threads);
        Outcome {
            wave_instructions: worker.instructions,
            matrix_instructions: worker.matrix_instructions,
            profile: None,
            findings: worker.findings.found,
            fault,
        }
    }
}

fn combine(shares: Vec<Outcome>) -> Outcome {
    let (mut total, mut findings) = (Outcome::default(), Findings::default());
    for share in shares {
        total.wave_instructions += share.wave_instructions;
        total.matrix_instructions += share.matrix_instructions;
        total.fault = total.fault.or(share.fault);
        share.findings.into_iter().for_each(|finding| findings.add(finding));
    }
    Outcome { findings: findings.found, ..total }
}

fn internal_error(panic: &(dyn Any + Send)) -> Fault {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Fault::of_dispatch(FaultKind::Internal { message: text.unwrap_or("a panic").into() })
}
