//! User objects: a destructor of the program's that runs when neither it nor any graph refers to the object.

use std::sync::atomic::{AtomicU64, Ordering};

use ffi::{Object, Table};

use crate::base::{life, worker};
use crate::prelude::*;

pub struct UserObject {
    pub handle: CUuserObject,
    pub destructor: Arc<dyn Fn() + Send + Sync>,
    pub references: AtomicU64,
}

impl Object for UserObject {
    type Handle = CUuserObject;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_VALUE.into()
    }

    fn close(&self) {
        let destructor = self.destructor.clone();
        worker::in_background(move || {
            if life::is_running() {
                destructor();
            }
        });
    }
}

impl UserObject {
    pub fn retain(&self, count: u32) {
        self.references.fetch_add(count.into(), Ordering::AcqRel);
    }

    pub fn release(&self, count: u32) -> Result {
        let before =
            self.references.fetch_update(Ordering::AcqRel, Ordering::Acquire, |it| it.checked_sub(count.into()));
        if before.map_err(|_| CUDA_ERROR_INVALID_VALUE)? == count.into() {
            USER_OBJECTS.discard(self.handle);
        }
        Ok(())
    }
}

/// References that a graph or an executable has.
pub struct Hold {
    pub object: Arc<UserObject>,
    pub count: u32,
}

impl Clone for Hold {
    fn clone(&self) -> Self {
        self.object.retain(self.count);
        Self { object: self.object.clone(), count: self.count }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // It fails only if the program has released references that were not its own.
        let _ = self.object.release(self.count);
    }
}

pub static USER_OBJECTS: Table<UserObject> = Table::new();
