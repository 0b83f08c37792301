//! `survey FOLDER FILE...` takes the PTX out of programs and libraries into the folder, and verifies it.
//!
//! It prints a line for each kernel: its module's file, and its name. Anything that is invalid or would be refused
//! goes to standard error, and makes the exit status 1. `tests/ptx/clients.py` runs it on real programs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The PTX that a device of capability 8.6 gets from each container, or the file itself if it is text.
fn modules(file: &Path) -> Result<Vec<String>, Box<dyn Error>> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
    let bytes = std::fs::read(file)?;
    if fatbin::Format::of(&bytes) == fatbin::Format::Text {
        return Ok(vec![text(&bytes)]);
    }
    let containers = fatbin::scan(&bytes)?.containers;
    let entries = containers.iter().filter_map(|found| found.container.choose_ptx(86).ok());
    entries.map(|entry| Ok(text(&entry.unpack()?))).collect()
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let folder = arguments.next().ok_or("usage: survey FOLDER FILE...")?;
    let (mut count, mut status) = (0, ExitCode::SUCCESS);
    for file in arguments {
        for text in modules(&file)? {
            let path = folder.join(format!("{count}.ptx"));
            count += 1;
            std::fs::write(&path, &text)?;
            let units = [ptx::Unit { name: &path.to_string_lossy(), text: &text }];
            for complaint in ptx::verify(&units).unwrap_or_else(|error| error.diagnostics) {
                eprintln!("{complaint}");
                status = ExitCode::FAILURE;
            }
            for kernel in ptx::index(&units).map(|module| module.kernels).unwrap_or_default() {
                println!("{} {}", path.display(), kernel.name);
            }
        }
    }
    Ok(status)
}
