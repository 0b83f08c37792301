//! `zluda doctor`

use std::io::{self, Write};
use std::process::ExitCode;

use config::{Device, machine, settings};
use doctor::{Finding, Health, Probe};

use crate::output::Answering;

/// Tests this machine and this installation, and says how to mend what is wrong. The exit status is 1 if anything is.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zluda doctor\n  zluda doctor --device amd")]
pub struct Arguments {
    /// Which GPU to test [default: $ZLUDA_DEVICE, or auto]
    #[arg(long, value_name = "auto|amd|sim", value_parser = crate::parse_value::<Device>)]
    device: Option<Device>,
    #[arg(long, hide = true, value_parser = parse_probe)]
    probe: Option<Probe>,
}

fn parse_probe(name: &str) -> Result<Probe, &'static str> {
    Probe::named(name).ok_or("there is no such probe")
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let installation = crate::installation::installation()?;
    if let Some(probe) = arguments.probe {
        return probe.serve(&installation).map(|()| ExitCode::SUCCESS);
    }
    // The findings say all that the settings would log.
    log::set_max_level(log::LevelFilter::Off);
    let wanted = arguments.device.unwrap_or_else(|| settings::DEVICE.get());
    let problems = doctor::examine(&installation, wanted, &mut print)?;
    let closing = match problems {
        0 if machine::choose_device(wanted) == Device::Sim => "CUDA programs can run, on the software GPU.".into(),
        0 => "CUDA programs can run.".into(),
        1 => "Found 1 problem.".into(),
        problems => format!("Found {problems} problems. Mend the first, and run this again."),
    };
    writeln!(Answering, "\n{closing}")?;
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(Finding { topic, text, health }: &Finding) -> io::Result<()> {
    let (label, remedy) = match health {
        Health::Good => ("ok", None),
        Health::Absent => ("absent", None),
        Health::Doubtful(remedy) => ("warning", Some(remedy)),
        Health::Bad(remedy) => ("PROBLEM", Some(remedy)),
    };
    writeln!(Answering, "{label:8} {topic:13} {text}")?;
    remedy.iter().try_for_each(|remedy| writeln!(Answering, "{:22} remedy: {remedy}", ""))
}
