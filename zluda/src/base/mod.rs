//! What knows no GPU: errors, limits, the log of errors, and threads for jobs.

pub mod error;
pub mod history;
pub mod life;
pub mod limits;
pub mod worker;
