//! The formats SMEM, DS, FLAT, GLOBAL, SCRATCH, MUBUF, MTBUF and MIMG.

use super::operand::{Operand, Vgprs, sgprs, vgprs};
use super::{Reader, require};
use crate::bits::Word;
use crate::lanes::Type;
use crate::meaning::memory::{Action, Addressing, MemoryOpcode, Part, Returns};
use crate::meaning::{Format, ISA};
use crate::registers::{EXEC, NULL};

#[derive(Clone)]
pub struct Memory {
    pub opcode: &'static MemoryOpcode,
    pub result: Option<Vgprs>,
    /// Only LDS instructions use the second.
    pub data: [Option<Vgprs>; 2],
    pub address: Address,
    pub cache: Cache,
}

#[derive(Clone, Copy, Default)]
pub struct Cache {
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
}

#[derive(Clone)]
pub enum Address {
    None,
    Scalar(ScalarAddress),
    Lds(LdsAddress),
    Flat(FlatAddress),
    Buffer(BufferAddress),
    Image(ImageAddress),
}

#[derive(Clone, Copy)]
pub struct ScalarAddress {
    /// The first SGPR to load.
    pub target: u8,
    /// An address or a buffer descriptor.
    pub base: u8,
    pub offset_register: u8,
    pub offset: i32,
}

#[derive(Clone)]
pub struct LdsAddress {
    pub vgpr: Option<Vgprs>,
    pub offset: u16,
    pub is_gds: bool,
}

#[derive(Clone)]
pub struct FlatAddress {
    /// `Flat`, `Global` or `Scratch`.
    pub segment: Format,
    pub vgprs: Option<Vgprs>,
    pub sgpr: Option<u8>,
    pub offset: i32,
}

#[derive(Clone)]
pub struct BufferAddress {
    /// The index, the offset, or both in that order.
    pub vgprs: Option<Vgprs>,
    pub has_index: bool,
    pub has_offset: bool,
    pub descriptor: u8,
    pub scalar_offset: Operand,
    pub offset: u32,
    /// The data format of a typed instruction.
    pub format: Option<u8>,
    pub reports_residency: bool,
}

#[derive(Clone)]
pub struct ImageAddress {
    /// One group, or a group for each register if they need not be consecutive.
    pub vgprs: Vec<Vgprs>,
    pub descriptor: u8,
    /// The components to move.
    pub mask: u8,
    pub dimension: u8,
    pub is_unnormalized: bool,
    pub has_short_descriptor: bool,
    pub has_short_coordinates: bool,
    pub has_short_data: bool,
    pub reports_residency: bool,
    pub reports_lod: bool,
}

/// For each value of an image's dimension field, LLVM's name and the number of coordinates.
pub const DIMENSIONS: [(&str, u8); 8] = [
    ("1D", 1),
    ("2D", 2),
    ("3D", 3),
    ("CUBE", 3),
    ("1D_ARRAY", 2),
    ("2D_ARRAY", 3),
    ("2D_MSAA", 3),
    ("2D_MSAA_ARRAY", 4),
];

impl Memory {
    /// All the VGPRs that it names.
    pub fn vgprs(&self) -> impl Iterator<Item = Vgprs> {
        let address = match &self.address {
            Address::None | Address::Scalar(_) => &[],
            Address::Lds(address) => address.vgpr.as_slice(),
            Address::Flat(address) => address.vgprs.as_slice(),
            Address::Buffer(address) => address.vgprs.as_slice(),
            Address::Image(address) => &address.vgprs[..],
        };
        address.iter().copied().chain(self.data.into_iter().flatten()).chain(self.result)
    }
}

pub(super) fn decode(reader: &mut Reader, word: Word, format: Format, number: u32) -> Option<Memory> {
    let opcode = ISA.memory.get(&(format, number))?;
    let second = reader.word()?;
    let blank = Memory { opcode, result: None, data: [None; 2], address: Address::None, cache: Cache::default() };
    match format {
        Format::Ds => lds(blank, word, second),
        _ if matches!(opcode.action, Action::Nothing) => {
            let unused =
                if format == Format::Smem { word.field(13, 2) } else { word.field(12, 3) | second.field(21, 3) };
            (unused == 0).then_some(blank)
        }
        Format::Smem => scalar(blank, word, second),
        Format::Mubuf | Format::Mtbuf => buffer(reader, blank, word, second, format),
        Format::Mimg => image(reader, blank, word, second),
        _ => flat(blank, word, second, format),
    }
}

