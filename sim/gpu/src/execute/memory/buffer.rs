//! Buffer instructions. What lies outside the descriptor's range reads 0 and is not written.

use isa::Family;
use isa::apertures::SCRATCH_BUFFER;
use isa::decode::memory::BufferAddress;
use isa::decode::operand::scalar_input;
use isa::lanes::Type;
use isa::meaning::memory::{Action, Data};
use isa::registers::{LANES, Registers, Row, for_lanes, mask_where, row_of};
use isa::resource::{Bounds, Buffer, DataFormat, Swizzle};

use super::formatted::Conversion;
use super::{Addresses, Request, clear_loaded, descriptor_words};
use crate::Space;
use crate::execute::{Executor, Result};
use crate::launch::WAVE_SCRATCH_OFFSET;

/// Where each lane is in a buffer.
struct Cursor {
    buffer: Buffer,
    bounds: Bounds,
    scalar_offset: u64,
    indices: Row,
    offsets: Row,
}

impl Cursor {
    fn new(family: Family, registers: &Registers, address: &BufferAddress, half: usize) -> Self {
        let buffer = Buffer::read(family, descriptor_words(registers, address.descriptor));
        let row = |is_used: bool, word: usize| match address.vgprs {
            Some(vgprs) if is_used => registers.rows[row_of(vgprs.first, half) + word],
            _ => Row::splat(0),
        };
        let (indices, offsets) = (row(address.has_index, 0), row(address.has_offset, address.has_index.into()));
        let lane_id = |lane: usize| if buffer.adds_lane { (half * LANES + lane) as u32 } else { 0 };
        Self {
            scalar_offset: registers.read(scalar_input(address.scalar_offset, Type::I32, registers.size)),
            indices: Row(for_lanes(|lane| indices[lane].wrapping_add(lane_id(lane)))),
            offsets: Row(for_lanes(|lane| offsets[lane].wrapping_add(address.offset))),
            bounds: buffer.bounds(address.has_index),
            buffer,
        }
    }

    /// The lanes that are in range up to `end` bytes past their offset.
    fn in_range(&self, end: u64) -> u32 {
        let Buffer { stride, records, .. } = self.buffer;
        let has_record = || mask_where(|lane| u64::from(self.indices[lane]) < records);
        let ends_by = |limit: u64| mask_where(|lane| u64::from(self.offsets[lane]) + end <= limit);
        match self.bounds {
            Bounds::Index => has_record(),
            Bounds::NotEmpty => mask_where(|_| records != 0),
            Bounds::Offset => ends_by(records.saturating_sub(self.scalar_offset)),
            Bounds::IndexAndOffset => has_record() & ends_by(stride),
        }
    }

    /// The addresses `skipped` bytes past the lanes' offsets.
    fn addresses(&self, skipped: u64) -> Addresses {
        let Buffer { base, stride, swizzle_size: size, swizzle_count: group, .. } = self.buffer;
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
        let family = self.target.machine.family();
        let cursor = Cursor::new(family, &self.wave.registers, address, request.half);
        let buffer = &cursor.buffer;
        if buffer.base >> 32 == SCRATCH_BUFFER >> 32 && buffer.adds_lane && request.size() > 0 {
            // The lanes' words are interleaved, so the scalar offset counts the bytes of the whole wave.
            let of_wave = (buffer.base + cursor.scalar_offset) as u32;
            let start = of_wave.wrapping_sub(WAVE_SCRATCH_OFFSET) as i32 >> buffer.swizzle_count.ilog2();
            let mut offsets = for_lanes(|lane| cursor.offsets[lane].wrapping_add_signed(start).into());
            return self.access(request, Space::Scratch, &mut offsets, active);
        }
        let active = if buffer.is_bound { active } else { 0 };

        if let Action::LoadFormatted(count, part) | Action::StoreFormatted(count, part) = request.action {
            let format = address
                .format
                .map_or(buffer.format(), |code| DataFormat::from_code(family, code.into()))
                .filter(|_| buffer.is_bound);
            let conversion = format.map(|format| {
                let swizzle = if address.format.is_some() { Swizzle::identity(format) } else { buffer.channels };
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
