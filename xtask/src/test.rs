//! Lints, unit tests and suites, with one count at the end.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::bail;

use crate::suite::{self, Suite};
use crate::tools::Tools;
use crate::{dist, layers, lint, shell, windows};

/// Fetches what is missing, builds, and runs lints and tests.
#[derive(clap::Args)]
pub struct Arguments {
    /// Run only these steps. A name also selects those that continue it after a `-`.
    names: Vec<String>,
    /// Include the slow suites.
    #[arg(long)]
    full: bool,
    /// Skip the steps that have passed since the last change to the checkout.
    #[arg(long)]
    resume: bool,
    /// Print the steps' names and run nothing.
    #[arg(long)]
    list: bool,
}

/// Some test failed, and the output has said which.
#[derive(Debug, thiserror::Error)]
#[error("tests failed")]
pub struct Failed;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    /// Cases that failed as their suite's list says.
    pub known: usize,
    pub skipped: usize,
}

enum Step {
    Builtin(&'static str, fn(&Tools) -> anyhow::Result<Tally>),
    Suite(Suite),
}

const BUILTIN: [Step; 8] = [
    Step::Builtin("lint-rustfmt", |_| as_one_case(lint::rustfmt())),
    Step::Builtin("lint-layers", |_| as_one_case(layers::lint())),
    Step::Builtin("lint-clippy", |_| as_one_case(lint::clippy())),
    Step::Builtin("lint-windows", |_| if_installed(&[windows::LINKER], || as_one_case(lint::clippy_for_windows()))),
    Step::Builtin("lint-ruff", |tools| as_one_case(lint::ruff(tools))),
    Step::Builtin("lint-mypy", |tools| as_one_case(lint::mypy(tools))),
    Step::Builtin("unit", |tools| {
        unit_tests(shell::cargo().args(["test", "--release", "--workspace", "--no-fail-fast", "--quiet"]), tools)
    }),
    Step::Builtin("windows-unit", |tools| {
        if_installed(&[windows::LINKER, "wine"], || unit_tests(&mut windows::unit_tests()?, tools))
    }),
];

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let steps = select(arguments)?;
    if arguments.list {
        steps.iter().for_each(|step| println!("{}", step.name()));
        return Ok(());
    }
    let tools = Tools::for_tests()?;
    dist::build()?;
    let progress = shell::target_dir().join(format!("test-progress/{:016x}", checkout_state()));
    fs::create_dir_all(&progress)?;

    let (mut total, mut failures) = (Tally::default(), Vec::new());
    for step in &steps {
        let (name, start) = (step.name(), Instant::now());
        let receipt = progress.join(name);
        if arguments.resume && receipt.exists() {
            println!("== {name}: passed before");
            continue;
        }
        println!("== {name}");
        let tally = step.run(&tools).unwrap_or_else(|error| {
            println!("FAIL {name}: {error:#}");
            Tally { failed: 1, ..Tally::default() }
        });
        let Tally { passed, failed, known, skipped } = tally;
        println!("== {name}: {passed} ok, {failed} not, {known} known to fail ({:.0?})", start.elapsed());
        match (failed, skipped) {
            (0, 0) => fs::write(receipt, "")?,
            (0, _) => {}
            _ => failures.push(name),
        }
        total.passed += passed;
        total.failed += failed;
        total.known += known;
        total.skipped += skipped;
    }

    println!("\n{} known failures, {} steps skipped", total.known, total.skipped);
    if !failures.is_empty() {
        println!("To repeat what failed: cargo xtask test {}", failures.join(" "));
    }
    println!("{} passed, {} failed", total.passed, total.failed);
    if failures.is_empty() { Ok(()) } else { Err(Failed.into()) }
}

