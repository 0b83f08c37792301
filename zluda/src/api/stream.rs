//! Stream management.

use std::sync::atomic::Ordering;

use super::event::capture_as_node;
use super::{callback, current, thread};
use crate::context::ContextCell;
use crate::context::{GREATEST_PRIORITY, LEAST_PRIORITY, Role, attribute_value};
use crate::graph::{Submit, Work, wait_for_event};
use crate::objects::event::Event;
use crate::objects::stream::{STREAMS, Stream};
use crate::ops::host::call_back;
use crate::prelude::*;

pub fn cuStreamCreateWithPriority(out: Out<CUstream>, flags: u32, priority: i32) -> Result {
    create_stream(out, &*current::cell()?, flags, priority)
}

pub fn create_stream(out: Out<CUstream>, cell: &ContextCell, flags: u32, priority: i32) -> Result {
    let (context, queues) = cell.context_and_queues()?;
    require(!out.is_null() && flags <= CU_STREAM_NON_BLOCKING)?;
    let role = if flags == CU_STREAM_NON_BLOCKING { Role::NonBlocking } else { Role::Blocking };
    let stream = Stream::new(context, queues, role, priority.clamp(GREATEST_PRIORITY, LEAST_PRIORITY));
    let created = STREAMS.insert(|handle| {
        out.offer(handle);
        stream
    });
    created.map(drop)
}

pub fn cuStreamCreate(out: Out<CUstream>, flags: u32) -> Result {
    cuStreamCreateWithPriority(out, flags, LEAST_PRIORITY)
}

pub fn cuStreamDestroy_v2(handle: CUstream) -> Result {
    STREAMS.remove(handle)?;
    thread::with(|state| state.recent_streams.clear());
    Ok(())
}

pub use cuStreamDestroy_v2 as cuStreamDestroy;

pub fn cuStreamSynchronize(handle: CUstream) -> Result {
    current::stream(handle)?.synchronize()
}

pub fn cuStreamQuery(handle: CUstream) -> Result {
    if current::stream(handle)?.is_idle()? { Ok(()) } else { Err(CUDA_ERROR_NOT_READY.into()) }
}

pub fn cuStreamGetFlags(handle: CUstream, out: Out<u32>) -> Result {
    out.write(if current::stream(handle)?.role == Role::NonBlocking {
        CU_STREAM_NON_BLOCKING
    } else {
        CU_STREAM_DEFAULT
    })
}

pub fn cuStreamGetPriority(handle: CUstream, out: Out<i32>) -> Result {
    out.write(current::stream(handle)?.priority.load(Ordering::Relaxed))
}

pub fn cuStreamGetId(handle: CUstream, out: Out<u64>) -> Result {
    out.write(current::stream(handle)?.id)
}

pub fn cuStreamGetDevice(handle: CUstream, out: Out<CUdevice>) -> Result {
    out.write(current::stream(handle)?.context.device.ordinal)
}

/// For a stream of a green context, it gives that as a `CUcontext`.
pub fn cuStreamGetCtx(handle: CUstream, out: Out<CUcontext>) -> Result {
    let stream = current::stream(handle)?;
    out.write(stream.queues.green.as_ref().map_or(stream.context.handle, |green| green.handle))
}

pub fn cuStreamGetCtx_v2(handle: CUstream, out: Out<CUcontext>, green: Out<CUgreenCtx>) -> Result {
    let stream = current::stream(handle)?;
    require(!out.is_null() || !green.is_null())?;
    out.offer(stream.context.handle);
    green.offer(stream.queues.green.as_ref().map_or(CUgreenCtx::NULL, |green| CUgreenCtx(green.handle.0)));
    Ok(())
}

pub fn cuStreamGetGreenCtx(handle: CUstream, out: Out<CUgreenCtx>) -> Result {
    cuStreamGetCtx_v2(handle, Out::NULL, out)
}

pub fn cuStreamWaitEvent(stream: CUstream, handle: CUevent, flags: u32) -> Result {
    let (stream, event) = (current::stream(stream)?, Event::get(handle)?);
    if flags == CU_EVENT_WAIT_EXTERNAL {
        return capture_as_node(&stream, Work::Wait(event));
    }
    require(flags == CU_EVENT_WAIT_DEFAULT)?;
    wait_for_event(&stream, &event)
}

pub fn cuStreamAddCallback(handle: CUstream, callback: CUstreamCallback, data: Out<c_void>, flags: u32) -> Result {
    let stream = current::stream(handle)?;
    let callback = callback.filter(|_| flags == 0).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    let data = data.address();
    // SAFETY: the program has given the function for this call.
    let call = move |status| callback::as_host_function(|| unsafe { callback(handle, status, data as _) });
    call_back(&mut stream.lane()?, call);
    Ok(())
}

const OF_STREAMS: &[CUlaunchAttributeID] = &[
    CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW,
    CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
    CU_LAUNCH_ATTRIBUTE_PRIORITY,
    CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
    CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN,
    CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING,
];

/// The first 32 bits, which are the whole of most values.
pub fn attribute_number(value: CUlaunchAttributeValue) -> i32 {
    // SAFETY: the union is plain data.
    unsafe { value.priority }
}

pub fn cuStreamGetAttribute(handle: CUstream, id: CUlaunchAttributeID, out: Out<CUlaunchAttributeValue>) -> Result {
    let stream = current::stream(handle)?;
    require(OF_STREAMS.contains(&id))?;
    let is_priority = id == CU_LAUNCH_ATTRIBUTE_PRIORITY;
    out.write(if is_priority {
        attribute_value(stream.priority.load(Ordering::Relaxed))
    } else {
        stream.attributes.lock().get(id)
    })
}

pub fn cuStreamSetAttribute(handle: CUstream, id: CUlaunchAttributeID, value: In<CUlaunchAttributeValue>) -> Result {
    let (stream, value) = (current::stream(handle)?, value.read()?);
    require(OF_STREAMS.contains(&id))?;
    let number = attribute_number(value);
    match id {
        CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY => {
            let policy = CUsynchronizationPolicy(number as u32);
            require(policy.name().is_some())?;
            stream.attributes.lock().synchronization_policy = policy;
        }
        // It counts from the stream's next channel on.
        CU_LAUNCH_ATTRIBUTE_PRIORITY => {
            stream.priority.store(number.clamp(GREATEST_PRIORITY, LEAST_PRIORITY), Ordering::Relaxed)
        }
        _ => {}
    }
    stream.attributes.lock().set(id, value);
    Ok(())
}

pub fn cuStreamCopyAttributes(target: CUstream, source: CUstream) -> Result {
    let (target, source) = (current::stream(target)?, current::stream(source)?);
    require(target.context.id == source.context.id)?;
    let attributes = source.attributes.lock().clone();
    *target.attributes.lock() = attributes;
    target.priority.store(source.priority.load(Ordering::Relaxed), Ordering::Relaxed);
    Ok(())
}
