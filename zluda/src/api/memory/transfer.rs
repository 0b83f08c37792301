//! Checking a copy. All but the plainest are first written as a `CUDA_MEMCPY3D`, which is checked in one place.

use hip::{HostSpan, Span};

use crate::api::current;
use crate::graph::{CopyNode, Intake, Submit, Work};
use crate::objects::image::array_memory;
use crate::objects::memory;
use crate::objects::memory::{Allocation, Backing};
use crate::objects::stream::Stream;
use crate::ops::copy::{Side, Transfer, span};
use crate::prelude::*;

/// One side of a `CUDA_MEMCPY3D`.
struct Given {
    kind: CUmemorytype,
    host: u64,
    device: CUdeviceptr,
    array: CUarray,
    origin: [usize; 3],
    pitch: usize,
    height: usize,
}

#[inline]
fn side(given: Given, extent: [usize; 3]) -> Result<Side<'static>> {
    let is_unnamed = extent == [0; 3] && given.array == CUarray::NULL;
    let array = (given.kind == CU_MEMORYTYPE_ARRAY && !is_unnamed).then(|| array_memory(given.array)).transpose()?;
    if extent == [0; 3] {
        return Ok(Side::default());
    }
    let fits = |axis: usize, limit: usize| given.origin[axis].saturating_add(extent[axis]) <= limit;
    let (base, pitches) = if let Some(array) = array {
        require((0..3).all(|axis| fits(axis, array.extent[axis])))?;
        (array.address, [array.pitch, array.slice_pitch])
    } else {
        require((CU_MEMORYTYPE_HOST..=CU_MEMORYTYPE_UNIFIED).contains(&given.kind))?;
        let base = if given.kind == CU_MEMORYTYPE_HOST { given.host } else { given.device };
        // In virtual memory, NVIDIA's driver takes x as part of the address.
        let is_virtual =
            |it: &Arc<Allocation>| matches!(it.backing, Backing::Pooled(_) | Backing::Mapped(_) | Backing::Graph);
        let may_start_anywhere = || extent[0] <= given.pitch && memory::peek(base, is_virtual) == Some(true);
        require(extent[1] == 1 && extent[2] == 1 || fits(0, given.pitch) || may_start_anywhere())?;
        require(extent[2] == 1 || fits(1, given.height))?;
        (base, [given.pitch, given.pitch.saturating_mul(given.height)])
    };
    let [x, y, z] = given.origin;
    let offset = span([x, y.saturating_add(1), z.saturating_add(1)], pitches)?;
    let (address, size) = (base.saturating_add(offset as u64), span(extent, pitches)?);
    require(base != 0 && address.checked_add(size as u64).is_some())?;

    // SAFETY: the side is given out only if an array or an allocation holds the range, and freeing those waits for the
    // work. Any other memory is the host's, which the program promises.
    let (whole, on_host) = (unsafe { Span::new(address, size) }, |address| unsafe { HostSpan::new(address, size) });
    let side = Side { span: whole, pitches, ..Side::default() };
    if let Some(array) = array {
        return Ok(Side { device: Some(array.device), is_private_to_device: true, ..side });
    }
    let describe = |allocation: &Arc<Allocation>| {
        let side = Side {
            device: Some(allocation.device),
            on_host: allocation.on_host(address).map(on_host),
            is_private_to_device: !allocation.is_host_visible() && !allocation.syncs_copies(),
            spans_mappings: address + size as u64 > allocation.end(),
            ..side
        };
        (side, side.spans_mappings || matches!(allocation.backing, Backing::Mapped(_)))
    };
    match memory::peek(address, describe) {
        Some((side, needs_check)) if needs_check => memory::find_range(address, size).map(|_| side),
        Some((side, _)) => Ok(side),
        None => {
            let starts_in_allocation = offset > 0 && memory::find(base).is_some();
            require(given.kind != CU_MEMORYTYPE_DEVICE && !starts_in_allocation)?;
            Ok(Side { on_host: Some(on_host(address)), ..side })
        }
    }
}

/// A copy of nothing is valid whatever its addresses.
#[inline]
pub fn check(copy: &CUDA_MEMCPY3D) -> Result<Transfer<'static>> {
    let extent = [copy.WidthInBytes, copy.Height, copy.Depth];
    let extent = if extent.contains(&0) { [0; 3] } else { extent };
    let source = Given {
        kind: copy.srcMemoryType,
        host: copy.srcHost as u64,
        device: copy.srcDevice,
        array: copy.srcArray,
        origin: [copy.srcXInBytes, copy.srcY, copy.srcZ],
        pitch: copy.srcPitch,
        height: copy.srcHeight,
    };
    let target = Given {
        kind: copy.dstMemoryType,
        host: copy.dstHost as u64,
        device: copy.dstDevice,
        array: copy.dstArray,
        origin: [copy.dstXInBytes, copy.dstY, copy.dstZ],
        pitch: copy.dstPitch,
        height: copy.dstHeight,
    };
    Ok(Transfer { source: side(source, extent)?, target: side(target, extent)?, extent })
}

/// What a copy without a stream does: it waits, unless both sides are device memory.
pub fn run(copy: &CUDA_MEMCPY3D) -> Result {
    let (stream, transfer) = (current::default_stream()?, check(copy)?);
    if transfer.is_empty() {
        return Ok(());
    }
    if transfer.is_on_host() {
        transfer.enqueue_and_take_part(&mut stream.lane()?)?;
    } else {
        transfer.enqueue(&mut stream.lane()?)?;
    }
    if transfer.source.is_private_to_device && transfer.target.is_private_to_device && !stream.context.syncs_copies() {
        return Ok(());
    }
    stream.synchronize()
}

/// What a copy with a stream does. It is done with pageable memory when it returns.
#[inline]
pub fn submit(copy: &CUDA_MEMCPY3D, stream: &Stream) -> Result {
    let transfer = check(copy)?;
    if transfer.is_empty() {
        return Ok(());
    }
    match stream.open()? {
        Intake::Capture(recorder) => recorder.add(Work::Copy(Arc::new(CopyNode { transfer, given: *copy }))),
        Intake::Live(mut lane) if transfer.is_small_upload() => transfer.upload(&mut lane),
        Intake::Live(mut lane) => transfer.enqueue(&mut lane),
    }
}

/// A peer copy without a stream is ordered against all work of both contexts, before and after.
pub fn run_between(copy: &CUDA_MEMCPY3D, contexts: [CUcontext; 2]) -> Result {
    let stream = current::default_stream()?;
    let contexts = contexts.into_iter().map(current::context_or_current).collect::<Result<Vec<_>>>()?;
    if contexts.iter().all(|context| context.id == stream.context.id) {
        return run(copy);
    }
    contexts.iter().try_for_each(|context| context.queues.wait())?;
    run(copy)?;
    stream.synchronize()
}
