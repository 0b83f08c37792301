//! Library management.

use cache::{Source, Variant};

use super::current;
use super::function::parameter_info;
use super::image;
use super::jit::Jit;
use super::module::cuModuleGetGlobal_v2;
use crate::objects::module::{KERNELS, LIBRARIES, Library, Program};
use crate::prelude::*;

fn load(
    out: Out<CUlibrary>,
    jit: Jit,
    options: Vec<CUlibraryOption>,
    read: impl FnOnce() -> Result<Vec<Source>>,
) -> Result {
    require(!out.is_null() && options.iter().all(|&option| option < CU_LIBRARY_NUM_OPTIONS))?;
    let program = match read().and_then(Program::open) {
        Err(error)
            if matches!(
                error.code(),
                CUDA_ERROR_INVALID_VALUE | CUDA_ERROR_INVALID_IMAGE | CUDA_ERROR_FILE_NOT_FOUND
            ) =>
        {
            return Err(error);
        }
        other => other,
    };
    jit.succeed(&[]);
    out.write(Library::create(program)?)
}

pub fn cuLibraryLoadData(
    out: Out<CUlibrary>,
    image: In<c_void>,
    jit_options: Out<CUjit_option>,
    jit_values: Out<*mut c_void>,
    jit_count: u32,
    options: Out<CUlibraryOption>,
    _values: Out<*mut c_void>,
    count: u32,
) -> Result {
    load(out, Jit::read(jit_count, jit_options, jit_values)?, options.list(count as usize)?, || image::in_memory(image))
}

pub fn cuLibraryLoadFromFile(
    out: Out<CUlibrary>,
    path: In<c_char>,
    jit_options: Out<CUjit_option>,
    jit_values: Out<*mut c_void>,
    jit_count: u32,
    options: Out<CUlibraryOption>,
    _values: Out<*mut c_void>,
    count: u32,
) -> Result {
    load(out, Jit::read(jit_count, jit_options, jit_values)?, options.list(count as usize)?, || image::in_file(path))
}

pub fn cuLibraryUnload(handle: CUlibrary) -> Result {
    LIBRARIES.remove(handle)
}

pub fn cuLibraryGetKernel(out: Out<CUkernel>, handle: CUlibrary, name: In<c_char>) -> Result {
    let library = LIBRARIES.get(handle)?;
    let program = &library.contents()?.program;
    let index = program.find_kernel(image::symbol(&name)?)?;
    // NVIDIA's driver reports bad PTX here. Only compiling tells whether this kernel is the bad one.
    if program.is_known_to_be_broken()? {
        program.code(index, current::device()?, &Variant::default())?;
    }
    out.write(library.kernel(index)?)
}

pub fn cuLibraryGetKernelCount(out: Out<u32>, handle: CUlibrary) -> Result {
    out.write(LIBRARIES.get(handle)?.contents()?.program.info().kernels.len() as u32)
}

pub fn cuLibraryEnumerateKernels(out: Out<CUkernel>, capacity: u32, handle: CUlibrary) -> Result {
    let library = LIBRARIES.get(handle)?;
    let count = library.contents()?.program.info().kernels.len().min(capacity as usize);
    (0..count).try_for_each(|index| out.at(index).write(library.kernel(index)?))
}

pub fn cuLibraryGetModule(out: Out<CUmodule>, handle: CUlibrary) -> Result {
    out.write(LIBRARIES.get(handle)?.module(&current::context()?)?.handle)
}

pub fn cuLibraryGetGlobal(address: Out<CUdeviceptr>, size: Out<usize>, handle: CUlibrary, name: In<c_char>) -> Result {
    require(handle != CUlibrary::NULL)?;
    cuModuleGetGlobal_v2(address, size, LIBRARIES.get(handle)?.module(&current::context()?)?.handle, name)
}

pub fn cuLibraryGetManaged(address: Out<CUdeviceptr>, size: Out<usize>, handle: CUlibrary, name: In<c_char>) -> Result {
    require(handle != CUlibrary::NULL)?;
    let library = LIBRARIES.get(handle)?;
    require(!address.is_null() || !size.is_null())?;
    let program = &library.contents()?.program;
    let variable = program.find_variable(image::symbol(&name)?)?;
    if variable.block != ptx::Block::Managed {
        return Err(CUDA_ERROR_NOT_FOUND.into());
    }
    address.offer(program.managed_address(current::device()?)? + variable.offset);
    size.offer(variable.size as usize);
    Ok(())
}

/// No device has unified function pointers, so no library has such a function.
pub fn cuLibraryGetUnifiedFunction(_: Out<*mut c_void>, handle: CUlibrary, _: In<c_char>) -> Result {
    LIBRARIES.get(handle)?;
    Err(CUDA_ERROR_INVALID_VALUE.into())
}

pub fn cuKernelGetFunction(out: Out<CUfunction>, handle: CUkernel) -> Result {
    out.write(current::kernel_function(handle, None)?.handle)
}

pub fn cuKernelGetLibrary(out: Out<CUlibrary>, handle: CUkernel) -> Result {
    out.write(KERNELS.get(handle)?.library.handle)
}

pub fn cuKernelGetName(out: Out<*const c_char>, handle: CUkernel) -> Result {
    require(handle != CUkernel::NULL)?;
    let kernel = KERNELS.get(handle)?;
    out.write(kernel.contents.program.kernel_name(kernel.index).as_ptr())
}

pub fn cuKernelGetParamInfo(handle: CUkernel, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    require(handle != CUkernel::NULL)?;
    let kernel = KERNELS.get(handle)?;
    parameter_info(&kernel.contents.program.info().kernels[kernel.index], index, offset, size)
}

pub fn cuKernelGetAttribute(
    out: Out<i32>,
    attribute: CUfunction_attribute,
    handle: CUkernel,
    ordinal: CUdevice,
) -> Result {
    out.write(KERNELS.get(handle)?.view(ordinal)?.attribute(attribute)?)
}

pub fn cuKernelSetAttribute(
    attribute: CUfunction_attribute,
    value: i32,
    handle: CUkernel,
    ordinal: CUdevice,
) -> Result {
    KERNELS.get(handle)?.view(ordinal)?.set_attribute(attribute, value)
}

/// The split between cache and shared memory is fixed.
pub fn cuKernelSetCacheConfig(handle: CUkernel, preference: CUfunc_cache, ordinal: CUdevice) -> Result {
    KERNELS.get(handle)?.view(ordinal)?;
    require(preference.name().is_some())
}
