//! Support routines, written in PTX and linked into every module. A kernel pays only for those that it reaches.
//!
//! They differ from other PTX in four ways: `%services` and `%family` are the hidden arguments of those names; `trap` only ends the wave;
//! `bar.sync` is always the hardware's barrier; and no pass reschedules their loops, so none may wait for a lane of its
//! own wave. A `.weak` function is one that programs call by name, and may replace.

use crate::Unit;

/// Long routines that are seldom run. Inlined, they would cost more time to compile than most kernels do.
pub const OUT_OF_LINE: &[&str] = &["__assertfail", "put_assertion", "put_format", "put_text", "put_word", "vprintf"];

/// The unit whose own shared memory is sure to be the GPU's.
pub const OVERFLOW: &str = "runtime/overflow.ptx";

pub const UNITS: &[Unit] = &[
    Unit { name: "runtime/barriers.ptx", text: include_str!("barriers.ptx") },
    Unit { name: "runtime/family.ptx", text: include_str!("family.ptx") },
    Unit { name: "runtime/graphs.ptx", text: include_str!("graphs.ptx") },
    Unit { name: "runtime/heap.ptx", text: include_str!("heap.ptx") },
    Unit { name: "runtime/instructions.ptx", text: include_str!("instructions.ptx") },
    Unit { name: OVERFLOW, text: include_str!("overflow.ptx") },
    Unit { name: "runtime/messages.ptx", text: include_str!("messages.ptx") },
    Unit { name: "runtime/rays.ptx", text: include_str!("rays.ptx") },
];
