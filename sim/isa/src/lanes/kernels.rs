//! Runs a lane function on a row: on all lanes at once, or on one after the other.

use std::marker::PhantomData;

use super::{Call, Kernel, Lane, LaneFn, Output, Placement, Type, words_of};
use crate::float::Env;
use crate::host::Cpu;
use crate::registers::{LANES, Registers, Row, for_lanes, set_bits};

pub(super) struct Compiled<F, Args, const VECTORIZED: bool>(pub F, pub PhantomData<fn(Args)>);

impl<F: LaneFn<Args>, Args, const VECTORIZED: bool> Kernel for Compiled<F, Args, VECTORIZED> {
    #[inline(never)]
    unsafe fn each_lane(&self, registers: &mut Registers, call: &Call, lanes: u32, flags: u32) {
        let attempt = |lane: Lane| {
            let result = self.0.call(lane);
            (!(F::TAKES_ENV && lane.env.quick && result.gave_up())).then(|| result.flushed_by(lane).split())
        };
        let flags = flags | each_lane(registers, call, lanes, F::Output::TYPE, &attempt);
        registers.set_scalar(call.flags, flags);
    }

    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
    unsafe fn all_lanes(&self, registers: &mut Registers, call: &Call) {
        // SAFETY: the caller's contract.
        unsafe {
            if const { !VECTORIZED } || F::TAKES_ENV && !registers.mode.allows_quick_path() {
                self.each_lane(registers, call, registers.scalar(call.exec), 0)
            } else if F::TAKES_CLAMP && call.clamp || const { F::USES_F32 } && call.flushes != [false; 2] {
                self.compute::<true>(registers, call)
            } else {
                self.compute::<false>(registers, call)
            }
        }
    }
}

impl<F: LaneFn<Args>, Args, const VECTORIZED: bool> Compiled<F, Args, VECTORIZED> {
    /// # Safety
    /// That of [`Kernel::all_lanes`].
    #[inline(always)]
    unsafe fn compute<const IS_MODIFIED: bool>(&self, registers: &mut Registers, call: &Call) {
        let (mask, env) = (registers.scalar(call.mask_input), Env { mode: registers.mode, quick: true });
        let mut results = Results::default();
        for index in 0..LANES {
            let lane = Lane { rows: &registers.rows, call, mask, env, index, is_modified: IS_MODIFIED };
            let result = self.0.call(lane);
            let flag;
            (results.words[0][index], results.words[1][index], flag) = result.flushed_by(lane).split();
            results.flags[index] = u32::from(flag).wrapping_neg();
            results.gave_up[index] = u32::from(F::TAKES_ENV && result.gave_up()).wrapping_neg();
        }
        // SAFETY: the caller's contract.
        unsafe { results.commit::<F::Output>(self, registers, call) }
    }
}

/// What all lanes computed. Of `flags` and `gave_up` only the top bits count.
#[derive(Default)]
pub(super) struct Results {
    pub words: [Row; 2],
    pub flags: [u32; LANES],
    pub gave_up: [u32; LANES],
}

impl Results {
    /// Writes the active lanes, and lets `kernel` compute again those that gave up.
    ///
    /// # Safety
    /// That of [`Kernel::all_lanes`].
    #[inline(always)]
    pub unsafe fn commit<R: Output>(&self, kernel: &impl Kernel, registers: &mut Registers, call: &Call) {
        let (cpu, active) = (Cpu::AVX2, registers.scalar(call.exec));
        let flags = if R::HAS_FLAG { cpu.sign_bits(&self.flags) } else { 0 };
        let (mut done, is_common) = (u32::MAX, active == u32::MAX && !cpu.any_sign_bit(&self.gave_up));
        if !is_common {
            done = active & !cpu.sign_bits(&self.gave_up);
        }
        for word in 0..const { words_of(R::TYPE) } {
            // SAFETY: the caller's contract.
            let row = unsafe { registers.rows.get_unchecked_mut(usize::from(call.output[word])) };
            let mut new = self.words[word];
            if const { is_short(R::TYPE) } && call.placement != Placement::Whole {
                new = Row(for_lanes(|lane| call.placement.merge(new[lane], row[lane])));
            }
            if is_common { *row = new } else { row.blend(&new, done) }
        }
        if done != active {
            // SAFETY: the caller's contract. Lanes are independent, so these still have their sources.
            unsafe { kernel.each_lane(registers, call, active & !done, flags & done) }
        } else if R::HAS_FLAG {
            registers.set_scalar(call.flags, flags & done);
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
        let rows = &registers.rows;
        let attempt = |quick| function(Lane { rows, call, mask, env: Env { mode, quick }, index, is_modified: true });
        let (low, high, flag) =
            attempt(mode.allows_quick_path()).or_else(|| attempt(false)).expect("the exact path never gives up");
        for (row, word) in call.output.into_iter().zip([low, high]).take(words_of(result)) {
            let old = &mut registers.rows[usize::from(row)][index];
            *old = call.placement.merge(word, *old);
        }
        flags |= u32::from(flag) << index;
    }
    flags
}
