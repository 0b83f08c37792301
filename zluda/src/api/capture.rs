//! The calls that begin, end, inspect and steer a capture.

use std::sync::atomic::Ordering::SeqCst;

use super::{current, thread};
use crate::api::graph::edges::read_edges;
use crate::context::Role;
use crate::graph;
use crate::graph::{Capture, Edge, Recorder, capture};
use crate::prelude::*;

pub fn cuStreamBeginCapture_v2(handle: CUstream, mode: CUstreamCaptureMode) -> Result {
    Capture::begin(&current::stream(handle)?, mode, None, &[])
}

pub fn cuStreamBeginCapture(handle: CUstream) -> Result {
    cuStreamBeginCapture_v2(handle, CU_STREAM_CAPTURE_MODE_GLOBAL)
}

pub fn cuStreamBeginCaptureToGraph(
    handle: CUstream,
    graph: CUgraph,
    nodes: In<CUgraphNode>,
    data: In<CUgraphEdgeData>,
    count: usize,
    mode: CUstreamCaptureMode,
) -> Result {
    let (stream, graph, tips) = (current::stream(handle)?, graph::get(graph)?, read_edges(nodes, data, count)?);
    graph.check_nodes(&tips)?;
    Capture::begin(&stream, mode, Some(graph), &tips)
}

pub fn cuStreamEndCapture(handle: CUstream, out: Out<CUgraph>) -> Result {
    let graph = Capture::end(&current::stream(handle)?);
    out.offer(graph.clone().unwrap_or_default());
    graph.map(drop)
}

pub fn cuStreamGetCaptureInfo_v3(
    handle: CUstream,
    status: Out<CUstreamCaptureStatus>,
    id: Out<u64>,
    graph: Out<CUgraph>,
    tips: Out<*const CUgraphNode>,
    tip_data: Out<*const CUgraphEdgeData>,
    count: Out<usize>,
) -> Result {
    let stream = current::stream(handle)?;
    require(tip_data.is_null() || !tips.is_null())?;
    if stream.role == Role::Legacy && !capture::active(|capture| capture.blocks_legacy(&stream)).is_empty() {
        return Err(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT.into());
    }
    let state = stream.is_capturing.load(SeqCst).then(|| stream.state.lock());
    let Some(capture) = state.as_deref().and_then(Capture::of) else {
        return status.write(CU_STREAM_CAPTURE_STATUS_NONE);
    };
    id.offer(capture.id);
    if capture.is_spoiled.load(SeqCst) {
        return status.write(CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    }
    capture.with_tips(&stream, |own| {
        if tip_data.is_null() && !tips.is_null() {
            Edge::refuse_loss(&own.edges())?;
        }
        graph.offer(capture.graph.handle);
        tips.offer(own.nodes.as_ptr());
        tip_data.offer(own.data.as_ptr());
        count.offer(own.nodes.len());
        status.write(CU_STREAM_CAPTURE_STATUS_ACTIVE)
    })?
}

pub fn cuStreamGetCaptureInfo_v2(
    handle: CUstream,
    status: Out<CUstreamCaptureStatus>,
    id: Out<u64>,
    graph: Out<CUgraph>,
    tips: Out<*const CUgraphNode>,
    count: Out<usize>,
) -> Result {
    cuStreamGetCaptureInfo_v3(handle, status, id, graph, tips, Out::NULL, count)
}

pub fn cuStreamGetCaptureInfo(handle: CUstream, status: Out<CUstreamCaptureStatus>, id: Out<u64>) -> Result {
    cuStreamGetCaptureInfo_v2(handle, status, id, Out::NULL, Out::NULL, Out::NULL)
}

pub fn cuStreamIsCapturing(handle: CUstream, status: Out<CUstreamCaptureStatus>) -> Result {
    cuStreamGetCaptureInfo(handle, status, Out::NULL)
}

pub fn cuStreamUpdateCaptureDependencies_v2(
    handle: CUstream,
    nodes: Out<CUgraphNode>,
    data: In<CUgraphEdgeData>,
    count: usize,
    flags: u32,
) -> Result {
    let (stream, edges) = (current::stream(handle)?, read_edges(nodes.read_only(), data, count)?);
    let recorder = Recorder::new(&stream, stream.state.lock())?;
    recorder.capture.graph.check_nodes(&edges)?;
    match flags {
        CU_STREAM_ADD_CAPTURE_DEPENDENCIES => recorder.with_tips(|tips| tips.extend(&edges)),
        CU_STREAM_SET_CAPTURE_DEPENDENCIES => recorder.with_tips(|tips| tips.replace(&edges)),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

pub fn cuStreamUpdateCaptureDependencies(
    handle: CUstream,
    nodes: Out<CUgraphNode>,
    count: usize,
    flags: u32,
) -> Result {
    cuStreamUpdateCaptureDependencies_v2(handle, nodes, In::NULL, count, flags)
}

pub fn cuThreadExchangeStreamCaptureMode(mode: Out<CUstreamCaptureMode>) -> Result {
    let new = mode.read()?;
    require(new.name().is_some())?;
    mode.write(thread::with(|state| state.capture_mode.replace(new)))
}
