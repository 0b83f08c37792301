//! From coordinates to texels: levels, filters and address modes, as NVIDIA's texture units have them.

use super::descriptor::{Image, LevelRef, float};
use crate::abi::ChannelKind::{Signed, Unsigned};
use crate::abi::{AddressMode, ImageHeader, Shortcut};
use crate::llvm::{F32, I1, I32, I64, Inline, IntoVal, Val};

const WEIGHT_STEPS: f32 = Shortcut::STEPS as f32;
/// Integers are blended in fixed point, with the bits of three such weights.
const FIXED_BITS: u32 = 24;
/// Coordinates are brought within this many texels, so that no sum overflows.
const FARTHEST: f32 = (1 << 30) as f32;

/// What decides the code of a lookup.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The axes along which the image is filtered: 1 to 3, and 2 for a cube.
    pub axes: usize,
    pub is_cube: bool,
}

/// A place to sample. The axes that the shape lacks are not read.
#[derive(Clone, Copy)]
pub struct Point {
    pub coordinates: [Val; 3],
    /// In whole texels.
    pub offsets: [Val; 3],
    /// One that exists. A 3D image has only layer 0.
    pub layer: Val,
}

impl Shape {
    fn name(self, function: &str) -> String {
        format!("{function}.{}d{}", self.axes, if self.is_cube { ".cube" } else { "" })
    }
}

impl Point {
    fn with(self, last: Val) -> Vec<Val> {
        [&self.coordinates[..], &self.offsets, &[self.layer, last]].concat()
    }

    fn from_arguments(values: &[Val]) -> (Point, Val) {
        let three = |first: usize| std::array::from_fn(|axis| values[first + axis]);
        (Point { coordinates: three(0), offsets: three(3), layer: values[6] }, values[7])
    }
}

