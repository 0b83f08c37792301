//! The HSA runtime of the software GPU: a stand-in for ROCr's `libhsa-runtime64.so.1`, under AMD's unmodified HIP.
//!
//! `api` holds the exported functions, which only convert arguments. The other modules are the runtime: it hands out
//! memory, loads code objects, and feeds each queue's packets to the [`rdna3`] executor.

mod agent;
mod api;
mod backlog;
mod code_object;
mod copy_engine;
mod executable;
mod handlers;
mod memory;
mod queue;
mod report;
mod runtime;
mod signal;
mod source_lines;
mod status;
mod table;
