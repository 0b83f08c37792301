//! Has NVIDIA's compilers leave their PTX in the cubins that they make at run time. The option for line information
//! does that, and changes nothing that the code computes.

use std::ffi::{CStr, OsString, c_char, c_int, c_void};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

const LINE_INFORMATION: &CStr = c"-lineinfo";
/// With any of these, spelt with one dash or two, a cubin carries its PTX already.
const KEEPING_OPTIONS: [&str; 5] = ["lineinfo", "generate-line-info", "G", "g", "device-debug"];
/// Nothing may be allocated, so a call with more options than this goes on as it is.
const MOST_OPTIONS: usize = 2048;

/// `nvrtcCompileProgram` and each version of `nvJitLinkCreate` take an object and a list of options.
type Function = unsafe extern "C" fn(*mut c_void, c_int, *const *const c_char) -> c_int;

macro_rules! wrappers {
    ($($slot:literal)*) => { &[$(with_line_information::<$slot>),*] };
}

/// A process may have several releases of either library, and nvJitLink has a name for each minor version.
const WRAPPERS: &[Function] =
    wrappers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
/// The function behind each wrapper, or 0.
static WRAPPED: [AtomicUsize; WRAPPERS.len()] = [const { AtomicUsize::new(0) }; _];

pub fn is_library(file_name: &str) -> bool {
    ["libnvrtc", "libnvJitLink"].iter().any(|start| file_name.starts_with(start))
}

/// The address that a program gets for a function of such a library.
pub fn bind(name: &[u8], address: usize) -> usize {
    if !matches!(name, b"nvrtcCompileProgram" | b"nvJitLinkCreate") && !name.starts_with(b"__nvJitLinkCreate_") {
        return address;
    }
    let holds_it = |slot: &AtomicUsize| match slot.compare_exchange(0, address, Ordering::AcqRel, Ordering::Acquire) {
        Ok(_) => true,
        Err(other) => other == address,
    };
    WRAPPED.iter().position(holds_it).map_or(address, |slot| WRAPPERS[slot] as usize)
}

/// # Safety
/// That of the function in the slot.
unsafe extern "C" fn with_line_information<const SLOT: usize>(
    object: *mut c_void,
    count: c_int,
    options: *const *const c_char,
) -> c_int {
    // SAFETY: a wrapper is given out only once its slot holds such a function. The rest is the caller's contract.
    unsafe {
        call(std::mem::transmute::<usize, Function>(WRAPPED[SLOT].load(Ordering::Acquire)), object, count, options)
    }
}

/// # Safety
/// That of `function`.
#[inline(never)]
unsafe fn call(function: Function, object: *mut c_void, count: c_int, options: *const *const c_char) -> c_int {
    let (mut longer, length) = ([LINE_INFORMATION.as_ptr(); MOST_OPTIONS], count as usize);
    // SAFETY: the list has that many texts. One that is plainly wrong is left for the library to refuse.
    unsafe {
        if (1..MOST_OPTIONS).contains(&length) && !options.is_null() {
            let given = std::slice::from_raw_parts(options, length);
            let texts = || given.iter().map(|&option| CStr::from_ptr(option).to_str().unwrap_or_default());
            // Only a real architecture gives a cubin.
            if !given.contains(&std::ptr::null()) && texts().any(|it| it.contains("sm_")) && !texts().any(keeps_ptx) {
                longer[..length].copy_from_slice(given);
                return function(object, count + 1, longer.as_ptr());
            }
        }
        function(object, count, options)
    }
}

fn keeps_ptx(option: &str) -> bool {
    option.starts_with('-') && KEEPING_OPTIONS.contains(&option.trim_start_matches('-'))
}

/// If this process is ptxas and would drop its PTX, starts it anew with other options.
pub fn restart_ptxas() {
    let mut words = std::env::args_os();
    let is_ptxas = |name: &str| name == "ptxas" || name.starts_with("ptxas-");
    let Some(program) =
        words.next().filter(|it| Path::new(it).file_name().and_then(|it| it.to_str()).is_some_and(is_ptxas))
    else {
        return;
    };
    let given: Vec<OsString> = words.collect();
    let mut wanted = given.clone();
    wanted.retain(|word| word != "-suppress-debug-info" && word != "--suppress-debug-info");
    if !wanted.iter().filter_map(|word| word.to_str()).any(keeps_ptx) {
        wanted.insert(0, LINE_INFORMATION.to_string_lossy().as_ref().into());
    }
    if wanted != given {
        // It returns only if it fails, and ptxas then runs as it was started.
        let _ = Command::new("/proc/self/exe").arg0(program).args(wanted).exec();
    }
}
