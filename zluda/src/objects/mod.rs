//! What programs hold handles and addresses of.

pub mod event;
pub mod image;
pub mod memory;
pub mod module;
pub mod stream;
