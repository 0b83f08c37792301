//! Reads and edits compiled files, as bytes.

#![forbid(unsafe_code)]

pub mod bundle;
pub mod loosen;
pub mod soname;
