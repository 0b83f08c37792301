//! Every way to launch a kernel, and the calls that can make a stream wait for the host.

use cuda_types::*;
use dump::format::Shape;
use ffi::{In, Out};

use crate::exports::Call;
use crate::kernel::{Passed, Pointers, Staged, apply_attribute};

/// CUDA's own limit is 32,764 bytes.
const MAX_PARAMETERS: usize = 1 << 15;

struct Request<'a> {
    function: CUfunction,
    shape: Shape,
    passed: Passed<'a>,
    stream: CUstream,
}

/// A launch into a capture is recorded when its graph runs.
fn launch(call: &Call, requests: &[Request]) {
    let Some((recorder, tracker)) = call.recorder.zip(call.tracker()) else { return };
    let streams = || requests.iter().map(|request| call.stream(request.stream));
    if streams().any(|stream| tracker.is_capturing(stream)) {
        return;
    }
    let kernels: Vec<_> = requests.iter().map(|it| tracker.kernel(it.function, it.shape, it.passed)).collect();
    let on_streams: Vec<_> = kernels.iter().zip(streams()).collect();
    tracker.record(&recorder.calls, &on_streams, || call.forward());
}

pub fn cuLaunchKernel(
    call: &Call,
    function: CUfunction,
    gx: u32,
    gy: u32,
    gz: u32,
    bx: u32,
    by: u32,
    bz: u32,
    shared: u32,
    stream: CUstream,
    each: Pointers,
    extra: Pointers,
) {
    let shape = Shape::new([gx, gy, gz], [bx, by, bz], shared);
    launch(call, &[Request { function, shape, passed: Passed::Pointers { each, extra }, stream }])
}

pub fn cuLaunchCooperativeKernel(
    call: &Call,
    function: CUfunction,
    gx: u32,
    gy: u32,
    gz: u32,
    bx: u32,
    by: u32,
    bz: u32,
    shared: u32,
    stream: CUstream,
    each: Pointers,
) {
    let shape = Shape { cooperative: true, ..Shape::new([gx, gy, gz], [bx, by, bz], shared) };
    launch(call, &[Request { function, shape, passed: Passed::each(each), stream }])
}

pub fn cuLaunchKernelEx(
    call: &Call,
    config: In<CUlaunchConfig>,
    function: CUfunction,
    each: Pointers,
    extra: Pointers,
) {
    let Some(it) = call.tracker().and(config.optional()) else { return };
    // SAFETY: the list is within the program's argument.
    let attributes: In<CUlaunchAttribute> = unsafe { In::new(it.attrs) };
    let mut shape = Shape::from(&it);
    attributes.list(it.numAttrs).iter().flatten().for_each(|attribute| apply_attribute(&mut shape, attribute));
    launch(call, &[Request { function, shape, passed: Passed::Pointers { each, extra }, stream: it.hStream }])
}

pub fn cuLaunchCooperativeKernelMultiDevice(call: &Call, list: Out<CUDA_LAUNCH_PARAMS>, count: u32, _: u32) {
    let describe = |it: CUDA_LAUNCH_PARAMS| Request {
        function: it.function,
        shape: Shape { cooperative: true, ..Shape::from(&it) },
        // SAFETY: they are within the program's argument.
        passed: Passed::each(unsafe { Pointers::new(it.kernelParams) }),
        stream: it.hStream,
    };
    // The driver refuses a count above its devices' without reading the list.
    // SAFETY: the output is valid.
    let devices = unsafe { dump::get!(call.driver, cuDeviceGetCount()) }.unwrap_or(0);
    if count <= devices as u32
        && let Ok(list) = list.list(count)
    {
        launch(call, &list.into_iter().map(describe).collect::<Vec<_>>())
    }
}

pub fn cuLaunchGridAsync(call: &Call, function: CUfunction, width: i32, height: i32, stream: CUstream) {
    let Some(tracker) = call.tracker() else { return };
    let Staged { block, shared_size, parameters } = tracker.staged.lock().get(&function).cloned().unwrap_or_default();
    let shape = Shape::new([width as u32, height as u32, 1], block.map(|size| size.max(1)), shared_size);
    launch(call, &[Request { function, shape, passed: Passed::Block(&parameters), stream }])
}

pub fn cuLaunchGrid(call: &Call, function: CUfunction, width: i32, height: i32) {
    cuLaunchGridAsync(call, function, width, height, CUstream::NULL);
}

pub fn cuLaunch(call: &Call, function: CUfunction) {
    cuLaunchGrid(call, function, 1, 1);
}

fn stage(call: &Call, function: CUfunction, change: impl FnOnce(&mut Staged)) {
    call.then(|tracker| change(tracker.staged.lock().entry(function).or_default()));
}

pub fn cuFuncSetBlockShape(call: &Call, function: CUfunction, x: i32, y: i32, z: i32) {
    stage(call, function, |staged| staged.block = [x, y, z].map(|size| size as u32));
}

pub fn cuFuncSetSharedSize(call: &Call, function: CUfunction, size: u32) {
    stage(call, function, |staged| staged.shared_size = size);
}

fn stage_bytes(staged: &mut Staged, offset: i32, value: &[u8]) {
    let range = offset as usize..(offset as usize).saturating_add(value.len());
    if range.end <= MAX_PARAMETERS {
        staged.parameters.resize(staged.parameters.len().max(range.end), 0);
        staged.parameters[range].copy_from_slice(value);
    }
}

pub fn cuParamSetv(call: &Call, function: CUfunction, offset: i32, value: Out<c_void>, size: u32) {
    stage(call, function, |staged| stage_bytes(staged, offset, value.cast().bytes(size as usize).unwrap_or_default()));
}

pub fn cuParamSeti(call: &Call, function: CUfunction, offset: i32, value: u32) {
    stage(call, function, |staged| stage_bytes(staged, offset, &value.to_le_bytes()));
}

pub fn cuParamSetf(call: &Call, function: CUfunction, offset: i32, value: f32) {
    cuParamSeti(call, function, offset, value.to_bits());
}

fn may_wait_for_host(call: &Call) {
    call.then(|tracker| tracker.snapshots.expect_waits_for_host());
}

pub fn cuLaunchHostFunc(call: &Call, _: CUstream, _: CUhostFn, _: Out<c_void>) {
    may_wait_for_host(call);
}

/// The same for each of the calls that have a stream and three more arguments.
pub fn cuStreamAddCallback<A, B>(call: &Call, _: CUstream, _: A, _: B, _: u32) {
    may_wait_for_host(call);
}

pub use {
    cuStreamAddCallback as cuStreamBatchMemOp, cuStreamAddCallback as cuStreamBatchMemOp_v2,
    cuStreamAddCallback as cuStreamWaitValue32, cuStreamAddCallback as cuStreamWaitValue32_v2,
    cuStreamAddCallback as cuStreamWaitValue64, cuStreamAddCallback as cuStreamWaitValue64_v2,
};
