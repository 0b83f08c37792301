//! The entry points that only Windows has.

use config::paths;

use crate::gpu::driver;
use crate::prelude::*;

/// The identity by which Direct3D knows the device. The CUDA runtime does not start without it.
pub fn cuDeviceGetLuid(luid: Out<c_char>, node_mask: Out<u32>, ordinal: CUdevice) -> Result {
    let (id, mask) = driver::device(ordinal)?.hip.luid()?;
    luid.cast().write(id)?;
    node_mask.write(mask)
}

/// From CUDA 13 on, `cudart64_*.dll` only forwards to a DLL that NVIDIA ships with its display driver, and asks the
/// driver to load it. This gives that DLL's function that finds the others.
pub fn load_runtime(name: In<c_char>) -> Result<usize> {
    let name = platform::path(name.text()?);
    let (driver, program) = (platform::own_file().unwrap_or_default(), std::env::current_exe().unwrap_or_default());
    let found = paths::hybrid_runtime(&name, &driver, &program);
    let refuse = |cause: String| {
        config::logger::init();
        let remedy = paths::HYBRID_RUNTIME_REMEDY;
        Error::new(CUDA_ERROR_FILE_NOT_FOUND, format!("CUDA 13's runtime needs {}, {cause}; {remedy}", name.display()))
    };
    let file = found.ok_or_else(|| refuse("which was not found".into()))?;
    let unusable = |error| refuse(format!("which does not load ({})", platform::load_failure(&error)));
    let library = std::mem::ManuallyDrop::new(platform::open_library(&file).map_err(unusable)?);
    // SAFETY: only the address is taken, and the library stays loaded.
    Ok(*unsafe { library.get::<usize>("__cudaGetProcAddress") }.map_err(unusable)?)
}

/// What `rundll32` calls to make a compiler's worker of a driver that was copied without the `zluda` command.
#[unsafe(no_mangle)]
extern "system" fn zluda_workerW(_window: usize, _instance: usize, _arguments: usize, _show: i32) {
    let arguments = std::env::args_os().skip_while(|word| word != cache::worker::SUBCOMMAND).skip(1);
    if let Err(error) = cache::worker::serve(&arguments.collect::<Vec<_>>()) {
        eprintln!("{error}");
    }
}
