//! `zluda setup`

use std::process::ExitCode;

use config::libraries::{TWINS, Twin};
use config::{Device, paths};
use setup::Store;

/// Fetches a HIP runtime for the software GPU into your data folder, unless ROCm 6 is installed.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zluda setup\n  ZLUDA_DATA_DIR=/opt/zluda-data zluda setup --fetch")]
pub struct Arguments {
    /// Fetch it even if ROCm is installed.
    #[arg(long)]
    fetch: bool,
    /// Also fetch one of ROCm's libraries for the software GPU, such as rocblas. It needs apt with a Debian mirror.
    #[arg(long, value_name = "NAME", value_parser = twin_named)]
    library: Vec<Twin>,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    match paths::find_library(&paths::installed_rocm_dirs(), paths::hip_names(Device::Sim)) {
        Some(installed) if !arguments.fetch => {
            println!("HIP is installed as {}; nothing to fetch", installed.display())
        }
        _ if cfg!(windows) => anyhow::bail!("there is no HIP to fetch for Windows; {}", paths::HIP_REMEDY),
        _ => {
            let prefix = setup::fetch_hip(&Store::from_settings()?)?;
            println!("HIP {} is ready in {}", paths::PINNED_HIP, prefix.display());
        }
    }
    for twin in arguments.library {
        let prefix = setup::fetch_twin(&Store::from_settings()?, twin)?;
        println!("{} is ready in {}", twin.name, prefix.display());
    }
    Ok(ExitCode::SUCCESS)
}

fn twin_named(package: &str) -> Result<Twin, String> {
    let known = || TWINS.iter().map(|twin| twin.package).collect::<Vec<_>>().join(", ");
    TWINS.iter().copied().find(|twin| twin.package == package).ok_or_else(|| format!("expected one of {}", known()))
}
