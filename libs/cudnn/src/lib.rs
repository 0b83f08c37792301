//! cuDNN over MIOpen: convolution, by the older calls and the backend's descriptors; activation, pooling, softmax and
//! batch normalisation; and arithmetic on tensors.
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
mod handle;
mod limits;
mod miopen;
mod normalisation;
mod pooling;
mod staging;
mod tensor;

mod prelude {
    pub use shim::prelude::*;
    pub use shim::rocm::Owned;

    pub use crate::handle::{Descriptor, Dnn};
    pub use crate::miopen::MIOPEN;
    pub use crate::staging::{Blend, Staging};
    pub use crate::tensor::*;
}

use crate::handle::status;
