//! Handles and descriptors. They are looked up, never dereferenced, and no number is used twice.

use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;

use crate::error::{Kind, Result};
use crate::pointer::Out;

/// What the program holds for one of our `T`.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

/// Every object of this library, of whatever type.
static OBJECTS: RwLock<BTreeMap<usize, Box<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());

/// Handles look like aligned pointers.
const STEP: usize = 16;

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Any + Send + Sync> Handle<T> {
    pub const NULL: Self = Self(0, PhantomData);

    pub fn create(out: Out<Self>, object: T) -> Result {
        static NEXT: AtomicUsize = AtomicUsize::new(1 << 32);
        out.check()?;
        let number = NEXT.fetch_add(STEP, Ordering::Relaxed);
        OBJECTS.write().insert(number, Box::new(object));
        out.write(Self(number, PhantomData))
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
        Ok(OBJECTS.read().get(&self.0).and_then(|object| object.downcast_ref()).cloned().ok_or(Kind::UnknownHandle)?)
    }

    /// `change` must be brief, and must use no handle.
    pub fn update(self, change: impl FnOnce(&mut T)) -> Result {
        OBJECTS
            .write()
            .get_mut(&self.0)
            .and_then(|object| object.downcast_mut())
            .map(change)
            .ok_or(Kind::UnknownHandle)?;
        Ok(())
    }

    pub fn set(self, mut object: T) -> Result {
        // The old one is dropped after the lock.
        self.update(|held| std::mem::swap(held, &mut object))
    }

    pub fn destroy(self) -> Result {
        let mut objects = OBJECTS.write();
        objects.get(&self.0).filter(|object| object.is::<T>()).ok_or(Kind::UnknownHandle)?;
        let _object = objects.remove(&self.0);
        // The object's destructor may wait for the device.
        drop(objects);
        Ok(())
    }

    /// For the calls that accept null.
    pub fn destroy_if_any(self) -> Result {
        if self.is_null() { Ok(()) } else { self.destroy() }
    }
}
