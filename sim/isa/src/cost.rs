//! What an instruction costs to issue. The sum over a kernel ranks two builds of it, and is no time.
//!
//! The unit is one ordinary vector instruction in the processor's native wave: a cycle on RDNA, and four on CDNA. The
//! weights are those of LLVM's scheduling models, of Mesa's statistics, and of the manuals' passes.

use crate::Machine;
use crate::decode::Instruction;
use crate::lanes::Type;
use crate::machine::Timing;
use crate::meaning::scalar::Behavior;
use crate::meaning::vector::{Element, Layout, Matrix, Special, Trait, VectorOpcode};
use crate::registers::WaveSize;

impl Instruction {
    /// As LLVM prints it, without the suffix of its encoding. All pairs have one name.
    pub fn mnemonic(&self) -> &'static str {
        match self {
            Self::Scalar(scalar) => scalar.opcode.name,
            Self::Vector(vector) => vector.opcode.name,
            Self::Dual(_) => "v_dual",
            Self::Memory(memory) => memory.opcode.name,
            Self::Refused { name, .. } => name,
        }
    }

    pub fn cost(&self, machine: &Machine, wave: WaveSize) -> u32 {
        match self {
            Self::Scalar(scalar) => match scalar.opcode.behavior {
                Behavior::Nothing | Behavior::Pause | Behavior::Wait(_) | Behavior::SetPriority => 0,
                Behavior::Branch(_) | Behavior::Link if !machine.is_cdna() => 3,
                _ => 1,
            },
            Self::Vector(vector) => match vector.opcode.special() {
                Some(Special::Nothing) => 0,
                Some(Special::Matrix(matrix)) => matrix_cost(machine.timing, matrix),
                _ if machine.is_cdna() => cdna_cost(vector.opcode),
                _ if vector.opcode.has(Trait::Scalar) => rdna_cost(vector.opcode),
                _ => rdna_cost(vector.opcode) * wave.halves() as u32,
            },
            Self::Dual(_) | Self::Memory(_) | Self::Refused { .. } => 1,
        }
    }
}

fn cdna_cost(opcode: &VectorOpcode) -> u32 {
    if opcode.has(Trait::Transcendental) { 4 } else { 1 }
}

fn rdna_cost(opcode: &VectorOpcode) -> u32 {
    const MULTIPLIES: [&str; 5] = ["v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "_u64_u32", "_i64_i32"];
    let uses = |wanted| opcode.result == Some(wanted) || opcode.sources.contains(&wanted);
    if uses(Type::F64) {
        16
    } else if opcode.has(Trait::Transcendental) || MULTIPLIES.iter().any(|end| opcode.name.ends_with(end)) {
        4
    } else if uses(Type::U64) || uses(Type::I64) {
        2
    } else {
        1
    }
}

fn matrix_cost(timing: Timing, matrix: Matrix) -> u32 {
    match (matrix.layout, matrix.factors[0].bits()) {
        (Layout::Rdna3, 4) | (Layout::Rdna4, 16) => 16,
        (Layout::Rdna3, _) => 32,
        (Layout::Rdna4, _) => 8,
        (Layout::Cdna, 64) if matrix.side == 4 => 4,
        (Layout::Cdna, 64) if timing == Timing::Cdna4 => 16,
        (Layout::Cdna, _) => matrix.passes(timing),
    }
}

impl Matrix {
    /// Whether an MFMA runs on the matrix core proper.
    pub fn is_xdl(self, timing: Timing) -> bool {
        self.sum != Element::F64 && (timing == Timing::Cdna2 || self.factors[0] != Element::F32)
    }

    /// How long an MFMA takes, in units of four cycles.
    pub fn passes(self, timing: Timing) -> u32 {
        let is_quick = timing != Timing::Cdna2 && self.blocks == 1 && self.is_xdl(timing);
        u32::from(self.side) / if is_quick { 4 } else { 2 }
    }
}
