//! Deprecated launches. Those of CUDA 2 store the block's shape and the parameters in the function.

use crate::api::current;
use crate::api::execution::submit_launch;
use crate::api::parameters::Parameters;
use crate::graph::Submit;
use crate::objects::module::StoredLaunch;
use crate::objects::stream::Stream;
use crate::ops::launch::{Launch, Shape};
use crate::prelude::*;

/// All that these calls could ever pass.
const MAX_PARAMETER_SIZE: usize = 4096;

fn store(function: CUfunction, offset: i32, bytes: &[u8]) -> Result {
    let function = current::function(function)?;
    let end = (offset as usize).saturating_add(bytes.len());
    require(end <= MAX_PARAMETER_SIZE)?;
    let parameters = &mut function.stored_launch.lock().parameters;
    parameters.resize(end.max(parameters.len()), 0);
    parameters[offset as usize..end].copy_from_slice(bytes);
    Ok(())
}

pub fn cuFuncSetBlockShape(function: CUfunction, x: i32, y: i32, z: i32) -> Result {
    let function = current::function(function)?;
    require(x > 0 && y > 0 && z > 0)?;
    function.stored_launch.lock().block = [x as u32, y as u32, z as u32];
    Ok(())
}

pub fn cuFuncSetSharedSize(function: CUfunction, size: u32) -> Result {
    current::function(function)?.stored_launch.lock().dynamic_shared = size;
    Ok(())
}

pub fn cuParamSetSize(function: CUfunction, size: u32) -> Result {
    let function = current::function(function)?;
    require(size as usize <= MAX_PARAMETER_SIZE)?;
    function.stored_launch.lock().size = size as usize;
    Ok(())
}

pub fn cuParamSeti(function: CUfunction, offset: i32, value: u32) -> Result {
    store(function, offset, &value.to_le_bytes())
}

pub fn cuParamSetf(function: CUfunction, offset: i32, value: f32) -> Result {
    store(function, offset, &value.to_le_bytes())
}

pub fn cuParamSetv(function: CUfunction, offset: i32, value: Out<c_void>, size: u32) -> Result {
    store(function, offset, value.cast::<u8>().bytes(size as usize)?)
}

pub fn cuLaunchGridAsync(function: CUfunction, width: i32, height: i32, stream: CUstream) -> Result {
    let (stream, function) = (current::stream(stream)?, current::function(function)?);
    let StoredLaunch { block, dynamic_shared, mut parameters, size } = function.stored_launch.lock().clone();
    parameters.resize(size, 0);
    let shape = Shape::new([width as u32, height as u32, 1], block, dynamic_shared);
    submit_launch(&Launch::new(function, shape)?, &stream, parameters.as_slice())
}

pub fn cuLaunchGrid(function: CUfunction, width: i32, height: i32) -> Result {
    cuLaunchGridAsync(function, width, height, CUstream::NULL)
}

pub fn cuLaunch(function: CUfunction) -> Result {
    cuLaunchGrid(function, 1, 1)
}

pub fn cuFuncSetSharedMemConfig(handle: CUfunction, banks: CUsharedconfig) -> Result {
    current::function(handle)?;
    require(banks.name().is_some())
}

/// Each launch is cooperative on its own device. Kernels have had no way to synchronise across devices since CUDA 13.
pub fn cuLaunchCooperativeKernelMultiDevice(list: Out<CUDA_LAUNCH_PARAMS>, count: u32, flags: u32) -> Result {
    let known = CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC
        | CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC;
    require(count > 0 && flags & !known == 0)?;
    let mut launches: Vec<(Stream, Launch<'_>, Parameters)> = Vec::new();
    for given in list.list(count as usize)? {
        let stream = current::stream(given.hStream)?;
        let is_new = launches.iter().all(|(other, ..)| other.context.device.ordinal != stream.context.device.ordinal);
        if current::is_built_in(given.hStream) {
            return Err(CUDA_ERROR_INVALID_HANDLE.into());
        }
        require(is_new)?;
        let (grid, block) =
            ([given.gridDimX, given.gridDimY, given.gridDimZ], [given.blockDimX, given.blockDimY, given.blockDimZ]);
        let shape = Shape { grid, block, dynamic_shared: given.sharedMemBytes, is_cooperative: true };
        let launch = Launch::new(current::function_in(given.function, Some(&stream.context))?, shape)?;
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
    launches.iter().try_for_each(|(stream, launch, parameters)| submit_launch(launch, stream, *parameters))?;
    meet_unless(CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC)
}
