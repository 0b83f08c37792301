//! The benchmarks: scripts in `tests/bench` that drive the release build, and the crates' own.

use std::process::Command;

use crate::tools::Tools;
use crate::{dist, shell};

/// Each script, with the variables of the large tools that it needs.
const SCRIPTS: &[(&str, &[&str])] = &[
    ("programs", &["CLIENT_LLAMA", "CLIENT_LLAMA_HIP", "CLIENT_MODEL", "CLIENT_BLENDER", "CLANG_22", "HIP7_PATH"]),
    ("sim_on_llama", &["CLIENT_LLAMA", "CLIENT_MODEL"]),
    ("kernels", &[]),
    ("calls", &[]),
    ("startup", &[]),
    ("first_run", &["CLIENT_TORCH", "CLIENT_LLAMA", "CLIENT_MODEL", "CLIENT_BLENDER"]),
    ("compile_time", &[]),
];

/// Runs the benchmark `name`, or all. A script gets the `arguments`, and fails if it misses a target.
pub fn run(name: Option<&str>, arguments: &[String]) -> anyhow::Result<()> {
    let tools = Tools::for_tests()?;
    dist::build()?;
    let script = |&(name, needs): &(&str, &[&str])| {
        let tools = tools.with_clients(|variable| needs.contains(&variable))?;
        let path = shell::root().join("tests/bench").join(name).with_extension("py");
        shell::run(Command::new("python3").arg(path).args(arguments).envs(tools.variables()))
    };
    let of_crates =
        |name| shell::run(shell::cargo().args(["bench", "--workspace", "--bench", name]).envs(tools.variables()));
    match name {
        Some(name) => SCRIPTS.iter().find(|(known, _)| *known == name).map_or_else(|| of_crates(name), script),
        None => SCRIPTS.iter().map(script).fold(of_crates("*"), Result::and),
    }
}
