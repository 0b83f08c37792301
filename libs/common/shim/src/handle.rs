//! Handles and descriptors, of whatever type, in one [`Table`]. They are looked up and never dereferenced.

use std::any::Any;
use std::marker::PhantomData;

use ffi::Table;
use parking_lot::RwLock;

use crate::error::{Error, Kind, Result};
use crate::pointer::Out;

/// What the program holds for one of our `T`.
#[repr(transparent)]
pub struct Handle<T>(u64, PhantomData<fn() -> T>);

struct Entry {
    number: u64,
    object: RwLock<Box<dyn Any + Send + Sync>>,
}

impl ffi::Object for Entry {
    type Handle = u64;
    type Error = Error;
}

static OBJECTS: Table<Entry> = Table::new();

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Any + Send + Sync> Handle<T> {
    pub const NULL: Self = Self::from_number(0);

    pub fn new(object: T) -> Result<Self> {
        let entry = OBJECTS.insert(|number| Entry { number, object: RwLock::new(Box::new(object)) })?;
        Ok(Self::from_number(entry.number))
    }

    pub fn create(out: Out<Self>, object: T) -> Result {
        out.check()?;
        out.write(Self::new(object)?)
    }

    /// A number that names no `T` gives a handle that every call refuses.
    pub const fn from_number(number: u64) -> Self {
        Self(number, PhantomData)
    }

    pub fn number(self) -> u64 {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// A copy, so that no lock is held during the work.
    #[inline]
    pub fn get(self) -> Result<T>
    where
        T: Clone,
    {
        let entry = OBJECTS.borrow(self.0)?;
        let copy = entry.object.read().downcast_ref().cloned();
        Ok(copy.ok_or(Kind::UnknownHandle)?)
    }

    /// `change` must be brief, and must use no handle.
    pub fn update(self, change: impl FnOnce(&mut T)) -> Result {
        let entry = OBJECTS.borrow(self.0)?;
        let changed = entry.object.write().downcast_mut().map(change);
        Ok(changed.ok_or(Kind::UnknownHandle)?)
    }

    pub fn set(self, mut object: T) -> Result {
        // The old one is dropped after the lock.
        self.update(|held| std::mem::swap(held, &mut object))
    }

    pub fn destroy(self) -> Result {
        // A handle of another type is refused.
        self.update(|_| ())?;
        OBJECTS.remove(self.0)
    }

    /// For the calls that accept null.
    pub fn destroy_if_any(self) -> Result {
        if self.is_null() { Ok(()) } else { self.destroy() }
    }
}
