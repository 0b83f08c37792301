//! `zluda replay` and `zluda diff`. Their exit status is their answer.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use config::{Device, Ranges, settings};
use dump::compare::{self, Options, Report, Tolerance, Verdict};
use dump::driver::Driver;
use dump::format::DriverKind;
use dump::replay::Replayer;

use crate::output::{Answering, UNCERTAIN};

/// Runs each launch of a dump again from its recorded state, and compares the results with the recorded ones.
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if all is equal, 1 if something differs, 2 on trouble, and 3 if nothing differs but not all was compared.\n\nExamples:\n  zluda replay dump --ulp 4 --html report.html\n  zluda replay dump/my_program/saxpy_3"
)]
pub struct Replay {
    /// A dump, the folder of several, or one launch's folder.
    dump: PathBuf,
    /// The libcuda to replay on [default: NVIDIA's, unless there is none or ZLUDA_DEVICE is set]
    #[arg(long, value_name = "FILE")]
    driver: Option<PathBuf>,
    /// Only these launches, such as `3,10-20,50-`.
    #[arg(long, value_name = "RANGES", value_parser = crate::parse_value::<Ranges>)]
    launches: Option<Ranges>,
    /// Move the buffers, without trying for their recorded addresses.
    #[arg(long)]
    relocate: bool,
    #[command(flatten)]
    output: Output,
}

/// Compares two dumps of one program, launch by launch.
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if all is equal, 1 if something differs, 2 on trouble, and 3 if nothing differs but not all was compared.\n\nExample:\n  zluda diff dump_on_nvidia dump_on_amd"
)]
pub struct Diff {
    /// The dump or launch folder that is expected.
    first: PathBuf,
    second: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Output {
    /// Also write the results as one web page, with a map of each buffer that differs.
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    tolerances: Tolerances,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Floats are equal if they are within any of")]
pub struct Tolerances {
    /// This many steps between neighbouring numbers.
    #[arg(long, value_name = "N", default_value_t = 0)]
    ulp: u64,
    /// This share of the expected value.
    #[arg(long, value_name = "X", default_value_t = 0.0, visible_alias = "relative", value_parser = parse_bound)]
    rel: f64,
    /// This difference.
    #[arg(long, value_name = "X", default_value_t = 0.0, visible_alias = "absolute", value_parser = parse_bound)]
    abs: f64,
    /// The type of the buffers about which no PTX tells, such as f32 or bf16 [default: u8]
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_type, help_heading = "Options")]
    element: Option<ptx::Element>,
}

fn parse_bound(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&bound| bound >= 0.0).ok_or("expected a number of at least 0, such as 1e-5")
}

fn parse_type(text: &str) -> Result<ptx::Element, &'static str> {
    compare::parse_element(text).ok_or("expected one of u8 to u64, s8 to s64, f16, bf16, f32 and f64")
}

impl Tolerances {
    pub fn options(&self) -> Options {
        Options {
            tolerance: Tolerance { ulp: self.ulp, relative: self.rel, absolute: self.abs },
            fallback_type: self.element,
        }
    }
}

/// Ours gets the software GPU if there is no other, as under `zluda run`. No thread may be running yet.
pub fn open_driver(path: Option<PathBuf>) -> anyhow::Result<Driver> {
    let path =
        path.or_else(dump::driver::default_driver).context("no CUDA driver was found; name one with --driver")?;
    let driver = Driver::open(&path)?;
    if driver.kind == DriverKind::Zluda && config::machine::choose_device(settings::DEVICE.get()) == Device::Sim {
        // SAFETY: this process has one thread, and the driver starts none before `cuInit`.
        unsafe { std::env::set_var(settings::DEVICE.name, Device::Sim.name()) };
    }
    Ok(driver)
}

pub fn replay(arguments: Replay) -> anyhow::Result<ExitCode> {
    let mut dumps = dump::open(&arguments.dump)?;
    if let Some(chosen) = &arguments.launches {
        dumps.iter_mut().for_each(|dump| dump.launches.retain(|launch| chosen.contains(launch.number)));
        ensure!(dumps.iter().any(|dump| !dump.launches.is_empty()), "the dump has none of those launches");
    }
    let driver = open_driver(arguments.driver)?;
    let mut replayer =
        Replayer::new(&driver, if arguments.relocate { &[] } else { &dumps }, arguments.output.tolerances.options())?;
    let mut reports = Vec::new();
    'dumps: for dump in &dumps {
        if dumps.len() > 1 {
            writeln!(Answering, "{}", dump.dir.display())?;
        }
        for entry in &dump.launches {
            print(&mut reports, Report { launch: entry.clone(), verdict: replayer.replay(dump, entry)? })?;
            if replayer.has_faulted() {
                let next = entry.number + 1;
                writeln!(Answering, "The driver runs nothing after a fault. `--launches {next}-` replays the rest.")?;
                break 'dumps;
            }
        }
    }
    conclude(&reports, &format!("Replay of {}", arguments.dump.display()), arguments.output.html.as_deref())
}

pub fn diff(arguments: Diff) -> anyhow::Result<ExitCode> {
    let (first, second) = (dump::open(&arguments.first)?, dump::open(&arguments.second)?);
    ensure!(
        first.len() == second.len(),
        "the first folder holds {} dumps and the second {}; name one of each",
        first.len(),
        second.len()
    );
    let mut reports = Vec::new();
    let options = arguments.output.tolerances.options();
    for (first, second) in first.iter().zip(&second) {
        // The summary goes the same way, and reports a failure to print.
        compare::diff(first, second, &options, |report| _ = print(&mut reports, report))?;
    }
    let title = format!("{} against {}", arguments.second.display(), arguments.first.display());
    conclude(&reports, &title, arguments.output.html.as_deref())
}

/// Equal launches, and a reason that was just given, are only counted.
fn print(reports: &mut Vec<Report>, report: Report) -> io::Result<()> {
    let is_news = match (&report.verdict, reports.last().map(|last| &last.verdict)) {
        (Verdict::Equal, _) => false,
        (Verdict::Skipped(now), Some(Verdict::Skipped(before))) => now != before || !now.starts_with("not recorded"),
        _ => true,
    };
    let report = reports.push_mut(report);
    if is_news { writeln!(Answering, "{report}") } else { Ok(()) }
}

pub fn summary(reports: &[Report]) -> String {
    let compare::Totals { equal, different, skipped } = compare::Totals::of(reports);
    let first = reports.iter().find(|report| report.verdict.is_different());
    let first = first.map(|Report { launch, .. }| {
        format!("; the first is launch {}, {}", launch.number, launch.name.escape_debug())
    });
    format!("{equal} equal, {skipped} not compared, {different} different{}", first.unwrap_or_default())
}

fn conclude(reports: &[Report], title: &str, html: Option<&Path>) -> anyhow::Result<ExitCode> {
    writeln!(Answering, "{}", summary(reports))?;
    if let Some(path) = html {
        platform::write_private_file(path, compare::html(title, reports))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    match compare::Totals::of(reports) {
        compare::Totals { equal: 0, different: 0, skipped: 1.. } => bail!("no launch could be compared"),
        compare::Totals { different: 1.., .. } => Ok(ExitCode::FAILURE),
        compare::Totals { equal: 1.., skipped: 0, .. } => Ok(ExitCode::SUCCESS),
        _ => Ok(UNCERTAIN.into()),
    }
}
