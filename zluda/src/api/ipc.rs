//! Memory and events that processes share.

use super::current;
use crate::context::Context;
use crate::objects::event::{Event, Record};
use crate::objects::memory::{Backing, Origin, holding, ipc};
use crate::prelude::*;

pub fn cuIpcGetMemHandle(out: Out<CUipcMemHandle>, address: CUdeviceptr) -> Result {
    out.check()?;
    match &holding(address)?.backing {
        Backing::Device(buffer) => out.cast().write(ipc::export(buffer)?),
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
    let event = Event::get(handle)?;
    if !event.options.interprocess {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    out.cast().write(event.hip.export()?)
}

pub fn cuIpcOpenEventHandle(out: Out<CUevent>, handle: CUipcEventHandle) -> Result {
    let context = current::context()?;
    let handle = hip::IpcHandle(handle.reserved.map(|byte| byte as u8));
    require(!out.is_null() && handle.0 != [0; 64])?;
    // SAFETY: the program promises a handle from `cuIpcGetEventHandle`.
    let hip = unsafe { hip::Event::import(context.device.hip, handle) }?;
    let options = hip::EventOptions { interprocess: true, ..Default::default() };
    out.write(Event::create(context, hip, options, Record::Queued)?)
}
