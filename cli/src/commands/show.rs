//! `zluda show` and `zluda expand`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use cuda_types::CUresult;
use dump::format::{IndexEntry, Manifest};
use dump::{Dump, RecordedLaunch};

const COSTLIEST: usize = 10;

/// Prints a dump's modules, launches, errors and costliest calls.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zluda show dump")]
pub struct Show {
    /// A dump, the folder of several, or one launch's folder.
    dump: PathBuf,
    /// Also write the calls as a trace that Perfetto opens.
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
}

/// Copies a launch to a new folder, with each buffer as one plain file.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zluda expand dump/my_program/saxpy plain_saxpy")]
pub struct Expand {
    /// The launch's folder.
    launch: PathBuf,
    /// The folder to make.
    out: PathBuf,
}

pub fn show(arguments: Show) -> anyhow::Result<ExitCode> {
    let dumps = dump::open(&arguments.dump)?;
    if let Some(path) = &arguments.perfetto {
        dump::calls::export_trace(&dumps, path)?;
    }
    let out = &mut std::io::stdout().lock();
    for dump in &dumps {
        match &dump.manifest {
            Some(manifest) => show_dump(out, dump, manifest)?,
            None => dump.launch(&dump.launches[0])?.iter().try_for_each(|launch| show_launch(out, launch))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn expand(arguments: Expand) -> anyhow::Result<ExitCode> {
    match dump::open(&arguments.launch)?.as_slice() {
        [dump] if dump.manifest.is_none() => {
            dump.launch(&dump.launches[0])?.iter().try_for_each(|launch| launch.expand(&arguments.out))?
        }
        _ => bail!("{} is not a launch's folder; `zluda show` lists them", arguments.launch.display()),
    }
    Ok(ExitCode::SUCCESS)
}

fn show_dump(out: &mut impl Write, dump: &Dump, manifest: &Manifest) -> anyhow::Result<()> {
    writeln!(out, "{}", dump.dir.display())?;
    writeln!(out, "  program  {} (process {})", manifest.program.join(" ").escape_debug(), manifest.process_id)?;
    writeln!(out, "  driver   {}, version {}", manifest.driver.path.escape_debug(), manifest.driver.version)?;
    for device in &manifest.devices {
        writeln!(
            out,
            "  device   {}, compute capability {}",
            device.name.escape_debug(),
            device.compute_capability.escape_debug()
        )?;
    }

    writeln!(out, "\nModules")?;
    for (name, size) in dump.module_files()? {
        let note = if name.ends_with(".log") { "  (what we refuse in it)" } else { "" };
        writeln!(out, "  {:<32} {size:>10} bytes{note}", name.escape_debug().to_string())?;
    }

    writeln!(out, "\nLaunches: {}", dump.launches.len())?;
    for entry in &dump.launches {
        writeln!(out, "  {:>5}  {}", entry.number, describe(dump, entry)?)?;
    }

    let summary = dump::calls::summarize(dump)?;
    writeln!(
        out,
        "\nErrors: {} of {} calls",
        summary.errors.values().map(|seen| seen.count).sum::<u64>(),
        summary.calls
    )?;
    for ((function, result), dump::calls::Occurrences { count, first }) in &summary.errors {
        writeln!(
            out,
            "  {count:>5} x {} gave {:?}, first in call {first}",
            function.escape_debug(),
            CUresult(*result)
        )?;
    }

    writeln!(out, "\nCostliest calls")?;
    let mut costs: Vec<_> = summary.costs.iter().collect();
    costs.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.nanoseconds));
    for (function, cost) in costs.into_iter().take(COSTLIEST) {
        writeln!(out, "  {:>10.3} ms  {:>7} x {}", cost.nanoseconds as f64 / 1e6, cost.calls, function.escape_debug())?;
    }
    Ok(writeln!(out)?)
}

fn describe(dump: &Dump, entry: &IndexEntry) -> anyhow::Result<String> {
    let name = entry.name.escape_debug();
    let Some(launch) = dump.launch(entry)? else {
        return Ok(format!("{name}: left out: {}", entry.left_out.as_deref().unwrap_or_default().escape_debug()));
    };
    let (buffers, folder) = (&launch.record.allocations, entry.folder.as_deref().unwrap_or_default().escape_debug());
    let bytes = buffers.values().fold(0u64, |sum, buffer| sum.saturating_add(buffer.size));
    let problem = launch.missing_post().map(|reason| format!("; no results: {reason}")).unwrap_or_default();
    Ok(format!("{name}{}: {} buffers, {bytes} bytes, in {folder}{problem}", launch.record.parameters, buffers.len()))
}

fn show_launch(out: &mut impl Write, launch: &RecordedLaunch) -> std::io::Result<()> {
    let record = &launch.record;
    writeln!(out, "launch {}: {}{}", record.number, record.name.escape_debug(), record.parameters)?;
    for (index, argument) in record.arguments.iter().enumerate() {
        let bytes: String = argument.value.iter().map(|byte| format!("{byte:02x}")).collect();
        writeln!(out, "  argument {index}: {bytes}")?;
        for pointer in &argument.pointers {
            writeln!(out, "    at byte {}: buffer {} + {}", pointer.at, pointer.allocation, pointer.offset)?;
        }
    }
    for (address, buffer) in &record.allocations {
        let variable =
            record.globals.iter().find(|(_, it)| *it == address).map(|(name, _)| format!(" {}", name.escape_debug()));
        writeln!(out, "  buffer {address}: {} bytes, {:?}{}", buffer.size, buffer.kind, variable.unwrap_or_default())?;
    }
    launch.missing_post().into_iter().try_for_each(|reason| writeln!(out, "  no results: {reason}"))
}
