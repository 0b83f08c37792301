//! The form in which batches give their attributes.

use crate::prelude::*;

/// One value for each of `count` items, from runs that share a value and the index at which each run starts.
pub fn spread<T: Copy>(values: Out<T>, starts: Out<usize>, runs: usize, count: usize) -> Result<Vec<T>> {
    require((1..=count).contains(&runs))?;
    let (values, starts) = (values.list(runs)?, starts.list(runs)?);
    require(starts[0] == 0 && starts.is_sorted_by(|a, b| a < b) && starts[runs - 1] < count)?;
    Ok((0..count).map(|item| values[starts.partition_point(|&start| start <= item) - 1]).collect())
}
