//! Memory and events that processes share.

use super::current;
use crate::context::Context;
use crate::objects::event::Event;
use crate::objects::memory::{Backing, Origin, holding, ipc};
use crate::objects::shared_event::SharedEvent;
use crate::prelude::*;

pub fn cuIpcGetMemHandle(out: Out<CUipcMemHandle>, address: CUdeviceptr) -> Result {
    out.check()?;
    let allocation = holding(address)?;
    match &allocation.backing {
        Backing::Device(buffer) => out.cast().write(ipc::export(buffer, allocation.size)?),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

pub fn cuIpcOpenMemHandle_v2(out: Out<CUdeviceptr>, handle: CUipcMemHandle, flags: u32) -> Result {
    let context = current::context()?;
    require(!out.is_null() && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)?;
    out.write(open_shared(context, handle.reserved.map(|byte| byte as u8), Origin::Allocation)?)
}

pub use cuIpcOpenMemHandle_v2 as cuIpcOpenMemHandle;

pub fn cuIpcCloseMemHandle(address: CUdeviceptr) -> Result {
    ipc::close(address)
}

/// Opens another process's memory in a context.
pub fn open_shared(context: Arc<Context>, handle: [u8; 64], origin: Origin) -> Result<u64> {
    let device = context.device.hip;
    // SAFETY: `ipc::open` passes on only a handle that bears the mark of an export.
    ipc::open(context, handle, origin, |handle| unsafe { hip::Imported::open(device, handle) })
}

pub fn cuIpcGetEventHandle(out: Out<CUipcEventHandle>, handle: CUevent) -> Result {
    require(handle != CUevent::NULL)?;
    out.cast().write(Event::get(handle)?.shared.as_ref().ok_or(CUDA_ERROR_INVALID_HANDLE)?.handle())
}

pub fn cuIpcOpenEventHandle(out: Out<CUevent>, handle: CUipcEventHandle) -> Result {
    let context = current::context()?;
    out.check()?;
    let word = |index: usize| u64::from_ne_bytes(std::array::from_fn(|byte| handle.reserved[8 * index + byte] as u8));
    let shared = SharedEvent::open(std::array::from_fn(word))?;
    out.write(Event::create(context, CU_EVENT_DISABLE_TIMING, Some(shared))?)
}
