//! An image as the generated code sees it: the fields behind its handle, and the functions that work on it.

use std::mem::offset_of;
use std::ops::Deref;

use crate::abi::{ChannelKind, ImageHeader, Level};
use crate::llvm::{Builder, F32, I32, I64, Inline, IntoVal, SharedFunctions, Ty, Val};

#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub builder: &'a Builder,
    pub functions: &'a SharedFunctions,
    /// A pointer to global memory.
    pub header: Val,
    pub sanitizes: bool,
}

/// A pointer to one of an image's levels.
#[derive(Clone, Copy)]
pub struct LevelRef(pub Val);

impl Deref for Image<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder
    }
}

pub fn float(value: f32) -> Val {
    F32.with_bits(value.to_bits().into())
}

impl Image<'_> {
    /// Calls the function `name` of this image and `arguments`, which `body` defines at its first use.
    pub fn shared(
        &self,
        name: &str,
        inline: Inline,
        arguments: &[Val],
        body: impl FnOnce(&Image, &[Val]) -> Val,
    ) -> Val {
        let arguments = [&[self.header], arguments].concat();
        self.functions.call(self, &format!("image.{name}"), inline, &arguments, |parameters| {
            self.bitcast(body(&Image { header: parameters[0], ..*self }, &parameters[1..]), I32.times(4))
        })
    }

    /// The driver changes no descriptor while a kernel runs.
    pub fn field(&self, base: Val, offset: usize, ty: Ty) -> Val {
        let pointer = self.offset(base, offset as u64);
        // Merged loads would look misaligned to the sanitizer.
        let kind = if self.sanitizes { "volatile " } else { "" };
        self.value(ty, format_args!("load {kind}{ty}, {pointer}, align {}, !invariant.load !{{}}", ty.width() / 8))
    }

    pub fn border(&self) -> Val {
        self.field(self.header, offset_of!(ImageHeader, border), I32.times(4))
    }

    pub fn is_kind(&self, kinds: &[ChannelKind]) -> Val {
        let mask = kinds.iter().fold(0, |mask, &kind| mask | 1 << kind as u32);
        let bit = self.shl(1.of(I32), self.field(self.header, offset_of!(ImageHeader, kind), I32));
        self.ne(self.and(bit, mask), 0)
    }

    pub fn channel_size(&self) -> Val {
        self.field(self.header, offset_of!(ImageHeader, channel_size), I32)
    }

    pub fn channels(&self) -> Val {
        self.field(self.header, offset_of!(ImageHeader, channels), I32)
    }

    pub fn texel_size(&self) -> Val {
        self.mul(self.channel_size(), self.channels())
    }

    pub fn has_flag(&self, flag: u32) -> Val {
        self.ne(self.and(self.field(self.header, offset_of!(ImageHeader, flags), I32), flag), 0)
    }

    pub fn address_mode(&self, axis: usize) -> Val {
        self.field(self.header, offset_of!(ImageHeader, address_modes) + 4 * axis, I32)
    }

    pub fn level_bias(&self) -> Val {
        self.field(self.header, offset_of!(ImageHeader, level_bias), F32)
    }

    pub fn level_range(&self) -> [Val; 2] {
        [0, 4].map(|end| self.field(self.header, offset_of!(ImageHeader, level_range) + end, F32))
    }

    pub fn first_level(&self) -> LevelRef {
        LevelRef(self.offset(self.header, ImageHeader::LEVELS_OFFSET as u64))
    }

    /// The nearest level that exists.
    pub fn level(&self, number: Val) -> LevelRef {
        let number = self.clamp(number, self.field(self.header, offset_of!(ImageHeader, last_level), I32));
        LevelRef(self.offset(self.first_level().0, self.unsigned(self.mul(number, size_of::<Level>() as u32), I64)))
    }

    pub fn size(&self, level: LevelRef, axis: usize) -> Val {
        self.field(level.0, offset_of!(Level, size) + 4 * axis, I32)
    }

    /// The address of `[byte, row, slice]`, none of which is negative.
    pub fn locate(&self, level: LevelRef, [x, y, z]: [Val; 3]) -> Val {
        let wide = |value| self.unsigned(value, I64);
        let row = self.mul(wide(y), wide(self.field(level.0, offset_of!(Level, row_pitch), I32)));
        let slice = self.mul(wide(z), self.field(level.0, offset_of!(Level, slice_pitch), I64));
        self.offset(
            self.field(level.0, offset_of!(Level, address), self.header.ty),
            self.add(self.add(slice, row), wide(x)),
        )
    }

    /// A signed number, brought between 0 and `highest`.
    pub fn clamp(&self, value: Val, highest: Val) -> Val {
        self.smax(self.smin(value, highest), 0)
    }

    /// A NaN becomes `lowest`.
    pub fn clamp_float(&self, value: Val, lowest: Val, highest: Val) -> Val {
        self.intrinsic("minnum", &[self.intrinsic("maxnum", &[value, lowest]), highest])
    }

    pub fn signed_to_float(&self, value: Val) -> Val {
        self.cast("sitofp", value, F32)
    }
}
