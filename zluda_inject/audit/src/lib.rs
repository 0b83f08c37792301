//! An audit module for glibc's loader (`man rtld-audit`), which carries out the launcher's redirects.
//!
//! The loader asks it about every library before any search, so it wins over `RPATH` and over absolute paths. It has
//! no hook for symbols, so calls between libraries cost what they did.

#![cfg(unix)]

use std::ffi::{CStr, CString, c_char, c_uint};
use std::sync::OnceLock;

use zluda_inject::Redirect;

/// The name is as the program gave it.
const LA_SER_ORIG: c_uint = 1;

/// The start of the loader's `link_map`, to which an object's cookie points.
#[repr(C)]
struct LinkMap {
    base: usize,
    path: *const c_char,
}

/// Each with its target as the loader takes it.
static REDIRECTS: OnceLock<Vec<(Redirect, CString)>> = OnceLock::new();

/// Runs before the program has threads. Nothing is allocated afterwards, since this module's libc knows none of them.
#[unsafe(no_mangle)]
extern "C" fn la_version(offered: c_uint) -> c_uint {
    let with_target = |redirect: Redirect| {
        let target = CString::new(redirect.to.as_os_str().as_encoded_bytes()).ok()?;
        Some((redirect, target))
    };
    REDIRECTS.get_or_init(|| Redirect::from_environment().into_iter().filter_map(with_target).collect());
    offered.min(1)
}

/// Gives the name to search for.
///
/// # Safety
/// Only the loader calls it.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, cookie: *const *const LinkMap, flag: c_uint) -> *const c_char {
    let Some(redirects) = REDIRECTS.get().filter(|_| flag == LA_SER_ORIG) else { return name };
    // SAFETY: the loader passes a C string, and the cookie of the object that asks, which has a name.
    let (wanted, asker) = unsafe { (CStr::from_ptr(name), CStr::from_ptr((**cookie).path)) };
    let file_name = wanted.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let file_name = str::from_utf8(file_name).unwrap_or_default();
    match redirects.iter().find(|(redirect, _)| redirect.covers(file_name)) {
        // A library may open the one that it stands in front of.
        Some((_, target)) if target.as_c_str() != asker => target.as_ptr(),
        _ => name,
    }
}
