//! The formats SMEM, DS, FLAT, GLOBAL, SCRATCH, MUBUF, MTBUF and MIMG.

use super::operand::{Operand, Vgprs, vgprs};
use super::{Reader, require};
use crate::bits::Bits;
use crate::encoding::{Family, Format, Policies, PolicyFields};
use crate::lanes::Type;
use crate::meaning::memory::{Action, Addressing, Data, Maintenance, MemoryOpcode, Part, Returns};
use crate::registers::{EXEC, FIRST_ACCUMULATOR, NULL};

#[derive(Clone)]
pub struct Memory {
    pub opcode: &'static MemoryOpcode,
    /// The opcode's, unless a field sends the data to the LDS.
    pub action: Action,
    pub result: Option<Vgprs>,
    /// Only LDS instructions use the second.
    pub data: [Option<Vgprs>; 2],
    pub address: Address,
    pub cache: Cache,
}

#[derive(Clone, Copy, Default)]
pub struct Cache {
    /// As the family encodes them.
    pub(crate) fields: [u8; 3],
    pub scope: Scope,
}

/// The waves with which an access is coherent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    ComputeUnit,
    Workgroup,
    Device,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Segment {
    Flat,
    Global,
    Scratch,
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
    /// Whether CDNA has the offset although it may be 0.
    pub(crate) shows_offset: bool,
}

#[derive(Clone)]
pub struct LdsAddress {
    pub vgpr: Option<Vgprs>,
    pub offset: u16,
    pub is_gds: bool,
}

#[derive(Clone)]
pub struct FlatAddress {
    pub segment: Segment,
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
    pub sampler: Option<u8>,
    /// CDNA has none. It takes as many coordinates as the image has, from consecutive registers.
    pub dimension: Option<u8>,
    pub is_array: bool,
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
    /// Whether it invalidates the compute unit's cache, and the one behind that.
    pub fn invalidates(&self) -> [bool; 2] {
        match self.action {
            Action::Maintain(Maintenance::InvalidateNear) => [true, false],
            Action::Maintain(Maintenance::InvalidateFar) => [false, true],
            Action::Maintain(Maintenance::InvalidateBoth) => [true, true],
            Action::Maintain(Maintenance::Invalidate | Maintenance::WriteBackAndInvalidate) => {
                [self.cache.scope >= Scope::Workgroup, self.cache.scope == Scope::Device]
            }
            _ => [false; 2],
        }
    }

    pub fn writes_back(&self) -> bool {
        matches!(self.action, Action::Maintain(Maintenance::WriteBack | Maintenance::WriteBackAndInvalidate))
    }

    /// All the VGPRs that it names.
    pub fn vgprs(&self) -> impl Iterator<Item = Vgprs> {
        self.address_vgprs().iter().copied().chain(self.data.into_iter().flatten()).chain(self.result)
    }

    pub fn address_vgprs(&self) -> &[Vgprs] {
        match &self.address {
            Address::None | Address::Scalar(_) => &[],
            Address::Lds(address) => address.vgpr.as_slice(),
            Address::Flat(address) => address.vgprs.as_slice(),
            Address::Buffer(address) => address.vgprs.as_slice(),
            Address::Image(address) => &address.vgprs[..],
        }
    }
}

