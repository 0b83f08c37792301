//! Buffer instructions. What lies outside the descriptor's range reads 0 and is not written.

use isa::Family;
use isa::apertures::SCRATCH_BUFFER;
use isa::decode::memory::BufferAddress;
use isa::decode::operand::scalar_input;
use isa::host::Cpu;
use isa::lanes::Type;
use isa::meaning::memory::{Action, Data};
use isa::registers::{LANES, Registers, Row, for_lanes, mask_where, row_of};
use isa::resource::{Bounds, Buffer, DataFormat, Swizzle};

use super::formatted::Conversion;
use super::quick::Filled;
use super::{Addresses, Request, clear_loaded, descriptor_words};
use crate::Space;
use crate::execute::{Executor, Result};
use crate::launch::WAVE_SCRATCH_OFFSET;
use crate::lower::access::Move;

/// Where each lane is in a buffer.
struct Cursor {
    buffer: Buffer,
    bounds: Bounds,
    scalar_offset: u64,
    indices: Row,
    offsets: Row,
}

impl Cursor {
    #[inline(always)]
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
    #[inline(always)]
    fn in_range(&self, end: u64, cpu: Cpu) -> u32 {
        let Buffer { stride, records, .. } = self.buffer;
        match self.bounds {
            Bounds::Index => ending_by(&self.indices, 1, records, cpu),
            Bounds::NotEmpty => mask_where(|_| records != 0),
            Bounds::Offset => ending_by(&self.offsets, end, records.saturating_sub(self.scalar_offset), cpu),
            Bounds::IndexAndOffset => {
                ending_by(&self.indices, 1, records, cpu) & ending_by(&self.offsets, end, stride, cpu)
            }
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

/// The lanes whose value plus `end` is at most `limit`.
#[inline(always)]
fn ending_by(values: &Row, end: u64, limit: u64, cpu: Cpu) -> u32 {
    let Some(last) = limit.checked_sub(end).map(|last| last.min(u32::MAX.into()) as u32) else { return 0 };
    cpu.sign_bits(&for_lanes(|lane| u32::from(values[lane] <= last).wrapping_neg()))
}

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn buffer(&mut self, request: &Request, address: &BufferAddress, active: u32, cpu: Cpu) -> Result<()> {
        let family = self.target.machine.family();
        let cursor = Cursor::new(family, &self.wave.registers, address, request.half);
        let (buffer, quick) = (&cursor.buffer, Move::of(request).filter(|_| self.common.records.is_none()));
        if buffer.base >> 32 == SCRATCH_BUFFER >> 32 && buffer.adds_lane && request.size() > 0 {
            // The lanes' words are interleaved, so the scalar offset counts the bytes of the whole wave.
            let of_wave = (buffer.base + cursor.scalar_offset) as u32;
            let start = of_wave.wrapping_sub(WAVE_SCRATCH_OFFSET) as i32 >> buffer.swizzle_count.ilog2();
            let offsets = Row(for_lanes(|lane| cursor.offsets[lane].wrapping_add_signed(start)));
            if let Some(data) = quick
                && self.try_scratch(data, Filled::new(&offsets, active, cpu), active, cpu)
            {
                return Ok(());
            }
            return self.access(request, Space::Scratch, &mut for_lanes(|lane| offsets[lane].into()), active);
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
            let lanes = active & cursor.in_range(format.map_or(0, DataFormat::bytes).into(), cpu);
            return self.access_formatted(request, conversion, cursor.addresses(0), lanes);
        }

        clear_loaded(&mut self.wave.registers, request);
        let size = request.size();
        let mut whole = active & cursor.in_range(size, cpu);
        let is_flat = buffer.swizzle_size == 0 && (buffer.stride == 0 || !address.has_index && !buffer.adds_lane);
        if let Some(data) = quick
            && is_flat
            && whole != 0
            && whole == active & cursor.in_range(size.min(4), cpu)
            && self.try_global(
                data,
                (buffer.base + cursor.scalar_offset, &cursor.offsets),
                request.pc as usize / 4,
                whole,
                cpu,
            )
        {
            return Ok(());
        }
        // A load or store of several words is checked, and interleaved, word by word.
        if let (Action::Load(data) | Action::Store(data), 8..) = (request.action, size) {
            whole = if buffer.swizzle_size == 0 { whole } else { 0 };
            let word_data = Data { bytes: 4, ..data };
            let action =
                if let Action::Load(_) = request.action { Action::Load(word_data) } else { Action::Store(word_data) };
            for word in (0..size as usize / 4).filter(|_| whole != active) {
                let part =
                    Request { action, data: [request.data[0] + word; 2], loaded: request.loaded + word, ..*request };
                let lanes = active & !whole & cursor.in_range(4 * word as u64 + 4, cpu);
                self.access(&part, Space::Global, &mut cursor.addresses(4 * word as u64), lanes)?;
            }
        }
        self.access(request, Space::Global, &mut cursor.addresses(0), whole)
    }
}
