//! The system's clock.

use std::sync::LazyLock;
use std::time::Instant;

/// In nanoseconds. It is never 0, which HIP takes for "not recorded".
pub fn timestamp() -> u64 {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    STARTED.elapsed().as_nanos() as u64 + 1
}
