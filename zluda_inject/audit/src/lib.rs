//! An audit module for glibc's loader (`man rtld-audit`), which carries out the launcher's redirects.
//!
//! The loader asks it about every library before any search, so it wins over `RPATH` and over absolute paths. It is
//! asked about symbols only of NVIDIA's compilers, so calls between libraries cost what they did.

#![cfg(unix)]

mod compilers;

use std::ffi::{CStr, CString, c_char, c_long, c_uint, c_void};
use std::sync::OnceLock;

use zluda_inject::Redirect;

/// The name is as the program gave it.
const LA_SER_ORIG: c_uint = 1;
/// A binding is audited if its definition is in an object with the first flag, and its use in one with the second.
const LA_FLG_BINDTO: c_uint = 1;
const LA_FLG_BINDFROM: c_uint = 2;

/// The start of the loader's `link_map`, to which an object's cookie points.
#[repr(C)]
struct LinkMap {
    base: usize,
    path: *const c_char,
}

/// The start of an `Elf64_Sym`, as the loader shows it.
#[repr(C)]
struct Symbol {
    name_and_kind: u64,
    address: usize,
}

/// Each with its target as the loader takes it.
static REDIRECTS: OnceLock<Vec<(Redirect, CString)>> = OnceLock::new();

/// Runs before the program has threads. Nothing is allocated afterwards, since this module's libc knows none of them.
#[unsafe(no_mangle)]
extern "C" fn la_version(offered: c_uint) -> c_uint {
    compilers::restart_ptxas();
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
    match redirects.iter().find(|(redirect, _)| redirect.covers(file_name(wanted))) {
        // A library may open the one that it stands in front of.
        Some((_, target)) if target.as_c_str() != asker => target.as_ptr(),
        _ => name,
    }
}

/// Tells which of a new object's bindings are audited.
///
/// # Safety
/// Only the loader calls it.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objopen(object: *const LinkMap, _namespace: c_long, _cookie: *mut c_void) -> c_uint {
    // SAFETY: every object has a name.
    let path = unsafe { CStr::from_ptr((*object).path) };
    if compilers::is_library(file_name(path)) { LA_FLG_BINDTO } else { LA_FLG_BINDFROM }
}

/// Gives the address to bind a name to. The loader asks for `dlsym` too.
///
/// # Safety
/// Only the loader calls it.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_symbind64(
    symbol: *const Symbol,
    _index: c_uint,
    _user: *mut c_void,
    _definer: *mut c_void,
    _flags: *mut c_uint,
    name: *const c_char,
) -> usize {
    // SAFETY: the loader passes a symbol and its name.
    unsafe { compilers::bind(CStr::from_ptr(name).to_bytes(), (*symbol).address) }
}

fn file_name(path: &CStr) -> &str {
    str::from_utf8(path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()).unwrap_or_default()
}
