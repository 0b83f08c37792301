//! Runs other people's programs, which are the suites in `tests/clients`, and writes `docs/results/compatibility.md`.

pub mod packages;
mod page;

use std::collections::BTreeMap;
use std::fs;

use anyhow::bail;
use serde::{Deserialize, Serialize};

use crate::suite::{self, Suite};
use crate::tools::Tools;
use crate::{dist, shell, test};

const PREFIX: &str = "clients-";
/// Each client's last run.
const RESULTS: &str = "tests/clients/results.json";

#[derive(Default, Deserialize, Serialize)]
struct Outcome {
    passed: usize,
    failed: Vec<String>,
}

/// Runs unmodified programs from their registries, and writes docs/results/compatibility.md.
#[derive(clap::Args)]
pub struct Arguments {
    /// Run only these, such as `cupy llama`. The page keeps the others' last results.
    names: Vec<String>,
    /// Run only those that have not run in this checkout yet.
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

    let (mut failed, file) = (0, shell::root().join(RESULTS));
    let mut results: BTreeMap<String, Outcome> = serde_json::from_slice(&fs::read(&file)?)?;
    let receipts = shell::target_dir().join("clients/results");
    fs::create_dir_all(&receipts)?;
    for &(name, suite) in &suites {
        let is_wanted = arguments.names.is_empty() || arguments.names.iter().any(|wanted| wanted == name);
        if is_wanted && !(arguments.resume && receipts.join(name).exists()) {
            println!("== {name}");
            if let Some(missing) = suite.lacks(&tools) {
                println!("SKIP: it needs {missing}");
                continue;
            }
            let (outcome, new_failures) = record(name, suite, &tools)?;
            failed += new_failures;
            results.insert(name.into(), outcome);
            fs::write(&file, serde_json::to_string_pretty(&results)? + "\n")?;
            fs::write(receipts.join(name), "")?;
        }
    }
    match names.iter().filter(|&&name| !results.contains_key(name)).copied().collect::<Vec<_>>().as_slice() {
        [] => fs::write(shell::root().join("docs/results/compatibility.md"), page::write(&suites, &results)?)?,
        missing => println!("docs/results/compatibility.md is written once these have run too: {}", missing.join(" ")),
    }
    if failed == 0 { Ok(()) } else { Err(test::Failed.into()) }
}

/// It also gives the number of new failures.
fn record(name: &str, suite: &Suite, tools: &Tools) -> anyhow::Result<(Outcome, usize)> {
    let mut outcome = Outcome::default();
    let keep = |line: &str| {
        outcome.passed += usize::from(line.starts_with("PASS "));
        let failure = line.strip_prefix("FAIL ").and_then(|rest| rest.split_once(": "));
        outcome.failed.extend(failure.map(|(case, _)| case.into()));
    };
    let tally = suite.run_observed(tools, |command| test::prepare(command, tools), keep)?;
    println!("== {name}: {} ok, {} not, {} known to fail", tally.passed, tally.failed, tally.known);
    Ok((outcome, tally.failed))
}
