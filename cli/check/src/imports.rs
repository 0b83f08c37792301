//! Judges the libraries and functions that a program or library needs.

use config::{Device, libraries, paths, settings};

use crate::binary::Binary;
use crate::embedded::holds;
use crate::files::{Role, Subject};
use crate::ours::{Library, Ours};
use crate::{FileReport, Finding, Kind, Severity, nvidia};

const AVOID: &str = "turn off the feature that calls this, or build the program without it";
/// What CUDA 13's runtime for Windows forwards every call to. Its static form has the name too.
const HYBRID_RUNTIME: &str = "nvcudart_hybrid64.dll";

pub fn judge(subject: &Subject, binary: &Binary, bytes: &[u8], ours: &Ours, report: &mut FileReport) {
    report.replaced.extend(ours.iter().filter(|library| is_named(library, binary, bytes)).map(|library| library.name));
    if binary.libraries.iter().any(|name| nvidia::stem(name) == "cudart") {
        report.replaced.insert(ours.driver().name);
    }
    report.compiles_at_run_time = holds(bytes, "nvrtcCompileProgram") || holds(bytes, "nvvmCompileProgram");

    let at_load = Severity::error_if(subject.role == Role::Needed || binary.is_executable);
    let findings = (nvidia::ABSENT.iter().filter_map(|library| absent_library(library, binary, bytes, at_load)))
        .chain(subject.missing.iter().filter_map(|name| missing(name, subject, binary, ours)))
        .chain(missing_twins(binary, ours))
        .chain(missing_hybrid_runtime(subject, binary, bytes, ours))
        .chain(absent_functions(binary, ours, at_load))
        .chain(machine_code_from_nvrtc(binary));
    findings.for_each(|finding| report.add(finding));
}

/// A name anywhere in the file counts, and without its version, since most of these libraries are opened at run time.
fn is_named(library: &Library, binary: &Binary, bytes: &[u8]) -> bool {
    let mut files = library.files.iter().filter(|file| file.ends_with(".dll") == binary.is_for_windows);
    files.any(|file| holds(bytes, file.split_inclusive(".so").next().unwrap_or(file)))
}

fn absent_library(library: &nvidia::Absent, binary: &Binary, bytes: &[u8], at_load: Severity) -> Option<Finding> {
    let file = if binary.is_for_windows { library.windows } else { library.linux };
    let (severity, verb, remedy) = if binary.libraries.iter().any(|name| library.is_named(name)) {
        (at_load, "is linked to", format!("build it without {}, and {}", library.name, library.remedy))
    } else if holds(bytes, file) {
        (Severity::Warning, "can use", library.remedy.into())
    } else {
        return None;
    };
    let message = format!("it {verb} {}, which needs NVIDIA's hardware", library.name);
    Some(Finding::new(Kind::AbsentLibrary, severity, message, remedy).about([file]))
}

/// It is a warning, since the DLL may lie beside the program that loads this file, or on the machine that runs it.
fn missing_hybrid_runtime(subject: &Subject, binary: &Binary, bytes: &[u8], ours: &Ours) -> Option<Finding> {
    let is_runtime_13 = |name: &&str| name.eq_ignore_ascii_case("cudart64_13.dll");
    let is_needed =
        binary.is_for_windows && (binary.libraries.iter().any(is_runtime_13) || holds(bytes, HYBRID_RUNTIME));
    if !is_needed || paths::hybrid_runtime(HYBRID_RUNTIME.as_ref(), &ours.driver().path, &subject.path).is_some() {
        return None;
    }
    let message = "it uses CUDA 13's runtime, which needs a DLL that is not found";
    let finding = Finding::new(Kind::MissingLibrary, Severity::Warning, message, paths::HYBRID_RUNTIME_REMEDY);
    Some(finding.about([HYBRID_RUNTIME]))
}

/// On Linux the launcher has such a cubin carry its PTX.
fn machine_code_from_nvrtc(binary: &Binary) -> Option<Finding> {
    let imports = |name: &str| binary.imports.iter().any(|import| import == name);
    let message = "it takes only machine code from NVRTC, and no PTX";
    let remedy = "have it call nvrtcGetPTX, or give NVRTC the option -lineinfo";
    (binary.is_for_windows && imports("nvrtcGetCUBIN") && !imports("nvrtcGetPTX"))
        .then(|| Finding::new(Kind::NoPtx, Severity::Warning, message, remedy).about(["nvrtcGetCUBIN"]))
}

/// A library may get what it lacks from the program that loads it, so only a program's lack is certain.
fn missing(name: &str, subject: &Subject, binary: &Binary, ours: &Ours) -> Option<Finding> {
    let is_certain = subject.role == Role::Needed && binary.is_executable && !binary.is_for_windows;
    let finding = if let Some(library) = ours.akin_to(name) {
        let message = format!("it is linked to a version or part of {} that we do not have", library.name);
        let remedy = format!("use a build that needs one of {}", library.files.join(", "));
        Finding::new(Kind::AbsentLibrary, Severity::error_if(subject.role == Role::Needed), message, remedy)
    } else if is_certain || nvidia::has_kernels(name) {
        let remedy = "install them, or put their folder on the library path, and check again";
        let message = "libraries that it is linked to are not found";
        Finding::new(Kind::MissingLibrary, Severity::error_if(is_certain), message, remedy)
    } else {
        return None;
    };
    Some(finding.about([name]))
}

/// Ours loads without its ROCm library, and fails when it is first used.
fn missing_twins(binary: &Binary, ours: &Ours) -> impl Iterator<Item = Finding> {
    let device = settings::DEVICE.get();
    binary.libraries.iter().filter_map(move |file| {
        let name = ours.replacing(file)?.name;
        let twin = libraries::ALL.iter().find(|library| library.name == name)?.twins.first()?;
        // Without an AMD GPU, `auto` is the software one.
        let is_found = |device| !twin.copies(device).is_empty();
        if is_found(device) || (device == Device::Auto && is_found(Device::Sim)) {
            return None;
        }
        let message = format!("it is linked to {name}, and ours needs {}, which is not found", twin.name);
        let finding =
            Finding::new(Kind::MissingLibrary, Severity::error_if(binary.is_executable), message, twin.remedy(device));
        Some(finding.about(twin.files().iter().copied()))
    })
}

fn absent_functions(binary: &Binary, ours: &Ours, at_load: Severity) -> impl Iterator<Item = Finding> {
    let linked: Vec<_> = binary.libraries.iter().filter_map(|name| ours.replacing(name)).collect();
    // Bindings import all that there is, but a program imports what it calls.
    let when_called = Severity::error_if(binary.is_executable);
    binary.imports.iter().filter_map(move |function| {
        let (severity, message) = if let Some(reason) = why_runtime_lacks(function, ours.driver()) {
            (when_called, format!("it imports functions that fail: {reason}"))
        } else {
            let owner = linked.iter().find(|library| library.would_have(function))?;
            match ours.iter().find(|library| library.exports(function)) {
                Some(library) => {
                    (when_called, format!("it imports functions that fail: {}", library.why_absent(function)?))
                }
                None => (at_load, format!("it imports functions that our replacement for {} lacks", owner.name)),
            }
        };
        Some(Finding::new(Kind::AbsentFunction, severity, message, AVOID).about([function]))
    })
}

/// Most functions of the runtime are named after the driver's that they call.
fn why_runtime_lacks(function: &str, driver: &Library) -> Option<String> {
    driver.why_absent(&format!("cu{}", function.strip_prefix("cuda")?))
}
