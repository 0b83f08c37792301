//! AMD's compute instruction sets: what each operation means, and how each processor encodes it.
//!
//! A [`Machine`] is one processor. It turns words into instructions that no longer depend on their encoding. The crate
//! knows no memory and no waves.

pub mod apertures;
pub mod bits;
mod cost;
pub mod decode;
mod disassemble;
mod encoding;
pub mod float;
pub mod host;
pub mod lanes;
pub mod machine;
pub mod meaning;
mod opcodes;
pub mod registers;
pub mod resource;

pub use self::disassemble::{Disassembly, disassemble};
pub use self::encoding::Family;
pub use self::machine::{MACHINES, Machine};
pub use self::opcodes::OpcodeInfo;
pub use self::registers::WaveSize;
