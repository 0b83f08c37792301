//! `zluda check`

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use check::{FileReport, Finding, Progress, Report, Severity, Verdict};

use crate::output::{Answering, UNCERTAIN, count};

/// How many of a finding's names are shown without `--all`.
const NAMES_SHOWN: usize = 5;
/// Of more files than this, those without kernels or findings are only counted.
const FEW_FILES: usize = 5;

/// Tells whether a program can run, without running it. The exit status is 0 if so, 1 if not, 2 on trouble,
/// and 3 if it depends on what the program does.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zluda check ./my_program\n  zluda check ffmpeg\n  zluda check .venv --json")]
pub struct Arguments {
    /// A program, library, fatbin or PTX file; a folder, such as a Python environment; or a name on PATH.
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print one JSON object, for scripts.
    #[arg(long)]
    json: bool,
    /// List every kernel and function of a finding, not only the first few.
    #[arg(long, conflicts_with = "json")]
    all: bool,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let meter = Meter::new();
    let report = check::check(&arguments.paths, &crate::installation::installation()?, |progress| meter.show(progress));
    drop(meter);
    let report = report?;
    if arguments.json {
        writeln!(Answering, "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        write_report(&mut Answering, &report, if arguments.all { usize::MAX } else { NAMES_SHOWN })?;
    }
    Ok(match report.verdict {
        Verdict::Yes | Verdict::NoCuda => ExitCode::SUCCESS,
        Verdict::No => ExitCode::FAILURE,
        Verdict::Probably => UNCERTAIN.into(),
    })
}

fn write_report(out: &mut impl Write, report: &Report, names_shown: usize) -> io::Result<()> {
    let users = report.files.len();
    let is_shown = |file: &&FileReport| users <= FEW_FILES || file.kernels > 0 || !file.findings.is_empty();
    for file in report.files.iter().filter(is_shown) {
        writeln!(out, "{}: {}", printable(&file.path), summary(file))?;
        file.findings.iter().try_for_each(|finding| write_finding(out, finding, names_shown))?;
    }
    let verb = if users == 1 { "uses" } else { "use" };
    writeln!(out, "\nRead {}, of which {users} {verb} CUDA.", count(report.files_read, "file"))?;
    if !report.profiles.is_empty() {
        writeln!(out, "Start it with `zluda run`, which applies these profiles: {}.", report.profiles.join(", "))?;
    }
    if report.files.iter().any(|file| file.compiles_at_run_time) {
        writeln!(out, "Kernels that it compiles at run time cannot be checked beforehand.")?;
    }
    let verdict = match report.verdict {
        Verdict::Yes => "yes, it can run.",
        Verdict::Probably if report.files.iter().all(|file| file.findings.is_empty()) => {
            "it can run, if those kernels can."
        }
        Verdict::Probably => "it can run, unless it uses what the warnings name.",
        Verdict::No => "no, it cannot run what the errors name.",
        Verdict::NoCuda => "nothing here uses CUDA. If the program loads plug-ins, check their folder.",
    };
    writeln!(out, "Verdict: {verdict}")
}

fn summary(file: &FileReport) -> String {
    let code = (file.modules > 0)
        .then(|| format!("{}, {} with PTX", count(file.modules, "module"), count(file.kernels, "kernel")));
    let uses = (!file.replaced.is_empty())
        .then(|| format!("uses {}", Vec::from_iter(file.replaced.iter().copied()).join(", ")));
    let parts: Vec<_> = code.into_iter().chain(uses).collect();
    if parts.is_empty() { "no kernels".into() } else { parts.join("; ") }
}

fn write_finding(out: &mut impl Write, finding: &Finding, names_shown: usize) -> io::Result<()> {
    let label = if finding.severity == Severity::Error { "error" } else { "warning" };
    let place = finding.place.as_ref().map_or(String::new(), |place| format!(" (at {place})"));
    writeln!(out, "  {label}: {}", printable(&format!("{}{place}", finding.message)))?;
    finding.plain_names().take(names_shown).try_for_each(|name| writeln!(out, "      {}", printable(&name)))?;
    if finding.names.len() > names_shown {
        writeln!(out, "      and {} more; --all lists them", finding.names.len() - names_shown)?;
    }
    writeln!(out, "    remedy: {}", finding.remedy)
}

/// Names come from the file under check, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

/// Shows on stderr how far a long check has come: in one line on a terminal, and elsewhere in a line now and then.
struct Meter {
    is_terminal: bool,
    next: Cell<Instant>,
}

impl Meter {
    const CLEAR_LINE: &str = "\r\x1b[K";

    fn new() -> Meter {
        Meter { is_terminal: io::stderr().is_terminal(), next: Cell::new(Instant::now() + Duration::from_secs(1)) }
    }

    fn show(&self, Progress { file, files_done, files, kernels_done }: Progress) {
        if Instant::now() < self.next.get() || !log::log_enabled!(log::Level::Warn) {
            return;
        }
        let name = printable(&file.file_name().unwrap_or_default().to_string_lossy());
        let line = format!("zluda: file {} of {files}: {name:.30}, {}", files_done + 1, count(kernels_done, "kernel"));
        let (text, pause) =
            if self.is_terminal { (format!("{}{line}", Self::CLEAR_LINE), 100) } else { (line + "\n", 5000) };
        eprint!("{text}");
        self.next.set(Instant::now() + Duration::from_millis(pause));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.is_terminal {
            eprint!("{}", Self::CLEAR_LINE);
        }
    }
}
