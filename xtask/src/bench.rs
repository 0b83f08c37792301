//! The benchmarks: scripts in `tests/bench` that drive the release build, and the crates' own.

use std::process::Command;

use crate::tools::Tools;
use crate::{dist, shell};

const SCRIPTS: [&str; 4] = ["kernels", "calls", "startup", "compile_time"];

/// Runs the benchmark `name`, or all. A script gets the `arguments`, and fails if it misses a target.
pub fn run(name: Option<&str>, arguments: &[String]) -> anyhow::Result<()> {
    let tools = Tools::for_tests()?;
    dist::build()?;
    let script = |name: &str| {
        let path = shell::root().join("tests/bench").join(name).with_extension("py");
        shell::run(Command::new("python3").arg(path).args(arguments).envs(tools.variables()))
    };
    let of_crates =
        |name| shell::run(shell::cargo().args(["bench", "--workspace", "--bench", name]).envs(tools.variables()));
    match name {
        Some(name) if SCRIPTS.contains(&name) => script(name),
        Some(name) => of_crates(name),
        None => SCRIPTS.map(script).into_iter().fold(of_crates("*"), Result::and),
    }
}
