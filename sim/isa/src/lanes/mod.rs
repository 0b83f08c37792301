//! Turns a function of one lane into a kernel over rows of 32.
//!
//! The function's parameter and result types say what the instruction's operands are, so the
//! instruction table states them only once. Operands come first; parameters such as [`Env`] and
//! [`Clamp`] follow.

mod kernels;
mod rowwise;

use std::marker::PhantomData;

use self::kernels::{ALWAYS, Compiled, NEVER, TO_NEAREST};
pub use self::rowwise::{Operands, rowwise};
use crate::float::{Bf16, Env, F16, Float};
use crate::registers::{Registers, Row};

/// The most operands that a lane function takes from rows.
pub const MAX_SOURCES: usize = 3;

/// The type of an operand, which decides its width, its constants and its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    I16,
    F16,
    Bf16,
    /// Two 16-bit values.
    PairI16,
    PairF16,
    PairBf16,
    /// Two 32-bit values, each in a register of its own.
    PairF32,
    I32,
    F32,
    U64,
    /// Differs from `U64` in that a literal is sign-extended.
    I64,
    F64,
    /// One bit for each lane, in scalar registers.
    Mask,
    /// This many registers, which only special instructions read.
    Registers(u8),
    /// A matrix that takes this many registers in a wave of 32, and half as many in a wave of 64.
    Spread(u8),
}

impl Type {
    /// Whether it takes half a register.
    pub const fn is_short(self) -> bool {
        matches!(self, Self::I16 | Self::F16 | Self::Bf16)
    }
}

/// The rows that hold the low and the high word of an operand.
pub type RowPair = [u16; 2];

/// Where a kernel finds its operands. `exec`, `mask_input` and `flags` are scalar slots.
#[derive(Clone, Copy)]
pub struct Call {
    pub inputs: [RowPair; MAX_SOURCES],
    pub output: RowPair,
    pub exec: u8,
    pub mask_input: u8,
    /// It takes the flags of the active lanes.
    pub flags: u8,
    pub first_lane: u8,
    pub clamp: bool,
    /// Whether denormals become zeros in the `f32` sources, and in an `f32` result.
    pub flushes: [bool; 2],
    /// A bit for each 16-bit source that is in the high half of its word.
    pub high_halves: u8,
    pub placement: Placement,
    pub parameter: [u32; 2],
}

impl Call {
    #[inline(always)]
    fn reads_high_half(&self, position: usize) -> bool {
        self.high_halves >> position & 1 != 0
    }
}

/// The part of its word that a result replaces. Only one of 16 bits can take a half.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Whole,
    Low,
    High,
}

impl Placement {
    #[inline(always)]
    pub fn merge(self, new: u32, old: u32) -> u32 {
        let (is_low, is_high) = (u32::from(self == Self::Low), u32::from(self == Self::High));
        new << (16 * is_high) | old & (0xffff_0000 * is_low + 0xffff * is_high)
    }
}

/// A lane function, compiled for rows. Both methods demand that the registers have the rows which the call names for the
/// function's operands.
pub trait Kernel: Sync {
    /// Computes and writes `lanes`, one at a time. `flags` are those of the other lanes.
    ///
    /// # Safety
    /// See the trait.
    unsafe fn each_lane(&self, registers: &mut Registers, call: &Call, lanes: u32, flags: u32);

    /// Computes all lanes at once, and writes the active ones.
    ///
    /// # Safety
    /// See the trait. The host also has AVX2, as [`crate::host::Cpu`] understands it.
    unsafe fn all_lanes(&self, registers: &mut Registers, call: &Call);
}

/// A kernel with the operand types of its function.
#[derive(Clone)]
pub struct Lanewise {
    pub kernel: &'static dyn Kernel,
    pub sources: Vec<Type>,
    pub result: Option<Type>,
    pub has_flag: bool,
    /// Whether the function takes [`Clamp`].
    pub saturates: bool,
}

/// Compiles `function` both lane by lane and for the host's vector unit.
pub fn vectorized<F: LaneFn<Args>, Args: 'static>(function: F) -> Lanewise {
    Compiled::<F, Args, TO_NEAREST>::new(function).describe()
}

/// The same, for a function whose NaN is the first among its operands, made quiet, or else the default one.
pub fn with_plain_nans<F: LaneFn<Args>, Args: 'static>(function: F) -> Lanewise {
    Compiled::<F, Args, TO_NEAREST> { has_plain_nans: is_all_f32::<F, Args>(), ..Compiled::new(function) }.describe()
}

/// The same again, with a second function whose quick path also serves the modes that do not round to nearest.
pub fn in_any_mode<F: LaneFn<Args>, Args: 'static>(function: F, directed: impl LaneFn<Args>) -> Lanewise {
    let directed = Some(Compiled::<_, Args, ALWAYS>::new(directed).describe().kernel);
    Compiled::<F, Args, TO_NEAREST> { directed, has_plain_nans: is_all_f32::<F, Args>(), ..Compiled::new(function) }
        .describe()
}

