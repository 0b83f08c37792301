//! The memory that graphs use on a device.

use crate::context;
use crate::gpu::driver;
use crate::objects::memory;
use crate::objects::memory::GRAPH_MEMORY;
use crate::prelude::*;

pub fn cuDeviceGetGraphMemAttribute(ordinal: CUdevice, attribute: CUgraphMem_attribute, out: Out<c_void>) -> Result {
    let counts = GRAPH_MEMORY.of(driver::device(ordinal)?).lock();
    out.cast().write(match attribute {
        CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT | CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT => counts.used,
        CU_GRAPH_MEM_ATTR_USED_MEM_HIGH => counts.used_high,
        CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH => counts.reserved_high,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    })
}

pub fn cuDeviceSetGraphMemAttribute(ordinal: CUdevice, attribute: CUgraphMem_attribute, value: Out<c_void>) -> Result {
    let mut counts = GRAPH_MEMORY.of(driver::device(ordinal)?).lock();
    match (attribute, value.cast::<u64>().read()?) {
        (CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, 0) => counts.used_high = counts.used,
        (CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, 0) => counts.reserved_high = counts.used,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
    Ok(())
}

/// That of small allocations stays until their graphs are gone, and then is in the device's cache.
pub fn cuDeviceGraphMemTrim(ordinal: CUdevice) -> Result {
    let device = driver::device(ordinal)?;
    memory::trim_graph_memory(device);
    if context::is_idle(device) {
        device.allocators.flush();
    }
    Ok(())
}
