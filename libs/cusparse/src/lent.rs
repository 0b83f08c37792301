//! rocSPARSE's descriptors of sparse matrices, kept from one product to the next.
//!
//! From ROCm 7 on, destroying one waits for the whole device. A product must not wait, and may be part of a capture.

use parking_lot::Mutex;

use crate::prelude::*;

/// With more than this, all are destroyed together, at the price of one wait.
const MOST_KEPT: usize = 1024;

static KEPT: Mutex<Vec<(SparseMatrix, Owned)>> = Mutex::new(Vec::new());

/// Lends `work` a descriptor of the matrix that no other thread has. `work` must leave no analysis in it.
pub fn with_descriptor<T>(matrix: SparseMatrix, stream: Stream, work: impl FnOnce(Raw) -> Result<T>) -> Result<T> {
    let descriptor = take(&matrix).map_or_else(|| matrix.describe(), Ok)?;
    let result = work(descriptor.raw);
    let mut kept = KEPT.lock();
    let is_full = kept.len() >= MOST_KEPT && stream.is_capturing().is_ok_and(|is_capturing| !is_capturing);
    let _old = is_full.then(|| std::mem::take(&mut *kept));
    kept.push((matrix, descriptor));
    drop(kept);
    result
}

fn take(matrix: &SparseMatrix) -> Option<Owned> {
    let mut kept = KEPT.lock();
    let place = kept.iter().rposition(|(described, _)| described == matrix)?;
    Some(kept.remove(place).1)
}
