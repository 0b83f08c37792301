//! Lookups in the commonest kinds of image, in a few instructions. `abi::Shortcut` says which those are.
//!
//! With clamped edges the lookup is inline. With others it takes a call, and the long way only past an edge that does not wrap.

use std::mem::offset_of;

use super::descriptor::{Image, float};
use super::texel::highest;
use crate::abi::{ImageHeader, Lookup, Shortcut};
use crate::emit::Emitter;
use crate::ir::{Instruction, Type, Value};
use crate::llvm::{F32, I32, I64, Inline, IntoVal, Ty, Val};
use crate::target::Approximation;

/// Texels have their values at their centres, and weights are rounded to nearest.
const LINEAR_SHIFT: f32 = 0.5 - Shortcut::STEPS as f32 / 2.0;
/// Positions below this are exact in an `f32`, with a half added.
const FARTHEST: f32 = (1 << 23) as f32;

/// A `tex` in one, two or three dimensions, without a layer, a level or offsets.
pub struct PlainLookup<'a> {
    e: &'a Emitter<'a>,
    image: Image<'a>,
    words: Vec<Val>,
    coordinates: &'a [Val],
    /// Whether the coordinates are integers.
    is_fetch: bool,
    gives_floats: bool,
    /// The index in [`Shortcut::CHANNELS`] of how many channels the kernel uses.
    used: usize,
    /// The position along each axis, in an image whose edges are not clamped.
    unclamped: Option<Vec<Val>>,
}

impl<'a> PlainLookup<'a> {
    pub fn new(e: &'a Emitter<'a>, image: Image<'a>, i: &Instruction, coordinates: &'a [Val]) -> Self {
        let is_used = |part: &Value| matches!(part, Value::Register(register) if e.is_read[*register]);
        let parts = &i.outputs[0].parts;
        let channels = parts.iter().rposition(is_used).map_or(1, |last| (last + 1) * 4 / parts.len());
        let used = channels.next_power_of_two().ilog2() as usize;
        let (is_fetch, gives_floats) = (i.form.types[1] == Type::S32, i.form.ty().is_float());
        Self { words: words(&image), e, image, coordinates, is_fetch, gives_floats, used, unclamped: None }
    }

    /// The four results. `long_way` gives them for any other image.
    pub fn or_else(&self, long_way: &dyn Fn() -> Val) -> Val {
        let unclamped_or_long = || {
            let words = self.e.split(self.call_unclamped(), 32);
            self.e.choose(self.e.ne(words[4], 0), || self.e.vector(&words[..4]), long_way)
        };
        self.first_of(&self.lookups(), if self.is_fetch { long_way } else { &unclamped_or_long })
    }

    fn lookups(&self) -> Vec<Lookup> {
        let filters: &[bool] = if self.gives_floats && !self.is_fetch { &[true, false] } else { &[false] };
        let of_size = |channel_size| {
            let is_fraction = self.gives_floats && channel_size < 4;
            filters.iter().map(move |&is_linear| Lookup { channel_size, is_fraction, is_linear })
        };
        [4, 1, 2].into_iter().flat_map(of_size).collect()
    }

    /// Whether the image is for one of these lookups.
    fn fits(&self, lookups: impl Iterator<Item = Lookup>, shift: u32) -> Val {
        let codes = lookups.fold(0, |codes, lookup| codes | lookup.code() << shift);
        self.e.ne(self.e.and(self.field(offset_of!(Shortcut, codes), self.used, I32), codes), 0)
    }

    fn first_of(&self, lookups: &[Lookup], otherwise: &dyn Fn() -> Val) -> Val {
        let Some((&lookup, others)) = lookups.split_first() else { return otherwise() };
        let fits = self.fits([lookup].into_iter(), self.unclamped.as_ref().map_or(0, |_| Shortcut::UNCLAMPED));
        self.e.choose(fits, || self.results(lookup), || self.first_of(others, otherwise))
    }