impl Image<'_> {
    /// `tex` with real coordinates, in any image. It is long, and stays a call. `level` may have a fraction.
    pub fn sample(&self, shape: Shape, point: Point, level: Val) -> Val {
        self.shared(&shape.name("sample"), Inline::Never, &point.with(level), |image, arguments| {
            let (point, level) = Point::from_arguments(arguments);
            let [lowest, highest] = image.level_range();
            let level = image.clamp_float(level, lowest, highest);
            let nearest = || {
                let level = image.nearest_level(level);
                image.fetch(shape, level, image.footprint(shape, point, level, false.of(I1)).0)
            };
            image.choose(
                image.has_flag(ImageHeader::LINEAR | ImageHeader::LINEAR_LEVELS),
                || image.filter(shape, point, level),
                nearest,
            )
        })
    }

    /// `tld4`: one channel of the four texels that a linear filter would blend, anticlockwise from the lower left.
    pub fn gather(&self, shape: Shape, point: Point, channel: usize) -> Val {
        let level = self.nearest_level(self.level_range()[0]);
        let ([x, y, layer], _) = self.footprint(shape, point, level, true.of(I1));
        let corner = |(right, down): (u32, u32)| {
            self.split(self.fetch(shape, level, [self.add(x, right), self.add(y, down), layer]), 32)[channel]
        };
        self.vector(&[(0, 1), (1, 1), (1, 0), (0, 0)].map(corner))
    }

    /// `tex` with whole coordinates, which reads 0 outside the image whatever the address mode.
    pub fn read(&self, level: LevelRef, position: [Val; 3]) -> Val {
        let is_inside =
            (0..3).fold(true.of(I1), |all, axis| self.and(all, self.ult(position[axis], self.size(level, axis))));
        self.choose(is_inside, || self.texel(level, position), || self.vector(&[0.of(I32); 4]))
    }

    /// The level at which the longer of two gradients spans one texel.
    pub fn level_for(&self, shape: Shape, gradients: [[Val; 3]; 2]) -> Val {
        let squared_lengths = gradients.map(|gradient| {
            (0..shape.axes).fold(float(0.0), |sum, axis| {
                let texels = self.in_texels(gradient[axis], self.first_level(), axis);
                self.intrinsic("fma", &[texels, texels, sum])
            })
        });
        self.fmul(self.intrinsic("log2", &[self.intrinsic("maxnum", &squared_lengths)]), float(0.5))
    }

    pub fn floor_to_integer(&self, value: Val) -> Val {
        self.cast("fptosi", self.intrinsic("floor", &[self.clamp_float(value, float(-FARTHEST), float(FARTHEST))]), I32)
    }

    /// Blends up to eight texels of each of two levels.
    fn filter(&self, shape: Shape, point: Point, level: Val) -> Val {
        self.shared(&shape.name("filter"), Inline::Allowed, &point.with(level), |image, arguments| {
            let (point, level) = Point::from_arguments(arguments);
            let is_linear = image.has_flag(ImageHeader::LINEAR);
            let level =
                image.select(image.has_flag(ImageHeader::LINEAR_LEVELS), level, image.intrinsic("round", &[level]));
            let (first_level, level_weight) = image.split_position(level);

            // Each bit of a corner's number chooses between two texels along an axis, and the top bit between levels.
            let last = image.sub(image.shl(image.select(image.is_zero(level_weight), 1, 2), shape.axes as u32), 1);
            let step = image.select(is_linear, 1, 1u32 << shape.axes);
            let sums = image.iterate(&[0.of(I32), 0.of(I64), 0.of(I64), 0.of(I64), 0.of(I64)], None, |state| {
                let side = |bit: usize| image.and(image.lshr(state[0], bit as u32), 1);
                let share = |bit, weight| image.select(image.eq(side(bit), 1), weight, image.fsub(float(1.0), weight));
                let level = image.level(image.add(first_level, side(shape.axes)));
                let (mut position, weights) = image.footprint(shape, point, level, is_linear);
                let mut weight = share(shape.axes, level_weight);
                for axis in 0..shape.axes {
                    position[axis] = image.add(position[axis], side(axis));
                    weight = image.fmul(weight, share(axis, weights[axis]));
                }
                let next = image.add(state[0], step);
                let channels = image.split(image.fetch(shape, level, position), 32);
                let add = |(&sum, channel)| image.accumulate(sum, channel, weight);
                ([next].into_iter().chain(state[1..].iter().zip(channels).map(add)).collect(), image.ugt(next, last))
            });
            image.vector(&sums[1..].iter().map(|&sum| image.blended(sum)).collect::<Vec<_>>())
        })
    }

    /// A sum is a fixed-point number for integer results, and otherwise holds the bits of a float.
    fn accumulate(&self, sum: Val, channel: Val, weight: Val) -> Val {
        let [value, so_far] = [channel, self.unsigned(sum, I32)].map(|bits| self.bitcast(bits, F32));
        let real = self.unsigned(self.bits(self.intrinsic("fma", &[value, weight, so_far])), I64);
        // A texel without weight must not spread its infinity.
        let real = self.select(self.is_zero(weight), sum, real);
        let steps = self.cast("fptoui", self.fmul(weight, float((1 << FIXED_BITS) as f32)), I32);
        let whole = self.select(self.is_kind(&[Signed]), self.signed(channel, I64), self.unsigned(channel, I64));
        let fixed = self.add(sum, self.mul(whole, self.unsigned(steps, I64)));
        self.select(self.is_kind(&[Unsigned, Signed]), fixed, real)
    }

    /// Measured on an H100: integers of 32 bits are rounded down, and smaller ones to the nearest, halves up.
    fn blended(&self, sum: Val) -> Val {
        let half = self.select(self.eq(self.channel_size(), 4), 0, 1u32 << (FIXED_BITS - 1));
        let whole = self.lshr(self.add(sum, self.unsigned(half, I64)), FIXED_BITS);
        self.unsigned(self.select(self.is_kind(&[Unsigned, Signed]), whole, sum), I32)
    }

    /// The first of the texels around a point, and along each axis the weight of the next.
    fn footprint(&self, shape: Shape, point: Point, level: LevelRef, is_linear: Val) -> ([Val; 3], [Val; 3]) {
        let (mut position, mut weights) = ([0.of(I32), 0.of(I32), point.layer], [float(0.0); 3]);
        for axis in 0..shape.axes {
            let texels = self.in_texels(point.coordinates[axis], level, axis);
            let texels = self.select(self.compare("fcmp uno", texels, texels), float(0.0), texels);
            let (before, weight) = self.split_position(self.fsub(texels, float(0.5)));
            position[axis] =
                self.add(self.select(is_linear, before, self.floor_to_integer(texels)), point.offsets[axis]);
            weights[axis] = self.select(is_linear, weight, float(0.0));
        }
        (position, weights)
    }

    /// The whole part of a position, and its fraction in the steps of a filter weight.
    fn split_position(&self, position: Val) -> (Val, Val) {
        let position = self.clamp_float(position, float(-FARTHEST), float(FARTHEST));
        let steps = self.intrinsic("floor", &[self.intrinsic("fma", &[position, float(WEIGHT_STEPS), float(0.5)])]);
        let rounded = self.fmul(steps, float(1.0 / WEIGHT_STEPS));
        let whole = self.intrinsic("floor", &[rounded]);
        (self.cast("fptosi", whole, I32), self.fsub(rounded, whole))
    }

    /// The texel at any position, by the address modes.
    fn fetch(&self, shape: Shape, level: LevelRef, position: [Val; 3]) -> Val {
        self.shared(&shape.name("fetch"), Inline::Allowed, &[&position[..], &[level.0]].concat(), |image, arguments| {
            let (mut position, level) = ([arguments[0], arguments[1], arguments[2]], LevelRef(arguments[3]));
            if shape.is_cube {
                let joined = image.choose(
                    image.has_flag(ImageHeader::SEAMLESS),
                    || image.vector(&image.across_seam(level, position)),
                    || image.vector(&position),
                );
                position.copy_from_slice(&image.split(joined, 32));
            }
            let mut is_border = false.of(I1);
            for (axis, index) in position.iter_mut().enumerate().take(shape.axes) {
                let (mode, size) = (image.address_mode(axis), image.size(level, axis));
                is_border =
                    image.or(is_border, image.and(image.eq(mode, AddressMode::Border as u32), image.uge(*index, size)));
                *index = image.bring_inside(*index, size, mode);
            }
            image.select(is_border, image.border(), image.texel(level, position))
        })
    }

    fn bring_inside(&self, index: Val, size: Val, mode: Val) -> Val {
        let repeat = || {
            let period = self.select(self.eq(mode, AddressMode::Mirror as u32), self.mul(size, 2), size);
            let rest = self.binary("srem", index, period);
            let rest = self.select(self.slt(rest, 0), self.add(rest, period), rest);
            self.select(self.ult(rest, size), rest, self.sub(self.sub(period, 1), rest))
        };
        let repeats = self.and(self.uge(mode, AddressMode::Wrap as u32), self.uge(index, size));
        self.choose(repeats, repeat, || self.clamp(index, self.sub(size, 1)))
    }

    fn nearest_level(&self, level: Val) -> LevelRef {
        self.level(self.cast("fptosi", self.fadd(level, float(0.5)), I32))
    }

    fn in_texels(&self, coordinate: Val, level: LevelRef, axis: usize) -> Val {
        let scaled = self.fmul(coordinate, self.signed_to_float(self.size(level, axis)));
        self.select(self.has_flag(ImageHeader::NORMALIZED), scaled, coordinate)
    }

    fn is_zero(&self, value: Val) -> Val {
        self.compare("fcmp oeq", value, float(0.0))
    }
}
