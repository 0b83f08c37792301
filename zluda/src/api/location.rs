//! The places in which memory can be.

use crate::gpu::{Gpu, driver};
use crate::prelude::*;

/// The device that a location names, or `None` for the host.
pub fn device_at(location: CUmemLocation) -> Result<Option<&'static Gpu>> {
    match location.r#type {
        CU_MEM_LOCATION_TYPE_DEVICE => driver::device(location.id).map(Some),
        CU_MEM_LOCATION_TYPE_HOST | CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT => Ok(None),
        CU_MEM_LOCATION_TYPE_HOST_NUMA if location.id >= 0 => Ok(None),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

/// For the calls that take only a device, and call a bad one an invalid value.
pub fn device_only(location: CUmemLocation) -> Result<&'static Gpu> {
    device_at(location).ok().flatten().ok_or(CUDA_ERROR_INVALID_VALUE.into())
}
