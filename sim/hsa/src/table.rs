//! Objects by handle. A handle is looked up, never dereferenced, and no number is used twice.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

use crate::status::{Result, Status};

pub struct Table<T> {
    objects: RwLock<HashMap<u64, Arc<T>>>,
    /// The error for a handle that is not in the table.
    invalid: Status,
}

impl<T> Table<T> {
    pub fn new(invalid: Status) -> Self {
        Table { objects: RwLock::default(), invalid }
    }

    pub fn add(&self, object: T) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.insert(handle, Arc::new(object));
        handle
    }

    /// For objects whose handle is their address.
    pub fn insert(&self, handle: u64, object: Arc<T>) {
        self.objects.write().insert(handle, object);
    }

    pub fn get(&self, handle: u64) -> Result<Arc<T>> {
        self.objects.read().get(&handle).cloned().ok_or(self.invalid)
    }

    pub fn remove(&self, handle: u64) -> Result<Arc<T>> {
        self.objects.write().remove(&handle).ok_or(self.invalid)
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        self.objects.read().values().cloned().collect()
    }
}
