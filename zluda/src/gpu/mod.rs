//! The GPUs: finding them, what is known of each, and what all contexts on one share.

mod allocators;
mod attributes;
pub mod capability;
mod device;
pub mod driver;
mod fault;
mod order;
mod private;
mod workspaces;

pub use self::device::{Gpu, PeerGrant, PerGpu, has_remote_memory, note_remote_memory};
pub use self::private::Private;
