//! cuSPARSE over rocSPARSE: the generic interface, the conversions, and the older solvers that programs still use.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

mod absent;
mod blocks;
mod conversions;
mod dense;
mod handle;
mod legacy;
mod lent;
mod limits;
mod matrix;
mod products;
mod solvers;
mod sparse_product;
mod table;
mod types;
mod vectors;
mod widening;

mod prelude {
    pub use shim::prelude::*;
    pub use shim::rocm::Owned;

    pub use crate::dense::{DenseMatrix, DenseVector};
    pub use crate::handle::{ROCSPARSE, Sparse};
    pub use crate::matrix::SparseMatrix;
    pub use crate::types::*;
}

use crate::types::status;
