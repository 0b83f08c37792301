//! Kernels whose quick path is written for whole rows, so that it can use the host's conversions and dot products.

use std::marker::PhantomData;

use super::kernels::{Results, commit};
use super::{Call, Kernel, Lanewise, Output, Type, flushed};
use crate::float::Mode;
use crate::host::Cpu;
use crate::registers::{LANES, Registers, Row, for_lanes};

/// Gives `general` a quick path with results of type `R`. As in a lane function, a lane gives up with a NaN. With `None`
/// all do. Only a closure that is marked `#[inline(always)]` is sure to be compiled for the host.
pub fn rowwise<R: Output + 'static>(
    general: Lanewise,
    function: impl Fn(Operands) -> Option<Row> + Sync + 'static,
) -> Lanewise {
    assert_eq!(general.result, R::TYPE);
    let kernel = Box::leak(Box::new(Rowwise::<_, R> { general: general.kernel, function, result: PhantomData }));
    Lanewise { kernel, ..general }
}

/// The sources of all lanes.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    rows: &'a [Row],
    pub call: &'a Call,
    pub mode: Mode,
    pub cpu: Cpu,
}

impl Operands<'_> {
    #[inline(always)]
    pub fn words(&self, position: usize) -> &Row {
        &self.rows[usize::from(self.call.inputs[position][0])]
    }

    #[inline(always)]
    pub fn floats(&self, position: usize) -> [f32; LANES] {
        let (words, flushes) = (self.words(position), self.call.flushes[0]);
        for_lanes(|lane| f32::from_bits(flushed(words[lane], flushes)))
    }

    /// An `f16` source, widened.
    #[inline(always)]
    pub fn halves(&self, position: usize) -> [f32; LANES] {
        self.cpu.widen_half(self.words(position), self.call.reads_high_half(position))
    }
}

struct Rowwise<F, R> {
    general: &'static dyn Kernel,
    function: F,
    result: PhantomData<fn() -> R>,
}

impl<F: Fn(Operands) -> Option<Row> + Sync, R: Output> Kernel for Rowwise<F, R> {
    unsafe fn each_lane(&self, registers: &mut Registers, call: &Call, lanes: u32, flags: u32) {
        // SAFETY: the caller's contract.
        unsafe { self.general.each_lane(registers, call, lanes, flags) }
    }

    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
    unsafe fn all_lanes(&self, registers: &mut Registers, call: &Call) {
        let operands = Operands { rows: &registers.rows, call, mode: registers.mode, cpu: Cpu::AVX2 };
        let words = if registers.mode.allows_quick_path() { (self.function)(operands) } else { None };
        let Some(words) = words else {
            // SAFETY: the caller's contract.
            return unsafe { self.general.all_lanes(registers, call) };
        };
        // A half is a NaN if adding this to its magnitude carries into its sign.
        let nans = |word: u32| (word & 0x7fff_7fff) + 0x03ff_03ff;
        let gave_up = for_lanes(|lane| match R::TYPE {
            Some(Type::F32) => u32::from(f32::from_bits(words[lane]).is_nan()).wrapping_neg(),
            Some(Type::F16) => nans(words[lane]) << 16,
            Some(Type::PairF16) => nans(words[lane]) << 16 | nans(words[lane]),
            _ => 0,
        });
        let results = Results { low: &words, high: &words, flags: 0, gave_up: Cpu::AVX2.sign_bits(&gave_up) };
        // SAFETY: the caller's contract.
        unsafe {
            commit::<R>(registers, call, results, |registers, lanes, flags| {
                self.each_lane(registers, call, lanes, flags)
            })
        }
    }
}
