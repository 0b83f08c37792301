//! What a vector opcode is, and those that do not work lane by lane.

use std::collections::HashMap;

use super::insert;
use crate::float::SmallFloat;
use crate::lanes::Type::{self, I16, I32, Registers, U64};
use crate::lanes::{Kernel, Lanewise};

#[derive(Clone)]
pub struct VectorOpcode {
    /// As its processor spells it.
    pub name: &'static str,
    pub result: Option<Type>,
    /// Whether it writes a lane mask: a comparison's result or a carry.
    pub has_flag: bool,
    pub sources: Vec<Type>,
    pub behavior: Behavior,
    /// For packed math, a kernel that computes both halves at once.
    pub both_halves: Option<&'static dyn Kernel>,
    traits: u32,
}

#[derive(Clone, Copy)]
pub enum Behavior {
    Lanes(&'static dyn Kernel),
    /// A 16-bit kernel, run on each half of the operands.
    Packed(&'static dyn Kernel),
    /// A 32-bit kernel, run on each word of 64-bit operands.
    PackedWords(&'static dyn Kernel),
    /// A kernel on `f32` values, each of which may be given as an `f16`.
    Mixed(&'static dyn Kernel),
    Special(Special),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Nothing,
    ReadFirstLane,
    ReadLane,
    WriteLane,
    PermuteRow,
    PermuteOtherRow,
    /// The same two, with a selector in each lane.
    PermuteRowByLane,
    PermuteOtherRowByLane,
    SwapHalves,
    /// Exchanges the source's even groups of this many lanes with the destination's odd ones.
    SwapGroups(u8),
    Swap,
    SwapRelative,
    MoveRelative(Relative),
    QuadSad,
    Matrix(Matrix),
}

/// Which operands M0 is added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relative {
    Source,
    Destination,
    Both,
    /// Two fields of M0, one for each.
    Split,
}

impl Relative {
    /// The source's offset and the destination's.
    pub fn offsets(self, m0: u32) -> (u32, u32) {
        match self {
            Self::Source => (m0, 0),
            Self::Destination => (0, m0),
            Self::Both => (m0, m0),
            Self::Split => (m0 & 0x3ff, m0 >> 16 & 0x3ff),
        }
    }
}

/// `D = A * B + C`, for each of several blocks. A has `side` rows and `depth` columns, and B the reverse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Matrix {
    pub layout: Layout,
    pub side: u8,
    pub depth: u8,
    pub blocks: u8,
    pub factors: [Element; 2],
    pub sum: Element,
}

/// How the elements of matrices are spread over lanes and registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Rdna3,
    Rdna4,
    Cdna,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    /// An `f32` of which only 10 bits of the fraction count.
    Xf32,
    F16,
    Bf16,
    Small(SmallFloat),
    Integer {
        bits: u32,
    },
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Small(_) => 8,
            Self::Integer { bits } => bits,
        }
    }

    /// The type that an inline constant has in its place.
    pub fn constant_type(self) -> Type {
        match self {
            Self::F64 => Type::F64,
            Self::F16 => Type::F16,
            Self::Bf16 => Type::Bf16,
            Self::Integer { .. } => I32,
            _ => Type::F32,
        }
    }
}

/// The ways in which an opcode departs from what its format and types imply.
#[derive(Clone, Copy)]
pub enum Trait {
    /// The last source is the destination.
    Accumulates,
    /// The second source is a literal.
    LiteralFactor,
    /// The third source is a literal.
    LiteralAddend,
    /// The flags go to EXEC.
    WritesExec,
    /// The result goes to the high half of the destination.
    WritesHighHalf,
    /// It has only the 32-bit encoding.
    NoVop3,
    NoDpp,
    /// The denormal mode does not apply to the sources.
    KeepsDenormalInputs,
    /// The denormal mode does not apply to the result.
    KeepsDenormalResult,
    /// Neither clamp nor the output modifier can be encoded.
    NoOutputModifiers,
    /// The clamp bit can be encoded, although no operand is a float.
    TakesClamp,
    /// The output modifier cannot be encoded, although it can for other conversions.
    NoScale,
    /// The result is a scalar register, and the operation runs once, whatever EXEC holds.
    Scalar,
    /// The source, or the result, is an accumulation register.
    ReadsAccumulator,
    WritesAccumulator,
    /// A 16-bit result in the low half of its register clears the high half.
    ClearsHighHalf,
    /// The kernel gets the `op_sel` bits, which choose a byte.
    SelectsByte,
    /// The fields of the modifiers hold a truth table.
    HasTruthTable,
    /// It runs on the transcendental unit, whose results come late.
    Transcendental,
    /// It runs on the unit for dot products.
    DotProduct,
}

