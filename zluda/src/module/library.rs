//! Libraries and their kernels: a program that needs no context, and gets a module in each one that uses it.

use std::collections::HashMap;
use std::sync::Weak;

use cache::{Source, Variant};

use super::function::{KernelView, LibrarySettings, parameter_info};
use super::jit::Jit;
use super::load::cuModuleGetGlobal_v2;
use super::program::Program;
use super::{Function, Module, image};
use crate::context::{self, Context};
use crate::device;
use crate::prelude::*;
use ffi::{Object, Table};

struct Library {
    handle: CUlibrary,
    /// An error comes at first use. The CUDA runtime would otherwise fail all of the program for one bad library.
    contents: Result<Contents>,
    /// By kernel index. They refer back to the library until it is closed.
    kernels: Mutex<HashMap<usize, Arc<Kernel>>>,
    /// Each belongs to its context.
    modules: Mutex<Vec<Weak<Module>>>,
}

#[derive(Clone)]
struct Contents {
    program: Arc<Program>,
    settings: Arc<LibrarySettings>,
}

struct Kernel {
    handle: CUkernel,
    library: Arc<Library>,
    contents: Contents,
    index: usize,
    /// The function in each context, by the context's id. It spares a launch the library's locks.
    functions: RwLock<Vec<(u64, Weak<Function>)>>,
}

static LIBRARIES: Table<Library> = Table::new();
static KERNELS: Table<Kernel> = Table::new();

impl Object for Library {
    type Handle = CUlibrary;
    type Error = Error;

    fn close(&self) {
        let kernels = std::mem::take(&mut *self.kernels.lock());
        kernels.values().for_each(|kernel| KERNELS.discard(kernel.handle));
        let modules = std::mem::take(&mut *self.modules.lock());
        for module in modules.iter().filter_map(Weak::upgrade) {
            // After a fault, the end of its context takes the module.
            let _ = module.unload();
        }
    }
}

impl Object for Kernel {
    type Handle = CUkernel;
    type Error = Error;
}

impl Library {
    fn contents(&self) -> Result<&Contents> {
        self.contents.as_ref().map_err(Error::clone)
    }

    fn module(&self, context: &Arc<Context>) -> Result<Arc<Module>> {
        let Contents { program, settings } = self.contents()?.clone();
        let mut modules = self.modules.lock();
        modules.retain(|module| module.strong_count() > 0);
        if let Some(module) = modules.iter().filter_map(Weak::upgrade).find(|it| it.context.id == context.id) {
            return Ok(module);
        }
        let module = Module::create(context.clone(), program, Some(settings))?;
        modules.push(Arc::downgrade(&module));
        Ok(module)
    }

    fn kernel(self: &Arc<Self>, index: usize) -> Result<CUkernel> {
        let (library, contents) = (self.clone(), self.contents()?.clone());
        let mut kernels = self.kernels.lock();
        if let Some(kernel) = kernels.get(&index) {
            return Ok(kernel.handle);
        }
        let kernel =
            KERNELS.insert(|handle| Kernel { handle, library, contents, index, functions: RwLock::default() })?;
        Ok(kernels.entry(index).or_insert(kernel).handle)
    }
}

impl Kernel {
    fn view(&self, ordinal: CUdevice) -> Result<KernelView<'_>> {
        let (device, Contents { program, settings }) = (device::get(ordinal)?, &self.contents);
        Ok(KernelView {
            program,
            index: self.index,
            device,
            settings: settings.of(self.index, device)?,
            inherited: None,
        })
    }

    #[inline]
    fn function(&self, context: &Arc<Context>) -> Result<Arc<Function>> {
        let known = self.functions.read().iter().find(|(id, _)| *id == context.id).and_then(|(_, it)| it.upgrade());
        if let Some(function) = known {
            return Ok(function);
        }
        let function = self.library.module(context)?.function(self.index)?;
        function.note_requested();
        let mut functions = self.functions.write();
        functions.retain(|(_, function)| function.strong_count() > 0);
        functions.push((context.id, Arc::downgrade(&function)));
        Ok(function)
    }
}

/// A kernel's function in `context`, or in the current one.
#[inline]
pub fn kernel_function(handle: CUkernel, context: Option<&Arc<Context>>) -> Result<Arc<Function>> {
    let kernel = KERNELS.borrow(handle)?;
    context.map_or_else(|| kernel.function(&context::current()?), |context| kernel.function(context))
}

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
    let contents = program.map(|program| Contents { settings: Arc::new(LibrarySettings::new(&program)), program });
    let make = |handle| Library { handle, contents, kernels: Mutex::default(), modules: Mutex::default() };
    out.write(LIBRARIES.insert(make)?.handle)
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
    let index = program.find_kernel(name)?;
    // NVIDIA's driver reports bad PTX here. Only compiling tells whether this kernel is the bad one.
    if program.is_known_to_be_broken()? {
        program.code(index, context::current_or_first_device()?, Variant::General)?;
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
    out.write(LIBRARIES.get(handle)?.module(&context::current()?)?.handle)
}

pub fn cuLibraryGetGlobal(address: Out<CUdeviceptr>, size: Out<usize>, handle: CUlibrary, name: In<c_char>) -> Result {
    cuModuleGetGlobal_v2(address, size, LIBRARIES.get(handle)?.module(&context::current()?)?.handle, name)
}

pub fn cuLibraryGetManaged(address: Out<CUdeviceptr>, size: Out<usize>, handle: CUlibrary, name: In<c_char>) -> Result {
    let library = LIBRARIES.get(handle)?;
    require(!address.is_null() || !size.is_null())?;
    let program = &library.contents()?.program;
    let variable = program.find_variable(name)?;
    if variable.block != ptx::Block::Managed {
        return Err(CUDA_ERROR_NOT_FOUND.into());
    }
    address.offer(program.managed_address()? + variable.offset);
    size.offer(variable.size as usize);
    Ok(())
}

/// No device has unified function pointers, so no library has such a function.
pub fn cuLibraryGetUnifiedFunction(_: Out<*mut c_void>, handle: CUlibrary, _: In<c_char>) -> Result {
    LIBRARIES.get(handle)?;
    Err(CUDA_ERROR_INVALID_VALUE.into())
}

pub fn cuKernelGetFunction(out: Out<CUfunction>, handle: CUkernel) -> Result {
    out.write(kernel_function(handle, None)?.handle)
}

pub fn cuKernelGetLibrary(out: Out<CUlibrary>, handle: CUkernel) -> Result {
    out.write(KERNELS.get(handle)?.library.handle)
}

pub fn cuKernelGetName(out: Out<*const c_char>, handle: CUkernel) -> Result {
    let kernel = KERNELS.get(handle)?;
    out.write(kernel.contents.program.kernel_name(kernel.index).as_ptr())
}

pub fn cuKernelGetParamInfo(handle: CUkernel, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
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
