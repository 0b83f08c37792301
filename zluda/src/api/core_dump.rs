//! The settings of core dumps. NVIDIA's dumps are for its debugger, so they can be read and set, but not switched on.

use std::ffi::CString;
use std::sync::LazyLock;

use super::current;
use crate::context::CoreDumpSettings;
use crate::prelude::*;

/// The flags that make a dump lightweight: it leaves out all kinds of memory, and the code.
const LIGHTWEIGHT: u32 = 63;
const LONGEST_NAME: usize = 1024;

static GLOBAL: LazyLock<Mutex<CoreDumpSettings>> = LazyLock::new(|| {
    let (file, pipe) = (c"core.cuda.%h.%p".into(), c"corepipe.cuda.%h.%p".into());
    Mutex::new(CoreDumpSettings { triggers_host: true, flags: 0, file, pipe })
});

fn get(settings: &CoreDumpSettings, which: CUcoredumpSettings, out: Out<c_void>, size: Out<usize>) -> Result {
    let (bytes, is_text) = match which {
        CU_COREDUMP_ENABLE_ON_EXCEPTION | CU_COREDUMP_ENABLE_USER_TRIGGER => (vec![0], false),
        CU_COREDUMP_TRIGGER_HOST => (vec![settings.triggers_host.into()], false),
        CU_COREDUMP_LIGHTWEIGHT => (vec![(settings.flags & LIGHTWEIGHT == LIGHTWEIGHT).into()], false),
        CU_COREDUMP_GENERATION_FLAGS => (settings.flags.to_ne_bytes().into(), false),
        CU_COREDUMP_FILE => (settings.file.as_bytes_with_nul().into(), true),
        CU_COREDUMP_PIPE => (settings.pipe.as_bytes_with_nul().into(), true),
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    };
    if out.is_null() {
        return size.write(bytes.len());
    }
    let room = size.read()?;
    require(room == bytes.len() || is_text && room > bytes.len())?;
    out.cast().write_all(bytes)
}

/// Without a value, it gives the size that one must have.
fn set(settings: &mut CoreDumpSettings, which: CUcoredumpSettings, value: Out<c_void>, size: Out<usize>) -> Result {
    if value.is_null() {
        return get(settings, which, value, size);
    }
    let (value, size) = (value.cast::<u8>(), size.read()?);
    let name =
        |bytes: &[u8]| CString::new(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default();
    require(size <= LONGEST_NAME)?;
    match (which, value.bytes(size)?) {
        (CU_COREDUMP_ENABLE_ON_EXCEPTION | CU_COREDUMP_ENABLE_USER_TRIGGER, [0]) => {}
        (CU_COREDUMP_ENABLE_ON_EXCEPTION | CU_COREDUMP_ENABLE_USER_TRIGGER, [_]) => {
            let text = "core dumps of the GPU are not supported; `zluda record` keeps a kernel's inputs instead";
            return Err(Error::new(CUDA_ERROR_NOT_SUPPORTED, text));
        }
        (CU_COREDUMP_TRIGGER_HOST, [switch]) => settings.triggers_host = *switch != 0,
        (CU_COREDUMP_LIGHTWEIGHT, [switch]) => settings.flags = if *switch != 0 { LIGHTWEIGHT } else { 0 },
        (CU_COREDUMP_GENERATION_FLAGS, &[a, b, c, d]) => settings.flags = u32::from_ne_bytes([a, b, c, d]),
        (CU_COREDUMP_FILE, bytes) => settings.file = name(bytes),
        (CU_COREDUMP_PIPE, bytes) => settings.pipe = name(bytes),
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
    Ok(())
}

/// The current context's. A trigger by the user is a setting of the process alone.
fn with_context(which: CUcoredumpSettings, action: impl FnOnce(&mut CoreDumpSettings) -> Result) -> Result {
    let cell = current::cell()?;
    require(!matches!(which, CU_COREDUMP_ENABLE_USER_TRIGGER | CU_COREDUMP_PIPE))?;
    action(cell.core_dump.lock().get_or_insert_with(|| GLOBAL.lock().clone()))
}

pub fn cuCoredumpGetAttribute(which: CUcoredumpSettings, out: Out<c_void>, size: Out<usize>) -> Result {
    with_context(which, |settings| get(settings, which, out, size))
}

pub fn cuCoredumpSetAttribute(which: CUcoredumpSettings, value: Out<c_void>, size: Out<usize>) -> Result {
    with_context(which, |settings| set(settings, which, value, size))
}

pub fn cuCoredumpGetAttributeGlobal(which: CUcoredumpSettings, out: Out<c_void>, size: Out<usize>) -> Result {
    get(&GLOBAL.lock(), which, out, size)
}

pub fn cuCoredumpSetAttributeGlobal(which: CUcoredumpSettings, value: Out<c_void>, size: Out<usize>) -> Result {
    set(&mut GLOBAL.lock(), which, value, size)
}
