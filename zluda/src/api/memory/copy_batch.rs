//! Batches of copies. A batch is checked as a whole before any of it is queued.

use super::copy_linear::{any, range};
use super::runs::spread;
use super::transfer;
use crate::api::current;
use crate::graph::Submit;
use crate::objects::image::array_memory;
use crate::objects::stream::Stream;
use crate::prelude::*;

/// `failed` gets the index of the copy that is wrong.
fn submit(
    stream: &Stream,
    count: usize,
    failed: Out<usize>,
    describe: impl Fn(usize) -> Result<(CUDA_MEMCPY3D, CUmemcpySrcAccessOrder)>,
) -> Result {
    let check = |index| {
        let (copy, order) = describe(index)?;
        require((CU_MEMCPY_SRC_ACCESS_ORDER_STREAM..=CU_MEMCPY_SRC_ACCESS_ORDER_ANY).contains(&order))?;
        transfer::check(&copy).map(|transfer| (transfer, order))
    };
    require(count > 0)?;
    let batch =
        (0..count).map(|index| check(index).inspect_err(|_| failed.offer(index))).collect::<Result<Vec<_>>>()?;
    let mut lane = stream.lane()?;
    batch.iter().try_for_each(|(transfer, _)| transfer.enqueue(&mut lane))?;
    let is_due_now = batch.iter().any(|(_, order)| *order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL);
    if is_due_now { lane.drain() } else { Ok(()) }
}

pub fn cuMemcpyBatchAsync(
    targets: Out<CUdeviceptr>,
    sources: Out<CUdeviceptr>,
    sizes: Out<usize>,
    count: usize,
    attributes: Out<CUmemcpyAttributes>,
    starts: Out<usize>,
    attribute_count: usize,
    failed: Out<usize>,
    stream: CUstream,
) -> Result {
    failed.offer(usize::MAX);
    let (stream, attributes) =
        (current::stream_not_legacy(stream)?, spread(attributes, starts, attribute_count, count)?);
    submit(&stream, count, failed, |index| {
        let (target, source) = (targets.at(index).read()?, sources.at(index).read()?);
        Ok((range(any(target), any(source), sizes.at(index).read()?), attributes[index].srcAccessOrder))
    })
}

pub fn cuMemcpyBatchAsync_v2(
    targets: Out<CUdeviceptr>,
    sources: Out<CUdeviceptr>,
    sizes: Out<usize>,
    count: usize,
    attributes: Out<CUmemcpyAttributes>,
    starts: Out<usize>,
    attribute_count: usize,
    stream: CUstream,
) -> Result {
    require(stream != CUstream::NULL)?;
    cuMemcpyBatchAsync(targets, sources, sizes, count, attributes, starts, attribute_count, Out::NULL, stream)
}

/// An operand in the terms of a `CUDA_MEMCPY3D`, with widths still in elements.
#[derive(Default)]
struct Operand {
    kind: CUmemorytype,
    address: CUdeviceptr,
    array: CUarray,
    origin: CUoffset3D,
    row_length: usize,
    height: usize,
    element_size: Option<usize>,
}

fn operand(given: CUmemcpy3DOperand, extent: CUextent3D) -> Result<Operand> {
    // SAFETY: the union is plain data.
    let (pointer, array) = unsafe { (given.op.ptr, given.op.array) };
    let or_tight = |given: usize, tight: usize| if given == 0 { tight } else { given };
    match given.r#type {
        CU_MEMCPY_OPERAND_TYPE_POINTER => Ok(Operand {
            kind: CU_MEMORYTYPE_UNIFIED,
            address: pointer.ptr,
            row_length: or_tight(pointer.rowLength, extent.width),
            height: or_tight(pointer.layerHeight, extent.height),
            ..Default::default()
        }),
        CU_MEMCPY_OPERAND_TYPE_ARRAY => Ok(Operand {
            kind: CU_MEMORYTYPE_ARRAY,
            array: array.array,
            origin: array.offset,
            element_size: Some(array_memory(array.array)?.element_size),
            ..Default::default()
        }),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

fn describe_box(given: CUDA_MEMCPY3D_BATCH_OP) -> Result<CUDA_MEMCPY3D> {
    let (source, target, extent) = (operand(given.src, given.extent)?, operand(given.dst, given.extent)?, given.extent);
    let element_size = source.element_size.or(target.element_size).unwrap_or(1);
    require(target.element_size.is_none_or(|size| size == element_size))?;
    require(extent.width > 0 && extent.height > 0 && extent.depth > 0)?;
    let bytes = |elements: usize| elements.saturating_mul(element_size);
    Ok(CUDA_MEMCPY3D {
        srcMemoryType: source.kind,
        srcDevice: source.address,
        srcArray: source.array,
        srcXInBytes: bytes(source.origin.x),
        srcY: source.origin.y,
        srcZ: source.origin.z,
        srcPitch: bytes(source.row_length),
        srcHeight: source.height,
        dstMemoryType: target.kind,
        dstDevice: target.address,
        dstArray: target.array,
        dstXInBytes: bytes(target.origin.x),
        dstY: target.origin.y,
        dstZ: target.origin.z,
        dstPitch: bytes(target.row_length),
        dstHeight: target.height,
        WidthInBytes: bytes(extent.width),
        Height: extent.height,
        Depth: extent.depth,
        ..Default::default()
    })
}

pub fn cuMemcpy3DBatchAsync(
    count: usize,
    boxes: Out<CUDA_MEMCPY3D_BATCH_OP>,
    failed: Out<usize>,
    flags: u64,
    stream: CUstream,
) -> Result {
    failed.offer(usize::MAX);
    require(flags == 0)?;
    submit(&current::stream_not_legacy(stream)?, count, failed, |index| {
        let given = boxes.at(index).read()?;
        Ok((describe_box(given)?, given.srcAccessOrder))
    })
}

pub fn cuMemcpy3DBatchAsync_v2(
    count: usize,
    boxes: Out<CUDA_MEMCPY3D_BATCH_OP>,
    flags: u64,
    stream: CUstream,
) -> Result {
    require(stream != CUstream::NULL)?;
    cuMemcpy3DBatchAsync(count, boxes, Out::NULL, flags, stream)
}
