//! A map in each context, where every CUDA runtime in the process keeps its state for that context.

use super::{ContextCell, cell_or_current, stack};
use crate::prelude::*;

pub type Destructor = Option<unsafe extern "system" fn(CUcontext, usize, usize)>;

pub struct Entry {
    key: usize,
    value: usize,
    destructor: Destructor,
}

pub fn insert(context: CUcontext, key: usize, value: usize, destructor: Destructor) -> Result {
    let cell = cell_or_current(context)?;
    let mut entries = cell.storage.write();
    entries.retain(|entry| entry.key != key);
    entries.push(Entry { key, value, destructor });
    Ok(())
}

pub fn remove(context: CUcontext, key: usize) -> Result {
    cell_or_current(context)?.storage.write().retain(|entry| entry.key != key);
    Ok(())
}

pub fn get(context: CUcontext, key: usize) -> Result<usize> {
    let find = |cell: &Arc<ContextCell>| cell.storage.read().iter().find(|it| it.key == key).map(|it| it.value);
    let found = if context == CUcontext::NULL {
        stack::with_top(find)
    } else {
        super::CELLS.borrow(context).map(|cell| find(&cell))
    };
    found?.ok_or(CUDA_ERROR_INVALID_HANDLE.into())
}

/// Runs the destructors, with no lock held.
pub(super) fn clear(cell: &ContextCell) {
    let entries = std::mem::take(&mut *cell.storage.write());
    for Entry { key, value, destructor } in entries {
        if let Some(destructor) = destructor {
            // SAFETY: the runtime has registered the function for this call.
            unsafe { destructor(cell.handle, key, value) };
        }
    }
}
