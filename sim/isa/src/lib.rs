//! AMD's compute instruction sets: what each operation means, and how each processor encodes it.
//!
//! The crate turns words into instructions that no longer depend on their encoding. It knows no memory and no waves.

pub mod apertures;
pub mod bits;
pub mod decode;
pub mod disassemble;
pub mod float;
pub mod format;
pub mod host;
pub mod image;
pub mod lanes;
pub mod meaning;
pub mod registers;

pub use disassemble::{Disassembly, disassemble};
pub use meaning::{OpcodeInfo, opcodes};
pub use registers::WaveSize;
