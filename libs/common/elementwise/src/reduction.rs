//! Sums and their kin. The order of the terms depends only on the sizes, so a result is the same in every run.

use shim::prelude::*;

use crate::expression::{Axis, Place, axes};
use crate::launch::count;
use crate::view::packed_like;
use crate::{Array, Expression, Int, Precision, Real, Thread, for_each};

/// Enough to fill a GPU.
const WANTED_THREADS: i64 = 1 << 16;
const LEAST_TERMS_OF_A_THREAD: i64 = 16;
const WARP: i64 = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Sum,
    Product,
    /// These two pass over NaN.
    Min,
    Max,
    /// These two give NaN if any term is.
    MinOrNan,
    MaxOrNan,
}

/// A term, from the index of its result and its own index among the terms.
type Term<'a> = &'a dyn for<'t> Fn(&'t Thread, &[Int<'t>], &[Int<'t>]) -> Real<'t>;

#[derive(Clone, Copy)]
struct Plan {
    stream: Stream,
    precision: Precision,
    reduction: Reduction,
    /// Whether the terms of one result are neighbours in memory, so that neighbouring threads should share it.
    are_terms_adjacent: bool,
}

impl Reduction {
    pub fn identity(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Product => 1.0,
            Self::Min | Self::MinOrNan => f64::INFINITY,
            Self::Max | Self::MaxOrNan => f64::NEG_INFINITY,
        }
    }

    pub fn combine<'t>(self, x: Real<'t>, y: Real<'t>) -> Real<'t> {
        match self {
            Self::Sum => x + y,
            Self::Product => x * y,
            Self::Min => x.min(y),
            Self::Max => x.max(y),
            Self::MinOrNan => x.min_or_nan(y),
            Self::MaxOrNan => x.max_or_nan(y),
        }
    }
}

impl Plan {
    /// Gives the results in order, with no gaps.
    fn run(self, results: &[i64], terms: &[i64], term: Term) -> Result<Array> {
        let (result_count, term_count) = (count(results)?.max(1), count(terms)?);
        let wanted = (WANTED_THREADS / result_count).max(if self.are_terms_adjacent { WARP } else { 1 });
        let parts = wanted.min(term_count / LEAST_TERMS_OF_A_THREAD).max(1);
        let shape = self.in_order(count(results)?, parts);
        let partial = Array::packed(self.stream, self.precision.element(), &shape)?;
        for_each(self.stream, &shape, self.precision, |thread, index| {
            let [result, part] = self.in_order(index[0], index[1]);
            let (result, total) = (result.split(results), thread.literal(self.reduction.identity()));
            thread.repeat(part, thread.int(term_count), parts, |number| {
                total.set(self.reduction.combine(total, term(thread, &result, &number.split(terms))));
            });
            thread.store(&partial, index, total);
        })?;
        if parts == 1 {
            return Ok(partial);
        }
        self.run(&[shape.iter().product::<i64>() / parts], &[parts], &|thread, result, part| {
            thread.load(&partial, &self.in_order(result[0], part[0]))
        })
    }

    /// Between the pair of a result and a part, and the order of the threads. It is its own inverse.
    fn in_order<T>(self, first: T, second: T) -> [T; 2] {
        if self.are_terms_adjacent { [first, second] } else { [second, first] }
    }
}

/// For each index within `results`, the sum of a term over each index within `terms`.
pub fn sum_each(stream: Stream, precision: Precision, results: &[i64], terms: &[i64], term: Term) -> Result<Array> {
    let mut sums =
        Plan { stream, precision, reduction: Reduction::Sum, are_terms_adjacent: false }.run(results, terms, term)?;
    sums.view = crate::View::packed(sums.address, sums.element, results);
    Ok(sums)
}

impl Expression {
    /// Reduces it over the axes on which `kept` has 1 and `shape` more. The result repeats along those.
    pub fn reduce(self, stream: Stream, shape: &[i64], kept: &[i64], reduction: Reduction) -> Result<Array> {
        require(shape.len() == kept.len() && shape.iter().zip(kept).all(|(size, kept)| size == kept || *kept == 1))?;
        count(shape)?;
        let reduced: Vec<_> =
            shape.iter().zip(kept).map(|(&size, &kept)| if size == kept { 1 } else { size }).collect();
        let mut strides: Vec<_> = self.strides.iter().map(Vec::as_slice).collect();
        let layout = packed_like(kept, strides.first().copied());
        let terms = axes(&reduced, &strides);
        strides.push(&layout);
        let results = axes(kept, &strides);
        let step = |axes: &[Axis]| axes.last().map_or(u64::MAX, |inner| strides[0][inner.strides_of].unsigned_abs());
        let plan =
            Plan { stream, precision: self.precision, reduction, are_terms_adjacent: step(&terms) < step(&results) };
        let sizes = |axes: &[Axis]| axes.iter().map(|axis| axis.size).collect::<Vec<_>>();
        let mut array = plan.run(&sizes(&results), &sizes(&terms), &|thread, result, term| {
            Place::new(thread, &[&results[..], &terms].concat(), &[result, term].concat()).evaluate(&self)
        })?;
        array.view.strides = layout;
        Ok(array)
    }
}
