//! The HSA runtime of the software GPU: a stand-in for ROCr's `libhsa-runtime64.so.1`, under AMD's unmodified HIP.
//!
//! `api` holds the exported functions, which only convert arguments, and it alone reaches the process's one runtime.
//! The other modules are the runtime's parts, in the layers of `xtask/layers.toml`: they hand out memory, load code
//! objects, and feed each queue's packets to the [`gpu`] executor.

mod api;
mod backlog;
mod clock;
mod code_object;
mod copy_engine;
mod executable;
mod handlers;
mod ids;
mod memory;
mod queue;
mod report;
mod runtime;
mod signal;
mod source_lines;
mod status;
