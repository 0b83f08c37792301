//! Module management.

use cache::{Source, are_small};
use fatbin::Format;

use super::current;
use super::image;
use super::jit::Jit;
use crate::gpu::driver;
use crate::objects::module::{Function, Module, Program};
use crate::prelude::*;

fn load(out: Out<CUmodule>, jit: Jit, read: impl FnOnce() -> Result<Vec<Source>>) -> Result {
    let (context, compiler) = (current::context()?, driver::get()?.compiler()?);
    out.check()?;
    let source = jit.judge(compiler.open(read()?))?;
    let warnings = if are_small(source.sources()) { jit.judge(compiler.verify(&source))? } else { Vec::new() };
    jit.succeed(&warnings);
    out.write(Module::create(context, Program::new(source)?, None)?.handle)
}

/// How CUDA 11's runtime loads its fatbins. As in a library, errors in a kernel come when it is used.
pub fn load_for_runtime(out: Out<CUmodule>, image: In<c_void>) -> Result {
    let context = current::context()?;
    out.check()?;
    out.write(Module::create(context, Program::open(image::in_memory(image)?)?, None)?.handle)
}

pub fn cuModuleLoadDataEx(
    out: Out<CUmodule>,
    image: In<c_void>,
    count: u32,
    options: Out<CUjit_option>,
    values: Out<*mut c_void>,
) -> Result {
    load(out, Jit::read(count, options, values)?, || match image::format_of(image)? {
        Format::Wrapper => {
            Err(Error::quiet(CUDA_ERROR_INVALID_IMAGE, "only cuLibraryLoadData takes the runtime's wrapper"))
        }
        _ => image::in_memory(image),
    })
}

pub fn cuModuleLoadData(out: Out<CUmodule>, image: In<c_void>) -> Result {
    cuModuleLoadDataEx(out, image, 0, Out::NULL, Out::NULL)
}

pub use cuModuleLoadData as cuModuleLoadFatBinary;

pub fn cuModuleLoad(out: Out<CUmodule>, path: In<c_char>) -> Result {
    load(out, Jit::default(), || image::in_file(path))
}

pub fn cuModuleUnload(handle: CUmodule) -> Result {
    let module = Module::get(handle)?;
    if module.library_settings.is_some() {
        return Err(CUDA_ERROR_NOT_PERMITTED.into());
    }
    module.unload()
}

pub fn cuModuleGetLoadingMode(out: Out<CUmoduleLoadingMode>) -> Result {
    out.write(driver::get()?.loading_mode)
}

pub fn cuModuleGetFunction(out: Out<CUfunction>, handle: CUmodule, name: In<c_char>) -> Result {
    let module = Module::get(handle)?;
    let function = Function::of(&module, module.program.find_kernel(image::symbol(&name)?)?)?;
    function.note_requested();
    out.write(function.handle)
}

pub fn cuModuleGetFunctionCount(out: Out<u32>, handle: CUmodule) -> Result {
    out.write(Module::get(handle)?.program.info().kernels.len() as u32)
}

pub fn cuModuleEnumerateFunctions(out: Out<CUfunction>, capacity: u32, handle: CUmodule) -> Result {
    let module = Module::get(handle)?;
    let count = module.program.info().kernels.len().min(capacity as usize);
    (0..count).try_for_each(|index| out.at(index).write(Function::of(&module, index)?.handle))
}

pub fn cuModuleGetGlobal_v2(address: Out<CUdeviceptr>, size: Out<usize>, handle: CUmodule, name: In<c_char>) -> Result {
    let module = Module::get(handle)?;
    require(!address.is_null() || !size.is_null())?;
    let variable = module.program.find_variable(image::symbol(&name)?)?;
    address.offer(module.address_of(variable));
    size.offer(variable.size as usize);
    Ok(())
}
