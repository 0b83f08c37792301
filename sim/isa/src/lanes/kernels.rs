//! Runs a lane function on a row: on all lanes at once, or on one after the other.

use std::marker::PhantomData;

use super::{Call, Kernel, Lane, LaneFn, Output, Role, Type, words_of};
use crate::float::{Env, Float};
use crate::host::Cpu;
use crate::registers::{LANES, Registers, Row, for_lanes, set_bits};

/// When a function is computed for all lanes at once.
pub(super) const NEVER: u8 = 0;
pub(super) const TO_NEAREST: u8 = 1;
pub(super) const ALWAYS: u8 = 2;

pub(super) struct Compiled<F, Args, const AT_ONCE: u8> {
    pub function: F,
    /// What runs in the modes that do not round to nearest.
    pub directed: Option<&'static dyn Kernel>,
    /// Whether a NaN result is the first NaN among the operands, which are all `f32`, or else the default one.
    pub has_plain_nans: bool,
    pub arguments: PhantomData<fn(Args)>,
}

impl<F: LaneFn<Args>, Args, const AT_ONCE: u8> Kernel for Compiled<F, Args, AT_ONCE> {
    #[inline(never)]
    unsafe fn each_lane(&self, registers: &mut Registers, call: &Call, lanes: u32, flags: u32) {
        let attempt = |lane: Lane| {
            let result = self.function.call(lane);
            (!(F::TAKES_ENV && lane.env.quick && result.gave_up())).then(|| result.flushed_by(lane).split())
        };
        let flags = flags | each_lane(registers, call, lanes, F::Output::TYPE, &attempt);
        registers.set_scalar(call.flags, flags);
    }

    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
    unsafe fn all_lanes(&self, registers: &mut Registers, call: &Call) {
        // SAFETY: the caller's contract.
        unsafe {
            if const { AT_ONCE == ALWAYS } {
                self.compute::<true>(registers, call)
            } else if const { AT_ONCE == NEVER } || const { F::TAKES_ENV } && !registers.mode.allows_quick_path() {
                match self.directed {
                    Some(kernel) => kernel.all_lanes(registers, call),
                    None => self.each_lane(registers, call, registers.scalar(call.exec), 0),
                }
            } else if const { F::TAKES_CLAMP } && call.clamp || const { F::USES_F32 } && call.flushes != [false; 2] {
                self.compute::<true>(registers, call)
            } else {
                self.compute::<false>(registers, call)
            }
        }
    }
}

impl<F: LaneFn<Args>, Args, const AT_ONCE: u8> Compiled<F, Args, AT_ONCE> {
    /// # Safety
    /// That of [`Kernel::all_lanes`].
    #[inline(always)]
    unsafe fn compute<const IS_MODIFIED: bool>(&self, registers: &mut Registers, call: &Call) {
        let (masks, env) =
            (Cpu::AVX2.spread_bits(registers.scalar(call.mask_input)), Env { mode: registers.mode, quick: true });
        // With arrays of their own and few uses, the compiler keeps these in the host's registers.
        let (mut low, mut high, mut flags, mut gave_up) = ([0; LANES], [0; LANES], [0; LANES], [0; LANES]);
        for index in 0..LANES {
            let is_set = masks[index] >> 31 != 0;
            let lane = Lane { rows: &registers.rows, call, is_set, env, index, is_modified: IS_MODIFIED };
            let result = self.function.call(lane);
            let flag;
            (low[index], high[index], flag) = result.flushed_by(lane).split();
            flags[index] = u32::from(flag).wrapping_neg();
            gave_up[index] = u32::from(F::TAKES_ENV && result.gave_up()).wrapping_neg();
        }
        let flags = if F::Output::HAS_FLAG { Cpu::AVX2.sign_bits(&flags) } else { 0 };
        let gave_up = if const { F::TAKES_ENV } { Cpu::AVX2.sign_bits(&gave_up) } else { 0 };
        let results = Results { low: &low, high: &high, flags, gave_up };
        // SAFETY: the caller's contract.
        unsafe {
            commit::<F::Output>(registers, call, results, |registers, lanes, flags| match self.has_plain_nans {
                true => write_nans(registers, call, lanes, const { operand_count(F::PARAMETERS) }),
                false => self.each_lane(registers, call, lanes, flags),
            })
        }
    }
}

