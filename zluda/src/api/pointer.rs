//! Questions about an address.

use std::sync::atomic::Ordering;

use crate::objects::memory::{Allocation, Backing, find, holding};
use crate::prelude::*;

/// An attribute's value, in the width in which it is stored.
#[derive(Clone, Copy)]
enum Value {
    Narrow(u32),
    Wide(u64),
}

impl Value {
    fn flag(value: bool) -> Self {
        Self::Narrow(value.into())
    }

    fn store(self, out: Out<c_void>) -> Result {
        match self {
            Self::Narrow(value) => out.cast().write(value),
            Self::Wide(value) => out.cast().write(value),
        }
    }
}

/// With no allocation, what `cuPointerGetAttributes` says about pageable memory.
fn value(of: Option<&Allocation>, attribute: CUpointer_attribute, address: u64) -> Result<Value> {
    let wide = |get: &dyn Fn(&Allocation) -> u64| Value::Wide(of.map_or(0, get));
    let backing = of.map(|allocation| &allocation.backing);
    Ok(match attribute {
        CU_POINTER_ATTRIBUTE_CONTEXT => wide(&|it| it.owner.as_ref().map_or(0, |owner| owner.handle.0 as u64)),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE => Value::Narrow(match of.map(Allocation::host_flags) {
            None => 0,
            Some(None) => CU_MEMORYTYPE_DEVICE.0,
            Some(Some(_)) => CU_MEMORYTYPE_HOST.0,
        }),
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER => wide(&|it| it.on_device(address)),
        CU_POINTER_ATTRIBUTE_HOST_POINTER => Value::Wide(of.map_or(address, |it| it.on_host(address).unwrap_or(0))),
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS => Value::flag(of.is_some_and(Allocation::syncs_copies)),
        CU_POINTER_ATTRIBUTE_BUFFER_ID | CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID => wide(&|it| it.id),
        CU_POINTER_ATTRIBUTE_IS_MANAGED => Value::flag(of.is_some_and(|it| it.hints().is_some())),
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => {
            Value::Narrow(of.map_or(CU_DEVICE_INVALID, |it| it.device.ordinal) as u32)
        }
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE => Value::flag(matches!(backing, Some(Backing::Device(_)))),
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR => wide(&|it| it.whole_range().0),
        CU_POINTER_ATTRIBUTE_RANGE_SIZE => wide(&|it| it.whole_range().1 as u64),
        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR => wide(&|it| it.address),
        CU_POINTER_ATTRIBUTE_MAPPING_SIZE => wide(&|it| it.size as u64),
        CU_POINTER_ATTRIBUTE_MAPPED => Value::flag(of.is_some()),
        CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES => Value::Wide(match backing {
            Some(Backing::Mapped(mapped)) => mapped.memory.properties.requestedHandleTypes.0.into(),
            Some(Backing::Pooled(lease)) => lease.pool.handle_types.0.into(),
            _ => 0,
        }),
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS => Value::Narrow(match (of, backing) {
            (Some(it), Some(Backing::Mapped(mapped))) => mapped.access(it.device).0,
            (Some(_), _) => CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE,
            (None, _) => CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE,
        }),
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => Value::Wide(match backing {
            Some(Backing::Pooled(lease)) => lease.pool.handle.0 as u64,
            _ => 0,
        }),
        CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE | CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE => {
            Value::flag(false)
        }
        CU_POINTER_ATTRIBUTE_P2P_TOKENS => return Err(Error::unsupported("a token for GPUDirect")),
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    })
}

pub fn cuPointerGetAttribute(out: Out<c_void>, attribute: CUpointer_attribute, address: CUdeviceptr) -> Result {
    let allocation = holding(address)?;
    require(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation.is_host_visible())?;
    value(Some(&allocation), attribute, address)?.store(out)
}

pub fn cuPointerGetAttributes(
    count: u32,
    attributes: Out<CUpointer_attribute>,
    outs: Out<*mut c_void>,
    address: CUdeviceptr,
) -> Result {
    require(count > 0)?;
    let allocation = find(address);
    (0..count as usize).try_for_each(|index| {
        // SAFETY: it is within the program's argument.
        let out = unsafe { Out::new(outs.at(index).read()?) };
        value(allocation.as_deref(), attributes.at(index).read()?, address)?.store(out)
    })
}

pub fn cuPointerSetAttribute(value: In<c_void>, attribute: CUpointer_attribute, address: CUdeviceptr) -> Result {
    let allocation = holding(address)?;
    require(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)?;
    allocation.syncs_copies.store(value.cast::<u32>().read()? != 0, Ordering::Relaxed);
    Ok(())
}
