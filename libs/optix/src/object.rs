//! What the program holds handles to.

use std::any::Any;
use std::sync::Arc;

use shim::prelude::*;

use crate::status::{OPTIX_ERROR_INVALID_VALUE, failure};

/// An object lives on while others need it, as a group does its module, and only its handle ends.
pub type Held<T> = Handle<Arc<T>>;

pub trait Object: Any + Send + Sync + Sized {
    const NAME: &str;
    const IF_UNKNOWN: u32 = OPTIX_ERROR_INVALID_VALUE;

    fn find(handle: Held<Self>) -> Result<Arc<Self>> {
        handle.get().map_err(|_| unknown::<Self>())
    }

    fn destroy(handle: Held<Self>) -> Result {
        handle.destroy().map_err(|_| unknown::<Self>())
    }

    fn hand_out(self, out: Out<Held<Self>>) -> Result {
        Handle::create(out, Arc::new(self))
    }
}

fn unknown<T: Object>() -> Error {
    failure(T::IF_UNKNOWN, format_args!("the handle of the {0} is null, destroyed or not that of a {0}", T::NAME))
}
