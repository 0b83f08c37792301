//! Judges a file's device code: kernels that have no PTX, and PTX that the compiler would refuse.

use std::collections::HashSet;

use config::settings;
use fatbin::{Container, Cubin, Format, Found, NoPtx};
use ptx::Familiar;
use rayon::prelude::*;
use sources::{FileError, Source};

use crate::files::{self, Role, Subject};
use crate::{Error, FileReport, Finding, Kind, Severity, embedded, nvidia};

/// How many modules are unpacked at a time.
const BATCH: usize = 32;
/// In a file with this many kernels, the refusal of one in a hundred is only a warning.
const FRAMEWORK_KERNELS: usize = 1000;
/// In a larger file, a function is read only if it says something new.
const FRAMEWORK_BYTES: usize = 64 << 20;
/// What is refused for one GPU is refused for all.
const TARGET: &str = "gfx1100";

struct Module {
    kernels: Vec<String>,
    refused: Vec<(String, ptx::Error)>,
}

/// The file under judgement.
struct Code<'a> {
    subject: &'a Subject,
    name: String,
    bytes: &'a [u8],
    architecture: u32,
    severity: Severity,
}

/// `progress` gets the number of kernels so far.
pub fn judge(subject: &Subject, bytes: &[u8], report: &mut FileReport, progress: impl Fn(usize)) -> Result<(), Error> {
    let (name, severity) = (files::file_name(&subject.path), Severity::error_if(subject.role != Role::Spare));
    let code = Code { subject, name, bytes, architecture: settings::CC.get().architecture(), severity };
    let with_ptx = code.judge_ptx(report, progress)?;
    let containers = fatbin::scan(bytes).map(|host| host.containers).unwrap_or_default();
    code.judge_machine_code(&containers, &with_ptx, report);
    if containers.is_empty() {
        let modules = embedded::sources(&code.name, bytes).into_iter().filter_map(|text| examine(&[text], None).ok());
        modules.for_each(|module| module.report(Severity::Warning, report));
    }
    excuse_rare_refusals(report);
    Ok(())
}

/// A framework has kernels for every use, and a program launches few of them.
fn excuse_rare_refusals(report: &mut FileReport) {
    let refusals = report.findings.iter_mut().filter(|finding| finding.kind == Kind::RefusedKernel).collect::<Vec<_>>();
    let refused: usize = refusals.iter().map(|finding| finding.names.len()).sum();
    if report.kernels >= FRAMEWORK_KERNELS && refused * 100 <= report.kernels {
        refusals.into_iter().for_each(|finding| finding.severity = Severity::Warning);
    }
}

impl Code<'_> {
    /// Gives the names of the kernels that have PTX.
    fn judge_ptx(&self, report: &mut FileReport, progress: impl Fn(usize)) -> Result<HashSet<String>, Error> {
        let bad_module = |message, remedy| Finding::new(Kind::BadModule, self.severity, message, remedy);
        let must_be_ptx = self.subject.role == Role::Needed && Format::of(self.bytes) == Format::Text;
        let mut modules = sources::modules_in_file(&self.name, self.bytes, self.architecture).peekable();
        let (mut with_ptx, familiar) = (HashSet::new(), (self.bytes.len() > FRAMEWORK_BYTES).then(Familiar::default));
        while modules.peek().is_some() {
            let batch: Vec<_> = modules.by_ref().take(BATCH).collect();
            for outcome in batch
                .into_par_iter()
                .map(|sources| sources.map(|it| examine(&it, familiar.as_ref())))
                .collect::<Vec<_>>()
            {
                match outcome {
                    Ok(Ok(module)) => {
                        module.report(self.severity, report);
                        with_ptx.extend(module.kernels);
                    }
                    Ok(Err(error)) if must_be_ptx && error.kind() == ptx::Kind::NotPtx => {
                        return Err(Error::NotCode { path: self.subject.path.clone() });
                    }
                    Ok(Err(error)) => report.add(bad_module(error.headline(), remedy(&error))),
                    Err(FileError::NoPtx(error)) if fatbin::cubin_architecture(self.bytes).is_some() => {
                        report.add(self.no_ptx(&error).about(kernels_of(self.bytes)));
                    }
                    // A container is judged by its machine code.
                    Err(FileError::NoPtx(_)) => {}
                    Err(error) => report.add(bad_module(error.to_string(), "install the file again")),
                }
            }
            progress(report.kernels);
        }
        Ok(with_ptx)
    }

    /// Reports the containers that have kernels and no PTX.
    fn judge_machine_code(&self, containers: &[Found], with_ptx: &HashSet<String>, report: &mut FileReport) {
        let is_linked = containers.iter().any(|found| found.is_relocatable());
        let lacking = containers.par_iter().filter_map(|found| {
            let error = found.container.choose_ptx(self.architecture).err()?;
            let kernels = match machine_code_kernels(&found.container) {
                Some(kernels) if kernels.is_empty() => return None,
                Some(kernels) => kernels,
                // A device link turns these into a container of its own.
                None if found.is_relocatable() => return None,
                None => Vec::new(),
            };
            Some((error, kernels))
        });
        for (error, mut kernels) in lacking.collect::<Vec<_>>() {
            // What a device link made has no PTX, but its units may. Those of NVIDIA's device runtime are its own
            // affair.
            if is_linked {
                kernels.retain(|kernel| !with_ptx.contains(kernel) && !is_of_device_runtime(kernel));
            }
            if !is_linked || !kernels.is_empty() {
                report.modules += 1;
                report.add(self.no_ptx(&error).about(kernels));
            }
        }
    }

    fn no_ptx(&self, error: &NoPtx) -> Finding {
        let avoid = nvidia::has_kernels(&self.name).then_some("avoid the parts of the program that use this library");
        let remedy = avoid.or(fatbin::build_with_ptx(&self.name)).map_or(error.remedy(), Into::into);
        Finding::new(Kind::NoPtx, self.severity, error.cause(), remedy)
    }
}

fn examine(sources: &[Source], familiar: Option<&Familiar>) -> Result<Module, ptx::Error> {
    let units: Vec<_> = sources.iter().map(Source::as_unit).collect();
    let module = ptx::Module::link(&units)?;
    let options = ptx::Options::new(TARGET.parse().expect("it is one of the compiler's targets"));
    Ok(Module {
        kernels: module.info().kernels.iter().map(|kernel| kernel.name.clone()).collect(),
        refused: module
            .refusals(&options, familiar)?
            .into_iter()
            .map(|(kernel, error)| (kernel.into(), error))
            .collect(),
    })
}

impl Module {
    fn report(&self, severity: Severity, report: &mut FileReport) {
        report.modules += 1;
        report.kernels += self.kernels.len();
        for (kernel, error) in &self.refused {
            let Some(first) = error.diagnostics.first() else { continue };
            let message = format!("kernels would be refused: {}", first.message);
            // A program launches these only on a device that reports multicast, and ours does not.
            let severity = if first.message.starts_with("`multimem.") { Severity::Warning } else { severity };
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
