//! Texels in memory: from their bytes to four 32-bit results, and back.

use super::descriptor::{Image, LevelRef, float};
use crate::abi::ChannelKind::{Float, Signed, SignedFraction, Srgb, Unsigned, UnsignedFraction};
use crate::llvm::{F16, F32, I16, I32, Inline, IntoVal, Ty, Val};

const TEXEL_SIZES: [u32; 5] = [1, 2, 4, 8, 16];
const CHANNEL_SIZES: [u32; 3] = [1, 2, 4];

impl Image<'_> {
    /// The texel at a position inside the level. Channels that it lacks are 0.
    pub fn texel(&self, level: LevelRef, [x, y, z]: [Val; 3]) -> Val {
        let pointer = self.locate(level, [self.mul(x, self.texel_size()), y, z]);
        self.shared("texel", Inline::Allowed, &[pointer], |image, arguments| {
            let bytes = image.by_size(image.texel_size(), &TEXEL_SIZES, &|size| {
                image.unsigned(image.load(Ty::int(8 * size), arguments[0], size), Ty::int(128))
            });
            image.by_size(image.channel_size(), &CHANNEL_SIZES, &|size| {
                image.decode(&image.split(image.unsigned(bytes, Ty::int(32 * size)), 8 * size))
            })
        })
    }

    /// `sust.p`: converts four values to the image's format, and stores as many as it has channels.
    pub fn store_texel(&self, pointer: Val, values: Val) {
        self.shared("store", Inline::Allowed, &[pointer, values], |image, arguments| {
            let bytes = image.by_size(image.channel_size(), &CHANNEL_SIZES, &|size| {
                let channels: Vec<_> =
                    image.split(arguments[1], 32).iter().map(|&value| image.encode(value, 8 * size)).collect();
                image.unsigned(image.join(&channels), Ty::int(128))
            });
            image.by_size(image.texel_size(), &TEXEL_SIZES, &|size| {
                image.store(image.unsigned(bytes, Ty::int(8 * size)), arguments[0], size);
                bytes
            })
        });
    }

    /// Runs the code for the one of `sizes` that `size` is.
    fn by_size(&self, size: Val, sizes: &[u32], code: &dyn Fn(u32) -> Val) -> Val {
        match sizes {
            [first, rest @ ..] if !rest.is_empty() => {
                self.choose(self.eq(size, *first), || code(*first), || self.by_size(size, rest, code))
            }
            _ => code(sizes[0]),
        }
    }

    fn decode(&self, channels: &[Val]) -> Val {
        let bits = channels[0].ty.bits();
        let each = |convert: &dyn Fn(Val) -> Val| {
            self.vector(&channels.iter().map(|&channel| self.bits(convert(channel))).collect::<Vec<_>>())
        };
        if bits == 32 {
            return self.vector(channels);
        }
        let is_signed = self.is_kind(&[Signed, SignedFraction]);
        let whole = |channel| self.select(is_signed, self.signed(channel, I32), self.unsigned(channel, I32));
        let real = || {
            let [maximum, reciprocal] = [|top: f32| top, |top: f32| 1.0 / top]
                .map(|of| self.select(is_signed, float(of(highest(bits - 1) as f32)), float(of(highest(bits) as f32))));
            let fractions = each(&|channel| self.fraction(self.signed_to_float(whole(channel)), maximum, reciprocal));
            match bits {
                8 => self.choose(self.is_kind(&[Srgb]), || self.decode_srgb(fractions), || fractions),
                _ => self.select(
                    self.is_kind(&[Float]),
                    each(&|channel| self.resize_float(self.bitcast(channel, F16), F32)),
                    fractions,
                ),
            }
        };
        self.choose(self.is_kind(&[Unsigned, Signed]), || each(&whole), real)
    }

    /// The quotient, correctly rounded by one step of refinement. The lowest signed value gives -1, like its neighbour.
    pub fn fraction(&self, value: Val, maximum: Val, reciprocal: Val) -> Val {
        let guess = self.fmul(value, reciprocal);
        let rest = self.intrinsic("fma", &[self.fneg(guess), maximum, value]);
        self.intrinsic("maxnum", &[self.intrinsic("fma", &[rest, reciprocal, guess]), float(-1.0)])
    }

    /// The last of two or four channels is alpha, which is linear already.
    fn decode_srgb(&self, fractions: Val) -> Val {
        let mut channels = self.split(fractions, 32);
        for (index, channel) in channels.iter_mut().enumerate().take(3) {
            let value = self.bitcast(*channel, F32);
            let base = self.fmul(self.fadd(value, float(0.055)), float(1.0 / 1.055));
            let power = self.intrinsic("exp2", &[self.fmul(self.intrinsic("log2", &[base]), float(2.4))]);
            let linear = self.select(
                self.compare("fcmp ogt", value, float(0.04045)),
                power,
                self.fmul(value, float(1.0 / 12.92)),
            );
            *channel =
                self.bits(if index == 0 { linear } else { self.select(self.eq(self.channels(), 4), linear, value) });
        }
        self.vector(&channels)
    }

    /// Integers and fractions saturate.
    fn encode(&self, value: Val, bits: u32) -> Val {
        if bits == 32 {
            return value;
        }
        let (real, top) = (self.bitcast(value, F32), highest(bits - 1) as i32);
        let scaled = |lowest: f32, top: u32| {
            let number = self.select(
                self.compare("fcmp uno", real, real),
                float(0.0),
                self.clamp_float(real, float(lowest), float(1.0)),
            );
            self.cast("fptosi", self.intrinsic("roundeven", &[self.fmul(number, float(top as f32))]), I32)
        };
        let choices = [
            (Signed, self.smax(self.smin(value, top), -top - 1)),
            (UnsignedFraction, scaled(0.0, highest(bits))),
            (SignedFraction, scaled(-1.0, highest(bits - 1))),
            (Float, self.unsigned(self.bitcast(self.resize_float(real, F16), I16), I32)),
        ];
        let unsigned = self.umin(value, highest(bits).of(I32));
        let chosen = choices
            .into_iter()
            .fold(unsigned, |other, (kind, encoded)| self.select(self.is_kind(&[kind]), encoded, other));
        self.unsigned(chosen, Ty::int(bits))
    }
}

pub fn highest(bits: u32) -> u32 {
    (1 << bits) - 1
}
