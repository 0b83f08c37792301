//! The launch calls of CUDA 2, which store the block's shape and the parameters in the function.

use super::{Launch, Parameters, Shape};
use crate::module::Function;
use crate::prelude::*;
use crate::stream;

/// All that these calls could ever pass.
const MAX_PARAMETER_SIZE: usize = 4096;

#[derive(Clone)]
pub struct StoredLaunch {
    block: [u32; 3],
    dynamic_shared: u32,
    parameters: Vec<u8>,
    size: usize,
}

impl Default for StoredLaunch {
    fn default() -> Self {
        Self { block: [1; 3], dynamic_shared: 0, parameters: Vec::new(), size: 0 }
    }
}

fn store(function: CUfunction, offset: i32, bytes: &[u8]) -> Result {
    let function = Function::get(function)?;
    let end = (offset as usize).saturating_add(bytes.len());
    require(end <= MAX_PARAMETER_SIZE)?;
    let parameters = &mut function.stored_launch.lock().parameters;
    parameters.resize(end.max(parameters.len()), 0);
    parameters[offset as usize..end].copy_from_slice(bytes);
    Ok(())
}

pub fn cuFuncSetBlockShape(function: CUfunction, x: i32, y: i32, z: i32) -> Result {
    let function = Function::get(function)?;
    require(x > 0 && y > 0 && z > 0)?;
    function.stored_launch.lock().block = [x as u32, y as u32, z as u32];
    Ok(())
}

pub fn cuFuncSetSharedSize(function: CUfunction, size: u32) -> Result {
    Function::get(function)?.stored_launch.lock().dynamic_shared = size;
    Ok(())
}

pub fn cuParamSetSize(function: CUfunction, size: u32) -> Result {
    let function = Function::get(function)?;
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
    let (stream, function) = (stream::get(stream)?, Function::get(function)?);
    let StoredLaunch { block, dynamic_shared, mut parameters, size } = function.stored_launch.lock().clone();
    parameters.resize(size, 0);
    let shape = Shape::new([width as u32, height as u32, 1], block, dynamic_shared);
    Launch::new(function, shape)?.submit(&stream, Parameters::Packed(&parameters))
}

pub fn cuLaunchGrid(function: CUfunction, width: i32, height: i32) -> Result {
    cuLaunchGridAsync(function, width, height, CUstream::NULL)
}

pub fn cuLaunch(function: CUfunction) -> Result {
    cuLaunchGrid(function, 1, 1)
}
