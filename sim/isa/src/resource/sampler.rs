//! A sampler's descriptor, the manuals' S#, and the filtering that it asks for. Images here have one level of detail.

use super::format::DataFormat;
use super::image::Layout;
use crate::bits::Word;

/// Hardware places a sample between two texels in this many steps.
const STEPS: f32 = 256.0;

pub struct Sampler([Word; 4]);

/// A texel that goes into a sample.
#[derive(Clone, Copy, Default)]
pub struct Tap {
    /// `None` stands for the border.
    pub address: Option<u64>,
    pub weight: f32,
}

impl Sampler {
    pub fn read(words: [Word; 4]) -> Self {
        Self(words)
    }

    /// Whether it asks only for what is modelled: a blend, and a border of a fixed colour.
    pub fn is_modelled(&self) -> bool {
        let has_half_border = (0..3).any(|axis| matches!(self.address_mode(axis), 4 | 5));
        self.0[0].field(29, 2) == 0 && self.0[3].field(30, 2) != 3 && !has_half_border
    }

    /// How many texels make a sample.
    pub fn tap_count(&self, image: &Layout) -> usize {
        if self.is_linear() { 1 << image.geometry.filtered_axes() } else { 1 }
    }

    /// Bit `n` of `index` says whether to take the upper texel of axis `n`.
    pub fn tap(&self, image: &Layout, coordinates: [f32; 3], is_unnormalized: bool, index: usize) -> Tap {
        let (mut position, mut weight, mut is_inside) = ([0; 3], 1.0, true);
        let axes = image.geometry.filtered_axes();
        for axis in 0..axes {
            let size = image.extent[axis];
            let scale = if is_unnormalized || self.0[0].bit(15) { 1.0 } else { size as f32 };
            let place = coordinates[axis] * scale;
            let texel = if self.is_linear() {
                let place = ((place - 0.5) * STEPS).round() / STEPS;
                let (fraction, is_upper) = (place - place.floor(), index >> axis & 1 != 0);
                weight *= if is_upper { fraction } else { 1.0 - fraction };
                (place.floor() as i64).saturating_add(is_upper.into())
            } else {
                place.floor() as i64
            };
            let wrapped = self.wrap(axis as u32, texel, size.into());
            (position[axis], is_inside) = (wrapped.unwrap_or(0), is_inside && wrapped.is_some());
        }
        if axes < 3 {
            // The next coordinate is the layer, if the image has layers.
            position[axes] = (coordinates[axes].round_ties_even() as u32).min(image.extent[2] - 1);
        }
        Tap { address: image.address_of(position).filter(|_| is_inside), weight }
    }

    /// The channels of the border, as registers hold them.
    pub fn border(&self, format: DataFormat) -> [u32; 4] {
        match self.0[3].field(30, 2) {
            0 => [0; 4],
            1 => [0, 0, 0, format.one()],
            _ => [format.one(); 4],
        }
    }

    fn is_linear(&self) -> bool {
        self.0[2].bit(20)
    }

    fn address_mode(&self, axis: u32) -> u32 {
        self.0[0].field(3 * axis, 3)
    }

    /// The texel that stands for one which may lie outside, or `None` for the border.
    fn wrap(&self, axis: u32, texel: i64, size: i64) -> Option<u32> {
        let mirrored_once = if texel < 0 { !texel } else { texel };
        let texel = match self.address_mode(axis) {
            0 => texel.rem_euclid(size),
            1 => (mirrored_once % (2 * size)).min(2 * size - 1 - mirrored_once % (2 * size)),
            2 => texel.clamp(0, size - 1),
            3 => mirrored_once.min(size - 1),
            7 => mirrored_once,
            _ => texel,
        };
        (0..size).contains(&texel).then_some(texel as u32)
    }
}
