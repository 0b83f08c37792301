//! `zluda setup`

use std::process::ExitCode;

use config::libraries::{TWINS, Twin};
use config::{Device, HipVersion, paths, settings};
use setup::Store;

/// Fetches the LLVM that compiles kernels into your data folder, and a HIP runtime unless that version of ROCm is installed.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  zluda setup\n  zluda setup --hip 7 --library rocblas\n  ZLUDA_DATA_DIR=/opt/zluda-data zluda setup --fetch"
)]
pub struct Arguments {
    /// Fetch it even if ROCm is installed.
    #[arg(long)]
    fetch: bool,
    /// The version of HIP and of the libraries. 7 needs apt with a Debian mirror [default: $ZLUDA_SIM_HIP, or 6]
    #[arg(long, value_name = "6|7", value_parser = crate::parse_value::<HipVersion>)]
    hip: Option<HipVersion>,
    /// Also fetch one of ROCm's libraries for the software GPU, such as rocblas. It needs apt with a Debian mirror.
    #[arg(long, value_name = "NAME", value_parser = twin_named)]
    library: Vec<Twin>,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let version = arguments.hip.unwrap_or_else(paths::sim_hip);
    let is_wanted = |name: &&str| name.ends_with(&format!(".{}", version as u32)) || cfg!(windows);
    let names: Vec<_> = paths::hip_names(Device::Amd).iter().copied().filter(is_wanted).collect();
    match paths::find_library(&paths::installed_rocm_dirs(), &names) {
        Some(installed) if !arguments.fetch => {
            println!("HIP is installed as {}; nothing to fetch", installed.display())
        }
        _ if cfg!(windows) => anyhow::bail!("there is no HIP to fetch for Windows; {}", paths::HIP_REMEDY),
        _ => {
            let prefix = setup::fetch_hip(&Store::from_settings()?, version)?;
            println!("HIP {} is ready in {}", version.pinned(), prefix.display());
            if version != paths::sim_hip() {
                println!("To use it, set {}={}", settings::SIM_HIP.name, version as u32);
            }
        }
    }
    if cfg!(unix) {
        let prefix = setup::fetch_llvm(&Store::from_settings()?)?;
        println!("LLVM {} is ready in {}", paths::PINNED_LLVM, prefix.display());
    }
    for twin in arguments.library {
        let prefix = setup::fetch_twin(&Store::from_settings()?, twin, version)?;
        println!("{} is ready in {}", twin.name, prefix.display());
    }
    Ok(ExitCode::SUCCESS)
}

fn twin_named(package: &str) -> Result<Twin, String> {
    let known = || TWINS.iter().map(|twin| twin.package).collect::<Vec<_>>().join(", ");
    TWINS.iter().copied().find(|twin| twin.package == package).ok_or_else(|| format!("expected one of {}", known()))
}
