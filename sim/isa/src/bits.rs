//! Taking words apart, and putting them together.

/// A word made of bit fields.
#[derive(Clone, Copy, Default)]
pub struct Word(pub u32);

impl Word {
    #[inline(always)]
    pub fn field(self, low: u32, width: u32) -> u32 {
        self.0 >> low & ((1 << width) - 1)
    }

    /// A field of at most 8 bits.
    pub fn small(self, low: u32, width: u32) -> u8 {
        self.field(low, width) as u8
    }

    pub fn signed(self, low: u32, width: u32) -> i32 {
        (self.0 << (32 - low - width)) as i32 >> (32 - width)
    }

    #[inline(always)]
    pub fn bit(self, position: u32) -> bool {
        self.0 >> position & 1 != 0
    }
}

/// A mask of the lowest `count` bits, for any count.
#[inline(always)]
pub fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// The lowest `bits` of `value` as a signed number. No bits give 0.
#[inline(always)]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value.unbounded_shl(64 - bits) as i64).unbounded_shr(64 - bits)
}

/// Two 16-bit values in one word.
#[inline(always)]
pub fn pack(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}

#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The low word, then the high one.
#[inline(always)]
pub fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// A field of an instruction or a descriptor: its lowest bit and its width.
#[derive(Clone, Copy)]
pub struct Bits(pub u32, pub u32);

impl Bits {
    /// The field of a family that lacks it. It reads as 0.
    pub const NONE: Self = Self(0, 0);

    pub const fn at(position: u32) -> Self {
        Self(position, 1)
    }

    pub fn of(self, bits: u128) -> u32 {
        ((bits >> self.0) as u64 & low_bits(self.1)) as u32
    }

    /// For a field of at most 8 bits.
    pub fn small(self, bits: u128) -> u8 {
        self.of(bits) as u8
    }

    pub fn signed(self, bits: u128) -> i32 {
        sign_extend(self.of(bits).into(), self.1) as i32
    }

    pub fn is_set(self, bits: u128) -> bool {
        self.of(bits) != 0
    }

    pub fn exists(self) -> bool {
        self.1 != 0
    }

    /// The bits in which the field has this value.
    pub fn with(self, value: u32) -> u128 {
        u128::from(u64::from(value) & low_bits(self.1)) << self.0
    }
}
