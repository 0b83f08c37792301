//! What programs hold handles and addresses of.

pub mod event;
pub mod image;
pub mod lane;
pub mod memory;
pub mod module;
pub mod shared_event;
pub mod stream;
