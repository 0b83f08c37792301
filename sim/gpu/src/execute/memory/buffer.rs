//! Buffer instructions. What lies outside the descriptor's range reads 0 and is not written.

use isa::bits::{Word, join};
use isa::decode::memory::BufferAddress;
use isa::decode::operand::scalar_input;
use isa::format::{DataFormat, Swizzle};
use isa::lanes::Type;
use isa::meaning::memory::{Action, Data};
use isa::registers::{LANES, Registers, Row, for_lanes, mask_where, row_of};

use super::formatted::Conversion;
use super::{Addresses, Request, clear_loaded, descriptor_words};
use crate::Space;
use crate::execute::{Executor, Result};

/// A buffer's descriptor, the manual's V#.
pub struct Descriptor {
    pub base: u64,
    stride: u64,
    /// The bytes of a record that stay together if records are interleaved, or else 0.
    swizzle_size: u64,
    records: u64,
    flags: Word,
}

impl Descriptor {
    pub fn read(registers: &Registers, first: u8) -> Self {
        let [low, high, records, flags] = descriptor_words(registers, first);
        Self {
            base: join(low.0, high.field(0, 16)),
            stride: high.field(16, 14).into(),
            swizzle_size: [0, 4, 4, 16][high.field(30, 2) as usize],
            records: records.0.into(),
            flags,
        }
    }

    /// The bytes that scalar loads can reach.
    pub fn scalar_size(&self) -> u64 {
        self.stride.max(1) * self.records
    }

    fn format(&self) -> u32 {
        self.flags.field(12, 6)
    }

    fn adds_lane(&self) -> bool {
        self.flags.bit(23)
    }
}

/// Where each lane is in a buffer.
struct Cursor {
    buffer: Descriptor,
    scalar_offset: u64,
    indices: Row,
    offsets: Row,
}

impl Cursor {
    fn new(registers: &Registers, address: &BufferAddress, half: usize) -> Self {
        let buffer = Descriptor::read(registers, address.descriptor);
        let row = |is_used: bool, word: usize| match address.vgprs {
            Some(vgprs) if is_used => registers.rows[row_of(vgprs.first, half) + word],
            _ => Row::splat(0),
        };
        let (indices, offsets) = (row(address.has_index, 0), row(address.has_offset, address.has_index.into()));
        let lane_id = |lane: usize| if buffer.adds_lane() { (half * LANES + lane) as u32 } else { 0 };
        Self {
            scalar_offset: registers.read(scalar_input(address.scalar_offset, Type::I32, registers.size)),
            indices: Row(for_lanes(|lane| indices[lane].wrapping_add(lane_id(lane)))),
            offsets: Row(for_lanes(|lane| offsets[lane].wrapping_add(address.offset))),
            buffer,
        }
    }

    /// The lanes that are in range up to `end` bytes past their offset.
    fn in_range(&self, end: u64) -> u32 {
        let Descriptor { stride, records, swizzle_size, flags, .. } = self.buffer;
        let has_record = || mask_where(|lane| u64::from(self.indices[lane]) < records);
        let ends_by = |limit: u64| mask_where(|lane| u64::from(self.offsets[lane]) + end <= limit);
        match flags.field(28, 2) {
            1 => has_record(),
            2 => mask_where(|_| records != 0),
            3 if swizzle_size == 0 || stride == 0 => ends_by(records.saturating_sub(self.scalar_offset)),
            _ => has_record() & ends_by(stride),
        }
    }

    /// The addresses `skipped` bytes past the lanes' offsets.
    fn addresses(&self, skipped: u64) -> Addresses {
        let Descriptor { base, stride, swizzle_size: size, flags, .. } = self.buffer;
        let group = 8 << flags.field(21, 2);
        for_lanes(|lane| {
            let (index, offset) = (u64::from(self.indices[lane]), u64::from(self.offsets[lane]) + skipped);
            let within = match offset.checked_rem(size) {
                None => index * stride + offset,
                Some(rest) => (index / group * stride + offset - rest) * group + index % group * size + rest,
            };
            base + self.scalar_offset + within
        })
    }
}

impl Executor<'_, '_> {
    #[inline(never)]
    pub(super) fn buffer(&mut self, request: &Request, address: &BufferAddress, active: u32) -> Result<()> {
        let cursor = Cursor::new(&self.wave.registers, address, request.half);
        let buffer = &cursor.buffer;
        let is_bound = buffer.flags.field(30, 2) == 0 && (buffer.format() != 0 || buffer.adds_lane());
        let active = if is_bound { active } else { 0 };

        if let Action::LoadFormatted(count, part) | Action::StoreFormatted(count, part) = request.action {
            let format = DataFormat::from_code(address.format.map_or(buffer.format(), u32::from)).filter(|_| is_bound);
            let conversion = format.map(|format| {
                let swizzle = if address.format.is_some() {
                    Swizzle::identity(format)
                } else {
                    Swizzle(buffer.flags.field(0, 12))
                };
                Conversion { format, swizzle, components: (1 << count) - 1, part }
            });
            let lanes = active & cursor.in_range(format.map_or(0, DataFormat::bytes).into());
            return self.access_formatted(request, conversion, cursor.addresses(0), lanes);
        }

        clear_loaded(&mut self.wave.registers, request);
        let size = request.size();
        let mut whole = active & cursor.in_range(size);
        // A load or store of several words is checked, and interleaved, word by word.
        if let (Action::Load(data) | Action::Store(data), 8..) = (request.action, size) {
            whole = if buffer.swizzle_size == 0 { whole } else { 0 };
            let word_data = Data { bytes: 4, ..data };
            let action =
                if let Action::Load(_) = request.action { Action::Load(word_data) } else { Action::Store(word_data) };
            for word in (0..size as usize / 4).filter(|_| whole != active) {
                let part =
                    Request { action, data: [request.data[0] + word; 2], loaded: request.loaded + word, ..*request };
                let lanes = active & !whole & cursor.in_range(4 * word as u64 + 4);
                self.access(&part, Space::Global, &mut cursor.addresses(4 * word as u64), lanes)?;
            }
        }
        self.access(request, Space::Global, &mut cursor.addresses(0), whole)
    }
}
