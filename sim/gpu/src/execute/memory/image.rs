//! Image instructions: loads, stores and samples.

use isa::decode::memory::{DIMENSIONS, ImageAddress};
use isa::float::{F16, Float};
use isa::meaning::memory::{Action, Part};
use isa::registers::{LANES, Registers, Row, for_lanes, mask_where, row_of};
use isa::resource::{Layout, Sampler};

use super::formatted::Conversion;
use super::{LOADED, Request, descriptor_words};
use crate::execute::{Executor, Result};
use crate::{FaultKind, Space};

impl Executor<'_, '_> {
    #[inline(never)]
    pub(super) fn image(&mut self, request: &Request, address: &ImageAddress, active: u32) -> Result<()> {
        let registers = &self.wave.registers;
        let unsupported =
            |reason| self.fault(FaultKind::Unsupported { instruction: request.name.into(), reason }, request.pc);
        let mut words = descriptor_words::<8>(registers, address.descriptor);
        if address.has_short_descriptor {
            words[4..].fill(Default::default());
        }
        if words.iter().all(|word| word.0 == 0) {
            return self.access_formatted(request, None, [0; LANES], 0);
        }
        let Some(layout) = Layout::from_descriptor(self.target.machine.family(), words) else {
            return Err(unsupported(
                "only linear 1D, 2D and 3D images and arrays in uncompressed formats are modelled",
            ));
        };
        let coordinates = for_lanes(|lane| coordinates(registers, address, &layout, request.half, lane));
        let part = if address.has_short_data { Part::Low } else { Part::Whole };
        let conversion = Conversion { format: layout.format, swizzle: layout.swizzle, components: address.mask, part };
        let Some(sampler) = address.sampler.map(|first| Sampler::read(descriptor_words(registers, first))) else {
            let located = coordinates.map(|coordinates| layout.address_of(coordinates));
            let lanes = active & mask_where(|lane| located[lane].is_some());
            return self.access_formatted(request, Some(conversion), located.map(Option::unwrap_or_default), lanes);
        };
        if !sampler.is_modelled() {
            return Err(unsupported("the sampler has no minimum, maximum, half border or table of border colours"));
        }

        let as_float = |bits: u32| {
            if address.has_short_coordinates {
                F16::with_bits(bits.into()).widen() as f32
            } else {
                f32::from_bits(bits)
            }
        };
        let taps =
            |index| coordinates.map(|lane| sampler.tap(&layout, lane.map(as_float), address.is_unnormalized, index));
        let load = Request { action: Action::Load(conversion.data()), ..*request };
        let count = if layout.format.is_integer() { 1 } else { sampler.tap_count(&layout) };
        let mut samples = [[0; 4]; LANES];
        self.wave.registers.rows[LOADED..][..4].fill(Row::splat(0));
        for index in 0..count {
            let taps = taps(index);
            let lanes = active & mask_where(|lane| taps[lane].address.is_some());
            self.access(&load, Space::Global, &mut taps.map(|tap| tap.address.unwrap_or(0)), lanes)?;
            for (lane, (tap, sample)) in taps.iter().zip(&mut samples).enumerate() {
                let texel = conversion.take_channels(&mut self.wave.registers.rows, lane);
                let texel = if tap.address.is_some() { texel } else { sampler.border(layout.format) };
                if count == 1 {
                    *sample = texel;
                } else if tap.weight != 0.0 {
                    *sample = std::array::from_fn(|at| {
                        f32::from_bits(texel[at]).mul_add(tap.weight, f32::from_bits(sample[at])).to_bits()
                    });
                }
            }
        }
        for (lane, sample) in samples.into_iter().enumerate() {
            let flushed = sample
                .map(|bits| if layout.format.is_integer() { bits } else { f32::from_bits(bits).flushed().to_bits() });
            conversion.deliver(&mut self.wave.registers.rows, lane, flushed);
        }
        Ok(())
    }
}

fn coordinates(registers: &Registers, address: &ImageAddress, layout: &Layout, half: usize, lane: usize) -> [u32; 3] {
    let count = address
        .dimension
        .map_or(layout.geometry.coordinates(), |dimension| DIMENSIONS[usize::from(dimension)].1.into());
    // Where the instruction does not say how many registers it has, they go on from its one.
    let vgprs = address
        .vgprs
        .iter()
        .flat_map(|group| group.first..group.first + if address.dimension.is_some() { group.count.into() } else { 3 });
    let words = vgprs.map(|vgpr| registers.rows.get(row_of(vgpr, half)).map_or(0, |row| row[lane]));
    let values = words.flat_map(|word| {
        if address.has_short_coordinates { [Some(word & 0xffff), Some(word >> 16)] } else { [Some(word), None] }
    });
    let mut values = values.flatten().take(count);
    std::array::from_fn(|_| values.next().unwrap_or(0))
}
