//! Operands, and the codes that stand for them.

use super::{Reader, require};
use crate::apertures::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::encoding::Family;
use crate::float::{Bf16, F16, Float};
use crate::lanes::Type;
use crate::registers::{EXEC, FIRST_TTMP, M0, NULL, SCC, SINK, ScalarInput, Slots, VCC, Vgpr, WaveSize, ZERO};

/// The first register of an operand, or its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    /// By its slot, which covers VCC, the trap temporaries, null, M0 and EXEC too.
    Sgpr(u8),
    Vgpr(Vgpr),
    Integer(i8),
    /// An index into [`FLOAT_CONSTANTS`].
    Float(u8),
    Literal(u32),
    Aperture(Aperture),
    Scc,
    /// Whether VCC or EXEC is zero, which only older families can read.
    IsZero(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aperture {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
}

/// The last one is 1/2π.
pub const FLOAT_CONSTANTS: [f64; 9] =
    [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

/// The code of v0 in a 9-bit source field.
pub const FIRST_VGPR: u32 = 256;

impl Type {
    /// The registers that an operand of this type takes.
    pub fn registers(self, wave: WaveSize) -> u8 {
        match self {
            Self::U64 | Self::I64 | Self::F64 | Self::PairF32 => 2,
            Self::Mask => wave.halves() as u8,
            Self::Registers(count) => count,
            Self::Spread(count) => count.div_ceil(wave.halves() as u8),
            _ => 1,
        }
    }

    pub fn is_pair(self) -> bool {
        matches!(self, Self::PairI16 | Self::PairF16 | Self::PairBf16)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::PairF16 | Self::PairBf16 | Self::F32 | Self::PairF32 | Self::F64)
    }
}

impl Operand {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_) | Self::Literal(_))
    }

    pub fn vgpr(self) -> Option<Vgpr> {
        if let Self::Vgpr(first) = self { Some(first) } else { None }
    }
}

impl Reader<'_> {
    /// Decodes a source field.
    pub(super) fn source(&mut self, code: u32, of: Type) -> Option<Operand> {
        let count = of.registers(self.wave);
        Some(match code {
            0..128 => Operand::Sgpr(self.sgprs(code as u8, count)?),
            128..=192 => Operand::Integer((code - 128) as i8),
            193..=208 => Operand::Integer(-((code - 192) as i8)),
            235 => Operand::Aperture(Aperture::SharedBase),
            236 => Operand::Aperture(Aperture::SharedLimit),
            237 => Operand::Aperture(Aperture::PrivateBase),
            238 => Operand::Aperture(Aperture::PrivateLimit),
            240..=248 => Operand::Float((code - 240) as u8),
            251 if self.family() < Family::Gfx11 => Operand::IsZero(VCC),
            252 if self.family() < Family::Gfx11 => Operand::IsZero(EXEC),
            253 => Operand::Scc,
            255 => Operand::Literal(self.literal()?),
            FIRST_VGPR.. => Operand::Vgpr(vgprs(code - FIRST_VGPR, count)?.first),
            _ => return None,
        })
    }

    /// The first slot of `count` scalar registers. Hardware aligns a group by ignoring the low bits.
    pub(super) fn sgprs(&self, code: u8, count: u8) -> Option<u8> {
        let slot = match (code, self.family()) {
            (NULL, Family::Gfx9 | Family::Gfx10) => M0,
            (M0, Family::Gfx9) => return None,
            (M0, Family::Gfx10) => NULL,
            _ => code,
        };
        let aligned = slot & !(count.next_power_of_two().min(4) - 1);
        match slot {
            _ if count == 1 => Some(slot),
            0..VCC => (aligned + count <= VCC).then_some(aligned),
            FIRST_TTMP..NULL => (aligned + count <= NULL).then_some(aligned),
            VCC | EXEC => (count == 2).then_some(slot),
            NULL => Some(slot),
            _ => None,
        }
    }
}

/// Consecutive VGPRs.
#[derive(Clone, Copy)]
pub struct Vgprs {
    pub first: Vgpr,
    pub count: u8,
}

impl Vgprs {
    /// One past the last.
    pub fn end(self) -> usize {
        usize::from(self.first) + usize::from(self.count)
    }
}

/// The group may not run past the end of its file.
pub(super) fn vgprs(first: u32, count: u8) -> Option<Vgprs> {
    let group = Vgprs { first: first as Vgpr, count };
    require(first % 256 + u32::from(count) <= 256)?;
    Some(group)
}

/// How to read `operand`, which is no VGPR.
pub fn scalar_input(operand: Operand, of: Type, wave: WaveSize) -> ScalarInput {
    let is_wide = of.registers(wave) == 2;
    let value = match operand {
        Operand::Sgpr(NULL) | Operand::Vgpr(_) | Operand::IsZero(_) => 0,
        Operand::Sgpr(code) => {
            return ScalarInput::slots(code, if is_wide { code + 1 } else { ZERO });
        }
        Operand::Scc => return ScalarInput::slots(SCC, ZERO),
        Operand::Integer(value) => value as u64,
        Operand::Float(index) => {
            let value = FLOAT_CONSTANTS[usize::from(index)];
            match of {
                _ if is_wide && of != Type::PairF32 => value.bits(),
                Type::F16 | Type::PairF16 => F16::narrow(value).bits(),
                // The leading bits of the `f32` constant, not its nearest value.
                Type::Bf16 | Type::PairBf16 => f32::narrow(value).bits() >> Bf16::BITS,
                _ => f32::narrow(value).bits(),
            }
        }
        Operand::Literal(word) => match of {
            Type::F64 => u64::from(word) << 32,
            Type::I64 => word as i32 as u64,
            _ => word.into(),
        },
        Operand::Aperture(Aperture::SharedBase) => LDS_APERTURE,
        Operand::Aperture(Aperture::SharedLimit) => LDS_APERTURE | 0xffff_ffff,
        Operand::Aperture(Aperture::PrivateBase) => SCRATCH_APERTURE,
        Operand::Aperture(Aperture::PrivateLimit) => SCRATCH_APERTURE | 0xffff_ffff,
    };
    ScalarInput::constant(if is_wide { value } else { value & 0xffff_ffff })
}

/// Where a write to the scalar register `code` goes. Outside a trap handler its temporaries cannot be written.
pub fn scalar_output(code: u8, of: Type, wave: WaveSize) -> Slots {
    match code {
        FIRST_TTMP..=NULL => Slots { low: SINK, high: SINK },
        _ => Slots { low: code, high: if of.registers(wave) == 2 { code + 1 } else { SINK } },
    }
}
