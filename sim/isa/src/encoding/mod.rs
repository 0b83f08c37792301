//! Where each family has the fields of its instructions. The scalar and vector arithmetic formats are laid out alike in
//! all of them, so only their first bits are listed. Positions count through all the words of an instruction.

mod gfx10;
mod gfx11;
mod gfx12;
mod gfx9;

pub use self::gfx9::{GFX90A, GFX940};
pub use self::gfx10::GFX10;
pub use self::gfx11::GFX11;
pub use self::gfx12::GFX12;
use crate::bits::Bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// CDNA
    Gfx9,
    /// RDNA2
    Gfx10,
    /// RDNA3
    Gfx11,
    /// RDNA4
    Gfx12,
}

/// The manuals' microcode formats. Each numbers its opcodes on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Mimg,
    Vsample,
    Vinterp,
    Ldsdir,
    Exp,
}

pub struct Encoding {
    pub family: Family,
    /// After those that all families share. The first that fits counts.
    pub patterns: &'static [Pattern],
    /// Where VOP1's opcodes start among those of VOP3.
    pub long_vop1: u32,
    pub scalar: ScalarFields,
    pub lds: LdsFields,
    pub flat: FlatFields,
    pub buffer: BufferFields,
    pub image: ImageFields,
    pub policies: Policies,
    /// The fields of `s_waitcnt`.
    pub counters: CounterFields,
    /// The number, the name, and what it holds.
    pub hardware_registers: &'static [(u32, &'static str, Option<HardwareRegister>)],
}

/// How to know a format, and where its opcode is.
pub struct Pattern {
    pub format: Format,
    /// The leading bits of the first word, and how many they are.
    pub prefix: (u32, u32),
    /// One more field that must have a value.
    pub further: (Bits, u32),
    /// The low bits, and the high ones if they lie elsewhere.
    pub opcode: [Bits; 2],
}

/// The three fields of a cache policy. [`Policies`] says what they mean.
pub type PolicyFields = [Bits; 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policies {
    /// `glc`, `slc` and `scc`. The first passes the compute unit's cache.
    Cdna2,
    /// `sc0`, `nt` and `sc1`. The first and the last give the scope.
    Cdna3,
    /// `glc`, `slc` and `dlc`. The first passes one cache, and the last the next.
    Rdna2,
    /// The same names, but `glc` passes both.
    Rdna3,
    /// A temporal hint and a scope.
    Rdna4,
}

pub struct ScalarFields {
    pub policy: PolicyFields,
    pub offset: Bits,
    /// Where these two exist, the offset's field names a register unless the first is set, and the field for a register
    /// counts only if the second is.
    pub has_immediate: Bits,
    pub has_register: Bits,
}

pub struct LdsFields {
    pub gds: Bits,
    pub accumulators: Bits,
}

pub struct FlatFields {
    pub words: usize,
    pub policy: PolicyFields,
    pub offset: Bits,
    pub address: Bits,
    pub data: Bits,
    pub result: Bits,
    pub base: Bits,
    /// Whether a scratch address has a vector part. Without this field, it has one unless it has a scalar part.
    pub has_address: Bits,
    pub accumulators: Bits,
}

pub struct BufferFields {
    pub words: usize,
    pub policy: PolicyFields,
    pub typed_policy: PolicyFields,
    pub offset: Bits,
    pub has_offset: Bits,
    pub has_index: Bits,
    pub address: Bits,
    pub data: Bits,
    /// The field, and the registers that it counts in.
    pub descriptor: (Bits, u8),
    pub scalar_offset: Bits,
    pub format: Bits,
    pub residency: Bits,
    pub to_lds: Bits,
    pub accumulators: Bits,
}

pub struct ImageFields {
    pub words: usize,
    pub policy: PolicyFields,
    pub mask: Bits,
    pub dimension: Bits,
    pub is_array: Bits,
    pub unnormalized: Bits,
    pub short_descriptor: Bits,
    pub short_coordinates: Bits,
    pub short_data: Bits,
    /// For loads and stores, and for samples.
    pub residency: [Bits; 2],
    pub lod_warning: Bits,
    /// How many more words hold addresses that are not consecutive.
    pub extra_words: Bits,
    pub address: Bits,
    pub data: Bits,
    pub descriptor: (Bits, u8),
    pub sampler: (Bits, u8),
    pub accumulators: Bits,
}

pub struct CounterFields {
    /// The low bits, and the high ones if they lie elsewhere.
    pub loads: [Bits; 2],
    pub exports: Bits,
    pub lds_and_scalar: Bits,
}

/// The hardware registers that are modelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HardwareRegister {
    Mode,
    Status,
    MemoryBases,
    /// Where the wave runs, as CDNA and as RDNA tell it.
    CdnaPlace,
    RdnaPlace,
    /// This many bits of the shader's clock, from this one on.
    Cycles {
        first: u32,
        count: u32,
    },
    /// It reads as 0, and writing it has no effect here.
    Inert,
}

const fn pattern(format: Format, prefix: u32, length: u32, opcode: Bits) -> Pattern {
    Pattern { format, prefix: (prefix, length), further: (Bits::NONE, 0), opcode: [opcode, Bits::NONE] }
}

/// Flat, scratch and global instructions differ in a field for their segment.
const fn segment(number: u32, prefix: u32, field: Bits, opcode: Bits) -> Pattern {
    let format = [Format::Flat, Format::Scratch, Format::Global][number as usize];
    Pattern { further: (field, number), ..pattern(format, prefix, 6, opcode) }
}

const SHARED_PATTERNS: &[Pattern] = &[
    pattern(Format::Vopc, 0b011_1110, 7, Bits(17, 8)),
    pattern(Format::Vop1, 0b011_1111, 7, Bits(9, 8)),
    pattern(Format::Vop2, 0b0, 1, Bits(25, 6)),
    pattern(Format::Sop1, 0b1_0111_1101, 9, Bits(8, 8)),
    pattern(Format::Sopc, 0b1_0111_1110, 9, Bits(16, 7)),
    pattern(Format::Sopp, 0b1_0111_1111, 9, Bits(16, 7)),
    pattern(Format::Sopk, 0b1011, 4, Bits(23, 5)),
    pattern(Format::Sop2, 0b10, 2, Bits(23, 7)),
];

/// The value of a field whose high bits lie apart from its low ones.
pub fn joined([low, high]: [Bits; 2], bits: u128) -> u32 {
    low.of(bits) | high.of(bits) << low.1
}

impl Encoding {
    /// The format of an instruction and its opcode's number.
    pub fn identify(&self, bits: u128) -> Option<(Format, u32)> {
        let fits = |Pattern { prefix: (prefix, length), further: (field, value), .. }: &&Pattern| {
            bits as u32 >> (32 - length) == *prefix && field.of(bits) == *value
        };
        let found = SHARED_PATTERNS.iter().chain(self.patterns).find(fits)?;
        Some((found.format, joined(found.opcode, bits)))
    }

    /// The format in which an opcode of VOP3 is declared, and its number there.
    pub fn short_form(&self, number: u32) -> (Format, u32) {
        match number {
            0..256 => (Format::Vopc, number),
            256..320 => (Format::Vop2, number - 256),
            _ if (self.long_vop1..self.long_vop1 + 128).contains(&number) => (Format::Vop1, number - self.long_vop1),
            _ => (Format::Vop3, number),
        }
    }
}