impl VectorOpcode {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits & 1 << wanted as u32 != 0
    }

    pub(crate) fn with(&mut self, added: Trait) -> &mut Self {
        self.traits |= 1 << added as u32;
        self
    }

    /// Marks an opcode that moves floats unchanged, but for the modifiers of their signs.
    pub(super) fn bitwise(&mut self) {
        self.with(Trait::KeepsDenormalInputs).with(Trait::KeepsDenormalResult);
        self.with(Trait::NoOutputModifiers);
    }

    pub fn special(&self) -> Option<Special> {
        if let Behavior::Special(special) = self.behavior { Some(special) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Operations(pub HashMap<String, VectorOpcode>);

impl Operations {
    #[inline(never)]
    pub fn add(&mut self, name: &str, lanewise: Lanewise) -> &mut VectorOpcode {
        let Lanewise { kernel, sources, result, has_flag, saturates } = lanewise;
        let opcode = VectorOpcode {
            name: "",
            result,
            has_flag,
            sources,
            behavior: Behavior::Lanes(kernel),
            both_halves: None,
            traits: 0,
        };
        let opcode = insert(&mut self.0, name, opcode);
        if saturates { opcode.with(Trait::TakesClamp) } else { opcode }
    }

    /// Declares an operation that computes what the one named `original` does.
    pub fn copy(&mut self, name: &str, original: &str) -> &mut VectorOpcode {
        let original = self.0[original].clone();
        insert(&mut self.0, name, original)
    }

    /// `types` holds the result's type and then the sources'.
    pub fn special(&mut self, name: &str, types: &[Type], special: Special) -> &mut VectorOpcode {
        let opcode = VectorOpcode {
            name: "",
            result: types.first().copied(),
            has_flag: false,
            sources: types.iter().skip(1).copied().collect(),
            behavior: Behavior::Special(special),
            both_halves: None,
            traits: 0,
        };
        insert(&mut self.0, name, opcode)
    }

    /// Gives a trait to operations that are declared already.
    pub fn mark(&mut self, names: &str, added: Trait) {
        for name in names.split_whitespace() {
            self.0.get_mut(name).expect("it is declared first").with(added);
        }
    }
}

#[rustfmt::skip]
pub(super) fn declare(ops: &mut Operations) {
    use Special::*;
    use Trait::{NoDpp, NoVop3, TakesClamp};
    ops.special("v_nop", &[], Nothing).with(NoDpp);
    ops.special("v_pipeflush", &[], Nothing).with(NoDpp);
    ops.special("v_clrexcp", &[], Nothing).with(NoDpp);
    ops.special("v_readfirstlane_b32", &[I32; 2], ReadFirstLane).with(NoDpp).with(NoVop3);
    ops.special("v_readlane_b32", &[I32; 3], ReadLane).with(NoDpp);
    ops.special("v_writelane_b32", &[I32; 3], WriteLane).with(NoDpp);
    ops.special("v_permlane16_b32", &[I32; 4], PermuteRow).with(NoDpp);
    ops.special("v_permlanex16_b32", &[I32; 4], PermuteOtherRow).with(NoDpp);
    ops.special("v_permlane16_var_b32", &[I32; 3], PermuteRowByLane).with(NoDpp);
    ops.special("v_permlanex16_var_b32", &[I32; 3], PermuteOtherRowByLane).with(NoDpp);
    ops.special("v_permlane64_b32", &[I32; 2], SwapHalves).with(NoDpp).with(NoVop3);
    ops.special("v_permlane16_swap_b32", &[I32; 2], SwapGroups(16)).with(NoDpp);
    ops.special("v_permlane32_swap_b32", &[I32; 2], SwapGroups(32)).with(NoDpp);
    ops.special("v_swap_b32", &[I32; 2], Swap).with(NoDpp).with(NoVop3);
    ops.special("v_swap_b16", &[I16; 2], Swap).with(NoDpp).with(NoVop3);
    ops.special("v_swaprel_b32", &[I32; 2], SwapRelative).with(NoDpp).with(NoVop3);
    ops.special("v_movreld_b32", &[I32; 2], MoveRelative(Relative::Destination));
    ops.special("v_movrels_b32", &[I32; 2], MoveRelative(Relative::Source));
    ops.special("v_movrelsd_b32", &[I32; 2], MoveRelative(Relative::Both));
    ops.special("v_movrelsd_2_b32", &[I32; 2], MoveRelative(Relative::Split));
    ops.special("v_mqsad_u32_u8", &[Registers(4), U64, I32, Registers(4)], QuadSad).with(TakesClamp);
}
