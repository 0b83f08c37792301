//! The attributes of functions.

use std::sync::atomic::Ordering;

use super::current;
use crate::objects::module::Function;
use crate::prelude::*;

pub fn parameter_info(kernel: &ptx::KernelInfo, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    let parameter = kernel.parameters.get(index).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    size.offer(parameter.size as usize);
    offset.write(parameter.offset as usize)
}

pub fn cuFuncGetAttribute(out: Out<i32>, attribute: CUfunction_attribute, handle: CUfunction) -> Result {
    out.write(current::function(handle)?.view().attribute(attribute)?)
}

pub fn cuFuncSetAttribute(handle: CUfunction, attribute: CUfunction_attribute, value: i32) -> Result {
    current::function(handle)?.view().set_attribute(attribute, value)
}

/// The split between cache and shared memory is fixed.
pub fn cuFuncSetCacheConfig(handle: CUfunction, preference: CUfunc_cache) -> Result {
    current::function(handle)?;
    require(preference.name().is_some())
}

/// For the calls that take null for an invalid value, not for an invalid handle.
fn named(handle: CUfunction) -> Result<Arc<Function>> {
    require(handle != CUfunction::NULL)?;
    current::function(handle)
}

pub fn cuFuncGetModule(out: Out<CUmodule>, handle: CUfunction) -> Result {
    out.write(named(handle)?.module.handle)
}

pub fn cuFuncGetName(out: Out<*const c_char>, handle: CUfunction) -> Result {
    let function = named(handle)?;
    out.write(function.module.program.kernel_name(function.index).as_ptr())
}

pub fn cuFuncGetParamInfo(handle: CUfunction, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    parameter_info(named(handle)?.view().info(), index, offset, size)
}

pub fn cuFuncLoad(handle: CUfunction) -> Result {
    let function = current::function(handle)?;
    function.view().code()?;
    function.note_requested();
    Ok(())
}

pub fn cuFuncIsLoaded(out: Out<CUfunctionLoadingState>, handle: CUfunction) -> Result {
    let is_loaded = current::function(handle)?.is_requested.load(Ordering::Relaxed);
    out.write(if is_loaded { CU_FUNCTION_LOADING_STATE_LOADED } else { CU_FUNCTION_LOADING_STATE_UNLOADED })
}