pub(super) fn decode(reader: &mut Reader, opcode: &'static MemoryOpcode, format: Format) -> Option<Memory> {
    let encoding = reader.machine.encoding;
    let (words, policy) = match format {
        Format::Smem => (2, encoding.scalar.policy),
        Format::Ds => (2, [Bits::NONE; 3]),
        Format::Mubuf => (encoding.buffer.words, encoding.buffer.policy),
        Format::Mtbuf => (encoding.buffer.words, encoding.buffer.typed_policy),
        Format::Mimg | Format::Vsample => (encoding.image.words, encoding.image.policy),
        _ => (encoding.flat.words, encoding.flat.policy),
    };
    reader.extend_to(words)?;
    let (action, cache) = (opcode.action, reader.cache(policy));
    let blank = Memory { opcode, action, result: None, data: [None; 2], address: Address::None, cache };
    match format {
        Format::Ds => lds(reader, blank),
        _ if matches!(action, Action::Nothing | Action::Maintain(_)) => {
            let has_operands = format != Format::Smem && Bits(53, 3).is_set(reader.bits);
            reader.check_reserved(cache.fields == [0; 3] && !has_operands)?;
            Some(blank)
        }
        Format::Smem => scalar(reader, blank),
        Format::Mubuf | Format::Mtbuf => buffer(reader, blank, format),
        _ if let Action::IntersectRay { pointer_words } = action => ray(reader, blank, pointer_words),
        Format::Mimg | Format::Vsample => image(reader, blank),
        Format::Flat => flat(reader, blank, Segment::Flat),
        Format::Global => flat(reader, blank, Segment::Global),
        _ => flat(reader, blank, Segment::Scratch),
    }
}

/// The registers that a lane's data and its result take.
fn register_counts(&Memory { action, cache, .. }: &Memory) -> (u8, u8) {
    let is_asked = cache.fields[0] & 1 != 0;
    let formatted = |count: u8, part| if part == Part::Whole { count } else { count.div_ceil(2) };
    match action {
        Action::Load(data) => (0, data.bytes.div_ceil(4)),
        Action::Store(data) => (data.bytes.div_ceil(4), 0),
        Action::Atomic(atomic) => {
            let returns = atomic.returns == Returns::Always || atomic.returns == Returns::IfAsked && is_asked;
            (atomic.bytes / 4 * atomic.operands, atomic.bytes / 4 * u8::from(returns))
        }
        Action::LoadFormatted(count, part) => (0, formatted(count, part)),
        Action::StoreFormatted(count, part) => (formatted(count, part), 0),
        Action::Count(_) | Action::Swizzle => (0, 1),
        Action::Permute | Action::BackwardPermute { .. } => (1, 1),
        Action::Clock { .. } => (0, 2),
        Action::Sample { .. } | Action::IntersectRay { .. } => (0, 4),
        Action::LoadToLds(_) | Action::Maintain(_) | Action::Nothing | Action::Probe => (0, 0),
    }
}

impl Reader<'_> {
    /// The `count` registers that a field names, which is no operand if `count` is 0.
    fn registers(&self, field: Bits, count: u8, accumulators: Bits) -> Option<Option<Vgprs>> {
        let first = field.of(self.bits) + accumulators.of(self.bits) * u32::from(FIRST_ACCUMULATOR);
        if count == 0 { Some(None) } else { vgprs(first, count).map(Some) }
    }

    fn descriptor(&self, (field, unit): (Bits, u8), count: u8) -> Option<u8> {
        self.sgprs(field.small(self.bits) * unit, count)
    }

    fn cache(&self, policy: PolicyFields) -> Cache {
        let fields = policy.map(|field| field.small(self.bits));
        let scope = match (self.machine.encoding.policies, fields) {
            (Policies::Cdna2 | Policies::Rdna3, [1, _, _]) | (Policies::Rdna2, [1, _, 1]) => Scope::Device,
            (Policies::Cdna3, [_, _, 1]) | (Policies::Rdna4, [_, 2 | 3, _]) => Scope::Device,
            (Policies::Cdna3 | Policies::Rdna2, [1, _, _]) | (Policies::Rdna4, [_, 1, _]) => Scope::Workgroup,
            _ => Scope::ComputeUnit,
        };
        Cache { fields, scope }
    }
}

