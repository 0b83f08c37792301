//! The launch calls.

use super::{Launch, Parameters, Shape};
use crate::event::Event;
use crate::module::Function;
use crate::prelude::*;
use crate::stream::attributes::attribute_number;
use crate::stream::{self, Stream};

#[inline(always)]
fn launch(function: CUfunction, shape: Shape, stream: &Stream, parameters: Parameters) -> Result {
    Function::with(
        function,
        &stream.context,
        #[inline(always)]
        |function| Launch::borrowing(function, shape)?.submit(stream, parameters),
    )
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
    stream::with(
        stream,
        #[inline(always)]
        |stream| launch(function, shape, stream, Parameters::new(pointers, extra)?),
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
    launch(function, shape, &stream::get(stream)?, Parameters::Pointers(pointers.read_only()))
}

/// Each launch is cooperative on its own device. Kernels have had no way to synchronise across devices since CUDA 13.
pub fn cuLaunchCooperativeKernelMultiDevice(list: Out<CUDA_LAUNCH_PARAMS>, count: u32, flags: u32) -> Result {
    let known = CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC
        | CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC;
    require(count > 0 && flags & !known == 0)?;
    let mut launches: Vec<(Stream, Launch<'_>, Parameters)> = Vec::new();
    for given in list.list(count as usize)? {
        let stream = stream::get(given.hStream)?;
        let is_new = launches.iter().all(|(other, ..)| other.context.device.ordinal != stream.context.device.ordinal);
        if stream::is_built_in(given.hStream) {
            return Err(CUDA_ERROR_INVALID_HANDLE.into());
        }
        require(is_new)?;
        let (grid, block) =
            ([given.gridDimX, given.gridDimY, given.gridDimZ], [given.blockDimX, given.blockDimY, given.blockDimZ]);
        let shape = Shape { grid, block, dynamic_shared: given.sharedMemBytes, is_cooperative: true };
        let launch = Launch::new(Function::resolve(given.function, Some(&stream.context))?, shape)?;
        // SAFETY: it is within the program's argument.
        launches.push((stream, launch, Parameters::Pointers(unsafe { In::new(given.kernelParams) })));
    }
    let meet_unless = |flag: u32| -> Result {
        if flags & flag != 0 {
            return Ok(());
        }
        for (stream, ..) in &launches {
            let mut lane = stream.lane()?;
            launches
                .iter()
                .filter(|(other, ..)| other.id != stream.id)
                .try_for_each(|(other, ..)| lane.follow(other))?;
        }
        Ok(())
    };
    meet_unless(CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC)?;
    launches.iter().try_for_each(|(stream, launch, parameters)| launch.submit(stream, *parameters))?;
    meet_unless(CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC)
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
    stream::with(config.hStream, |stream| launch_configured(&config, function, stream, pointers, extra))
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
    launch(function, shape, stream, Parameters::new(pointers, extra)?)?;
    events.iter().try_for_each(|event| event.record_on(stream))
}
