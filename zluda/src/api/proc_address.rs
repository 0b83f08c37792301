//! `cuGetProcAddress`: a function by its name without suffixes, and by the release whose signature is wanted.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::exports::{EXPORTS, Export};
use crate::driver;
use crate::prelude::*;

/// The indices in [`EXPORTS`] of each name's symbols.
static SYMBOLS: LazyLock<HashMap<&str, Vec<usize>>> = LazyLock::new(|| {
    let mut symbols = HashMap::<_, Vec<_>>::new();
    for (index, export) in EXPORTS.iter().enumerate() {
        symbols.entry(base_name(export.symbol)).or_default().push(index);
    }
    symbols
});

fn is_per_thread(export: &Export) -> bool {
    export.symbol.ends_with("_ptds") || export.symbol.ends_with("_ptsz")
}

fn find(name: &str, version: u32, flags: u32) -> std::result::Result<&'static Export, CUdriverProcAddressQueryResult> {
    let indices = SYMBOLS.get(name).ok_or(CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND)?;
    let symbols = indices.iter().map(|&index| &EXPORTS[index]);
    let per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM && symbols.clone().any(is_per_thread);
    symbols
        .filter(|export| is_per_thread(export) == per_thread && export.since <= version)
        .max_by_key(|export| export.since)
        .ok_or(CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT)
}

pub fn cuGetProcAddress_v2(
    name: In<c_char>,
    out: Out<*mut c_void>,
    version: i32,
    flags: u64,
    status: Out<CUdriverProcAddressQueryResult>,
) -> Result {
    // A runtime of a later minor release works on an earlier driver, and asks for its own functions too.
    require(version / 1000 <= driver::version() as i32 / 1000)?;
    require(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM.into())?;
    let found = find(&name.text()?.to_string_lossy(), version.max(0) as u32, flags as u32);
    status.offer(found.err().unwrap_or(CU_GET_PROC_ADDRESS_SUCCESS));
    out.write(found.map_or(std::ptr::null_mut(), |export| export.address.cast_mut()))
}

pub fn cuGetProcAddress(name: In<c_char>, out: Out<*mut c_void>, version: i32, flags: u64) -> Result {
    cuGetProcAddress_v2(name, out, version, flags, Out::NULL)?;
    if out.read()?.is_null() { Err(CUDA_ERROR_NOT_FOUND.into()) } else { Ok(()) }
}