const fn operand_count(roles: &[Role]) -> usize {
    match roles {
        [Role::Operand(_), rest @ ..] => 1 + operand_count(rest),
        _ => 0,
    }
}

/// Gives `lanes` the NaNs of an operation on `f32`. Programs often compute on padding that was never written.
///
/// # Safety
/// The host has AVX2.
#[inline(never)]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
unsafe fn write_nans(registers: &mut Registers, call: &Call, lanes: u32, operands: usize) {
    let mut nans = [f32::default_nan(); LANES];
    for [row, _] in call.inputs[..operands].iter().rev() {
        let words = &registers.rows[usize::from(*row)];
        nans = for_lanes(
            |lane| if f32::from_bits(words[lane]).is_nan() { f32::from_bits(words[lane]) } else { nans[lane] },
        );
    }
    let quiet = Row(for_lanes(|lane| nans[lane].quieted().to_bits()));
    Cpu::AVX2.assign(&mut registers.rows[usize::from(call.output[0])], &quiet, lanes);
}

/// What all lanes computed.
pub(super) struct Results<'a> {
    pub low: &'a [u32; LANES],
    pub high: &'a [u32; LANES],
    pub flags: u32,
    pub gave_up: u32,
}

/// Writes the active lanes, and passes those that gave up to `retry`, with the flags of the others.
///
/// # Safety
/// That of [`Kernel::all_lanes`].
#[inline(always)]
pub(super) unsafe fn commit<R: Output>(
    registers: &mut Registers,
    call: &Call,
    results: Results,
    retry: impl FnOnce(&mut Registers, u32, u32),
) {
    let (active, rows) = (registers.scalar(call.exec), registers.rows.as_mut_ptr());
    let done = active & !results.gave_up;
    // SAFETY: the caller's contract. Lanes are independent, so those that gave up still have their sources.
    unsafe {
        if const { words_of(R::TYPE) >= 1 } {
            let (row, mut new) = (&mut *rows.add(call.output[0].into()), *results.low);
            if const { is_short(R::TYPE) } {
                let old = row.0;
                new = for_lanes(|lane| call.placement.merge(new[lane], old[lane]));
            }
            Cpu::AVX2.assign(row, &Row(new), done);
        }
        if const { words_of(R::TYPE) == 2 } {
            Cpu::AVX2.assign(&mut *rows.add(call.output[1].into()), &Row(*results.high), done);
        }
        if done != active {
            retry(registers, active & !done, results.flags & done)
        } else if R::HAS_FLAG {
            registers.set_scalar(call.flags, results.flags & done);
        }
    }
}

const fn is_short(result: Option<Type>) -> bool {
    matches!(result, Some(of) if of.is_short())
}

/// What a lane function gives, split up, or `None` if its quick path gave up.
type Attempt = Option<(u32, u32, bool)>;

fn each_lane(
    registers: &mut Registers,
    call: &Call,
    lanes: u32,
    result: Option<Type>,
    function: &dyn Fn(Lane) -> Attempt,
) -> u32 {
    let (mask, mode) = (registers.scalar(call.mask_input), registers.mode);
    let mut flags = 0;
    for index in set_bits(lanes) {
        let (rows, is_set) = (&registers.rows, mask >> index & 1 != 0);
        let attempt = |quick| function(Lane { rows, call, is_set, env: Env { mode, quick }, index, is_modified: true });
        let quick = if mode.allows_quick_path() { attempt(true) } else { None };
        let (low, high, flag) = quick.or_else(|| attempt(false)).expect("the exact path never gives up");
        for (row, word) in call.output.into_iter().zip([low, high]).take(words_of(result)) {
            let old = &mut registers.rows[usize::from(row)][index];
            *old = call.placement.merge(word, *old);
        }
        flags |= u32::from(flag) << index;
    }
    flags
}
