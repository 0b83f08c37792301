//! What the suite and the benchmark of ray traversal share: a GPU that traces rays, and a little geometry.

pub mod device;
pub mod mesh;
pub mod vector;
