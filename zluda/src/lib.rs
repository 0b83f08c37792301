//! `libcuda`: the CUDA driver API over HIP. See `docs/internals/driver.md`.
//!
//! [`api`] generates the exports from the table in `cuda_types`. Each calls the safe function of the same name in the
//! module of its concept. Contexts, ownership, handles, implicit ordering, graphs and argument checks all live here, so
//! HIP sees only valid calls.

#![allow(non_snake_case, reason = "entry points have CUDA's names")]
#![allow(clippy::too_many_arguments, reason = "entry points have CUDA's signatures")]

mod api;
mod context;
mod device;
mod driver;
mod error;
mod event;
mod graph;
mod image;
mod launch;
mod logs;
mod memory;
mod module;
mod services;
mod stream;
mod thread;
mod transfer;
mod worker;

/// What nearly every module needs.
mod prelude {
    pub use std::sync::Arc;

    pub use cuda_types::*;
    pub use hip_common as hip;
    pub use parking_lot::{Mutex, RwLock};

    pub use crate::error::{Error, Result, require};

    pub type In<T> = ffi::In<T, Error>;
    pub type Out<T> = ffi::Out<T, Error>;
}
