//! The calls that begin, end, inspect and steer a capture.

use std::sync::atomic::Ordering::SeqCst;

use super::{Capture, Recorder, active};
use crate::graph::{self, Edge};
use crate::prelude::*;
use crate::stream::{Role, get};
use crate::thread;

pub fn cuStreamBeginCapture_v2(handle: CUstream, mode: CUstreamCaptureMode) -> Result {
    Capture::begin(&get(handle)?, mode, None, &[])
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
    let (stream, graph, tips) = (get(handle)?, graph::get(graph)?, Edge::read(nodes, data, count)?);
    graph.check_nodes(&tips)?;
    Capture::begin(&stream, mode, Some(graph), &tips)
}

pub fn cuStreamEndCapture(handle: CUstream, out: Out<CUgraph>) -> Result {
    let graph = Capture::end(&get(handle)?);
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
    let stream = get(handle)?;
    require(tip_data.is_null() || !tips.is_null())?;
    if stream.role == Role::Legacy && !active(|capture| capture.blocks_legacy(&stream)).is_empty() {
        return Err(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT.into());
    }
    let state = stream.is_capturing.load(SeqCst).then(|| stream.state.lock());
    let Some(point) = state.as_ref().and_then(|state| state.capture.as_ref()) else {
        return status.write(CU_STREAM_CAPTURE_STATUS_NONE);
    };
    id.offer(point.capture.id);
    if point.capture.is_spoiled.load(SeqCst) {
        return status.write(CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    }
    if tip_data.is_null() && !tips.is_null() {
        Edge::refuse_loss(&point.edges())?;
    }
    graph.offer(point.capture.graph.handle);
    tips.offer(point.tips.as_ptr());
    tip_data.offer(point.tip_data.as_ptr());
    count.offer(point.tips.len());
    status.write(CU_STREAM_CAPTURE_STATUS_ACTIVE)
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
    let (stream, edges) = (get(handle)?, Edge::read(nodes.read_only(), data, count)?);
    let mut recorder = Recorder::new(stream.state.lock())?;
    let point = recorder.point();
    point.capture.graph.check_nodes(&edges)?;
    match flags {
        CU_STREAM_ADD_CAPTURE_DEPENDENCIES => point.extend(&edges),
        CU_STREAM_SET_CAPTURE_DEPENDENCIES => point.replace(&edges),
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
    Ok(())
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
