//! Access from one device to the memory of another, or of the host.

use super::current;
use crate::context;
use crate::gpu::{Gpu, driver};
use crate::prelude::*;

fn two_devices(first: CUdevice, second: CUdevice) -> Result<(&'static Gpu, &'static Gpu)> {
    if first == second {
        return Err(CUDA_ERROR_INVALID_DEVICE.into());
    }
    Ok((driver::device(first)?, driver::device(second)?))
}

pub fn cuDeviceCanAccessPeer(out: Out<i32>, ordinal: CUdevice, peer: CUdevice) -> Result {
    out.write(driver::device(ordinal)?.can_access(driver::device(peer)?)?.into())
}

pub fn cuDeviceGetP2PAttribute(
    out: Out<i32>,
    attribute: CUdevice_P2PAttribute,
    from: CUdevice,
    to: CUdevice,
) -> Result {
    let (from, to) = two_devices(from, to)?;
    out.write(match attribute {
        CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED | CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED => {
            from.can_access(to)?.into()
        }
        CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED => from.has_atomics_to(to)?.into(),
        CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK | CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED => 0,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    })
}

/// A link that has atomics has at least those of PCI Express: addition, exchange, and compare and swap.
fn report_atomics(out: Out<u32>, operations: In<CUatomicOperation>, count: u32, link_has_atomics: bool) -> Result {
    const INTEGERS: u32 = CU_ATOMIC_CAPABILITY_SIGNED
        | CU_ATOMIC_CAPABILITY_UNSIGNED
        | CU_ATOMIC_CAPABILITY_SCALAR_32
        | CU_ATOMIC_CAPABILITY_SCALAR_64;
    let operations = operations.list(count as usize)?;
    require(count > 0 && !out.is_null() && operations.iter().all(|&it| it < CU_ATOMIC_OPERATION_MAX))?;
    let native = [CU_ATOMIC_OPERATION_INTEGER_ADD, CU_ATOMIC_OPERATION_EXCHANGE, CU_ATOMIC_OPERATION_CAS];
    out.offer_all(operations.iter().map(|it| if link_has_atomics && native.contains(it) { INTEGERS } else { 0 }));
    Ok(())
}

pub fn cuDeviceGetHostAtomicCapabilities(
    out: Out<u32>,
    operations: In<CUatomicOperation>,
    count: u32,
    ordinal: CUdevice,
) -> Result {
    let device = driver::device(ordinal)?;
    let has_atomics = device.attribute(CU_DEVICE_ATTRIBUTE_ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED)? != 0;
    report_atomics(out, operations, count, has_atomics)
}

pub fn cuDeviceGetP2PAtomicCapabilities(
    out: Out<u32>,
    operations: In<CUatomicOperation>,
    count: u32,
    from: CUdevice,
    to: CUdevice,
) -> Result {
    let (from, to) = two_devices(from, to)?;
    report_atomics(out, operations, count, from.has_atomics_to(to)?)
}

pub fn cuCtxEnablePeerAccess(peer: CUcontext, flags: u32) -> Result {
    require(flags == 0)?;
    let (context, peer) = (current::context()?, context::get(peer)?);
    let grant = context.device.grant_access(peer.device)?;
    let is_new = context.peers.lock().insert(peer.id, grant).is_none();
    if is_new { Ok(()) } else { Err(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED.into()) }
}

pub fn cuCtxDisablePeerAccess(peer: CUcontext) -> Result {
    let was_enabled = current::context()?.peers.lock().remove(&context::get(peer)?.id).is_some();
    if was_enabled { Ok(()) } else { Err(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED.into()) }
}
