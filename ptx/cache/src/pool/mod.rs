//! Shares the cores among worker processes. Work that is wanted never waits for work that is done ahead.

mod process;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::demand::{Demand, GLANCE};
use crate::key::Key;
use crate::protocol::{Reply, Request};
use crate::{Config, Module};
pub(crate) use process::Failure;
use process::{Priority, Worker};

/// The most workers that compile ahead.
const MOST_SPARE: usize = 8;
/// The memory that must be free for each of them, and for the program. The largest kernels take half of it.
const MEMORY_OF_EACH: u64 = 2 << 30;

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// How many workers may compile ahead at present.
pub(crate) fn spare_workers() -> usize {
    let by_memory = (platform::available_memory().unwrap_or(0) / MEMORY_OF_EACH).saturating_sub(1);
    (cores() - 1).min(MOST_SPARE).min(by_memory as usize)
}

/// At most one worker of normal priority for each core. Those of low priority start only on cores that those leave.
#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    vacancy: Condvar,
}

#[derive(Default)]
struct State {
    /// The process that the other fields belong to.
    owner: u32,
    /// By [`Priority`]. A process cannot raise its own again.
    teams: [Team; 2],
}

#[derive(Default)]
struct Team {
    idle: Vec<Worker>,
    busy: usize,
}

impl Pool {
    /// Has a worker answer a request, which may be about a module.
    pub fn run(
        &self,
        config: &Config,
        module: Option<&Module>,
        request: &Request,
        demand: &Demand,
    ) -> Result<Reply, Failure> {
        let (priority, idle) = self.reserve(module.map(Module::named_key), demand);
        let attempt = |mut worker: Worker| Ok((worker.ask(module, request, demand)?, worker));
        let with_new_worker = || Worker::start(config, priority).map_err(Failure::CannotStart).and_then(attempt);
        let is_outranked = || priority == Priority::Low && demand.is_wanted();
        let result = match idle.map(attempt) {
            // A worker that was used before may have left for lack of work.
            Some(Err(Failure::Crashed(_))) if !is_outranked() => with_new_worker(),
            None => with_new_worker(),
            Some(result) => result,
        };
        let mut state = self.state.lock();
        let team = &mut state.teams[priority as usize];
        team.busy -= 1;
        let result = result.map(|(reply, worker)| {
            team.idle.push(worker);
            reply
        });
        drop(state);
        self.vacancy.notify_all();
        match result {
            Err(_) if is_outranked() => self.run(config, module, request, demand),
            result => result,
        }
    }

    /// Starts a worker unless there is one, so that it loads LLVM while the caller does something else.
    pub fn prepare(&self, config: &Config) {
        let team = &mut self.own_state().teams[Priority::Normal as usize];
        if team.busy == 0 && team.idle.is_empty() {
            // A failure shows when a worker is needed.
            team.idle.extend(Worker::start(config, Priority::Normal).ok());
        }
    }

    fn own_state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if state.owner != std::process::id() {
            // After a fork the workers are still the parent's, and dropping them would end them.
            std::mem::forget(std::mem::replace(&mut *state, State { owner: std::process::id(), ..State::default() }));
        }
        state
    }

    /// Waits for a turn, and takes an idle worker if there is one: best, one that has the module.
    fn reserve(&self, module: Option<Key>, demand: &Demand) -> (Priority, Option<Worker>) {
        let (cores, mut state) = (cores(), self.own_state());
        let priority = loop {
            let [normal, low] = state.teams.each_ref().map(|team| team.busy);
            match demand.is_wanted() {
                true if normal < cores => break Priority::Normal,
                false if normal + low < cores && low < spare_workers() => break Priority::Low,
                _ => _ = self.vacancy.wait_for(&mut state, GLANCE),
            }
        };
        let team = &mut state.teams[priority as usize];
        team.busy += 1;
        match team.idle.iter().position(|worker| worker.module == module) {
            Some(index) => (priority, Some(team.idle.remove(index))),
            None => (priority, team.idle.pop()),
        }
    }
}
