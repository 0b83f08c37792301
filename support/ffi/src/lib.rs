//! What each of our libraries needs at its C boundary: wrappers for the caller's pointers, tables for its handles,
//! and bindings to the C libraries that it loads.
//!
//! The crate knows no vendor's API. Each library names its own error type, so `?` and tail calls need no conversion.

mod binding;
mod handle;
mod pointer;

pub use self::binding::{CallError, Library, OnDemand, address_in, remembered};
pub use self::handle::{Handle, Object, Owner, Recent, Refusal, Table, unique_id};
pub use self::pointer::{Argument, BadPointer, In, Out, Plain, Pointer};