/// Compiles `function` lane by lane only, which saves build time on rare instructions.
pub fn serial<F: LaneFn<Args>, Args: 'static>(function: F) -> Lanewise {
    Compiled::<F, Args, NEVER>::new(function).describe()
}

fn is_all_f32<F: LaneFn<Args>, Args>() -> bool {
    F::PARAMETERS.iter().filter_map(|role| role.operand()).chain(F::Output::TYPE).all(|of| of == Type::F32)
}

impl<F: LaneFn<Args>, Args: 'static, const AT_ONCE: u8> Compiled<F, Args, AT_ONCE> {
    fn new(function: F) -> Self {
        Self { function, directed: None, has_plain_nans: false, arguments: PhantomData }
    }

    fn describe(self) -> Lanewise {
        Lanewise::new(Box::leak(Box::new(self)), F::PARAMETERS, F::Output::TYPE, F::Output::HAS_FLAG)
    }
}

impl Lanewise {
    #[inline(never)]
    fn new(kernel: &'static dyn Kernel, roles: &[Role], result: Option<Type>, has_flag: bool) -> Self {
        let sources = roles.iter().filter_map(|role| role.operand()).collect();
        Self { kernel, sources, result, has_flag, saturates: roles.contains(&Role::Clamp) }
    }
}

/// The clamp bit of an integer instruction, which asks for saturation.
#[derive(Clone, Copy)]
pub struct Clamp(pub bool);

/// The lane's position in its wave.
#[derive(Clone, Copy)]
pub struct LaneId(pub u32);

/// [`Call::parameter`].
#[derive(Clone, Copy)]
pub struct Parameter(pub [u32; 2]);

/// What a parameter of a lane function stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Operand(Type),
    Env,
    Clamp,
    Other,
}

impl Role {
    #[inline(always)]
    fn operand(self) -> Option<Type> {
        if let Self::Operand(operand) = self { Some(operand) } else { None }
    }
}

/// All that one lane's parameters are read from.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    rows: &'a [Row],
    call: &'a Call,
    /// Its bit of the mask among the operands.
    is_set: bool,
    env: Env,
    index: usize,
    /// Whether the call may ask for a clamp or a flush. As a constant, it spares other calls their cost.
    is_modified: bool,
}

impl Lane<'_> {
    #[inline(always)]
    fn word(&self, position: usize, word: usize) -> u32 {
        // SAFETY: only kernels make lanes, and their callers promise the rows.
        unsafe { self.rows.get_unchecked(usize::from(self.call.inputs[position][word]))[self.index] }
    }
}

/// The bits of an `f32`, or those of a zero of its sign if it is a denormal and `flushes` is set.
#[inline(always)]
pub fn flushed(bits: u32, flushes: bool) -> u32 {
    let always_kept = 1 << 31 | u32::from(flushes).wrapping_sub(1);
    bits & (u32::from((bits & 0x7f80_0000) as i32 > 0).wrapping_neg() | always_kept)
}

/// A parameter of a lane function.
pub trait Source {
    const ROLE: Role;
    fn read(lane: Lane, position: usize) -> Self;
}

/// The result of a lane function: a value, a flag or both.
pub trait Output: Copy {
    const TYPE: Option<Type>;
    const HAS_FLAG: bool = false;
    /// The low word, the high word and the flag.
    fn split(self) -> (u32, u32, bool);
    /// Whether the quick path of a float operation gave up.
    #[inline(always)]
    fn gave_up(self) -> bool {
        false
    }
    /// As the lane's call wants it.
    #[inline(always)]
    fn flushed_by(self, _: Lane) -> Self {
        self
    }
}

/// Declares a type that lives in VGPRs, by its conversions from and to 64 bits.
macro_rules! value {
    ($rust:ty, $type:ident, $from:expr, $to:expr $(, $gave_up:path)?) => {
        impl Source for $rust {
            const ROLE: Role = Role::Operand(Type::$type);
            #[inline(always)]
            fn read(lane: Lane, position: usize) -> Self {
                let mut low = lane.word(position, 0);
                if const { Type::$type.is_short() } {
                    low >>= 16 * u32::from(lane.call.reads_high_half(position));
                } else if const { matches!(Type::$type, Type::F32) } && lane.is_modified {
                    low = flushed(low, lane.call.flushes[0]);
                }
                let high = if size_of::<Self>() == 8 { lane.word(position, 1) } else { 0 };
                $from(u64::from(high) << 32 | u64::from(low))
            }
        }

        impl Output for $rust {
            const TYPE: Option<Type> = Some(Type::$type);
            #[inline(always)]
            fn split(self) -> (u32, u32, bool) {
                let bits: u64 = $to(self);
                (bits as u32, (bits >> 32) as u32, false)
            }
            #[inline(always)]
            fn flushed_by(self, lane: Lane) -> Self {
                if const { matches!(Type::$type, Type::F32) } && lane.is_modified {
                    return $from(u64::from(flushed(self.split().0, lane.call.flushes[1])));
                }
                self
            }
            $(#[inline(always)]
            fn gave_up(self) -> bool {
                $gave_up(self)
            })?
        }
    };
}

