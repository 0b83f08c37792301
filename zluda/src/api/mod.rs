//! The boundary: everything that the program can call.
//!
//! To implement an export, take its name out of `absent.rs`, write a safe function of that name that takes
//! `In` and `Out` for its pointers, and see that [`entries`] imports it. Then give it a
//! scenario in `tests/driver`, and rewrite the coverage page as `coverage.rs` says.

mod absent;
mod boundary;
#[cfg(test)]
mod coverage;
mod error_text;
mod export_table;
mod exports;
mod handshake;
mod proc_address;
#[cfg(windows)]
mod windows;

pub use self::boundary::enter;

/// What stands behind each export, under the export's name.
mod entries {
    pub use super::absent::*;
    pub use super::error_text::*;
    pub use super::export_table::cuGetExportTable;
    pub use super::proc_address::*;
    #[cfg(windows)]
    pub use super::windows::cuDeviceGetLuid;
    pub use crate::context::entries::*;
    pub use crate::device::entries::*;
    pub use crate::driver::*;
    pub use crate::event::*;
    pub use crate::graph::entries::*;
    pub use crate::image::entries::*;
    pub use crate::launch::entries::*;
    pub use crate::logs::*;
    pub use crate::memory::entries::*;
    pub use crate::module::entries::*;
    pub use crate::stream::entries::*;
    pub use crate::transfer::entries::*;
}
