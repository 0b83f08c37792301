//! Lookups in the commonest kinds of image, in a few instructions. `abi::Shortcut` says which those are.

use std::mem::offset_of;

use super::descriptor::{Image, float};
use super::texel::highest;
use crate::abi::{ImageHeader, Lookup, Shortcut};
use crate::emit::Emitter;
use crate::ir::{Instruction, Type, Value};
use crate::llvm::{F32, I32, I64, IntoVal, Ty, Val};

/// A `tex` in one, two or three dimensions, without a layer, a level or offsets.
pub struct PlainLookup<'a> {
    e: &'a Emitter<'a>,
    image: Image<'a>,
    /// The whole [`Shortcut`], which is one load.
    words: Vec<Val>,
    coordinates: &'a [Val],
    /// Whether the coordinates are integers.
    is_fetch: bool,
    gives_floats: bool,
    /// The index in [`Shortcut::CHANNELS`] of how many channels the kernel uses.
    used: usize,
}

impl<'a> PlainLookup<'a> {
    pub fn new(e: &'a Emitter<'a>, image: Image<'a>, i: &Instruction, coordinates: &'a [Val]) -> Self {
        let is_used = |part: &Value| matches!(part, Value::Register(register) if e.is_read[*register]);
        let parts = &i.outputs[0].parts;
        let channels = parts.iter().rposition(is_used).map_or(1, |last| (last + 1) * 4 / parts.len());
        let used = channels.next_power_of_two().ilog2() as usize;
        let whole = I32.times(size_of::<Shortcut>() as u32 / 4);
        let words = e.split(image.field(image.header, ImageHeader::SHORTCUT_OFFSET, whole), 32);
        Self {
            words,
            e,
            image,
            coordinates,
            is_fetch: i.form.types[1] == Type::S32,
            gives_floats: i.form.ty().is_float(),
            used,
        }
    }

    /// The four results. `long_way` gives them for any other image.
    pub fn or_else(&self, long_way: &dyn Fn() -> Val) -> Val {
        let filters: &[bool] = if self.gives_floats && !self.is_fetch { &[true, false] } else { &[false] };
        let of_size = |channel_size| {
            let is_fraction = self.gives_floats && channel_size < 4;
            filters.iter().map(move |&is_linear| Lookup { channel_size, is_fraction, is_linear })
        };
        self.first_of(&[4, 1, 2].into_iter().flat_map(of_size).collect::<Vec<_>>(), long_way)
    }

    fn first_of(&self, lookups: &[Lookup], long_way: &dyn Fn() -> Val) -> Val {
        let Some((&lookup, others)) = lookups.split_first() else { return long_way() };
        let fits = self.e.ne(self.e.and(self.field(offset_of!(Shortcut, codes), self.used, I32), lookup.code()), 0);
        self.e.choose(fits, || self.results(lookup), || self.first_of(others, long_way))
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
        // Texels have their values at their centres, and weights are rounded to nearest.
        let position = self.position(axis, 0.5 - steps as f32 / 2.0);
        let fraction = e.fmul(e.cast("uitofp", e.and(position, steps - 1), F32), 1.0 / f64::from(steps));
        // At a centre the texel is blended with itself, by halves: no weight times an infinity would be a NaN.
        let is_at_centre = e.compare("fcmp oeq", fraction, 0.0);
        Span {
            first: e.lshr(position, steps.ilog2()),
            distance: e.select(is_at_centre, 0, self.pitch(axis)),
            weight: e.select(is_at_centre, 0.5, fraction),
        }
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

/// The two texels around a point, along one axis.
struct Span {
    first: Val,
    /// In bytes, to the second.
    distance: Val,
    /// Of the second.
    weight: Val,
}