fn scalar(reader: &Reader, blank: Memory) -> Option<Memory> {
    const REGISTER: Bits = Bits(57, 7);
    let (fields, bits) = (&reader.machine.encoding.scalar, reader.bits);
    let has_immediate = !fields.has_immediate.exists() || fields.has_immediate.is_set(bits);
    let offset_register = match has_immediate {
        _ if !fields.has_register.exists() || fields.has_register.is_set(bits) => {
            reader.sgprs(REGISTER.small(bits), 1)?
        }
        true => NULL,
        false if matches!(blank.action, Action::Clock { .. }) => NULL,
        false => reader.sgprs(fields.offset.small(bits) & 0x7f, 1)?,
    };
    let (count, target) = (register_counts(&blank).1, Bits(6, 7).small(bits));
    let address = ScalarAddress {
        target: if count == 0 { target } else { reader.sgprs(target, count)? },
        base: reader.descriptor((Bits(0, 6), 2), if blank.opcode.addressing == Addressing::Buffer { 4 } else { 2 })?,
        offset_register,
        offset: if has_immediate { fields.offset.signed(bits) } else { 0 },
        shows_offset: fields.has_immediate.is_set(bits),
    };
    reader.check_reserved(count > 0 || blank.cache.fields == [0; 3])?;
    require(count == 0 || address.target <= NULL)?;
    Some(Memory { address: Address::Scalar(address), ..blank })
}

fn lds(reader: &Reader, blank: Memory) -> Option<Memory> {
    let (fields, bits) = (&reader.machine.encoding.lds, reader.bits);
    let MemoryOpcode { action, addressing, .. } = *blank.opcode;
    let (data, result) = register_counts(&blank);
    let (data, result) = match (action, addressing) {
        (_, Addressing::TwoOffsets(_)) => ([data, data], 2 * result),
        (Action::Atomic(atomic), _) if atomic.operands == 2 => ([data / 2, data / 2], result),
        _ => ([data, 0], result),
    };
    let has_address = addressing != Addressing::LaneId && !matches!(action, Action::Count(_) | Action::Nothing);
    let operand = |low, count, accumulators| {
        reader.check_reserved(count > 0 || !Bits(low, 8).is_set(bits))?;
        reader.registers(Bits(low, 8), count, accumulators)
    };
    let (offset, is_gds) = (bits as u16, fields.gds.is_set(bits));
    require(!is_gds || !matches!(action, Action::Nothing | Action::Permute | Action::BackwardPermute { .. }))?;
    reader.check_reserved(offset == 0 || !matches!(action, Action::Nothing))?;
    let address = LdsAddress {
        vgpr: operand(
            32,
            has_address.into(),
            if let Action::Probe = action { fields.accumulators } else { Bits::NONE },
        )?,
        offset,
        is_gds,
    };
    Some(Memory {
        result: operand(56, result, fields.accumulators)?,
        data: [operand(40, data[0], fields.accumulators)?, operand(48, data[1], fields.accumulators)?],
        address: if let Action::Nothing = action { Address::None } else { Address::Lds(address) },
        ..blank
    })
}

fn flat(reader: &Reader, blank: Memory, segment: Segment) -> Option<Memory> {
    /// Before RDNA3, this code in place of the scalar part says that there is none.
    const OFF: u8 = EXEC + 1;
    let (fields, bits) = (&reader.machine.encoding.flat, reader.bits);
    let code = fields.base.small(bits);
    reader.check_reserved(code != OFF && (segment != Segment::Flat || code == NULL))?;
    reader.check_reserved(segment == Segment::Scratch || !fields.has_address.is_set(bits))?;
    let sgpr = match segment {
        _ if code == OFF => None,
        Segment::Flat => None,
        Segment::Global => Some(reader.sgprs(code, 2)?).filter(|&slot| slot != NULL),
        Segment::Scratch => Some(reader.sgprs(code, 1)?).filter(|&slot| slot != NULL),
    };
    let vector_count = match segment {
        Segment::Scratch if fields.has_address.exists() => fields.has_address.small(bits),
        // RDNA2 has two codes for no scalar part, and with this one there is no vector part either.
        Segment::Scratch => u8::from(sgpr.is_none() && (code != OFF || reader.family() != Family::Gfx10)),
        _ if blank.opcode.addressing == Addressing::LaneId => 0,
        _ => 1 + u8::from(sgpr.is_none()),
    };
    let is_unsigned = segment == Segment::Flat && reader.family() < Family::Gfx12;
    let address = FlatAddress {
        segment,
        vgprs: reader.registers(fields.address, vector_count, Bits::NONE)?,
        sgpr,
        offset: if is_unsigned { fields.offset.of(bits) as i32 } else { fields.offset.signed(bits) },
    };
    // Where this bit does not announce a vector part, it sends the data to the LDS.
    let is_to_lds = !fields.has_address.exists() && Bits::at(13).is_set(bits);
    let blank = if is_to_lds { to_lds(blank)? } else { blank };
    let (data, result) = register_counts(&blank);
    Some(Memory {
        result: reader.registers(fields.result, result, fields.accumulators)?,
        data: [reader.registers(fields.data, data, fields.accumulators)?, None],
        address: Address::Flat(address),
        ..blank
    })
}

