//! OptiX: ray tracing with the program's own PTX for each step. See `docs/internals/optix.md`.
//!
//! A pipeline is linked into one kernel, which the driver compiles like any other. Acceleration structures are built on
//! the host by the crate `accel`, which also writes the code that traverses them.

#![allow(non_snake_case, reason = "the vendor's names")]

mod context;
mod driver;
mod group;
mod inputs;
mod link;
mod matrix;
mod module;
mod object;
mod pipeline;
mod status;
mod structure;
mod table;
mod types;

use status::status;
