//! Convolution as plain sums, for what MIOpen lacks: doubles, integers, mixed types, one axis, and uneven padding.

use super::{Geometry, Pass, Problem, W, X, Y};
use crate::prelude::*;

impl Problem {
    /// Gives the output in the order N, C, H, W, with no gaps.
    pub(super) fn sum_directly(&self, stream: Stream, views: &[View; 3]) -> Result<Array> {
        let ([x, w, y], groups) = (self.tensors.each_ref().map(|it| &it.shape[..]), self.geometry.groups);
        let (filters, channels) = (w[0] / groups, w[1]);
        let is_narrow = |view: &View| matches!(view.element, CUDA_R_32F | CUDA_R_16F | CUDA_R_16BF);
        let precision = if views.iter().all(is_narrow) { Precision::Single } else { Precision::Double };
        let (results, terms) = match self.pass {
            Pass::Forward => ([&[y[0], groups, filters], &y[2..]].concat(), [&[channels], &w[2..]].concat()),
            Pass::BackwardData => ([&[x[0], groups, channels], &x[2..]].concat(), [&[filters], &w[2..]].concat()),
            Pass::BackwardFilter => ([&[groups, filters, channels], &w[2..]].concat(), [&[y[0]], &y[2..]].concat()),
        };
        let mut sums = sum_each(stream, precision, &results, &terms, &|thread, result, term| {
            let ([image, group, filter, channel], tap) = match self.pass {
                Pass::Forward => ([result[0], result[1], result[2], term[0]], &term[1..]),
                Pass::BackwardData => ([result[0], result[1], term[0], result[2]], &term[1..]),
                Pass::BackwardFilter => ([term[0], result[0], result[1], result[2]], &result[3..]),
            };
            let (source, target, is_inside) = match self.pass {
                Pass::Forward => self.geometry.seen_from_target(&result[3..], tap, x),
                Pass::BackwardData => self.geometry.seen_from_source(&result[3..], tap, y),
                Pass::BackwardFilter => self.geometry.seen_from_target(&term[1..], tap, x),
            };
            let filter = group * filters + filter;
            let indices = [
                (X, [image, group * channels + channel], &source[..]),
                (W, [filter, channel], tap),
                (Y, [image, filter], &target),
            ];
            let [first, second, _] = self.pass.roles().map(|role| &indices[role]);
            let load = |(role, outer, inner): &(usize, [Int; 2], &[Int])| {
                thread.load(&views[*role], &[outer, *inner].concat())
            };
            thread.if_else(is_inside, || load(first) * load(second), 0.0)
        })?;
        sums.view = View::packed(sums.address, sums.element, &self.output().shape);
        Ok(sums)
    }
}

/// The place in X and the place in Y that a tap of the filter joins, and whether both exist.
type Pair<'t> = (Vec<Int<'t>>, Vec<Int<'t>>, Flag<'t>);

impl Geometry {
    fn seen_from_target<'t>(&self, target: &[Int<'t>], tap: &[Int<'t>], x: &[i64]) -> Pair<'t> {
        let source = self.window.source(target, tap);
        let is_inside = are_within(&source, &x[2..]);
        (source, target.into(), is_inside)
    }

    fn seen_from_source<'t>(&self, source: &[Int<'t>], tap: &[Int<'t>], y: &[i64]) -> Pair<'t> {
        let target = self.window.target(source, tap);
        let is_inside = are_within(&target, &y[2..]);
        (source.into(), target, is_inside)
    }
}
