//! Runs the code generator in stages, so that two of its passes can come early and be repeated. LLVM has no option for that,
//! but it can stop at a pass and start at one.

use crate::engine::{Engine, Job, Output};
use crate::error::Error;
use crate::phis::Phi;

/// The first pass after branches are structured. Until a stage has run, LLVM's library knows only AMDGPU's own by name.
const LOWERING: &str = "amdgpu-annotate-uniform";
/// The first replaces each phi of one uniform value and undefined ones. The second gives a phi to each value that leaves a loop.
const PASSES_OVER_PHIS: [&str; 2] = ["-start-before=amdgpu-rewrite-undef-for-phi", "-stop-after=lcssa"];

/// As [`Engine::translate`]. Between structuring branches and lowering them, the passes over phis run until they are done.
pub fn translate(engine: &dyn Engine, job: &Job, llvm: &str, output: Output) -> Result<Vec<u8>, Error> {
    let run = |llvm: &str, bounds: &[&str], output| {
        engine.translate(&Job { options: &[job.options, bounds].concat(), ..*job }, llvm, output)
    };
    let mut llvm = module_in(&run(llvm, &[&format!("-stop-before={LOWERING}")], Output::Assembly)?)?;
    loop {
        let next = module_in(&run(&llvm, &PASSES_OVER_PHIS, Output::Assembly)?)?;
        if phis(&next).eq(phis(&llvm)) {
            return run(&llvm, &[&format!("-start-before={LOWERING}")], output);
        }
        llvm = next;
    }
}

fn phis(llvm: &str) -> impl Iterator<Item = &str> {
    llvm.lines().filter(|line| Phi::parse(line).is_some())
}

/// A code generator that stops prints YAML, whose first document is the IR, indented.
fn module_in(yaml: &[u8]) -> Result<String, Error> {
    let yaml = String::from_utf8_lossy(yaml);
    let unstopped = || Error::Refused { log: "error: LLVM did not stop where it was told\n".into() };
    let lines = yaml.strip_prefix("--- |\n").ok_or_else(unstopped)?.lines().map_while(|line| line.strip_prefix("  "));
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}