    /// The four results, and whether it has found them. The function calls no other, for which it would need a stack.
    fn call_unclamped(&self) -> Val {
        let (e, axes, lookups) = (self.e, self.coordinates.len(), self.lookups());
        let name = format!("image.unclamped.{axes}d.{}.{}", self.used, if self.gives_floats { "f" } else { "i" });
        let arguments = [&[self.image.header], self.coordinates].concat();
        self.image.functions.call(e, &name, Inline::Never, &arguments, |parameters| {
            let (image, coordinates) = (&Image { header: parameters[0], ..self.image }, &parameters[1..]);
            let lookup = PlainLookup { words: words(image), image: *image, coordinates, unclamped: None, ..*self };
            let is_linear = lookup.fits(lookups.iter().copied().filter(|it| it.is_linear), Shortcut::UNCLAMPED);
            let (positions, inside): (Vec<_>, Vec<_>) = (0..axes).map(|axis| lookup.wrapped(axis, is_linear)).unzip();
            let is_known = lookup.fits(lookups.iter().copied(), Shortcut::UNCLAMPED);
            let lookup = PlainLookup { unclamped: Some(positions), ..lookup };
            let is_short = inside.into_iter().fold(is_known, |all, one| e.and(all, one));
            let found = || lookup.first_of(&lookups[1..], &|| lookup.results(lookups[0]));
            let results = e.split(e.choose(is_short, found, || I32.times(4).undefined()), 32);
            e.vector(&[results, vec![e.unsigned(is_short, I32)]].concat())
        })
    }

    /// The position along an axis, less whole repeats of the image, and whether its texels are then sure to be inside.
    fn wrapped(&self, axis: usize, is_linear: Val) -> (Val, Val) {
        let (e, scale) = (self.e, self.field(offset_of!(Shortcut, scales), axis, F32));
        let shift = e.select(is_linear, float(LINEAR_SHIFT), float(-0.0));
        let position =
            e.intrinsic("floor", &[e.intrinsic("fma", &[e.bitcast(self.coordinates[axis], F32), scale, shift])]);
        let wraps = e.ne(e.and(self.field(offset_of!(Shortcut, wraps), 0, I32), 1 << axis), 0);
        let end = e.add(self.last(axis), e.select(e.and(wraps, is_linear), Shortcut::STEPS.of(I32), 1));
        let period = e.cast("uitofp", end, F32);
        // A wrong quotient leaves the position outside.
        let inverse = e.select(wraps, e.target.approximate(e, Approximation::Reciprocal, period), float(0.0));
        let repeats = e.intrinsic("floor", &[e.fmul(e.fadd(position, float(0.5)), inverse)]);
        let rest = e.truncate(e.intrinsic("fma", &[e.fneg(repeats), period, position]), I32, true);
        (rest, e.and(e.ult(rest, end), e.compare("fcmp olt", e.fabs(position), float(FARTHEST))))
    }

    fn field(&self, offset: usize, index: usize, ty: Ty) -> Val {
        self.e.bitcast(self.e.vector(&self.words[offset / 4 + index..][..ty.bits() as usize / 32]), ty)
    }

    fn last(&self, axis: usize) -> Val {
        self.field(offset_of!(Shortcut, last), axis, I32)
    }

    fn pitch(&self, axis: usize) -> Val {
        self.field(offset_of!(Shortcut, pitches), axis, I32)
    }

    /// The position along an axis, inside the image. A real coordinate is moved by `shift` once it is scaled.
    fn position(&self, axis: usize, shift: f32) -> Val {
        if let Some(positions) = &self.unclamped {
            return positions[axis];
        }
        let (e, coordinate) = (self.e, self.coordinates[axis]);
        let whole = || {
            let scale = self.field(offset_of!(Shortcut, scales), axis, F32);
            e.truncate(e.intrinsic("fma", &[e.bitcast(coordinate, F32), scale, float(shift)]), I32, false)
        };
        e.umin(if self.is_fetch { coordinate } else { whole() }, self.last(axis))
    }

