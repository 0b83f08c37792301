//! Turns a function of one lane into a kernel over rows of 32.
//!
//! The function's parameter and result types say what the instruction's operands are, so the
//! instruction table states them only once. Operands come first; parameters such as [`Env`] and
//! [`Clamp`] follow.

use std::marker::PhantomData;

use crate::float::{Bf16, Env, F16, Float};
use crate::host::{any_sign_bit, sign_bits};
use crate::registers::{LANES, Registers, Row, set_bits};

/// The most operands that a lane function takes.
pub const MAX_SOURCES: usize = 4;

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

/// The rows that hold the low and the high word of an operand.
pub type RowPair = [u16; 2];

/// Where a kernel finds its operands. The `u8` fields are scalar slots.
#[derive(Clone, Copy)]
pub struct Call {
    pub inputs: [RowPair; MAX_SOURCES],
    pub exec: u8,
    pub mask_input: u8,
    pub first_lane: u8,
    pub clamp: bool,
    pub parameter: [u32; 2],
}

/// A lane function, compiled for rows. Both methods return the lanes' flags as a mask.
pub trait Kernel: Sync {
    /// Computes and writes the active lanes, one at a time.
    fn each_lane(&self, registers: &mut Registers, call: &Call, output: RowPair) -> u32;

    /// Computes all lanes at once. It may write anything to the inactive ones and their flags.
    ///
    /// # Safety
    /// The host has AVX2, as [`crate::host::Cpu`] understands it.
    unsafe fn all_lanes(&self, registers: &mut Registers, call: &Call, output: RowPair) -> u32;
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
    describe::<F, Args>(Box::leak(Box::new(Compiled::<F, Args, true>(function, PhantomData))))
}

/// Compiles `function` lane by lane only, which saves build time on rare instructions.
pub fn serial<F: LaneFn<Args>, Args: 'static>(function: F) -> Lanewise {
    describe::<F, Args>(Box::leak(Box::new(Compiled::<F, Args, false>(function, PhantomData))))
}

fn describe<F: LaneFn<Args>, Args>(kernel: &'static dyn Kernel) -> Lanewise {
    Lanewise::new(kernel, F::PARAMETERS, F::Output::TYPE, F::Output::HAS_FLAG)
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
    mask: u32,
    env: Env,
    index: usize,
}

impl Lane<'_> {
    #[inline(always)]
    fn word(&self, position: usize, word: usize) -> u32 {
        self.rows[usize::from(self.call.inputs[position][word])][self.index]
    }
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
}

/// Declares a type that lives in VGPRs, by its conversions from and to 64 bits.
macro_rules! value {
    ($rust:ty, $type:ident, $from:expr, $to:expr $(, $gave_up:path)?) => {
        impl Source for $rust {
            const ROLE: Role = Role::Operand(Type::$type);
            #[inline(always)]
            fn read(lane: Lane, position: usize) -> Self {
                let high = if size_of::<Self>() == 8 { lane.word(position, 1) } else { 0 };
                $from(u64::from(high) << 32 | u64::from(lane.word(position, 0)))
            }
        }

        impl Output for $rust {
            const TYPE: Option<Type> = Some(Type::$type);
            #[inline(always)]
            fn split(self) -> (u32, u32, bool) {
                let bits: u64 = $to(self);
                (bits as u32, (bits >> 32) as u32, false)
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
value!([F16; 2], PairF16, unpack, pack);
value!([Bf16; 2], PairBf16, unpack, pack);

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

context!(bool, Role::Operand(Type::Mask), |lane| lane.mask & (1 << lane.index) != 0);
context!(Env, Role::Env, |lane| lane.env);
context!(Clamp, Role::Clamp, |lane| Clamp(lane.call.clamp));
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
}

/// A function whose parameters are all [`Source`]s. `Args` is the tuple of their types.
pub trait LaneFn<Args>: Sync + 'static {
    const PARAMETERS: &'static [Role];
    const TAKES_ENV: bool;
    const TAKES_CLAMP: bool;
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

struct Compiled<F, Args, const VECTORIZED: bool>(F, PhantomData<fn(Args)>);

impl<F: LaneFn<Args>, Args, const VECTORIZED: bool> Kernel for Compiled<F, Args, VECTORIZED> {
    #[inline(never)]
    fn each_lane(&self, registers: &mut Registers, call: &Call, output: RowPair) -> u32 {
        each_lane(registers, call, output, F::Output::TYPE, &|lane| {
            let result = self.0.call(lane);
            (!(F::TAKES_ENV && lane.env.quick && result.gave_up())).then(|| result.split())
        })
    }

    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt"))]
    unsafe fn all_lanes(&self, registers: &mut Registers, call: &Call, output: RowPair) -> u32 {
        let is_unusual = F::TAKES_ENV && !registers.mode.allows_quick_path() || F::TAKES_CLAMP && call.clamp;
        if const { !VECTORIZED } || is_unusual {
            return self.each_lane(registers, call, output);
        }
        let (mask, env) = (registers.scalar(call.mask_input), Env { mode: registers.mode, quick: true });
        let (mut low, mut high) = ([0; LANES], [0; LANES]);
        let (mut flags, mut gave_up) = ([0; LANES], [0; LANES]);
        for index in 0..LANES {
            let result = self.0.call(Lane { rows: &registers.rows, call, mask, env, index });
            let flag;
            (low[index], high[index], flag) = result.split();
            flags[index] = u32::from(flag).wrapping_neg();
            gave_up[index] = u32::from(result.gave_up()).wrapping_neg();
        }
        let active = registers.scalar(call.exec);
        // SAFETY: the caller's contract.
        if F::TAKES_ENV && unsafe { any_sign_bit(&gave_up) && sign_bits(&gave_up) & active != 0 } {
            return self.each_lane(registers, call, output);
        }
        let words = const { words_of(F::Output::TYPE) };
        if words >= 1 {
            registers.rows[usize::from(output[0])] = Row(low);
        }
        if words == 2 {
            registers.rows[usize::from(output[1])] = Row(high);
        }
        // SAFETY: the caller's contract.
        unsafe { sign_bits(&flags) }
    }
}

/// The rows that a kernel's result takes.
pub const fn words_of(result: Option<Type>) -> usize {
    match result {
        None => 0,
        Some(Type::U64 | Type::I64 | Type::F64) => 2,
        Some(_) => 1,
    }
}

/// What a lane function gives, split up, or `None` if its quick path gave up.
type Attempt = Option<(u32, u32, bool)>;

fn each_lane(
    registers: &mut Registers,
    call: &Call,
    output: RowPair,
    result: Option<Type>,
    function: &dyn Fn(Lane) -> Attempt,
) -> u32 {
    let (mask, mode) = (registers.scalar(call.mask_input), registers.mode);
    let mut flags = 0;
    for index in set_bits(registers.scalar(call.exec)) {
        let rows = &registers.rows;
        let attempt = |quick| function(Lane { rows, call, mask, env: Env { mode, quick }, index });
        let (low, high, flag) =
            attempt(mode.allows_quick_path()).or_else(|| attempt(false)).expect("the exact path never gives up");
        for (row, word) in output.into_iter().zip([low, high]).take(words_of(result)) {
            registers.rows[usize::from(row)][index] = word;
        }
        flags |= u32::from(flag) << index;
    }
    flags
}
