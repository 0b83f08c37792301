//! Error log management.

use ffi::unique_id;

use crate::base::history::{LOG, Listener};
use crate::prelude::*;

/// CUDA's manual gives this limit.
const MAX_DUMP_SIZE: usize = 25600;

/// The newest whole lines from the iterator on that fit. The iterator moves to the end.
fn dump(iterator: Out<CUlogIterator>, room: usize) -> String {
    let log = LOG.lock();
    let text = log.dump(iterator.optional(), room);
    iterator.offer(log.total);
    text
}

pub fn cuLogsRegisterCallback(function: CUlogsCallback, data: Out<c_void>, out: Out<CUlogsCallbackHandle>) -> Result {
    let function = function.ok_or(CUDA_ERROR_INVALID_VALUE)?;
    let handle = CUlogsCallbackHandle(unique_id() as usize);
    let data = data.address();
    let notify = Arc::new(move |message: &str| {
        let mut text = format!("{message}\0").into_bytes();
        // SAFETY: the program has registered this function for such calls.
        unsafe { function(data as _, CU_LOG_LEVEL_ERROR, text.as_mut_ptr().cast(), message.len()) };
    });
    LOG.lock().listeners.push(Listener { handle, notify });
    out.offer(handle);
    Ok(())
}

pub fn cuLogsUnregisterCallback(handle: CUlogsCallbackHandle) -> Result {
    let removed = LOG.lock().listeners.extract_if(.., |listener| listener.handle == handle).count();
    require(removed > 0)
}

pub fn cuLogsCurrent(out: Out<CUlogIterator>, _flags: u32) -> Result {
    out.write(LOG.lock().total)
}

pub fn cuLogsDumpToFile(iterator: Out<CUlogIterator>, path: In<c_char>, flags: u32) -> Result {
    require(flags == 0)?;
    let path = platform::path(path.text()?);
    let text = dump(iterator, usize::MAX);
    std::fs::write(&path, text)
        .map_err(|error| Error::quiet(CUDA_ERROR_INVALID_VALUE, format!("cannot write {}: {error}", path.display())))
}

pub fn cuLogsDumpToMemory(iterator: Out<CUlogIterator>, buffer: Out<c_char>, size: Out<usize>, flags: u32) -> Result {
    let capacity = size.read()?.min(MAX_DUMP_SIZE);
    require(flags == 0 && !buffer.is_null() && capacity > 0)?;
    let text = dump(iterator, capacity - 1);
    size.write(buffer.offer_text(&text, capacity))
}