fn select(arguments: &Arguments) -> anyhow::Result<Vec<Step>> {
    let mut steps: Vec<Step> = BUILTIN.into_iter().chain(suite::discover()?.into_iter().map(Step::Suite)).collect();
    let in_family = |step: &Step, name: &String| {
        step.name().strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    if let Some(name) = arguments.names.iter().find(|name| !steps.iter().any(|step| in_family(step, name))) {
        bail!("there is no step {name}; `cargo xtask test --full --list` names them");
    }
    steps.retain(|step| {
        let is_slow = matches!(step, Step::Suite(suite) if suite.full);
        let is_named = arguments.names.iter().any(|name| name == step.name());
        let is_wanted = arguments.names.is_empty() || arguments.names.iter().any(|name| in_family(step, name));
        is_named || (is_wanted && (arguments.full || !is_slow))
    });
    Ok(steps)
}

impl Step {
    fn name(&self) -> &str {
        match self {
            Step::Builtin(name, _) => name,
            Step::Suite(suite) => &suite.name,
        }
    }

    fn run(&self, tools: &Tools) -> anyhow::Result<Tally> {
        match self {
            Step::Builtin(_, run) => run(tools),
            Step::Suite(suite) => match suite.lacks(tools) {
                Some(missing) => Ok(skip(missing)),
                None => suite.run(tools, |command| prepare(command, tools)),
            },
        }
    }
}

/// Tests see the tools and the software GPU, and none of the user's settings, profiles or cached kernels.
pub fn prepare(command: &mut Command, tools: &Tools) {
    for row in config::settings::ALL.iter().filter(|row| row.name != config::settings::DATA_DIR.name) {
        command.env_remove(row.name);
    }
    command.envs(tools.variables()).env("PYTHONUNBUFFERED", "1");
    command.env("XDG_CONFIG_HOME", shell::target_dir().join("test-config"));
    command.env("ZLUDA_DEVICE", "sim").env("ZLUDA_CACHE_DIR", shell::target_dir().join("test-cache"));
}

fn as_one_case(outcome: anyhow::Result<()>) -> anyhow::Result<Tally> {
    outcome.map(|()| Tally { passed: 1, ..Tally::default() })
}

/// Under CI a step must not pass by not running.
fn skip(missing: &str) -> Tally {
    if std::env::var("CI").is_ok_and(|value| value == "true") {
        println!("FAIL: it needs {missing}");
        return Tally { failed: 1, ..Tally::default() };
    }
    println!("SKIP: it needs {missing}");
    Tally { skipped: 1, ..Tally::default() }
}

fn if_installed(programs: &[&str], run: impl FnOnce() -> anyhow::Result<Tally>) -> anyhow::Result<Tally> {
    programs.iter().find(|program| !shell::exists(program)).map_or_else(run, |missing| Ok(skip(missing)))
}

fn unit_tests(cargo: &mut Command, tools: &Tools) -> anyhow::Result<Tally> {
    prepare(cargo, tools);
    let mut tally = Tally::default();
    let status = shell::each_line(cargo, |line| match line.strip_prefix("test result: ") {
        Some(result) => {
            let count = |what| {
                result.split(['.', ';']).find_map(|part| part.strip_suffix(what)?.trim().parse().ok()).unwrap_or(0)
            };
            tally.passed += count("passed");
            tally.failed += count("failed");
        }
        None if line.starts_with("running ") || line.chars().all(|c| c == '.') => {}
        None => println!("{line}"),
    })?;
    // A test that did not build, or that crashed, is in no count.
    tally.failed = tally.failed.max(usize::from(!status.success()));
    Ok(tally)
}

/// Changes whenever a file of the checkout does.
fn checkout_state() -> u64 {
    fn visit(path: &Path, hasher: &mut DefaultHasher) {
        let Ok(entries) = fs::read_dir(path) else {
            return (path, path.metadata().and_then(|metadata| metadata.modified()).ok()).hash(hasher);
        };
        let is_source = |name: &str| !name.starts_with('.') && name != "target" && name != "__pycache__";
        let mut children: Vec<_> = entries
            .flatten()
            .filter(|entry| is_source(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path())
            .collect();
        children.sort();
        children.iter().for_each(|child| visit(child, hasher));
    }
    let mut hasher = DefaultHasher::new();
    visit(shell::root(), &mut hasher);
    hasher.finish()
}
