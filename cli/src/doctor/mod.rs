//! `zluda doctor`: looks at each thing that a kernel depends on, from the bottom up, and ends by running one.

mod files;
#[cfg(unix)]
mod hardware;
mod probe;
mod rocm;

use std::io::Write;
use std::process::ExitCode;

use config::{Device, paths, settings};
use serde::{Deserialize, Serialize};

use self::probe::Probe;
use crate::output::Answering;

/// Tests this machine and this installation, and says how to mend what is wrong. The exit status is 1 if anything is.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zluda doctor\n  zluda doctor --device amd")]
pub struct Arguments {
    /// Which GPU to test [default: $ZLUDA_DEVICE, or auto]
    #[arg(long, value_name = "auto|amd|sim", value_parser = crate::parse_value::<Device>)]
    device: Option<Device>,
    #[arg(long, hide = true)]
    probe: Option<Probe>,
}

/// One line of the diagnosis.
#[derive(Debug, Serialize, Deserialize)]
struct Finding {
    topic: String,
    text: String,
    health: Health,
}

/// What is not well comes with its remedy.
#[derive(Debug, Serialize, Deserialize)]
enum Health {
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

/// Prints findings as they come, and counts the bad ones.
#[derive(Default)]
struct Diagnosis {
    problems: usize,
}

impl Diagnosis {
    /// Tells whether none of these is bad.
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) -> std::io::Result<bool> {
        let before = self.problems;
        for Finding { topic, text, health } in findings {
            let (label, remedy) = match &health {
                Health::Good => ("ok", None),
                Health::Absent => ("absent", None),
                Health::Doubtful(remedy) => ("warning", Some(remedy)),
                Health::Bad(remedy) => ("PROBLEM", Some(remedy)),
            };
            self.problems += usize::from(matches!(health, Health::Bad(_)));
            writeln!(Answering, "{label:8} {topic:13} {text}")?;
            remedy.iter().try_for_each(|remedy| writeln!(Answering, "{:22} remedy: {remedy}", ""))?;
        }
        Ok(self.problems == before)
    }
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let installation = crate::machine::installation()?;
    if let Some(probe) = arguments.probe {
        return probe.serve(&installation);
    }
    // The findings say all that the settings would log.
    log::set_max_level(log::LevelFilter::Off);
    let wanted = arguments.device.unwrap_or_else(|| settings::DEVICE.get());
    let device = crate::machine::choose_device(wanted);

    let mut diagnosis = Diagnosis::default();
    let is_whole = diagnosis.add(files::installation(&installation))?;
    diagnosis.add(files::settings().into_iter().chain(files::device_libraries()))?;
    diagnosis.add([files::profiles(), files::cache()])?;
    #[cfg(unix)]
    diagnosis.add(hardware::examine("/".as_ref(), wanted))?;
    let has_hip = is_whole && diagnosis.add(Probe::Hip.run(&installation, device))?;
    let has_comgr = diagnosis.add(match paths::comgr(device) {
        Some(_) => Probe::Comgr.run(&installation, device),
        None => {
            let remedy = format!("name it in ZLUDA_COMGR, or {}", paths::HIP_REMEDY);
            vec![Finding::bad("comgr", "not found beside HIP", remedy)]
        }
    })?;
    diagnosis.add(rocm::twins(device))?;
    if has_hip && has_comgr {
        diagnosis.add(Probe::Kernel.run(&installation, device))?;
    }

    let closing = match diagnosis.problems {
        0 if device == Device::Sim => "CUDA programs can run, on the software GPU.".into(),
        0 => "CUDA programs can run.".into(),
        1 => "Found 1 problem.".into(),
        problems => format!("Found {problems} problems. Mend the first, and run this again."),
    };
    writeln!(Answering, "\n{closing}")?;
    Ok(if diagnosis.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
