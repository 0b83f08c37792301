//! The compute capability that the devices report.
//!
//! A program's host code picks kernels by it, and their bodies may be empty in PTX that was made for a newer GPU. So no
//! PTX runs that the capability does not admit, and the capability rises to fit a program that has no other.

use std::path::Path;

use config::{ComputeCapability, nvidia, settings};
use fatbin::{Container, Entry, Kind, Suffix};

use crate::prelude::*;

pub fn choose() -> ComputeCapability {
    let usual = settings::CC.get();
    if settings::CC.is_set() {
        return usual;
    }
    let files = platform::loaded_files();
    let needs = files.iter().filter(|file| !is_nvidias(file)).filter_map(|file| Some((oldest_ptx(file)?, file)));
    let Some((architecture, file)) = needs.max().filter(|(it, _)| *it > usual.architecture()) else { return usual };
    let capability = ComputeCapability::of_architecture(architecture);
    log::info!("reporting compute capability {capability}, since {} has no older PTX", file.display());
    capability
}

/// PTX with a suffix, as for `sm_90a`, is an optional part of a program, and needs more than a number.
fn oldest_ptx(file: &Path) -> Option<u32> {
    let bytes = platform::map_installed_file(file).ok()?;
    let containers = fatbin::scan(&bytes).ok()?.containers;
    let entries = containers.iter().flat_map(|found| found.container.entries()).filter(|it| it.kind == Kind::Ptx);
    entries.filter(|it| it.architecture.suffix == Suffix::None).map(|it| it.architecture.number).min()
}

/// These carry PTX for the newest GPU alone, and are loaded too late to be asked, beside programs for older ones.
fn is_nvidias(file: &Path) -> bool {
    nvidia::has_kernels(&file.file_name().unwrap_or_default().to_string_lossy())
}

/// The PTX to run.
pub fn admitted<'c, 'a>(container: &'c Container<'a>, capability: ComputeCapability) -> Result<&'c Entry<'a>> {
    let origin = || platform::file_at(container.bytes().as_ptr().addr());
    let entry = container.choose_ptx(capability.architecture()).map_err(|error| {
        let remedy = origin().and_then(|file| fatbin::build_with_ptx(&file.file_name()?.to_string_lossy()));
        Error::new(
            CUDA_ERROR_NO_BINARY_FOR_GPU,
            format!("{}; {}", error.cause(), remedy.map_or(error.remedy(), Into::into)),
        )
    })?;
    let needed = ComputeCapability::of_architecture(entry.architecture.number);
    if needed.architecture() <= capability.architecture() || origin().is_some_and(|file| is_nvidias(&file)) {
        return Ok(entry);
    }
    let text = format!(
        "the module's oldest PTX is for compute capability {needed}, and the program was told {capability}; set {}={needed}",
        settings::CC.name
    );
    Err(Error::new(CUDA_ERROR_NO_BINARY_FOR_GPU, text))
}
