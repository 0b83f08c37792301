//! cuDNN. Convolution and batch normalisation are MIOpen's, and products of matrices rocBLAS's. The other layers are
//! kernels of our own, which [`elementwise`] writes for any type and layout.
//!
//! MIOpen takes packed tensors and does not blend. [`staging`] makes up the difference.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

/// Exports the functions that create and destroy a descriptor. It holds nothing until it is set.
macro_rules! life_cycle {
    ($type:ty: $create:ident, $destroy:ident) => {
        exports! {
            fn $create(out: Out<Descriptor<$type>>) {
                Handle::<Option<$type>>::create(out.cast(), None)
            }

            fn $destroy(descriptor: Descriptor<$type>) {
                descriptor.0.destroy_if_any()
            }
        }
    };
}

mod absent;
mod activation;
mod arithmetic;
mod backend;
mod convolution;
mod ctc;
mod dropout;
mod handle;
mod limits;
mod miopen;
mod normalisation;
mod output;
mod pooling;
mod product;
mod reduction;
mod rnn;
mod spatial_transformer;
mod staging;
mod statistics;
mod tensor;
mod window;

mod prelude {
    pub use elementwise::*;
    pub use shim::prelude::*;
    pub use shim::rocm::Owned;

    pub use crate::handle::{Descriptor, Dnn};
    pub use crate::miopen::MIOPEN;
    pub use crate::output::{Blend, Given, Output};
    pub use crate::staging::Staging;
    pub use crate::tensor::*;
    pub use crate::window::{Window, are_within};
}

use crate::handle::status;
