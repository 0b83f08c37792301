//! Runs other people's programs, which are the suites in `tests/clients`, and writes `docs/results/compatibility.md`.

pub mod packages;
mod page;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::suite::{self, Suite};
use crate::tools::Tools;
use crate::{dist, shell, test};

const PREFIX: &str = "clients-";

/// Runs unmodified programs from their registries, and writes docs/results/compatibility.md.
#[derive(clap::Args)]
pub struct Arguments {
    /// Run only these, such as `cupy llama`. The page keeps the others' last results.
    names: Vec<String>,
    /// Run only those that have no result yet.
    #[arg(long)]
    resume: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let all = suite::discover()?;
    let suites: Vec<_> = all.iter().filter_map(|suite| Some((suite.name.strip_prefix(PREFIX)?, suite))).collect();
    let names: Vec<_> = suites.iter().map(|(name, _)| *name).collect();
    if let Some(name) = arguments.names.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no client {name}; there are {}", names.join(", "));
    }
    let tools = Tools::essential()?;
    dist::build()?;

    let mut failed = 0;
    for &(name, suite) in &suites {
        let is_wanted = arguments.names.is_empty() || arguments.names.iter().any(|wanted| wanted == name);
        if is_wanted && !(arguments.resume && result_file(name).exists()) {
            println!("== {name}");
            failed += record(name, suite, &tools)?;
        }
    }
    match names.iter().filter(|name| !result_file(name).exists()).copied().collect::<Vec<_>>().as_slice() {
        [] => fs::write(shell::root().join("docs/results/compatibility.md"), page::write(&suites)?)?,
        missing => println!("docs/results/compatibility.md is written once these have run too: {}", missing.join(" ")),
    }
    if failed == 0 { Ok(()) } else { Err(test::Failed.into()) }
}

/// Holds the `PASS` and `FAIL` lines of the client's last run.
fn result_file(name: &str) -> PathBuf {
    shell::target_dir().join("clients/results").join(name)
}

/// Gives the number of new failures.
fn record(name: &str, suite: &Suite, tools: &Tools) -> anyhow::Result<usize> {
    if let Some(missing) = suite.lacks(tools) {
        println!("SKIP: it needs {missing}");
        return Ok(0);
    }
    let mut lines = String::new();
    let keep = |line: &str| {
        if line.starts_with("PASS ") || line.starts_with("FAIL ") {
            lines.extend([line, "\n"]);
        }
    };
    let tally = suite.run_observed(tools, |command| test::prepare(command, tools), keep)?;
    println!("== {name}: {} ok, {} not, {} known to fail", tally.passed, tally.failed, tally.known);
    let file = result_file(name);
    fs::create_dir_all(file.parent().context("a file has a folder")?)?;
    fs::write(file, lines)?;
    Ok(tally.failed)
}