/// The registers that a lane's data and its result take.
fn register_counts(action: Action, is_glc: bool) -> (u8, u8) {
    let formatted = |count: u8, part| if part == Part::Whole { count } else { count.div_ceil(2) };
    match action {
        Action::Load(data) => (0, data.bytes.div_ceil(4)),
        Action::Store(data) => (data.bytes.div_ceil(4), 0),
        Action::Atomic(atomic) => {
            let returns = atomic.returns == Returns::Always || atomic.returns == Returns::IfAsked && is_glc;
            (atomic.bytes / 4 * atomic.operands, atomic.bytes / 4 * u8::from(returns))
        }
        Action::LoadFormatted(count, part) => (0, formatted(count, part)),
        Action::StoreFormatted(count, part) => (formatted(count, part), 0),
        Action::Count(_) | Action::Swizzle => (0, 1),
        Action::Permute | Action::BackwardPermute => (1, 1),
        Action::Nothing | Action::Probe => (0, 0),
    }
}

/// `count` VGPRs, which is no operand if `count` is 0.
fn optional(first: u8, count: u8) -> Option<Option<Vgprs>> {
    if count == 0 { Some(None) } else { vgprs(first, count).map(Some) }
}

fn vector_cache(word: Word) -> Cache {
    Cache { glc: word.bit(14), slc: word.bit(12), dlc: word.bit(13) }
}

fn scalar(blank: Memory, word: Word, second: Word) -> Option<Memory> {
    let is_buffer = blank.opcode.addressing == Addressing::Buffer;
    let (_, count) = register_counts(blank.opcode.action, false);
    let address = ScalarAddress {
        target: sgprs(word.small(6, 7), count.max(1))?,
        base: sgprs(word.small(0, 6) * 2, if is_buffer { 4 } else { 2 })?,
        offset_register: second.small(25, 7),
        offset: second.signed(0, 21),
    };
    let cache = Cache { glc: word.bit(14), slc: false, dlc: word.bit(13) };
    require(if count == 0 { !cache.glc && !cache.dlc } else { address.target <= NULL })?;
    Some(Memory { address: Address::Scalar(address), cache, ..blank })
}

fn lds(blank: Memory, word: Word, second: Word) -> Option<Memory> {
    let MemoryOpcode { action, addressing, .. } = *blank.opcode;
    let (data, result) = register_counts(action, false);
    let (data, result) = match (action, addressing) {
        (_, Addressing::TwoOffsets(_)) => ([data, data], 2 * result),
        (Action::Atomic(atomic), _) if atomic.operands == 2 => ([data / 2, data / 2], result),
        _ => ([data, 0], result),
    };
    let has_address = addressing != Addressing::LaneId && !matches!(action, Action::Count(_) | Action::Nothing);
    let operand =
        |low, count| require(count > 0 || second.field(low, 8) == 0).and(optional(second.small(low, 8), count));
    require(!word.bit(17) || !matches!(action, Action::Nothing | Action::Permute | Action::BackwardPermute))?;
    require(word.field(0, 16) == 0 || !matches!(action, Action::Nothing))?;
    let address =
        LdsAddress { vgpr: operand(0, has_address.into())?, offset: word.field(0, 16) as u16, is_gds: word.bit(17) };
    Some(Memory {
        result: operand(24, result)?,
        data: [operand(8, data[0])?, operand(16, data[1])?],
        address: if let Action::Nothing = action { Address::None } else { Address::Lds(address) },
        ..blank
    })
}

