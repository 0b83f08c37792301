//! Modules, libraries and the linker. A module is written before the driver sees it, in case that crashes.

use std::sync::Arc;

use cuda_types::*;
use dump::format::MemoryKind;
use ffi::{In, Out};

use crate::exports::Call;
use crate::memory::Region;
use crate::module_files::Image;
use crate::modules::Module;

type Options = Out<CUjit_option>;
type Values = Out<*mut c_void>;

fn in_memory(call: &Call, image: In<c_void>) -> Option<Module> {
    call.tracker()?.record_module(&Image::at(&image.cast())?)
}

fn in_file(call: &Call, path: In<c_char>) -> Option<Module> {
    let tracker = call.tracker()?;
    let path = &platform::path(path.text().ok()?);
    // Reading a pipe would take its contents from the driver.
    std::fs::metadata(path).ok().filter(|it| it.is_file())?;
    tracker.record_module(&Image::Whole(&std::fs::read(path).ok()?))
}

fn load(call: &Call, out: Out<impl Handle>, module: Option<Module>) {
    if let Some(module) = module {
        call.then_with(out, |tracker, handle| tracker.modules.lock().add(handle, Arc::new(module)));
    }
}

pub fn cuModuleLoadData(call: &Call, out: Out<CUmodule>, image: In<c_void>) {
    load(call, out, in_memory(call, image))
}

pub use cuModuleLoadData as cuModuleLoadFatBinary;

pub fn cuModuleLoadDataEx(call: &Call, out: Out<CUmodule>, image: In<c_void>, _: u32, _: Options, _: Values) {
    load(call, out, in_memory(call, image))
}

pub fn cuModuleLoad(call: &Call, out: Out<CUmodule>, path: In<c_char>) {
    load(call, out, in_file(call, path))
}

pub fn cuLibraryLoadData(
    call: &Call,
    out: Out<CUlibrary>,
    image: In<c_void>,
    _: Options,
    _: Values,
    _: u32,
    _: Out<CUlibraryOption>,
    _: Values,
    _: u32,
) {
    load(call, out, in_memory(call, image))
}

pub fn cuLibraryLoadFromFile(
    call: &Call,
    out: Out<CUlibrary>,
    path: In<c_char>,
    _: Options,
    _: Values,
    _: u32,
    _: Out<CUlibraryOption>,
    _: Values,
    _: u32,
) {
    load(call, out, in_file(call, path))
}

pub fn cuModuleUnload(call: &Call, module: impl Handle) {
    call.then(|tracker| tracker.modules.lock().unload(module));
}

pub use cuModuleUnload as cuLibraryUnload;

pub fn cuModuleGetFunction(call: &Call, out: Out<impl Handle>, module: impl Handle, name: In<c_char>) {
    call.then_with(out, |tracker, function| {
        tracker.modules.lock().derive(function, module, name.text().ok().map(|name| name.to_string_lossy().into()))
    });
}

pub use cuModuleGetFunction as cuLibraryGetKernel;

pub fn cuLibraryGetModule(call: &Call, out: Out<impl Handle>, library: impl Handle) {
    call.then_with(out, |tracker, child| tracker.modules.lock().derive(child, library, None));
}

pub use cuLibraryGetModule as cuKernelGetFunction;

/// The program may pass a variable's address to a kernel of another module.
pub fn cuModuleGetGlobal_v2(call: &Call, address: Out<CUdeviceptr>, size: Out<usize>, _: impl Handle, _: In<c_char>) {
    call.then_with(address, |tracker, address| {
        // CUDA 13's runtime does not ask for the size.
        let asked = || {
            let (mut base, mut size) = (0, 0);
            // SAFETY: the outputs are valid.
            unsafe { call.driver.cuMemGetAddressRange_v2(&mut base, &mut size, address) }
                .ok()
                .filter(|()| base == address)
                .map(|()| size)
        };
        if let Some(size) = size.optional().or_else(asked) {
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

pub fn cuLinkAddData_v2(
    call: &Call,
    state: CUlinkState,
    _: CUjitInputType,
    data: Out<c_void>,
    size: usize,
    _: In<c_char>,
    _: u32,
    _: Options,
    _: Values,
) {
    let input = || call.tracker()?.record_module(&Image::Whole(data.cast().bytes(size).ok()?));
    add_input(call, state, input());
}

pub use cuLinkAddData_v2 as cuLinkAddData;

pub fn cuLinkAddFile_v2(
    call: &Call,
    state: CUlinkState,
    _: CUjitInputType,
    path: In<c_char>,
    _: u32,
    _: Options,
    _: Values,
) {
    add_input(call, state, in_file(call, path));
}

pub use cuLinkAddFile_v2 as cuLinkAddFile;

/// The result is known again by its hash when it is loaded.
pub fn cuLinkComplete(call: &Call, state: CUlinkState, image: Out<*mut c_void>, _: Out<usize>) {
    call.then_with(image, |tracker, image| {
        // SAFETY: the driver has just made this image.
        let start = unsafe { In::new(image.cast()) };
        if let Some(Image::Whole(bytes)) = Image::at(&start) {
            let mut modules = tracker.modules.lock();
            let inputs = modules.link_inputs.get(&state).cloned().unwrap_or_default();
            modules.link_results.insert(blake3::hash(bytes), inputs);
        }
    });
}

pub fn cuLinkDestroy(call: &Call, state: CUlinkState) {
    call.then(|tracker| drop(tracker.modules.lock().link_inputs.remove(&state)));
}
