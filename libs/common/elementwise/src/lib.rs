//! Arithmetic on strided arrays: the scaling, blending, reductions and small layers that NVIDIA's libraries offer around
//! their real work, and ROCm's do not.
//!
//! An [`Expression`] gives each element of an array from the same element of others. For anything else, [`for_each`] takes
//! the work of one [`Thread`]. Both become PTX, which the driver compiles and caches like any program's. Addresses, sizes
//! and numbers are parameters, so the text depends only on the form of the work and on its types.

mod expression;
#[cfg(test)]
mod filetests;
mod functions;
mod launch;
mod reduction;
mod thread;
mod values;
mod view;

pub use crate::expression::Expression;
pub use crate::launch::{BLOCK, for_each};
pub use crate::reduction::{Reduction, sum_each};
pub use crate::thread::{Precision, Thread};
pub use crate::values::{Flag, Int, Real};
pub use crate::view::{Array, View};