fn flat(blank: Memory, word: Word, second: Word, segment: Format) -> Option<Memory> {
    let cache = Cache { glc: word.bit(14), slc: word.bit(15), dlc: word.bit(13) };
    let (data, result) = register_counts(blank.opcode.action, cache.glc);
    let scalar = Some(second.small(16, 7)).filter(|&code| code != NULL);
    let (vector_count, scalar_count) = match segment {
        Format::Scratch => (second.small(23, 1), 1),
        _ if blank.opcode.addressing == Addressing::LaneId => (0, 2),
        _ => (if scalar.is_some() { 1 } else { 2 }, 2),
    };
    require(segment != Format::Flat || scalar.is_none())?;
    require(segment == Format::Scratch || !second.bit(23))?;
    require(scalar != Some(EXEC + 1))?;
    let address = FlatAddress {
        segment,
        vgprs: optional(second.small(0, 8), vector_count)?,
        sgpr: match scalar {
            Some(code) => Some(sgprs(code, scalar_count)?),
            None => None,
        },
        offset: if segment == Format::Flat { word.field(0, 13) as i32 } else { word.signed(0, 13) },
    };
    Some(Memory {
        result: optional(second.small(24, 8), result)?,
        data: [optional(second.small(8, 8), data)?, None],
        address: Address::Flat(address),
        cache,
        ..blank
    })
}

fn buffer(reader: &mut Reader, blank: Memory, word: Word, second: Word, format: Format) -> Option<Memory> {
    let cache = vector_cache(word);
    let (data, result) = register_counts(blank.opcode.action, cache.glc);
    let (has_offset, has_index) = (second.bit(22), second.bit(23));
    let reports_residency = second.bit(21);
    require(!reports_residency || format == Format::Mubuf && !matches!(blank.opcode.action, Action::Atomic(_)))?;
    let address = BufferAddress {
        vgprs: optional(second.small(0, 8), u8::from(has_offset) + u8::from(has_index))?,
        has_index,
        has_offset,
        descriptor: sgprs(second.small(16, 5) * 4, 4)?,
        scalar_offset: reader.source(second.field(24, 8), Type::I32)?,
        offset: word.field(0, 12),
        format: (format == Format::Mtbuf).then(|| word.small(19, 7)),
        reports_residency,
    };
    let operand = |count: u8| optional(second.small(8, 8), count + u8::from(reports_residency && count > 0));
    let (result, data) = (operand(result)?, [operand(data)?, None]);
    Some(Memory { result, data, address: Address::Buffer(address), cache, ..blank })
}

fn image(reader: &mut Reader, blank: Memory, word: Word, second: Word) -> Option<Memory> {
    require(second.field(26, 5) == 0)?; // The sampler.
    let mut address = ImageAddress {
        vgprs: Vec::new(),
        descriptor: sgprs(second.small(16, 5) * 4, 8)?,
        mask: word.small(8, 4),
        dimension: word.small(2, 3),
        is_unnormalized: word.bit(7),
        has_short_descriptor: word.bit(15),
        has_short_coordinates: word.bit(16),
        has_short_data: word.bit(17),
        reports_residency: second.bit(21),
        reports_lod: second.bit(22),
    };
    let packed = |count: u8, is_short: bool| if is_short { count.div_ceil(2) } else { count };
    let address_count = packed(DIMENSIONS[usize::from(address.dimension)].1, address.has_short_coordinates);
    address.vgprs = if word.bit(0) {
        let all = [second.small(0, 8)].into_iter().chain(reader.word()?.0.to_le_bytes());
        all.take(address_count.into()).map(|first| Vgprs { first, count: 1 }).collect()
    } else {
        vec![vgprs(second.small(0, 8), address_count)?]
    };
    let components = (address.mask.count_ones() as u8).max(1);
    let count = packed(components, address.has_short_data) + u8::from(address.reports_residency);
    let registers = Some(vgprs(second.small(8, 8), count)?);
    let is_load = matches!(blank.opcode.action, Action::LoadFormatted(..));
    let (result, data) = if is_load { (registers, None) } else { (None, registers) };
    let (address, cache) = (Address::Image(address), vector_cache(word));
    Some(Memory { result, data: [data, None], address, cache, ..blank })
}
