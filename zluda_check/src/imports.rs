//! Judges the libraries and functions that a program or library needs.

use memchr::memmem;
use zluda_config::{Device, libraries, settings};

use crate::binary::Binary;
use crate::files::{Role, Subject};
use crate::ours::{Library, Ours};
use crate::{FileReport, Finding, Kind, Severity, nvidia};

const AVOID: &str = "turn off the feature that calls this, or build the program without it";

pub fn judge(subject: &Subject, binary: &Binary, bytes: &[u8], ours: &Ours, report: &mut FileReport) {
    // A name anywhere in the file counts, since most of these libraries are opened at run time.
    let mentions = |name: &str| memmem::find(bytes, name.as_bytes()).is_some();
    let is_for_system = |file: &&&str| file.ends_with(".dll") == binary.is_for_windows;
    let is_used = |library: &&Library| {
        let mut names =
            library.files.iter().filter(is_for_system).map(|file| file.split_inclusive(".so").next().unwrap_or(file));
        names.any(mentions)
    };
    report.replaced.extend(ours.iter().filter(is_used).map(|library| library.name));
    if binary.libraries.iter().any(|name| nvidia::stem(name) == "cudart") {
        report.replaced.insert(ours.driver().name);
    }
    report.compiles_at_run_time = ["nvrtcCompileProgram", "nvvmCompileProgram"].into_iter().any(mentions);

    let at_load = Severity::error_if(subject.role == Role::Needed || binary.is_executable);
    for library in nvidia::ABSENT {
        let file = if binary.is_for_windows { library.windows } else { library.linux };
        let is_linked =
            binary.libraries.iter().any(|name| nvidia::absent(name).is_some_and(|it| it.name == library.name));
        let (severity, verb, remedy) = match is_linked {
            true => (at_load, "is linked to", format!("build it without {}, and {}", library.name, library.remedy)),
            false if mentions(file) => (Severity::Warning, "can use", library.remedy.into()),
            false => continue,
        };
        let message = format!("it {verb} {}, which needs NVIDIA's hardware", library.name);
        report.add(Finding::new(Kind::AbsentLibrary, severity, message, remedy).about([file]));
    }
    subject
        .missing
        .iter()
        .filter_map(|name| missing(name, subject, binary, ours))
        .for_each(|finding| report.add(finding));
    missing_twins(binary, ours).for_each(|finding| report.add(finding));
    absent_functions(binary, ours, at_load).for_each(|finding| report.add(finding));

    let imports = |name: &str| binary.imports.iter().any(|import| import == name);
    if imports("nvrtcGetCUBIN") && !imports("nvrtcGetPTX") {
        let message = "it takes only machine code from NVRTC, and no PTX";
        let remedy = "have it call nvrtcGetPTX, or give NVRTC the option -lineinfo";
        report.add(Finding::new(Kind::NoPtx, Severity::Warning, message, remedy).about(["nvrtcGetCUBIN"]));
    }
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
        Finding::new(
            Kind::MissingLibrary,
            Severity::error_if(is_certain),
            "libraries that it is linked to are not found",
            remedy,
        )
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
        let devices = [device, if device == Device::Auto { Device::Sim } else { device }];
        let message = format!("it is linked to {name}, and ours needs {}, which is not found", twin.name);
        let finding =
            Finding::new(Kind::MissingLibrary, Severity::error_if(binary.is_executable), message, twin.remedy(device));
        devices
            .iter()
            .all(|&device| twin.copies(device).is_empty())
            .then(|| finding.about(twin.files().iter().copied()))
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