value!(u16, I16, |bits| bits as u16, u64::from);
value!(i16, I16, |bits| bits as i16, |value| u64::from(value as u16));
value!(u32, I32, |bits| bits as u32, u64::from);
value!(i32, I32, |bits| bits as i32, |value| u64::from(value as u32));
value!(u64, U64, u64::from, u64::from);
value!(i64, I64, u64::cast_signed, i64::cast_unsigned);
value!(F16, F16, F16::with_bits, F16::bits, F16::not_a_number);
value!(Bf16, Bf16, Bf16::with_bits, Bf16::bits, Bf16::not_a_number);
value!(f32, F32, f32::with_bits, f32::bits, f32::is_nan);
value!(f64, F64, f64::with_bits, f64::bits, f64::is_nan);
value!([F16; 2], PairF16, unpack, pack, has_nan);
value!([Bf16; 2], PairBf16, unpack, pack);

#[inline(always)]
fn has_nan([low, high]: [F16; 2]) -> bool {
    low.not_a_number() || high.not_a_number()
}

#[inline(always)]
fn unpack<F: Float>(bits: u64) -> [F; 2] {
    [F::with_bits(bits), F::with_bits(bits >> 16)]
}

#[inline(always)]
fn pack<F: Float>([low, high]: [F; 2]) -> u64 {
    low.bits() | high.bits() << 16
}

/// Declares a parameter that does not come from a VGPR.
macro_rules! context {
    ($rust:ty, $role:expr, |$lane:ident| $read:expr) => {
        impl Source for $rust {
            const ROLE: Role = $role;
            #[inline(always)]
            fn read($lane: Lane, _: usize) -> Self {
                $read
            }
        }
    };
}

context!(bool, Role::Operand(Type::Mask), |lane| lane.is_set);
context!(Env, Role::Env, |lane| lane.env);
context!(Clamp, Role::Clamp, |lane| Clamp(lane.is_modified && lane.call.clamp));
context!(LaneId, Role::Other, |lane| LaneId(u32::from(lane.call.first_lane) + lane.index as u32));
context!(Parameter, Role::Other, |lane| Parameter(lane.call.parameter));

impl Output for bool {
    const TYPE: Option<Type> = None;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn split(self) -> (u32, u32, bool) {
        (0, 0, self)
    }
}

impl<T: Output> Output for (T, bool) {
    const TYPE: Option<Type> = T::TYPE;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn split(self) -> (u32, u32, bool) {
        let (low, high, _) = self.0.split();
        (low, high, self.1)
    }
    #[inline(always)]
    fn flushed_by(self, lane: Lane) -> Self {
        (self.0.flushed_by(lane), self.1)
    }
}

/// A function whose parameters are all [`Source`]s. `Args` is the tuple of their types.
pub trait LaneFn<Args>: Sync + 'static {
    const PARAMETERS: &'static [Role];
    const TAKES_ENV: bool;
    const TAKES_CLAMP: bool;
    const USES_F32: bool;
    type Output: Output;
    fn call(&self, lane: Lane) -> Self::Output;
}

macro_rules! lane_fn {
    ($($source:ident $position:literal),*) => {
        impl<F, R: Output, $($source: Source),*> LaneFn<($($source,)*)> for F
        where
            F: Fn($($source),*) -> R + Sync + 'static,
        {
            const PARAMETERS: &'static [Role] = &[$($source::ROLE),*];
            const TAKES_ENV: bool = $(matches!($source::ROLE, Role::Env))||*;
            const TAKES_CLAMP: bool = $(matches!($source::ROLE, Role::Clamp))||*;
            const USES_F32: bool =
                matches!(R::TYPE, Some(Type::F32)) $(|| matches!($source::ROLE, Role::Operand(Type::F32)))*;
            type Output = R;
            #[inline(always)]
            fn call(&self, lane: Lane) -> R {
                self($($source::read(lane, $position)),*)
            }
        }
    };
}

lane_fn!(A 0);
lane_fn!(A 0, B 1);
lane_fn!(A 0, B 1, C 2);
lane_fn!(A 0, B 1, C 2, D 3);
lane_fn!(A 0, B 1, C 2, D 3, E 4);

/// The rows that a kernel's result takes.
pub const fn words_of(result: Option<Type>) -> usize {
    match result {
        None => 0,
        Some(Type::U64 | Type::I64 | Type::F64) => 2,
        Some(_) => 1,
    }
}