    fn results(&self, lookup: Lookup) -> Val {
        let (e, axes) = (self.e, 0..self.coordinates.len());
        let offset = |indices: Vec<Val>| {
            (0..).zip(indices).fold(0.of(I32), |offset, (axis, index)| e.add(offset, e.mul(index, self.pitch(axis))))
        };
        let mut channels = if lookup.is_linear {
            let spans: Vec<_> = axes.map(|axis| self.span(axis)).collect();
            self.blend(lookup, &spans, offset(spans.iter().map(|span| span.first).collect()))
        } else {
            self.texel(lookup, offset(axes.map(|axis| self.position(axis, -0.0)).collect()))
        };
        for channel in &mut channels {
            if lookup.is_fraction {
                let top = highest(8 * lookup.channel_size) as f32;
                *channel = e.bits(self.image.fraction(e.bitcast(*channel, F32), float(top), float(1.0 / top)));
            }
            for (axis, index) in self.coordinates.iter().enumerate().filter(|_| self.is_fetch) {
                *channel = e.select(e.ule(*index, self.last(axis)), *channel, 0);
            }
        }
        channels.resize(4, I32.undefined());
        e.vector(&channels)
    }

    /// The bits of the channels that are used. A fraction is a float, and is yet to be divided.
    fn texel(&self, lookup: Lookup, offset: Val) -> Vec<Val> {
        let (e, count, bits) = (self.e, Shortcut::CHANNELS[self.used], 8 * lookup.channel_size);
        let start = e.cast("inttoptr", self.field(offset_of!(Shortcut, address), 0, I64), self.image.header.ty);
        let ty = if count * bits <= 32 { Ty::int(count * bits) } else { I32.times(count * bits / 32) };
        let stored = e.load(ty, e.offset(start, e.unsigned(offset, I64)), ty.bits() / 8);
        let widen = |channel| {
            if lookup.is_fraction { e.bits(e.cast("uitofp", channel, F32)) } else { e.unsigned(channel, I32) }
        };
        e.split(stored, bits).into_iter().map(widen).collect()
    }

    fn span(&self, axis: usize) -> Span {
        let (e, steps) = (self.e, Shortcut::STEPS);
        let position = self.position(axis, LINEAR_SHIFT);
        let fraction = e.fmul(e.cast("uitofp", e.and(position, steps - 1), F32), 1.0 / f64::from(steps));
        // At a centre the texel is blended with itself, by halves: no weight times an infinity would be a NaN.
        let is_at_centre = e.compare("fcmp oeq", fraction, 0.0);
        let (first, mut distance) = (e.lshr(position, steps.ilog2()), self.pitch(axis));
        if self.unclamped.is_some() {
            distance = e.select(e.ugt(position, self.last(axis)), e.sub(0, e.mul(first, distance)), distance);
        }
        Span { first, distance: e.select(is_at_centre, 0, distance), weight: e.select(is_at_centre, 0.5, fraction) }
    }

    /// Blends along the last of the axes what the others give.
    fn blend(&self, lookup: Lookup, spans: &[Span], offset: Val) -> Vec<Val> {
        let Some((&Span { distance, weight, .. }, inner)) = spans.split_last() else {
            return self.texel(lookup, offset);
        };
        let e = self.e;
        let [first, second] = [offset, e.add(offset, distance)].map(|offset| self.blend(lookup, inner, offset));
        let mix = |(first, second): (Val, Val)| {
            let [first, second] = [first, second].map(|bits| e.bitcast(bits, F32));
            e.bits(e.intrinsic("fma", &[second, weight, e.fmul(first, e.fsub(1.0, weight))]))
        };
        first.into_iter().zip(second).map(mix).collect()
    }
}

/// The whole [`Shortcut`], in one load.
fn words(image: &Image) -> Vec<Val> {
    let whole = I32.times(size_of::<Shortcut>() as u32 / 4);
    image.split(image.field(image.header, ImageHeader::SHORTCUT_OFFSET, whole), 32)
}

/// The two texels around a point, along one axis.
struct Span {
    first: Val,
    /// In bytes, to the second.
    distance: Val,
    /// Of the second.
    weight: Val,
}
