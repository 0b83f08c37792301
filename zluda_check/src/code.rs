//! Judges a file's device code: kernels that have no PTX, and PTX that the compiler would refuse.

use std::collections::HashSet;

use fatbin::{Container, Cubin, Format, NoPtx};
use kernel_cache::{FileError, Source};
use rayon::prelude::*;
use zluda_config::settings;

use crate::files::{self, Role, Subject};
use crate::{Error, FileReport, Finding, Kind, Severity, embedded, nvidia};

/// How many modules are unpacked at a time.
const BATCH: usize = 32;
/// What is refused for one GPU is refused for all.
const TARGET: &str = "gfx1100";

#[derive(Default)]
struct Module {
    kernels: Vec<String>,
    refused: Vec<(String, ptx::Error)>,
}

/// `progress` gets the number of kernels so far.
pub fn judge(subject: &Subject, bytes: &[u8], report: &mut FileReport, progress: impl Fn(usize)) -> Result<(), Error> {
    let (name, severity) = (files::file_name(&subject.path), Severity::error_if(subject.role != Role::Spare));
    let architecture = settings::CC.get().architecture();
    let mut modules = kernel_cache::modules_in_file(&name, bytes, architecture).peekable();
    let mut with_ptx = HashSet::new();
    while modules.peek().is_some() {
        let batch: Vec<_> = modules.by_ref().take(BATCH).collect();
        for outcome in batch.into_par_iter().map(|sources| sources.map(|it| examine(&it))).collect::<Vec<_>>() {
            match outcome {
                Ok(Ok(module)) => {
                    module.report(severity, report);
                    with_ptx.extend(module.kernels);
                }
                Ok(Err(error))
                    if error.kind() == ptx::Kind::NotPtx
                        && subject.role == Role::Needed
                        && Format::of(bytes) == Format::Text =>
                {
                    return Err(Error::NotCode { path: subject.path.clone() });
                }
                Ok(Err(error)) => report.add(Finding::new(Kind::BadModule, severity, error.headline(), remedy(&error))),
                Err(FileError::NoPtx(error)) if fatbin::cubin_architecture(bytes).is_some() => {
                    report.add(no_ptx(&error, &name, severity).about(kernels_of(bytes)));
                }
                Err(FileError::NoPtx(_)) => {}
                Err(error) => {
                    report.add(Finding::new(Kind::BadModule, severity, error.to_string(), "install the file again"))
                }
            }
        }
        progress(report.kernels);
    }

    let containers = fatbin::scan(bytes).map(|host| host.containers).unwrap_or_default();
    let is_linked = containers.iter().any(|found| found.is_relocatable());
    let lacking = containers.par_iter().filter_map(|found| {
        let error = found.container.choose_ptx(architecture).err()?;
        let kernels = match machine_code_kernels(&found.container) {
            Some(kernels) => Some(kernels).filter(|kernels| !kernels.is_empty())?,
            // A device link turns these into a container of its own.
            None if found.is_relocatable() => return None,
            None => Vec::new(),
        };
        Some((error, kernels))
    });
    for (error, mut kernels) in lacking.collect::<Vec<_>>() {
        // What a device link made has no PTX, but its units may. Those of NVIDIA's device runtime are its own affair.
        kernels.retain(|kernel| !is_linked || !(with_ptx.contains(kernel) || is_of_device_runtime(kernel)));
        if !is_linked || !kernels.is_empty() {
            report.modules += 1;
            report.add(no_ptx(&error, &name, severity).about(kernels));
        }
    }

    let loads_modules = || !report.replaced.is_empty() || memchr::memmem::find(bytes, b"cuModuleLoad").is_some();
    if containers.is_empty() && Format::of(bytes) != Format::Text && loads_modules() {
        let source =
            |(offset, text): (usize, std::borrow::Cow<[u8]>)| Source::new(format!("{name}@{offset:#x}"), text.into());
        let texts = embedded::ptx_texts(bytes).into_iter().map(source);
        texts.filter_map(|text| examine(&[text]).ok()).for_each(|module| module.report(Severity::Warning, report));
    }
    Ok(())
}

fn examine(sources: &[Source]) -> Result<Module, ptx::Error> {
    let units: Vec<_> = sources.iter().map(Source::as_unit).collect();
    let module = ptx::Module::link(&units)?;
    let options = ptx::Options::new(TARGET.parse().expect("it is one of the compiler's targets"));
    Ok(Module {
        kernels: module.info().kernels.iter().map(|kernel| kernel.name.clone()).collect(),
        refused: module.refusals(&options)?.into_iter().map(|(kernel, error)| (kernel.into(), error)).collect(),
    })
}

impl Module {
    fn report(&self, severity: Severity, report: &mut FileReport) {
        report.modules += 1;
        report.kernels += self.kernels.len();
        for (kernel, error) in &self.refused {
            let Some(first) = error.diagnostics.first() else { continue };
            let message = format!("kernels would be refused: {}", first.message);
            let place = first.location.as_ref().map(|at| format!("{}:{}", at.file, at.line));
            report.add(Finding {
                place,
                ..Finding::new(Kind::RefusedKernel, severity, message, remedy(error)).about([kernel])
            });
        }
    }
}

fn remedy(error: &ptx::Error) -> &'static str {
    match error.kind() {
        ptx::Kind::Unsupported => {
            "avoid these kernels, or build them without that feature, as programs often do for compute_80; the others run"
        }
        ptx::Kind::Link => "build every unit and static library that the program links with PTX",
        ptx::Kind::Version => "build it with an older CUDA toolkit",
        _ => "if NVIDIA's ptxas accepts this PTX, please report it",
    }
}

fn no_ptx(error: &NoPtx, file_name: &str, severity: Severity) -> Finding {
    let text = error.to_string();
    let (cause, rebuild) = text.split_once("; ").unwrap_or((&text, ""));
    let remedy =
        if nvidia::has_kernels(file_name) { "avoid the parts of the program that use this library" } else { rebuild };
    Finding::new(Kind::NoPtx, severity, cause, remedy)
}

/// `None` if the container has no cubin that can be read.
fn machine_code_kernels(container: &Container) -> Option<Vec<String>> {
    let cubin = container.entries().iter().find(|entry| entry.kind == fatbin::Kind::Cubin)?;
    Some(kernels_of(&cubin.unpack().ok()?))
}

fn kernels_of(cubin: &[u8]) -> Vec<String> {
    Cubin::parse(cubin).iter().flat_map(Cubin::kernels).map(String::from).collect()
}

fn is_of_device_runtime(kernel: &str) -> bool {
    ["memcpy_3d_device", "memset_3d_device"].iter().any(|name| kernel.contains(name))
}
