//! `zluda setup`

use std::process::ExitCode;

use zluda_config::{Device, paths};
use zluda_setup::Store;

/// Fetches a HIP runtime for the software GPU into your data folder, unless ROCm 6 is installed.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zluda setup\n  ZLUDA_DATA_DIR=/opt/zluda-data zluda setup --fetch")]
pub struct Arguments {
    /// Fetch it even if ROCm is installed.
    #[arg(long)]
    fetch: bool,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    match paths::find_library(&paths::installed_rocm_dirs(), paths::hip_names(Device::Sim)) {
        Some(installed) if !arguments.fetch => {
            println!("HIP is installed as {}; nothing to fetch", installed.display())
        }
        _ if cfg!(windows) => anyhow::bail!("there is no HIP to fetch for Windows; {}", paths::HIP_REMEDY),
        _ => {
            let prefix = zluda_setup::fetch_hip(&Store::from_settings()?)?;
            println!("HIP {} is ready in {}", paths::PINNED_HIP, prefix.display());
        }
    }
    Ok(ExitCode::SUCCESS)
}
