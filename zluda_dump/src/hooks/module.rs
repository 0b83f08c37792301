//! Modules, libraries and the linker. A module is written before the driver sees it, in case that crashes.

use std::ffi::CStr;
use std::sync::Arc;

use cuda_types::*;
use dump::format::MemoryKind;

use crate::exports::Call;
use crate::kernel::bytes_at;
use crate::memory::Region;
use crate::module_files::Image;
use crate::modules::Module;

type Options = *mut CUjit_option;
type Values = *mut *mut c_void;

unsafe fn in_memory(call: &Call, image: *const c_void) -> Option<Module> {
    call.tracker()?.record_module(&unsafe { Image::at(image.cast()) }?)
}

unsafe fn in_file(call: &Call, path: *const c_char) -> Option<Module> {
    let tracker = call.tracker().filter(|_| !path.is_null())?;
    let path = &platform::path(unsafe { CStr::from_ptr(path) });
    // Reading a pipe would take its contents from the driver.
    std::fs::metadata(path).ok().filter(|it| it.is_file())?;
    tracker.record_module(&Image::Whole(&std::fs::read(path).ok()?))
}

unsafe fn load(call: &Call, out: *mut impl Handle, module: Option<Module>) {
    if let Some(module) = module {
        call.then(|tracker| tracker.modules.lock().add(unsafe { *out }, Arc::new(module)));
    }
}

pub unsafe fn cuModuleLoadData(call: &Call, out: *mut CUmodule, image: *const c_void) {
    unsafe { load(call, out, in_memory(call, image)) }
}

pub use cuModuleLoadData as cuModuleLoadFatBinary;

pub unsafe fn cuModuleLoadDataEx(call: &Call, out: *mut CUmodule, image: *const c_void, _: u32, _: Options, _: Values) {
    unsafe { load(call, out, in_memory(call, image)) }
}

pub unsafe fn cuModuleLoad(call: &Call, out: *mut CUmodule, path: *const c_char) {
    unsafe { load(call, out, in_file(call, path)) }
}

pub unsafe fn cuLibraryLoadData(
    call: &Call,
    out: *mut CUlibrary,
    image: *const c_void,
    _: Options,
    _: Values,
    _: u32,
    _: *mut CUlibraryOption,
    _: Values,
    _: u32,
) {
    unsafe { load(call, out, in_memory(call, image)) }
}

pub unsafe fn cuLibraryLoadFromFile(
    call: &Call,
    out: *mut CUlibrary,
    path: *const c_char,
    _: Options,
    _: Values,
    _: u32,
    _: *mut CUlibraryOption,
    _: Values,
    _: u32,
) {
    unsafe { load(call, out, in_file(call, path)) }
}

pub fn cuModuleUnload(call: &Call, module: impl Handle) {
    call.then(|tracker| tracker.modules.lock().unload(module));
}

pub use cuModuleUnload as cuLibraryUnload;

pub unsafe fn cuModuleGetFunction(call: &Call, out: *mut impl Handle, module: impl Handle, name: *const c_char) {
    call.then(|tracker| unsafe {
        tracker.modules.lock().derive(*out, module, Some(CStr::from_ptr(name).to_string_lossy().into()))
    });
}

pub use cuModuleGetFunction as cuLibraryGetKernel;

pub unsafe fn cuLibraryGetModule(call: &Call, out: *mut impl Handle, library: impl Handle) {
    call.then(|tracker| tracker.modules.lock().derive(unsafe { *out }, library, None));
}

pub use cuLibraryGetModule as cuKernelGetFunction;

/// The program may pass a variable's address to a kernel of another module.
pub unsafe fn cuModuleGetGlobal_v2(
    call: &Call,
    address: *mut CUdeviceptr,
    size: *mut usize,
    _: impl Handle,
    _: *const c_char,
) {
    call.then(|tracker| {
        let Some(&address) = (unsafe { address.as_ref() }) else { return };
        // CUDA 13's runtime does not ask for the size.
        let asked = || {
            let (mut base, mut size) = (0, 0);
            unsafe { call.driver.cuMemGetAddressRange_v2(&mut base, &mut size, address) }
                .ok()
                .filter(|()| base == address)
                .map(|()| size)
        };
        if let Some(size) = unsafe { size.as_ref() }.copied().or_else(asked) {
            tracker.memory.lock().insert(Region::new(address, size, MemoryKind::Device));
        }
    });
}

pub use cuModuleGetGlobal_v2 as cuLibraryGetGlobal;
pub use cuModuleGetGlobal_v2 as cuLibraryGetManaged;

fn add_input(call: &Call, state: CUlinkState, input: Option<Module>) {
    if let Some(input) = input {
        call.then(|tracker| tracker.modules.lock().link_inputs.entry(state).or_default().extend(input.files.ptx));
    }
}

pub unsafe fn cuLinkAddData_v2(
    call: &Call,
    state: CUlinkState,
    _: CUjitInputType,
    data: *mut c_void,
    size: usize,
    _: *const c_char,
    _: u32,
    _: Options,
    _: Values,
) {
    let input = || call.tracker()?.record_module(&Image::Whole(unsafe { bytes_at(data, size) }?));
    add_input(call, state, input());
}

pub use cuLinkAddData_v2 as cuLinkAddData;

pub unsafe fn cuLinkAddFile_v2(
    call: &Call,
    state: CUlinkState,
    _: CUjitInputType,
    path: *const c_char,
    _: u32,
    _: Options,
    _: Values,
) {
    add_input(call, state, unsafe { in_file(call, path) });
}

pub use cuLinkAddFile_v2 as cuLinkAddFile;

/// The result is known again by its hash when it is loaded.
pub unsafe fn cuLinkComplete(call: &Call, state: CUlinkState, image: *mut *mut c_void, _: *mut usize) {
    call.then(|tracker| {
        if let Some(Image::Whole(bytes)) = unsafe { image.as_ref().and_then(|image| Image::at(image.cast())) } {
            let mut modules = tracker.modules.lock();
            let inputs = modules.link_inputs.get(&state).cloned().unwrap_or_default();
            modules.link_results.insert(blake3::hash(bytes), inputs);
        }
    });
}

pub fn cuLinkDestroy(call: &Call, state: CUlinkState) {
    call.then(|tracker| drop(tracker.modules.lock().link_inputs.remove(&state)));
}
