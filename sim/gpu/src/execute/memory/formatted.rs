//! Loads and stores that convert: typed buffers and images.

use isa::decode::memory::{DIMENSIONS, ImageAddress, Memory};
use isa::format::{DataFormat, Swizzle};
use isa::image::Layout;
use isa::meaning::memory::{Action, Data, Part};
use isa::registers::{LANES, Registers, Row, for_lanes, mask_where, row_of, set_bits};

use super::descriptor_words;
use super::{Addresses, LOADED, Request, STAGED};
use crate::execute::{Executor, Result};
use crate::{FaultKind, Space};

/// How elements in memory relate to registers.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub format: DataFormat,
    pub swizzle: Swizzle,
    /// A mask of the components that the registers hold, in order.
    pub components: u8,
    pub part: Part,
}

impl Executor<'_, '_> {
    #[inline(never)]
    pub(super) fn image(
        &mut self,
        request: &Request,
        instruction: &Memory,
        address: &ImageAddress,
        active: u32,
    ) -> Result<()> {
        let registers = &self.wave.registers;
        let mut words = descriptor_words::<8>(registers, address.descriptor);
        if address.has_short_descriptor {
            words[4..].fill(Default::default());
        }
        if words.iter().all(|word| word.0 == 0) {
            return self.access_formatted(request, None, [0; LANES], 0);
        }
        let Some(layout) = Layout::from_descriptor(words) else {
            let reason = "only linear 1D, 2D and 3D images and arrays in uncompressed formats are modelled";
            return Err(
                self.fault(FaultKind::Unsupported { instruction: instruction.opcode.name.clone(), reason }, request.pc)
            );
        };
        let located = for_lanes(|lane| layout.address_of(coordinates(registers, address, request.half, lane)));
        let part = if address.has_short_data { Part::Low } else { Part::Whole };
        let conversion = Conversion { format: layout.format, swizzle: layout.swizzle, components: address.mask, part };
        let lanes = active & mask_where(|lane| located[lane].is_some());
        self.access_formatted(request, Some(conversion), located.map(Option::unwrap_or_default), lanes)
    }

    /// Lanes other than `lanes` load an element of zeros. Without a conversion, nothing is bound.
    pub(super) fn access_formatted(
        &mut self,
        request: &Request,
        conversion: Option<Conversion>,
        mut addresses: Addresses,
        lanes: u32,
    ) -> Result<()> {
        self.wave.registers.rows[LOADED..][..4].fill(Row::splat(0));
        let Some(conversion) = conversion else { return Ok(()) };
        let data = Data { bytes: conversion.format.bytes() as u8, is_signed: false, part: Part::Whole };
        if let Action::LoadFormatted(..) = request.action {
            self.access(&Request { action: Action::Load(data), ..*request }, Space::Global, &mut addresses, lanes)?;
            (0..LANES).for_each(|lane| conversion.unpack(&mut self.wave.registers.rows, lane));
            return Ok(());
        }
        set_bits(lanes).for_each(|lane| conversion.pack(&mut self.wave.registers.rows, request.data[0], lane));
        let request = Request { action: Action::Store(data), data: [STAGED; 2], ..*request };
        self.access(&request, Space::Global, &mut addresses, lanes)
    }
}

fn coordinates(registers: &Registers, address: &ImageAddress, half: usize, lane: usize) -> [u32; 3] {
    let rows = address.vgprs.iter().flat_map(|group| (0..group.count).map(|word| row_of(group.first + word, half)));
    let mut values = rows.map(|row| registers.rows[row][lane]).flat_map(|word| {
        if address.has_short_coordinates { [Some(word & 0xffff), Some(word >> 16)] } else { [Some(word), None] }
    });
    let mut values = values.by_ref().flatten().take(DIMENSIONS[usize::from(address.dimension)].1.into());
    std::array::from_fn(|_| values.next().unwrap_or(0))
}

impl Conversion {
    /// Replaces one lane of the element that was loaded with what its registers get.
    fn unpack(&self, rows: &mut [Row], lane: usize) {
        let element =
            (0..4).map(|word| u128::from(std::mem::take(&mut rows[LOADED + word][lane])) << (32 * word)).sum();
        let values = self.swizzle.select(self.format.unpack(element), self.format);
        for (position, component) in set_bits(self.components).enumerate() {
            if self.part == Part::Whole {
                rows[LOADED + position][lane] = values[component];
            } else {
                rows[LOADED + position / 2][lane] |=
                    u32::from(self.format.shorten(values[component])) << (16 * (position % 2));
            }
        }
    }

    /// Stages the element that one lane stores from the rows at `first`.
    fn pack(&self, rows: &mut [Row], first: usize, lane: usize) {
        let mut values = [0; 4];
        for (position, component) in set_bits(self.components).enumerate() {
            let short = |position: usize| {
                self.format.lengthen((rows[first + position / 2][lane] >> (16 * (position % 2))) as u16)
            };
            values[component] = match self.part {
                Part::Whole => rows[first + position][lane],
                Part::Low => short(position),
                Part::High => short(1),
            };
        }
        let element = self.format.pack(self.swizzle.place(values));
        (0..4).for_each(|word| rows[STAGED + word][lane] = (element >> (32 * word)) as u32);
    }
}
