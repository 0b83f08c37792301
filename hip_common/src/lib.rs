//! AMD's HIP runtime behind safe types, loaded at run time. This crate knows nothing of CUDA.
//!
//! [`load`] finds HIP 6 or 7 and gives its [`Device`]s. Each object frees itself when it is dropped. Work that takes
//! raw addresses is `unsafe`; [`Span`] and [`DeviceArray`] are the safe ways to use memory, and [`CachingAllocator`]
//! is the fast way to get it.

#[macro_use]
mod sys;

pub mod comgr;

mod allocator;
mod array;
mod device;
mod error;
mod event;
mod exit;
#[cfg(unix)]
mod external;
mod foreign;
mod graph;
#[cfg(test)]
mod header_test;
mod hsa;
mod kernel;
mod memory;
mod runtime;
mod shared;
mod span;
mod stream;
mod virtual_memory;
mod waiting;

pub use allocator::{Buffer, CachingAllocator, Fence, Order, Usage};
pub use array::DeviceArray;
pub use device::{Attribute, Device};
pub use error::{Error, Result};
pub use event::{Event, EventOptions};
pub use exit::{hide_stopped_streams, prepare_for_exit};
#[cfg(unix)]
pub use external::External;
pub use foreign::{bound_functions, identity};
pub use graph::{Recording, Sequence};
pub use hsa::{MemoryFault, on_memory_fault};
pub use kernel::{Dispatch, Kernel, Loader};
pub use memory::{Imported, MemoryKind, Registration, advise};
pub use runtime::{LoadError, Runtime, is_shut_down, load, shut_down};
pub use shared::Shared;
pub use span::{HostSpan, Span};
pub use stream::{Condition, Pattern, Priority, Rows, Stream, Word};
pub use sys::IpcHandle;
pub use virtual_memory::{Access, Mapping, Physical, Reservation, Window};
pub use waiting::Patience;
