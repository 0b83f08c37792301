//! Deprecated device management.

use crate::api::device::cuDeviceGetAttribute;
use crate::prelude::*;

pub fn cuDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, ordinal: CUdevice) -> Result {
    cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal)?;
    cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal)
}

/// The structure's fields are the first attributes, in order.
pub fn cuDeviceGetProperties(out: Out<CUdevprop>, ordinal: CUdevice) -> Result {
    (0..size_of::<CUdevprop>() / size_of::<i32>())
        .try_for_each(|field| cuDeviceGetAttribute(out.cast().at(field), CUdevice_attribute(field as u32 + 1), ordinal))
}
