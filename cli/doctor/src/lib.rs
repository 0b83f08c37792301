//! The diagnosis of `zluda doctor`. It looks at each thing that a kernel depends on, from the bottom up, and ends by
//! running one.

mod files;
#[cfg(unix)]
mod hardware;
mod probe;
mod rocm;

use std::io;

use config::paths::Installation;
use config::{Device, machine};
use serde::{Deserialize, Serialize};

pub use crate::files::describe_cache;
pub use crate::probe::Probe;

/// One line of the diagnosis.
#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    pub topic: String,
    pub text: String,
    pub health: Health,
}

/// What is not well comes with its remedy.
#[derive(Debug, Serialize, Deserialize)]
pub enum Health {
    Good,
    /// Something that only some programs need is not there.
    Absent,
    /// Programs run all the same.
    Doubtful(String),
    Bad(String),
}

impl Finding {
    fn good(topic: &str, text: impl ToString) -> Finding {
        Finding { topic: topic.into(), text: text.to_string(), health: Health::Good }
    }

    fn doubtful(topic: &str, text: impl ToString, remedy: impl Into<String>) -> Finding {
        Finding { health: Health::Doubtful(remedy.into()), ..Finding::good(topic, text) }
    }

    fn bad(topic: &str, text: impl ToString, remedy: impl Into<String>) -> Finding {
        Finding { health: Health::Bad(remedy.into()), ..Finding::good(topic, text) }
    }

    /// The libraries' messages give the cause, a semicolon, and the remedy.
    fn from_message(topic: &str, message: &str, or_else: &str) -> Finding {
        let (cause, remedy) = message.rsplit_once("; ").unwrap_or((message, or_else));
        Finding::bad(topic, cause, remedy)
    }
}

/// Hands over findings as they come, and counts the bad ones.
struct Diagnosis<'a> {
    report: &'a mut dyn FnMut(&Finding) -> io::Result<()>,
    problems: usize,
}

impl Diagnosis<'_> {
    /// Tells whether none of these is bad.
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) -> io::Result<bool> {
        let before = self.problems;
        for finding in findings {
            self.problems += usize::from(matches!(finding.health, Health::Bad(_)));
            (self.report)(&finding)?;
        }
        Ok(self.problems == before)
    }
}

/// Gives `report` each finding, and returns the number of problems.
pub fn examine(
    installation: &Installation,
    wanted: Device,
    report: &mut dyn FnMut(&Finding) -> io::Result<()>,
) -> io::Result<usize> {
    let device = machine::choose_device(wanted);
    let mut diagnosis = Diagnosis { report, problems: 0 };
    let is_whole = diagnosis.add(files::installation(installation))?;
    diagnosis.add(files::settings().into_iter().chain(files::device_libraries()))?;
    diagnosis.add([files::profiles(), files::cache()])?;
    #[cfg(unix)]
    diagnosis.add(hardware::examine("/".as_ref(), wanted))?;
    let has_hip = is_whole && diagnosis.add(Probe::Hip.run(installation, device))?;
    let has_compiler = diagnosis.add(Probe::Compiler.run(installation, device))?;
    diagnosis.add(rocm::twins(device))?;
    if has_hip && has_compiler {
        diagnosis.add(Probe::Kernel.run(installation, device))?;
    }
    Ok(diagnosis.problems)
}
