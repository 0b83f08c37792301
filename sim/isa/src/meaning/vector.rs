//! What a vector opcode is, and those that do not work lane by lane.

use super::Format::{self, Vop1, Vop3, Vop3p, Vopd};
use super::scalar::Relative;
use super::{Table, insert};
use crate::lanes::Type::{self, I16, I32, Registers, U64};
use crate::lanes::{Kernel, Lanewise};

#[derive(Clone)]
pub struct VectorOpcode {
    pub name: String,
    pub result: Option<Type>,
    /// Whether it writes a lane mask: a comparison's result or a carry.
    pub has_flag: bool,
    pub sources: Vec<Type>,
    pub behavior: Behavior,
    traits: u32,
}

#[derive(Clone, Copy)]
pub enum Behavior {
    Lanes(&'static dyn Kernel),
    /// A 16-bit kernel, run on each half of the operands.
    Packed(&'static dyn Kernel),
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
    SwapHalves,
    Swap,
    SwapRelative,
    MoveRelative(Relative),
    QuadSad,
    /// A matrix product of these elements, and the type that it accumulates in.
    Matrix(Element, Type),
}

/// An element of a matrix factor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    F16,
    Bf16,
    Integer { bits: u32 },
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
}

impl VectorOpcode {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits & 1 << wanted as u32 != 0
    }

    pub(super) fn with(&mut self, added: Trait) -> &mut Self {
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

/// Declares vector opcodes. VOP1, VOP2 and VOPC ones can also be encoded as VOP3.
pub(super) struct Rows<'a>(pub &'a mut Table<VectorOpcode>);

impl Rows<'_> {
    #[inline(never)]
    pub fn add(&mut self, format: Format, number: u32, name: &str, lanewise: Lanewise) -> &mut VectorOpcode {
        let Lanewise { kernel, sources, result, has_flag, saturates } = lanewise;
        let (name, behavior) = (name.into(), Behavior::Lanes(kernel));
        let opcode = VectorOpcode { name, result, has_flag, sources, behavior, traits: 0 };
        let opcode = insert(self.0, format, number, opcode);
        if saturates { opcode.with(Trait::TakesClamp) } else { opcode }
    }

    /// Declares an opcode that computes what the one named `original` does.
    pub fn copy(&mut self, format: Format, number: u32, name: &str, original: &str) -> &mut VectorOpcode {
        let original = self.0.values().find(|opcode| opcode.name == original);
        let original = original.expect("the original is declared first").clone();
        insert(self.0, format, number, VectorOpcode { name: name.into(), ..original })
    }

    /// `types` holds the result's type and then the sources'.
    fn special(
        &mut self,
        format: Format,
        number: u32,
        name: &str,
        types: &[Type],
        special: Special,
    ) -> &mut VectorOpcode {
        let opcode = VectorOpcode {
            name: name.into(),
            result: types.first().copied(),
            has_flag: false,
            sources: types.iter().skip(1).copied().collect(),
            behavior: Behavior::Special(special),
            traits: 0,
        };
        insert(self.0, format, number, opcode)
    }
}

pub(super) fn declare(rows: &mut Rows) {
    across_lanes(rows);
    matrices(rows);
    dual_issue(rows);
}

#[rustfmt::skip]
fn across_lanes(rows: &mut Rows) {
    use Special::*;
    use Trait::{NoDpp, NoVop3, TakesClamp};
    rows.special(Vop1, 0, "v_nop", &[], Nothing).with(NoDpp);
    rows.special(Vop1, 27, "v_pipeflush", &[], Nothing).with(NoDpp);
    rows.special(Vop1, 2, "v_readfirstlane_b32", &[I32; 2], ReadFirstLane).with(NoDpp).with(NoVop3);
    rows.special(Vop3, 864, "v_readlane_b32", &[I32; 3], ReadLane).with(NoDpp);
    rows.special(Vop3, 865, "v_writelane_b32", &[I32; 3], WriteLane).with(NoDpp);
    rows.special(Vop3, 603, "v_permlane16_b32", &[I32; 4], PermuteRow).with(NoDpp);
    rows.special(Vop3, 604, "v_permlanex16_b32", &[I32; 4], PermuteOtherRow).with(NoDpp);
    rows.special(Vop1, 103, "v_permlane64_b32", &[I32; 2], SwapHalves).with(NoDpp).with(NoVop3);
    rows.special(Vop1, 101, "v_swap_b32", &[I32; 2], Swap).with(NoDpp).with(NoVop3);
    rows.special(Vop1, 102, "v_swap_b16", &[I16; 2], Swap).with(NoDpp).with(NoVop3);
    rows.special(Vop1, 104, "v_swaprel_b32", &[I32; 2], SwapRelative).with(NoDpp).with(NoVop3);
    rows.special(Vop1, 66, "v_movreld_b32", &[I32; 2], MoveRelative(Relative::Destination));
    rows.special(Vop1, 67, "v_movrels_b32", &[I32; 2], MoveRelative(Relative::Source));
    rows.special(Vop1, 68, "v_movrelsd_b32", &[I32; 2], MoveRelative(Relative::Both));
    rows.special(Vop1, 72, "v_movrelsd_2_b32", &[I32; 2], MoveRelative(Relative::Split));
    rows.special(Vop3, 573, "v_mqsad_u32_u8", &[Registers(4), U64, I32, Registers(4)], QuadSad).with(TakesClamp);
}

fn matrices(rows: &mut Rows) {
    for (number, name, element, accumulator, factor_registers) in [
        (64, "v_wmma_f32_16x16x16_f16", Element::F16, Type::F32, 8),
        (65, "v_wmma_f32_16x16x16_bf16", Element::Bf16, Type::F32, 8),
        (66, "v_wmma_f16_16x16x16_f16", Element::F16, Type::F16, 8),
        (67, "v_wmma_bf16_16x16x16_bf16", Element::Bf16, Type::Bf16, 8),
        (68, "v_wmma_i32_16x16x16_iu8", Element::Integer { bits: 8 }, I32, 4),
        (69, "v_wmma_i32_16x16x16_iu4", Element::Integer { bits: 4 }, I32, 2),
    ] {
        let factor = Registers(factor_registers);
        let types = [Type::Accumulator, factor, factor, Type::Accumulator];
        let opcode = rows.special(Vop3p, number, name, &types, Special::Matrix(element, accumulator));
        if accumulator == I32 {
            opcode.with(Trait::TakesClamp);
        }
    }
}

/// The first of the two operations has a 4-bit opcode, and so cannot be one of the last three.
fn dual_issue(rows: &mut Rows) {
    let shared = "fmac_f32 fmaak_f32 fmamk_f32 mul_f32 add_f32 sub_f32 subrev_f32 \
        mul_dx9_zero_f32 mov_b32 cndmask_b32 max_f32 min_f32 dot2acc_f32_f16";
    let second_only = "add_nc_u32 lshlrev_b32 and_b32";
    for (number, name) in (0..).zip(shared.split(' ')).chain((16..).zip(second_only.split(' '))) {
        rows.copy(Vopd, number, &format!("v_dual_{name}"), &format!("v_{name}"));
    }
    rows.copy(Vopd, 13, "v_dual_dot2acc_f32_bf16", "v_dot2_f32_bf16").with(Trait::Accumulates);
}
