//! What nearly every module above `base` needs.

pub use std::sync::Arc;

pub use cuda_types::*;
pub use hip_common as hip;
pub use parking_lot::{Mutex, RwLock};

pub use crate::base::error::{Error, Result, require};

pub type In<T> = ffi::In<T, Error>;
pub type Out<T> = ffi::Out<T, Error>;
