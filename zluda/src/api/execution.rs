//! Launches of kernels and of host functions.

use super::parameters::Parameters;
use super::stream::attribute_number;
use super::{callback, current};
use crate::gpu::driver;
use crate::graph::{Intake, KernelNode, Submit, Work, record_event};
use crate::objects::event::Event;
use crate::objects::stream::Stream;
use crate::ops::launch::{Launch, Shape, Values};
use crate::prelude::*;

#[inline(always)]
fn launch(function: CUfunction, shape: Shape, stream: &Stream, parameters: Result<Parameters>) -> Result {
    current::with_function(
        function,
        &stream.context,
        #[inline(always)]
        |function| submit_launch(&Launch::borrowing(function, shape)?, stream, parameters?),
    )
}

/// Launches on a stream of the function's context, or adds a node to the stream's capture.
#[inline(always)]
pub fn submit_launch(launch: &Launch, stream: &Stream, parameters: impl Values) -> Result {
    if !Arc::ptr_eq(&launch.function.module.context, &stream.context) {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    if launch.shape.is_cooperative
        && let Some(green) = &stream.queues.green
    {
        launch.check_residence(green.multiprocessors.len() as u32)?;
    }
    match stream.open()? {
        Intake::Live(mut lane) => launch.enqueue(&mut lane, parameters)?,
        Intake::Capture(recorder) => {
            return recorder.add(Work::Kernel(KernelNode::new(launch.to_owned(), parameters)?));
        }
    }
    if driver::get()?.launches_block { stream.synchronize() } else { Ok(()) }
}

#[inline(always)]
pub fn cuLaunchKernel(
    function: CUfunction,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: CUstream,
    pointers: Out<*mut c_void>,
    extra: Out<*mut c_void>,
) -> Result {
    let shape = Shape::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z], dynamic_shared);
    current::with_stream(
        stream,
        #[inline(always)]
        |stream| launch(function, shape, stream, Parameters::new(pointers, extra)),
    )
}

pub fn cuLaunchCooperativeKernel(
    function: CUfunction,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: u32,
    stream: CUstream,
    pointers: Out<*mut c_void>,
) -> Result {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let shape = Shape { grid, block, dynamic_shared, is_cooperative: true };
    launch(function, shape, &current::stream(stream)?, Ok(Parameters::Pointers(pointers.read_only())))
}

/// Applies an attribute to a shape. Those that only allow overlap or tune NVIDIA's hardware change nothing.
pub fn apply_attribute(shape: &mut Shape, id: CUlaunchAttributeID, value: CUlaunchAttributeValue) -> Result {
    match id {
        CU_LAUNCH_ATTRIBUTE_COOPERATIVE => shape.is_cooperative = attribute_number(value) != 0,
        CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION => {
            // SAFETY: the union is plain data.
            let size = unsafe { value.clusterDim };
            if size.x.max(size.y).max(size.z) > 1 {
                let text = "a cluster of more than one block needs hardware that AMD's GPUs lack";
                return Err(Error::new(CUDA_ERROR_INVALID_CLUSTER_SIZE, text));
            }
        }
        CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE if attribute_number(value) != 0 => {
            return Err(Error::unsupported("updating a graph from the device"));
        }
        CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY | CU_LAUNCH_ATTRIBUTE_MAX => {
            return Err(CUDA_ERROR_INVALID_VALUE.into());
        }
        other => require(other.name().is_some())?,
    }
    Ok(())
}

pub fn cuLaunchKernelEx(
    config: In<CUlaunchConfig>,
    function: CUfunction,
    pointers: Out<*mut c_void>,
    extra: Out<*mut c_void>,
) -> Result {
    let config = config.read()?;
    current::with_stream(config.hStream, |stream| launch_configured(&config, function, stream, pointers, extra))
}

fn launch_configured(
    config: &CUlaunchConfig,
    function: CUfunction,
    stream: &Stream,
    pointers: Out<*mut c_void>,
    extra: Out<*mut c_void>,
) -> Result {
    let (grid, block) =
        ([config.gridDimX, config.gridDimY, config.gridDimZ], [config.blockDimX, config.blockDimY, config.blockDimZ]);
    let mut shape = Shape::new(grid, block, config.sharedMemBytes);
    let mut events = Vec::new();
    for index in 0..config.numAttrs as usize {
        // SAFETY: it is within the program's argument, and the union is plain data.
        let (attribute, event) = unsafe {
            let attribute = In::new(config.attrs).at(index).read()?;
            (attribute, attribute.value.launchCompletionEvent.event)
        };
        apply_attribute(&mut shape, attribute.id, attribute.value)?;
        // Both may fire as late as the kernel's end.
        if matches!(attribute.id, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT | CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
        {
            events.push(Event::get(event)?);
        }
    }
    launch(function, shape, stream, Parameters::new(pointers, extra))?;
    events.iter().try_for_each(|event| record_event(event, stream))
}

pub fn cuLaunchHostFunc(handle: CUstream, function: CUhostFn, data: Out<c_void>) -> Result {
    current::stream(handle)?.submit(Work::Host(callback::host_call(function, data.address() as _)?))
}
