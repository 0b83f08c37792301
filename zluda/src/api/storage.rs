//! A map in each context, where every CUDA runtime in the process keeps its state for that context.

use super::current::{self, cell_or_current};
use crate::context::{CELLS, ContextCell, StoredValue};
use crate::prelude::*;

pub type Destructor = Option<unsafe extern "system" fn(CUcontext, usize, usize)>;

pub fn insert(context: CUcontext, key: usize, value: usize, destructor: Destructor) -> Result {
    let cell = cell_or_current(context)?;
    let mut entries = cell.storage.write();
    entries.retain(|entry| entry.key != key);
    let handle = cell.handle;
    // SAFETY: the runtime has registered the function for this call.
    let destructor = Box::new(move || destructor.into_iter().for_each(|it| unsafe { it(handle, key, value) }));
    entries.push(StoredValue { key, value, destructor });
    Ok(())
}

pub fn remove(context: CUcontext, key: usize) -> Result {
    cell_or_current(context)?.storage.write().retain(|entry| entry.key != key);
    Ok(())
}

pub fn get(context: CUcontext, key: usize) -> Result<usize> {
    let find = |cell: &Arc<ContextCell>| cell.storage.read().iter().find(|it| it.key == key).map(|it| it.value);
    let found = if context == CUcontext::NULL {
        current::with_top(find)
    } else {
        CELLS.borrow(context).map(|cell| find(&cell))
    };
    found?.ok_or(CUDA_ERROR_INVALID_HANDLE.into())
}
