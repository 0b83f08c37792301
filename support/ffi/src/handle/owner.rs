//! Handles that end together, as those of a context do.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// A table as an [`Owner`] sees it.
pub(super) trait AnyTable: Sync {
    fn destroy(&self, handle: usize);
}

/// The handles of the objects that name it in [`Object::owner`](super::Object::owner).
pub struct Owner {
    /// Oldest first. `None` once the owner has ended.
    handles: Mutex<Option<BTreeMap<usize, &'static dyn AnyTable>>>,
}

impl Default for Owner {
    fn default() -> Self {
        Self { handles: Mutex::new(Some(BTreeMap::new())) }
    }
}

impl Owner {
    /// Destroys the handles, newest first. No object can join afterwards.
    pub fn end(&self) {
        let handles = self.handles.lock().take().unwrap_or_default();
        for (handle, table) in handles.into_iter().rev() {
            table.destroy(handle);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.handles.lock().is_none()
    }

    /// Gives false if the owner has ended.
    pub(super) fn adopt(&self, handle: usize, table: &'static dyn AnyTable) -> bool {
        self.handles.lock().as_mut().map(|handles| handles.insert(handle, table)).is_some()
    }

    pub(super) fn disown(&self, handle: usize) {
        if let Some(handles) = &mut *self.handles.lock() {
            handles.remove(&handle);
        }
    }
}
