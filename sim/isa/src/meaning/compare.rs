//! Vector comparisons.
//!
//! The bits of a predicate say which outcomes pass: less, equal, greater and unordered. So one
//! kernel for each type serves all its predicates. Only the common types of 32 bits have one for each.

use super::vector::{Operations, Trait};
use crate::float::arithmetic::class;
use crate::float::{F16, Float};
use crate::lanes::{Lanewise, Source, vectorized};

pub(super) const FLOAT_PREDICATES: &str = "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt t";
const INTEGER_PREDICATES: &str = "f lt eq le gt ne ge t";

/// A kernel for each of the listed predicates.
macro_rules! each_predicate {
    ($of:ty: $($predicate:literal)*) => { [$(vectorized(fixed::<$of, $predicate>)),*] };
}

pub(super) fn declare(ops: &mut Operations) {
    let singles = each_predicate!(f32: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    for ((predicate, name), single) in (0..).zip(FLOAT_PREDICATES.split(' ')).zip(singles) {
        let mut add = |suffix, lanewise| both_forms(ops, &format!("{name}_{suffix}"), lanewise, &[]);
        add("f16", floats::<F16>(predicate));
        add("f32", single);
        add("f64", floats::<f64>(predicate));
    }
    let words = each_predicate!(i32: 0 1 2 3 4 5 6 7).into_iter().zip(each_predicate!(u32: 0 1 2 3 4 5 6 7));
    for ((predicate, name), (signed, unsigned)) in (0..).zip(INTEGER_PREDICATES.split(' ')).zip(words) {
        let mut add = |suffix, lanewise| both_forms(ops, &format!("{name}_{suffix}"), lanewise, &[]);
        add("i16", integers::<i16>(predicate));
        add("u16", integers::<u16>(predicate));
        add("i32", signed);
        add("u32", unsigned);
        add("i64", integers::<i64>(predicate));
        add("u64", integers::<u64>(predicate));
    }
    for (name, lanewise) in [
        ("class_f16", vectorized(|x: F16, classes: F16| classes.0 >> class(x) & 1 != 0)),
        ("class_f32", vectorized(|x: f32, classes: u32| classes >> class(x) & 1 != 0)),
        ("class_f64", vectorized(|x: f64, classes: u32| classes >> class(x) & 1 != 0)),
    ] {
        both_forms(ops, name, lanewise, &[Trait::KeepsDenormalInputs, Trait::NoOutputModifiers]);
    }
}

/// Declares `v_cmp`, and the `v_cmpx` that writes EXEC.
fn both_forms(ops: &mut Operations, name: &str, lanewise: Lanewise, traits: &[Trait]) {
    for (prefix, form) in [("v_cmp", None), ("v_cmpx", Some(Trait::WritesExec))] {
        let opcode = ops.add(&format!("{prefix}_{name}"), lanewise.clone());
        for added in traits.iter().copied().chain(form) {
            opcode.with(added);
        }
    }
}

fn floats<F: Float + Source>(predicate: u32) -> Lanewise {
    vectorized(move |a: F, b: F| {
        let is_unordered = a.not_a_number() || b.not_a_number();
        passes(if is_unordered { UNORDERED } else { outcome(a.widen(), b.widen()) }, predicate)
    })
}

fn integers<T: PartialOrd + Source + 'static>(predicate: u32) -> Lanewise {
    vectorized(move |a: T, b: T| passes(outcome(a, b), predicate))
}

#[inline(always)]
fn fixed<T: PartialOrd, const PREDICATE: u32>(a: T, b: T) -> bool {
    let holds = match if PREDICATE < 8 { PREDICATE } else { 15 - PREDICATE } {
        0 => false,
        1 => a < b,
        2 => a == b,
        3 => a <= b,
        4 => a > b,
        5 => (a < b) | (a > b),
        6 => a >= b,
        _ => (a <= b) | (a > b),
    };
    holds == (PREDICATE < 8)
}

const UNORDERED: u32 = 3;

/// The position in a predicate of the bit for less, equal or greater.
#[inline(always)]
fn outcome<T: PartialOrd>(a: T, b: T) -> u32 {
    1 + u32::from(a > b) - u32::from(a < b)
}

#[inline(always)]
fn passes(outcome: u32, predicate: u32) -> bool {
    (predicate << (31 - outcome)) >> 31 != 0
}
