//! Tests that run kernels on the software GPU. They are written in assembly, for which they need
//! `llvm-mc`: `cargo xtask test` provides it.

mod assembler;
mod buffer;
mod caches;
mod families;
mod faults;
mod hazards;
mod kernel;
mod launch;
mod other_paths;
mod paths;
mod profile;
mod progress;
#[path = "../../../isa/tests/decoder/random.rs"]
mod random;
mod rays;
mod results;
mod sanitizer;
mod sequences;
mod state;
