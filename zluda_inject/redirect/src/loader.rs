//! Every form of `LoadLibrary` ends in `LdrLoadDll`.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::Path;
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{HMODULE, NTSTATUS, UNICODE_STRING};
use windows_sys::Win32::Storage::FileSystem::GetLongPathNameW;
use zluda_inject::Redirect;

use crate::Hook;

type LdrLoadDll = unsafe extern "system" fn(usize, usize, *const UNICODE_STRING, *mut HMODULE) -> NTSTATUS;

static HOOK: Hook = Hook::new();
static REDIRECTS: LazyLock<Vec<Redirect>> = LazyLock::new(Redirect::from_environment);

pub fn install() -> Result<(), String> {
    // Before the program can change its environment.
    LazyLock::force(&REDIRECTS);
    // SAFETY: the signature is the function's, and the loader, which is running us, lets no other thread load.
    unsafe { HOOK.install("ntdll.dll", c"LdrLoadDll", load as LdrLoadDll as *const ()) }
}

unsafe extern "system" fn load(
    search: usize,
    flags: usize,
    name: *const UNICODE_STRING,
    out: *mut HMODULE,
) -> NTSTATUS {
    // SAFETY: the arguments are those of the original, and the new name outlives the call.
    unsafe {
        let original = std::mem::transmute::<*const (), LdrLoadDll>(HOOK.original());
        let asked = name.as_ref().filter(|name| !name.Buffer.is_null());
        let asked = asked.map(|name| std::slice::from_raw_parts(name.Buffer, usize::from(name.Length) / 2));
        let Some(ours) = asked.and_then(replacement) else {
            return original(search, flags, name, out);
        };
        let mut text = platform::wide(ours);
        let size = (text.len() * 2) as u16;
        original(
            search,
            flags,
            &UNICODE_STRING { Length: size - 2, MaximumLength: size, Buffer: text.as_mut_ptr() },
            out,
        )
    }
}

fn replacement(asked: &[u16]) -> Option<&'static Path> {
    let (libraries, name) = (crate::libraries()?, file_name(asked)?);
    let redirected = || REDIRECTS.iter().find(|redirect| redirect.covers(&name)).map(|redirect| redirect.to.as_path());
    libraries.replacement(&name).map(Path::new).or_else(redirected)
}

/// The name of the file that the loader would seek.
fn file_name(asked: &[u16]) -> Option<String> {
    let mut path = OsString::from_wide(asked);
    if asked.contains(&b'~'.into()) {
        let short = platform::wide(&path);
        // SAFETY: the name ends with a NUL, and the buffer has that length.
        let long = platform::read_path(|buffer, length| unsafe { GetLongPathNameW(short.as_ptr(), buffer, length) });
        path = long.map_or(path, Into::into);
    }
    let name = Path::new(&path).file_name()?.to_str()?.trim_end_matches(' ');
    Some(if name.contains('.') { name.trim_end_matches(['.', ' ']).into() } else { format!("{name}.dll") })
}