fn to_lds(blank: Memory) -> Option<Memory> {
    let data = match blank.action {
        Action::Load(data) => data,
        Action::LoadFormatted(1, part) => Data { bytes: 4, is_signed: false, part },
        _ => return None,
    };
    Some(Memory { action: Action::LoadToLds(data), ..blank })
}

fn buffer(reader: &mut Reader, blank: Memory, format: Format) -> Option<Memory> {
    let (fields, bits) = (&reader.machine.encoding.buffer, reader.bits);
    let blank = if format == Format::Mubuf && fields.to_lds.is_set(bits) { to_lds(blank)? } else { blank };
    let (has_offset, has_index) = (fields.has_offset.is_set(bits), fields.has_index.is_set(bits));
    let reports_residency = fields.residency.is_set(bits);
    require(!reports_residency || format == Format::Mubuf && !matches!(blank.action, Action::Atomic(_)))?;
    let address = BufferAddress {
        vgprs: reader.registers(fields.address, u8::from(has_offset) + u8::from(has_index), Bits::NONE)?,
        has_index,
        has_offset,
        descriptor: reader.descriptor(fields.descriptor, 4)?,
        scalar_offset: reader.source(fields.scalar_offset.of(bits), Type::I32)?,
        offset: fields.offset.of(bits),
        format: (format == Format::Mtbuf).then(|| fields.format.small(bits)),
        reports_residency,
    };
    let operand = |count: u8| {
        reader.registers(fields.data, count + u8::from(reports_residency && count > 0), fields.accumulators)
    };
    let (data, result) = register_counts(&blank);
    Some(Memory { result: operand(result)?, data: [operand(data)?, None], address: Address::Buffer(address), ..blank })
}

