//! Replaying the launches of a program that is still being recorded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Replayer;
use crate::Error;
use crate::compare::Report;

const PAUSE: Duration = Duration::from_millis(100);

pub struct Follower<'d> {
    replayer: Replayer<'d>,
    /// The folder in which each process of the program gets a dump.
    out: PathBuf,
    /// How many launches of each dump have been replayed.
    done: HashMap<PathBuf, usize>,
    pub reports: Vec<Report>,
}

impl<'d> Follower<'d> {
    /// Make it before the program starts. The dumps that are there already are not the program's.
    pub fn new(replayer: Replayer<'d>, out: &Path) -> Self {
        let done = crate::open(out).unwrap_or_default().into_iter().map(|dump| (dump.dir, usize::MAX)).collect();
        Follower { replayer, out: out.into(), done, reports: Vec::new() }
    }

    /// Replays until the program has ended and no launch is left. It logs those that differ.
    pub fn follow(&mut self, has_ended: impl Fn() -> bool) -> Result<(), Error> {
        loop {
            let is_last_round = has_ended();
            self.catch_up(is_last_round)?;
            if is_last_round {
                return Ok(());
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn catch_up(&mut self, is_last_round: bool) -> Result<(), Error> {
        // Until the program has ended, a dump may be caught half made.
        for dump in crate::open(&self.out).unwrap_or_default() {
            let next = self.done.entry(dump.dir.clone()).or_default();
            for entry in dump.launches.iter().skip(*next) {
                if !is_last_round && dump.launch(entry)?.is_some_and(|launch| !launch.is_finished()) {
                    break;
                }
                let report = Report { launch: entry.clone(), verdict: self.replayer.replay(&dump, entry)? };
                if report.verdict.is_different() {
                    log::error!("{report}");
                }
                self.reports.push(report);
                *next += 1;
                if self.replayer.has_faulted() {
                    return Err(Error::Faulted);
                }
            }
        }
        Ok(())
    }
}
