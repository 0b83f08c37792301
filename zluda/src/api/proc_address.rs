//! Finding a function by its name without suffixes, and by the release whose signature is wanted.

use std::collections::HashMap;

use crate::gpu::driver;
use crate::prelude::*;

/// A symbol that `cuGetProcAddress` can give.
pub struct Export {
    pub symbol: &'static str,
    pub since: u32,
    pub address: *const c_void,
}

// SAFETY: the address is that of a function.
unsafe impl Sync for Export {}

/// The symbols of each name.
pub struct Symbols(HashMap<&'static str, Vec<&'static Export>>);

impl Export {
    fn is_per_thread(&self) -> bool {
        self.symbol.ends_with("_ptds") || self.symbol.ends_with("_ptsz")
    }
}

impl Symbols {
    pub fn of(exports: &'static [Export]) -> Self {
        let mut symbols = HashMap::<_, Vec<_>>::new();
        for export in exports {
            symbols.entry(base_name(export.symbol)).or_default().push(export);
        }
        Self(symbols)
    }

    /// What `cuGetProcAddress_v2` does.
    pub fn give(
        &self,
        name: In<c_char>,
        out: Out<*mut c_void>,
        version: i32,
        flags: u64,
        status: Out<CUdriverProcAddressQueryResult>,
    ) -> Result {
        // A runtime of a later minor release works on an earlier driver, and asks for its own functions too.
        require(version / 1000 <= driver::version() as i32 / 1000)?;
        require(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM.into())?;
        let found = self.find(&name.text()?.to_string_lossy(), version.max(0) as u32, flags as u32);
        status.offer(found.err().unwrap_or(CU_GET_PROC_ADDRESS_SUCCESS));
        out.write(found.map_or(std::ptr::null_mut(), |export| export.address.cast_mut()))
    }

    fn find(
        &self,
        name: &str,
        version: u32,
        flags: u32,
    ) -> std::result::Result<&Export, CUdriverProcAddressQueryResult> {
        let symbols = self.0.get(name).ok_or(CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND)?.iter().copied();
        let per_thread =
            flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM && symbols.clone().any(Export::is_per_thread);
        symbols
            .filter(|export| export.is_per_thread() == per_thread && export.since <= version)
            .max_by_key(|export| export.since)
            .ok_or(CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT)
    }
}