fn image(reader: &mut Reader, blank: Memory) -> Option<Memory> {
    let (fields, bits) = (&reader.machine.encoding.image, reader.bits);
    let level = if let Action::Sample { has_level } = blank.action { Some(u8::from(has_level)) } else { None };
    reader.check_reserved(level.is_some() || !fields.sampler.0.is_set(bits))?;
    let mut address = ImageAddress {
        vgprs: Vec::new(),
        descriptor: reader.descriptor(fields.descriptor, 8)?,
        mask: fields.mask.small(bits),
        sampler: if level.is_some() { Some(reader.descriptor(fields.sampler, 4)?) } else { None },
        dimension: fields.dimension.exists().then(|| fields.dimension.small(bits)),
        is_array: fields.is_array.is_set(bits),
        is_unnormalized: fields.unnormalized.is_set(bits),
        has_short_descriptor: fields.short_descriptor.is_set(bits),
        has_short_coordinates: fields.short_coordinates.is_set(bits),
        has_short_data: fields.short_data.is_set(bits),
        reports_residency: fields.residency[usize::from(level.is_some())].is_set(bits),
        reports_lod: fields.lod_warning.is_set(bits),
    };
    let packed = |count: u8, is_short: bool| if is_short { count.div_ceil(2) } else { count };
    let coordinates = address.dimension.map_or(1, |dimension| DIMENSIONS[usize::from(dimension)].1);
    let count = packed(coordinates + level.unwrap_or(0), address.has_short_coordinates);
    let single = |first: u8| Vgprs { first: first.into(), count: 1 };
    let further = (0..fields.extra_words.of(bits)).map(|_| reader.word()).collect::<Option<Vec<_>>>()?;
    address.vgprs = if reader.family() == Family::Gfx12 {
        let listed = fields.address.0..fields.address.0 + 32;
        let all = listed.step_by(8).chain([56]).map(|low| Bits(low, 8).small(bits));
        all.take(count.into()).map(single).collect()
    } else if further.is_empty() {
        vec![vgprs(fields.address.of(bits), count)?]
    } else {
        let all = [fields.address.small(bits)].into_iter().chain(further.iter().flat_map(|word| word.0.to_le_bytes()));
        all.take(count.into()).map(single).collect()
    };
    let components = (address.mask.count_ones() as u8).max(1);
    let count = packed(components, address.has_short_data) + u8::from(address.reports_residency);
    let registers = reader.registers(fields.data, count, fields.accumulators)?;
    let (result, data) =
        if let Action::StoreFormatted(..) = blank.action { (None, registers) } else { (registers, None) };
    Some(Memory { result, data: [data, None], address: Address::Image(address), ..blank })
}

/// The manuals fix most of an image instruction's fields for these, and leave other values undefined.
fn ray(reader: &mut Reader, blank: Memory, pointer_words: u8) -> Option<Memory> {
    let (fields, bits, family) = (&reader.machine.encoding.image, reader.bits, reader.family());
    let must_be_clear = [fields.dimension, fields.short_data, fields.residency[0], fields.lod_warning];
    require(fields.mask.of(bits) == 15 && fields.short_descriptor.is_set(bits))?;
    require(!must_be_clear.iter().any(|field| field.is_set(bits)))?;
    require(family == Family::Gfx12 || fields.unnormalized.is_set(bits) && !fields.sampler.0.is_set(bits))?;
    reader.check_reserved(blank.cache.fields == [0; 3])?;
    let has_short_coordinates = fields.short_coordinates.is_set(bits);
    // The pointer, the extent, the origin, the direction and its reciprocals. As halves, the last two are one.
    let groups = &[pointer_words, 1, 3, 3, 3][..5 - usize::from(has_short_coordinates)];
    let total: u8 = groups.iter().sum();
    let further = (0..fields.extra_words.of(bits)).map(|_| reader.word()).collect::<Option<Vec<_>>>()?;
    let mut firsts = vec![fields.address.small(bits)];
    firsts.extend(further.iter().flat_map(|word| word.0.to_le_bytes()));
    let counts = match family {
        Family::Gfx12 => {
            firsts.extend([72, 80, 88, 56].map(|low| Bits(low, 8).small(bits)));
            groups.to_vec()
        }
        _ if further.is_empty() => vec![total],
        Family::Gfx11 => groups.to_vec(),
        _ => vec![1; total.into()],
    };
    require(counts.len() <= firsts.len())?;
    let address = ImageAddress {
        vgprs: firsts
            .into_iter()
            .zip(counts)
            .map(|(first, count)| vgprs(first.into(), count))
            .collect::<Option<_>>()?,
        descriptor: reader.descriptor(fields.descriptor, 4)?,
        mask: 15,
        sampler: None,
        dimension: None,
        is_array: false,
        is_unnormalized: true,
        has_short_descriptor: true,
        has_short_coordinates,
        has_short_data: false,
        reports_residency: false,
        reports_lod: false,
    };
    Some(Memory { result: reader.registers(fields.data, 4, Bits::NONE)?, address: Address::Image(address), ..blank })
}
