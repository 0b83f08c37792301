//! `zluda_redirect.dll`, which the launcher adds to a Windows program together with our libraries.
//!
//! Imports by name find those libraries by themselves, as they are loaded first. This DLL covers the rest: it answers a
//! request for one of them at any other path with ours, and passes all of it on to each process that the program starts.

#![cfg(windows)]

mod children;
mod loader;

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use detour::RawDetour;
use windows_sys::Win32::System::SystemServices::DLL_PROCESS_ATTACH;
use zluda_inject::Libraries;

static LIBRARIES: OnceLock<Libraries> = OnceLock::new();

thread_local! {
    static IS_PAUSED: Cell<bool> = const { Cell::new(false) };
}

/// Switches redirection off or on for the calling thread, and tells whether it was off.
#[unsafe(no_mangle)]
extern "system" fn zluda_pause(is_paused: bool) -> bool {
    IS_PAUSED.replace(is_paused)
}

/// `None` while the thread is paused.
fn libraries() -> Option<&'static Libraries> {
    LIBRARIES.get().filter(|_| !IS_PAUSED.get())
}

/// A failure ends the program before it starts, which is better than letting it have another driver.
#[unsafe(no_mangle)]
extern "system" fn DllMain(_module: *mut c_void, reason: u32, _reserved: *mut c_void) -> i32 {
    if reason != DLL_PROCESS_ATTACH {
        return 1;
    }
    config::logger::init();
    let start = || -> Result<(), String> {
        let libraries = Libraries::receive().ok_or("it was not loaded by the launcher")?;
        LIBRARIES.get_or_init(|| libraries);
        loader::install()?;
        children::install()
    };
    let started = std::panic::catch_unwind(start).unwrap_or_else(|_| Err("it crashed".into()));
    if let Err(cause) = &started {
        log::error!("{} cannot start: {cause}; copy nvcuda.dll beside the program instead", platform::REDIRECTOR);
    }
    started.is_ok().into()
}

/// A function of the system's, whose callers reach one of ours.
struct Hook(OnceLock<RawDetour>);

impl Hook {
    const fn new() -> Hook {
        Hook(OnceLock::new())
    }

    /// # Safety
    /// `replacement` has the function's signature, and no other thread is running the function.
    unsafe fn install(&self, library: &str, function: &CStr, replacement: *const ()) -> Result<(), String> {
        let failed = |cause: &dyn std::fmt::Display| format!("cannot hook {}: {cause}", function.to_string_lossy());
        let library = platform::resident_library(library).ok_or_else(|| failed(&"its library is not loaded"))?;
        // SAFETY: the caller's contract, and the system's libraries stay loaded.
        unsafe {
            let target = *library.get::<*const ()>(function).map_err(|error| failed(&error))?;
            let detour = RawDetour::new(target, replacement).map_err(|error| failed(&error))?;
            self.0.get_or_init(|| detour).enable().map_err(|error| failed(&error))
        }
    }

    /// The function as it was. Only the replacement asks, so the hook is in place.
    fn original(&self) -> *const () {
        self.0.wait().trampoline()
    }
}
