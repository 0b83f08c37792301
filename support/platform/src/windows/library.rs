//! DLLs: ours and others'.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use libloading::Library;
use libloading::os::windows::{self, LOAD_WITH_ALTERED_SEARCH_PATH};
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExW,
};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// The DLL by which the launcher steers a program's requests for libraries.
pub const REDIRECTOR: &str = "zluda_redirect.dll";
/// The longest path that Windows has.
const MAX_PATH: usize = 32_768;

/// The CUDA runtime frees the driver when start-up fails, and still calls it at exit. So our DLLs pin themselves as they load.
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static STAY_LOADED: extern "C" fn() = {
    extern "C" fn pin() {
        own_module();
    }
    pin
};

/// The libraries that it needs are sought beside it first.
pub fn open_library(path: &Path) -> Result<Library, libloading::Error> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    // SAFETY: the callers name the GPU vendors' libraries and our own, whose initialisers are sound.
    without_redirection(|| unsafe { windows::Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) })
        .map(Library::from)
}

/// A DLL always does.
pub use open_library as open_library_apart;

pub fn resident_library(name: &str) -> Option<Library> {
    windows::Library::open_already_loaded(name).ok().map(Library::from)
}

/// Loads libraries and starts processes as if there were no launcher.
pub(super) fn without_redirection<R>(action: impl FnOnce() -> R) -> R {
    let redirector = resident_library(REDIRECTOR);
    // SAFETY: this is the signature in `zluda_redirect`.
    let pause =
        redirector.as_ref().and_then(|it| unsafe { it.get::<extern "system" fn(bool) -> bool>("zluda_pause") }.ok());
    let Some(pause) = pause else { return action() };
    let was_paused = pause(true);
    let result = action();
    pause(was_paused);
    result
}

/// Windows keeps no such list.
pub fn cached_libraries() -> Vec<PathBuf> {
    Vec::new()
}

pub fn own_file() -> Option<PathBuf> {
    file_of(own_module()?)
}

pub fn file_at(address: usize) -> Option<PathBuf> {
    file_of(module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT)?)
}

pub fn loaded_files() -> Vec<PathBuf> {
    const MOST_MODULES: usize = 4096;
    let (mut modules, mut size) = (vec![std::ptr::null_mut(); MOST_MODULES], 0);
    // SAFETY: the list has that size.
    unsafe {
        K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), size_of_val(&*modules) as u32, &mut size)
    };
    modules.into_iter().take(size as usize / size_of::<HMODULE>()).filter_map(file_of).collect()
}

fn file_of(module: HMODULE) -> Option<PathBuf> {
    // SAFETY: the system looks the module up, and the buffer has that length.
    read_path(|buffer, length| unsafe { GetModuleFileNameW(module, buffer, length) })
}

/// `System32`, where graphics drivers put their libraries.
pub fn system_dir() -> PathBuf {
    // SAFETY: the buffer has that length.
    read_path(|buffer, length| unsafe { GetSystemDirectoryW(buffer, length) }).unwrap_or_default()
}

/// Calls one of the system's functions that fill a buffer with a path and give its length.
pub fn read_path(fill: impl FnOnce(*mut u16, u32) -> u32) -> Option<PathBuf> {
    let mut buffer = vec![0; MAX_PATH];
    let length = fill(buffer.as_mut_ptr(), MAX_PATH as u32) as usize;
    (1..MAX_PATH).contains(&length).then(|| OsString::from_wide(&buffer[..length]).into())
}

fn own_module() -> Option<HMODULE> {
    module_at(own_module as *const () as usize, GET_MODULE_HANDLE_EX_FLAG_PIN)
}

fn module_at(address: usize, flags: u32) -> Option<HMODULE> {
    let (mut module, flags) = (std::ptr::null_mut(), GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags);
    // SAFETY: with this flag the name is any address within the module.
    (unsafe { GetModuleHandleExW(flags, address as *const u16, &mut module) } != 0).then_some(module)
}

/// Nothing is left to do: no exit handler of ours runs before a DLL's destructors.
///
/// # Safety
/// As on Linux.
pub unsafe fn run_destructors_of(_address: usize) {}
