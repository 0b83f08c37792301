//! Loads and stores that convert: typed buffers and images.

use isa::meaning::memory::{Action, Data, Part};
use isa::registers::{LANES, Row, set_bits};
use isa::resource::{DataFormat, Swizzle};

use super::{Addresses, LOADED, Request, STAGED};
use crate::Space;
use crate::execute::{Executor, Result};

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
        let data = conversion.data();
        if let Action::LoadFormatted(..) = request.action {
            self.access(&Request { action: Action::Load(data), ..*request }, Space::Global, &mut addresses, lanes)?;
            (0..LANES).for_each(|lane| {
                let rows = &mut self.wave.registers.rows;
                let channels = conversion.take_channels(rows, lane);
                conversion.deliver(rows, lane, channels);
            });
            return Ok(());
        }
        set_bits(lanes).for_each(|lane| conversion.pack(&mut self.wave.registers.rows, request.data[0], lane));
        let request = Request { action: Action::Store(data), data: [STAGED; 2], ..*request };
        self.access(&request, Space::Global, &mut addresses, lanes)
    }
}

impl Conversion {
    /// An element, as a plain access moves it.
    pub fn data(&self) -> Data {
        Data { bytes: self.format.bytes() as u8, is_signed: false, part: Part::Whole }
    }

    /// Takes one lane's element out of the rows that it was loaded into.
    pub fn take_channels(&self, rows: &mut [Row], lane: usize) -> [u32; 4] {
        let element =
            (0..4).map(|word| u128::from(std::mem::take(&mut rows[LOADED + word][lane])) << (32 * word)).sum();
        self.format.unpack(element)
    }

    /// Puts there what the lane's registers get.
    pub fn deliver(&self, rows: &mut [Row], lane: usize, channels: [u32; 4]) {
        let values = self.swizzle.select(channels, self.format);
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
