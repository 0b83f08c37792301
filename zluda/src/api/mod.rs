//! The boundary: everything that the program can call, by the chapters of CUDA's manual.
//!
//! To implement an export, take its name out of `absent.rs`, write a safe function of that name that takes `In` and
//! `Out` for its pointers, and see that [`entries`] imports it. Then give it a scenario in `tests/driver`, and rewrite
//! the coverage page as `coverage.rs` says.

mod absent;
mod boundary;
mod callback;
mod capture;
mod context;
mod core_dump;
#[cfg(test)]
mod coverage;
mod current;
mod device;
mod entries;
mod error_text;
mod event;
mod execution;
mod exit;
mod export_table;
mod exports;
mod function;
mod graph;
mod green;
mod handshake;
mod image;
mod init;
mod interop;
mod ipc;
mod jit;
mod library;
mod library_interface;
mod link;
mod location;
mod logs;
mod memory;
mod module;
mod occupancy;
mod old;
mod parameters;
mod peer;
mod pointer;
mod pool;
mod primary_context;
mod proc_address;
mod storage;
mod stream;
mod stream_memory;
mod texture;
mod thread;
mod virtual_memory;
#[cfg(windows)]
mod windows;
