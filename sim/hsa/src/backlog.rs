//! A thread that does each of its tasks as soon as that task's signals allow, whatever the order they came in.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::signal::{Signal, Waker};
use crate::status::Result;

pub trait Task: Send + 'static {
    /// The signal that holds the task back, if any does.
    fn blocker(&mut self) -> Option<&'static Signal>;

    /// Gives the task back if it is to wait and run again.
    fn run(self) -> Option<Self>
    where
        Self: Sized;
}

pub struct Backlog<T> {
    thread_name: &'static str,
    state: Mutex<State<T>>,
    waker: Arc<Waker>,
    became_idle: Condvar,
}

struct State<T> {
    has_thread: bool,
    arrivals: Vec<T>,
    /// Set when the thread finds that no task can run.
    is_idle: bool,
}

impl<T: Task> Backlog<T> {
    pub fn new(thread_name: &'static str) -> Self {
        let state = Mutex::new(State { has_thread: false, arrivals: Vec::new(), is_idle: true });
        Backlog { thread_name, state, waker: Waker::new(), became_idle: Condvar::new() }
    }

    /// The task never runs on the caller's thread, and no lock is held while it runs.
    pub fn push(&'static self, task: T) -> Result {
        let mut state = self.state.lock();
        if !state.has_thread {
            std::thread::Builder::new().name(self.thread_name.into()).spawn(|| self.serve())?;
            state.has_thread = true;
        }
        state.arrivals.push(task);
        self.waker.wake();
        Ok(())
    }

    /// Waits until the tasks that can run have run, but not for long, since one may block.
    pub fn settle(&self) {
        let mut state = self.state.lock();
        state.is_idle = !state.has_thread;
        self.waker.wake();
        self.became_idle.wait_while_for(&mut state, |state| !state.is_idle, Duration::from_secs(5));
    }

    fn serve(&self) {
        let mut tasks: Vec<T> = Vec::new();
        loop {
            tasks.append(&mut self.state.lock().arrivals);
            let (mut waiting, mut blockers) = (Vec::new(), Vec::new());
            for mut task in tasks {
                let blocker = task.blocker();
                blockers.push(blocker);
                waiting.extend(if blocker.is_some() { Some(task) } else { task.run() });
            }
            tasks = waiting;
            // A task that ran may have released others.
            if let Some(blockers) = blockers.into_iter().collect::<Option<Vec<_>>>() {
                self.waker.sleep_until(&blockers, None, || self.has_work(&mut tasks, &blockers));
            }
        }
    }

    fn has_work(&self, tasks: &mut [T], blockers: &[&Signal]) -> bool {
        let mut state = self.state.lock();
        let is_stuck = |(task, was): (&mut T, &&Signal)| task.blocker().is_some_and(|now| std::ptr::eq(now, *was));
        state.is_idle = state.arrivals.is_empty() && tasks.iter_mut().zip(blockers).all(is_stuck);
        self.became_idle.notify_all();
        !state.is_idle
    }
}
