//! Libraries and their kernels: a program that needs no context, and gets a module in each one that uses it.

use std::collections::HashMap;
use std::sync::Weak;

use ffi::{Object, Table};

use super::function::Function;
use super::instance::Module;
use super::kernel::{KernelView, LibrarySettings};
use super::program::Program;
use crate::context::Context;
use crate::gpu::driver;
use crate::prelude::*;

pub struct Library {
    pub handle: CUlibrary,
    /// An error comes at first use. The CUDA runtime would otherwise fail all of the program for one bad library.
    contents: Result<Contents>,
    /// By kernel index. They refer back to the library until it is closed.
    kernels: Mutex<HashMap<usize, Arc<Kernel>>>,
    /// Each belongs to its context.
    modules: Mutex<Vec<Weak<Module>>>,
}

#[derive(Clone)]
pub struct Contents {
    pub program: Arc<Program>,
    settings: Arc<LibrarySettings>,
}

pub struct Kernel {
    handle: CUkernel,
    pub library: Arc<Library>,
    pub contents: Contents,
    pub index: usize,
    /// The function in each context, by the context's id. It spares a launch the library's locks.
    functions: RwLock<Vec<(u64, Weak<Function>)>>,
}

pub static LIBRARIES: Table<Library> = Table::new();

pub static KERNELS: Table<Kernel> = Table::new();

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

impl Library {
    pub fn create(program: Result<Arc<Program>>) -> Result<CUlibrary> {
        let contents = program.map(|program| Contents { settings: Arc::new(LibrarySettings::new(&program)), program });
        let make = |handle| Self { handle, contents, kernels: Mutex::default(), modules: Mutex::default() };
        Ok(LIBRARIES.insert(make)?.handle)
    }
    pub fn contents(&self) -> Result<&Contents> {
        self.contents.as_ref().map_err(Error::clone)
    }

    pub fn module(&self, context: &Arc<Context>) -> Result<Arc<Module>> {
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

    pub fn kernel(self: &Arc<Self>, index: usize) -> Result<CUkernel> {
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

impl Object for Kernel {
    type Handle = CUkernel;
    type Error = Error;
}

impl Kernel {
    pub fn view(&self, ordinal: CUdevice) -> Result<KernelView<'_>> {
        let (device, Contents { program, settings }) = (driver::device(ordinal)?, &self.contents);
        Ok(KernelView {
            program,
            index: self.index,
            device,
            settings: settings.of(self.index, device)?,
            inherited: None,
        })
    }

    #[inline]
    pub fn function(&self, context: &Arc<Context>) -> Result<Arc<Function>> {
        let known = self.functions.read().iter().find(|(id, _)| *id == context.id).and_then(|(_, it)| it.upgrade());
        if let Some(function) = known {
            return Ok(function);
        }
        let function = Function::of(&self.library.module(context)?, self.index)?;
        function.note_requested();
        let mut functions = self.functions.write();
        functions.retain(|(_, function)| function.strong_count() > 0);
        functions.push((context.id, Arc::downgrade(&function)));
        Ok(function)
    }
}
