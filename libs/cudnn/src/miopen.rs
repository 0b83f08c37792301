//! MIOpen's handles and statuses.

use std::path::Path;
use std::sync::Once;

use config::{libraries, paths, settings};

use crate::prelude::*;

pub static MIOPEN: Rocm = Rocm::new(libraries::MIOPEN, Some(&blas::ROCBLAS), kind_of);
static HANDLES: PerQueue = PerQueue::new(|made| miopenCreateWithStream(made, Raw::NULL), miopenSetStream);

constants! {
    u32: miopenStatusInvalidValue = 2, miopenStatusBadParm = 3, miopenStatusAllocFailed = 4,
    miopenStatusNotImplemented = 6, miopenStatusUnsupportedOp = 8,
}

rocm_functions! {
    in MIOPEN;
    miopenCreateWithStream(made: &mut Raw, stream: Raw);
    miopenSetStream(handle: Raw, stream: Raw);
}

/// Arguments have passed cuDNN's checks by the time that MIOpen sees them, so what it refuses is what it lacks.
fn kind_of(status: u32) -> Kind {
    match status {
        miopenStatusInvalidValue | miopenStatusBadParm | miopenStatusNotImplemented | miopenStatusUnsupportedOp => {
            Kind::NotSupported
        }
        miopenStatusAllocFailed => Kind::OutOfMemory,
        _ => Kind::Failed,
    }
}

pub fn start() -> Result {
    static TOLD: Once = Once::new();
    let library = MIOPEN.load()?;
    TOLD.call_once(|| {
        if let Some(prefix) = library.ancestors().nth(2) {
            tell_fetched_copy(prefix);
        }
    });
    // MIOpen does some of its work with rocBLAS, which must have kernels for the GPU.
    blas::Session::start().map(drop)
}

/// The copy that set-up fetches reads these variables at each new kernel, so they stay set.
fn tell_fetched_copy(prefix: &Path) {
    let set =
        |name, path: &Path| std::mem::forget(path.to_str().map(|path| platform::Variable::default_to(name, path)));
    let compiler = prefix.join(libraries::MIOPEN_COMPILER);
    if compiler.is_file() {
        set(libraries::MIOPEN_COMPILER_VARIABLE, &compiler);
        set("MIOPEN_EXPERIMENTAL_GCN_ASM_PATH", &compiler);
    } else if prefix.ends_with(libraries::MIOPEN.fetched_name(config::HipVersion::Seven)) {
        set(libraries::MIOPEN_PREFIX_VARIABLE, prefix);
    }
}

/// MIOpen launches grids that end in a partial workgroup, which HIP leaves out of a capture before ROCm 7.0.2.
fn hip_captures_partial_workgroups() -> bool {
    match MIOPEN.hip_version() {
        // HIP's own number is taken to be the same throughout 7.0. AMD's file ends in ROCm's, as in `.so.7.0.70002`.
        Some((7, 0)) => {
            let device = settings::DEVICE.get();
            let file = paths::find_library(&paths::hip_dirs(device), paths::hip_names(device));
            let release = || platform::real_path(&file?).ok()?.extension()?.to_str()?.parse::<u32>().ok();
            release().is_some_and(|release| release >= 70002)
        }
        version => version.is_some_and(|version| version > (7, 0)),
    }
}

impl Dnn {
    /// Gives `work` a handle of MIOpen's that has this stream.
    pub fn run(&self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        if self.stream.is_capturing()? && !hip_captures_partial_workgroups() {
            return Err(Error::unsupported("capturing a layer into a graph, with a ROCm before 7.0.2,"));
        }
        HANDLES.run(self.stream, work)
    }
}
