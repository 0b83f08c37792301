//! Quick paths for arithmetic on `f16`, which compute in `f32` between the host's conversions.
//!
//! `f32` has more than twice the precision, so rounding a sum or a product twice does no harm.

use crate::float::arithmetic::{add, convert, fma, max, max_number, min, min_number, mul, sub};
use crate::float::directed::two_sum;
use crate::float::{Env, F16, Mode};
use crate::lanes::{Lanewise, Operands, rowwise, serial};
use crate::registers::{LANES, Row, for_lanes};

/// An operation on one half of each word, and the same on both.
pub(super) struct Forms {
    pub single: Lanewise,
    pub paired: Lanewise,
}

/// Gives the forms of the operations that have a quick path here, by the stems of their names.
pub(super) fn forms(stem: &str) -> Option<Forms> {
    const QUICK: Env = Env { mode: Mode(0), quick: true };
    Some(match stem {
        "add" => binary(add, |a, b| a + b),
        "sub" => binary(sub, |a, b| a - b),
        "mul" => binary(mul, |a, b| a * b),
        "min" => binary(min, |a, b| min(a, b, QUICK)),
        "max" => binary(max, |a, b| max(a, b, QUICK)),
        "min_num" => binary(|a, b, _| min_number(a, b), min_number),
        "max_num" => binary(|a, b, _| max_number(a, b), max_number),
        "fma" => {
            let both = |a: [F16; 2], b: [F16; 2], c: [F16; 2], env| [0, 1].map(|at| fma(a[at], b[at], c[at], env));
            Forms::new::<3>(serial(fma::<F16>), serial(both), fma_to_odd)
        }
        _ => return None,
    })
}

pub fn widen() -> Lanewise {
    rowwise::<f32>(
        serial(convert::<F16, f32>),
        #[inline(always)]
        |x: Operands| {
            let values = x.halves(0);
            Some(Row(for_lanes(|lane| values[lane].to_bits())))
        },
    )
}

pub(super) fn narrow() -> Lanewise {
    rowwise::<F16>(
        serial(convert::<f32, F16>),
        #[inline(always)]
        |x: Operands| Some(x.cpu.narrow_half(&x.floats(0))),
    )
}

/// `a * b + c` in `f32`, rounded again to `f16`.
pub(super) fn fma_and_narrow() -> Lanewise {
    rowwise::<F16>(
        serial(|a: f32, b, c, env| convert::<_, F16>(fma(a, b, c, env), env)),
        #[inline(always)]
        |x: Operands| {
            let (a, b, c) = (x.floats(0), x.floats(1), x.floats(2));
            Some(x.cpu.narrow_half(&for_lanes(|lane| a[lane].mul_add(b[lane], c[lane]))))
        },
    )
}

fn binary(
    general: impl Fn(F16, F16, Env) -> F16 + Copy + Sync + 'static,
    quick: impl Fn(f32, f32) -> f32 + Copy + Sync + 'static,
) -> Forms {
    let both = move |a: [F16; 2], b: [F16; 2], env| [0, 1].map(|at| general(a[at], b[at], env));
    Forms::new::<2>(
        serial(general),
        serial(both),
        #[inline(always)]
        move |a, b, _| quick(a, b),
    )
}

impl Forms {
    fn new<const SOURCES: usize>(
        single: Lanewise,
        paired: Lanewise,
        quick: impl Fn(f32, f32, f32) -> f32 + Copy + Sync + 'static,
    ) -> Self {
        let single = rowwise::<F16>(
            single,
            #[inline(always)]
            move |x: Operands| {
                let (a, b, c) = (x.halves(0), x.halves(1), x.halves(SOURCES - 1));
                let mut results = [0.0; LANES];
                for lane in 0..LANES {
                    results[lane] = quick(a[lane], b[lane], c[lane]);
                }
                Some(x.cpu.narrow_half(&results))
            },
        );
        let paired = rowwise::<[F16; 2]>(
            paired,
            #[inline(always)]
            move |x: Operands| {
                let (a, b) = (x.cpu.widen_halves(x.words(0)), x.cpu.widen_halves(x.words(1)));
                let (c, mut results) = (x.cpu.widen_halves(x.words(SOURCES - 1)), [0.0; 2 * LANES]);
                for at in 0..2 * LANES {
                    results[at] = quick(a[at], b[at], c[at]);
                }
                Some(x.cpu.narrow_halves(&results))
            },
        );
        Self { single, paired }
    }
}

/// `a * b + c` for values of `f16`, rounded to the odd neighbour if inexact, so that only the next rounding counts.
#[inline(always)]
fn fma_to_odd(a: f32, b: f32, c: f32) -> f32 {
    // The product is exact.
    let (sum, error) = two_sum(a * b, c);
    let toward_zero = sum.to_bits().wrapping_sub((sum.to_bits() ^ error.to_bits()) >> 31);
    if error.abs() > 0.0 { f32::from_bits(toward_zero | 1) } else { sum }
}
