//! The first thing to try: a program built by nvcc, run on our driver.

use std::process::Command;

use crate::tools::Tools;
use crate::{dist, shell};

pub fn run() -> anyhow::Result<()> {
    let tools = Tools::essential()?;
    let dist = dist::build()?;
    let dir = shell::target_dir().join("demo");
    std::fs::create_dir_all(&dir)?;
    let (program, picture) = (dir.join("raytrace"), dir.join("raytrace.png"));

    println!("Compiling docs/examples/raytrace.cu with NVIDIA's nvcc");
    let source = shell::root().join("docs/examples/raytrace.cu");
    shell::run(Command::new(tools.nvcc()).args(["-O2", "-arch=sm_80", "-o"]).args([&program, &source]))?;
    println!("Running it with `zluda run`");
    shell::run(Command::new(dist.join("bin/zluda")).args(["run", "--"]).args([&program, &picture]))
}
