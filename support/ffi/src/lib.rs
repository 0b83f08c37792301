//! What each of our libraries needs at its C boundary: wrappers for the caller's pointers, and tables for its handles.
//!
//! The crate knows no vendor's API. Each library names its own error type, so `?` and tail calls need no conversion.

mod handle;
mod pointer;

pub use self::handle::{Handle, Object, Owner, Recent, Refusal, Table, unique_id};
pub use self::pointer::{Argument, BadPointer, In, Out, Plain, Pointer};
