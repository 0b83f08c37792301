//! `libcuda`: the CUDA driver API over HIP. See `docs/internals/driver.md`.
//!
//! The crate has seven layers, and each uses only those below it. From the top:
//!
//! | Layer | Holds |
//! | --- | --- |
//! | [`api`] | The exports, every `cu*` function, and all `unsafe` code |
//! | [`graph`] | Work as data: capture, graphs and their executables |
//! | [`ops`] | The kinds of work that a stream can be given |
//! | [`objects`] | Streams, events, memory, images and code |
//! | [`context`] | Contexts, with their queues, limits and device services |
//! | [`gpu`] | The devices, and what all contexts on one share |
//! | [`base`] | Errors, limits and threads |
//!
//! Contexts, ownership, handles, implicit ordering, graphs and argument checks all live here, so HIP sees only valid
//! calls.

#![deny(unsafe_code)]
#![allow(non_snake_case, reason = "entry points have CUDA's names")]
#![allow(clippy::too_many_arguments, reason = "entry points have CUDA's signatures")]

#[allow(unsafe_code, reason = "the program's pointers and functions arrive here")]
mod api;
mod base;
mod context;
mod gpu;
mod graph;
mod objects;
mod ops;
mod prelude;
