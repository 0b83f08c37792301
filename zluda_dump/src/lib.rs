//! The dump layer: a `libcuda` that records what a program does, in front of NVIDIA's driver or ours.
//!
//! Every export forwards its call and logs it. Those with a function in [`hooks`] also keep track of memory, modules
//! and graphs, so that [`snapshot`] can write down each launch. The layer never harms the program: whatever fails here
//! is logged, and the call goes on.

#![allow(non_snake_case, reason = "entry points have CUDA's names")]
#![allow(clippy::too_many_arguments, reason = "entry points have CUDA's signatures")]

mod call_log;
mod copier;
mod exports;
mod graph;
mod hooks;
mod kernel;
mod kit;
mod memory;
mod module_files;
mod modules;
mod reach;
mod recorder;
mod snapshot;
mod tracker;
