//! The names and descriptions of result codes.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::LazyLock;

use crate::prelude::*;

/// Each description is the code's name in plain words: "out of memory" for `CUDA_ERROR_OUT_OF_MEMORY`.
static DESCRIPTIONS: LazyLock<HashMap<CUresult, CString>> = LazyLock::new(|| {
    let describe = |code: CUresult| {
        let name = code.name()?.to_str().ok()?;
        let words = name.strip_prefix("CUDA_ERROR_").unwrap_or("no error").replace('_', " ");
        Some((code, CString::new(words.to_lowercase()).ok()?))
    };
    (0..=CUDA_ERROR_UNKNOWN.0).map(CUresult).filter_map(describe).collect()
});

fn give(out: Out<*const c_char>, text: Option<&'static CStr>) -> Result {
    out.write(text.map_or(std::ptr::null(), CStr::as_ptr))?;
    require(text.is_some())
}

pub fn cuGetErrorName(code: CUresult, out: Out<*const c_char>) -> Result {
    give(out, code.name())
}

pub fn cuGetErrorString(code: CUresult, out: Out<*const c_char>) -> Result {
    give(out, DESCRIPTIONS.get(&code).map(CString::as_c_str))
}
