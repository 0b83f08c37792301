//! A thread that does each of its tasks as soon as that task's signals allow, whatever the order they came in.

use std::sync::Arc;

use parking_lot::Mutex;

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
    /// `None` until the thread is started.
    arrivals: Mutex<Option<Vec<T>>>,
    waker: Arc<Waker>,
}

impl<T: Task> Backlog<T> {
    pub fn new(thread_name: &'static str) -> Self {
        Backlog { thread_name, arrivals: Mutex::new(None), waker: Waker::new() }
    }

    /// The task never runs on the caller's thread, and no lock is held while it runs.
    pub fn push(&'static self, task: T) -> Result {
        let mut arrivals = self.arrivals.lock();
        if arrivals.is_none() {
            std::thread::Builder::new().name(self.thread_name.into()).spawn(|| self.serve())?;
        }
        arrivals.get_or_insert_default().push(task);
        self.waker.wake();
        Ok(())
    }

    fn serve(&self) {
        let mut tasks: Vec<T> = Vec::new();
        loop {
            tasks.append(self.arrivals.lock().get_or_insert_default());
            let (mut waiting, mut blockers) = (Vec::new(), Vec::new());
            for mut task in tasks {
                let blocker = task.blocker();
                blockers.push(blocker);
                waiting.extend(if blocker.is_some() { Some(task) } else { task.run() });
            }
            tasks = waiting;
            // A task that ran may have released others.
            if let Some(blockers) = blockers.into_iter().collect::<Option<Vec<_>>>() {
                self.waker.sleep_until(&blockers, None, || {
                    let has_moved = |(task, was): (&mut T, &&Signal)| {
                        task.blocker().is_none_or(|now| !std::ptr::eq(now, *was))
                    };
                    tasks.iter_mut().zip(&blockers).any(has_moved)
                        || self.arrivals.lock().iter().any(|new| !new.is_empty())
                });
            }
        }
    }
}
