//! Work as data: graphs, their capture and their executables. HIP's graphs only speed up runs of kernels.

pub mod capture;
mod dot;
mod event;
mod executable;
mod plan;
mod script;
mod structure;
mod submit;
mod user_object;
mod work;

pub use self::capture::{Capture, Recorder};
pub use self::dot::to_dot;
pub use self::event::*;
pub use self::executable::*;
pub use self::plan::Plan;
pub use self::structure::*;
pub use self::submit::*;
pub use self::user_object::*;
pub use self::work::*;
