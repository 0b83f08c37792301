//! Modules: a program with its variables in one context. Kernels are compiled when they are first used.

mod function;
mod image;
mod jit;
mod library;
mod link;
mod load;
mod occupancy;
mod program;

use std::collections::HashMap;

use self::function::FUNCTIONS;
pub use self::function::Function;
pub use self::library::kernel_function;
pub use self::load::load_for_runtime;
pub use self::occupancy::MAX_BLOCKS_PER_MULTIPROCESSOR;
pub use self::program::{Code, Program, symbol};
use crate::context::Context;
use crate::memory::{Backing, Listing, Private};
use crate::prelude::*;
use ffi::{Object, Owner, Table};

pub mod entries {
    pub use super::function::*;
    pub use super::library::*;
    pub use super::link::*;
    pub use super::load::*;
    pub use super::occupancy::*;
}

pub struct Module {
    pub handle: CUmodule,
    pub context: Arc<Context>,
    pub program: Arc<Program>,
    /// The addresses of the two blocks of variables, or 0 for one that is empty.
    pub device_block: u64,
    pub managed_block: u64,
    pub references: crate::image::References,
    globals: Option<Private>,
    listing: Mutex<Option<Listing>>,
    /// For a library's module, the settings that its kernels have on each device.
    library_settings: Option<Arc<function::LibrarySettings>>,
    /// By kernel index. They refer back to the module until it is closed.
    functions: Mutex<HashMap<usize, Arc<Function>>>,
}

static MODULES: Table<Module> = Table::new();

impl Object for Module {
    type Handle = CUmodule;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }

    fn close(&self) {
        self.listing.lock().take();
        self.references.close();
        let functions = std::mem::take(&mut *self.functions.lock());
        functions.values().for_each(|function| FUNCTIONS.discard(function.handle));
    }
}

impl Module {
    pub fn get(handle: CUmodule) -> Result<Arc<Self>> {
        let module = MODULES.get(handle)?;
        module.context.check_fault()?;
        Ok(module)
    }

    fn create(
        context: Arc<Context>,
        program: Arc<Program>,
        library_settings: Option<Arc<function::LibrarySettings>>,
    ) -> Result<Arc<Self>> {
        let (block, managed_block) = (&program.info().device, program.managed_address()?);
        let (mut device_block, mut globals, mut listing) = (0, None, None);
        if block.size > 0 {
            let memory = globals.insert(Private::new(context.device, program::padded_size(block))?);
            device_block = memory.address().next_multiple_of(block.align.max(1));
            let start = (device_block - memory.address()) as usize;
            initialise(memory, start, block.size as usize, &block.relocated(device_block, managed_block))?;
            program.point_managed_at(device_block);
            listing = Some(Listing::in_context(context.clone(), device_block, block.size as usize, Backing::Variables));
        }
        MODULES.insert(|handle| Self {
            handle,
            context,
            program,
            device_block,
            managed_block,
            references: Default::default(),
            globals,
            listing: Mutex::new(listing),
            library_settings,
            functions: Mutex::default(),
        })
    }

    /// Waits for the context first, since HIP does not wait before it unloads code.
    fn unload(&self) -> Result {
        self.context.queues.wait()?;
        MODULES.remove(self.handle)
    }

    fn function(self: &Arc<Self>, index: usize) -> Result<Arc<Function>> {
        let mut functions = self.functions.lock();
        if let Some(function) = functions.get(&index) {
            return Ok(function.clone());
        }
        let function = FUNCTIONS.insert(|handle| Function::new(handle, self.clone(), index))?;
        functions.insert(index, function.clone());
        Ok(function)
    }

    /// Writes into the device block at once, whatever is queued.
    pub fn write_variable(&self, offset: u64, bytes: &[u8]) -> Result {
        let globals = self.globals.as_ref().ok_or(CUDA_ERROR_INVALID_VALUE)?;
        globals.write((self.device_block + offset - globals.address()) as usize, bytes)
    }

    fn address_of(&self, variable: &ptx::VariableInfo) -> u64 {
        match variable.block {
            ptx::Block::Device => self.device_block + variable.offset,
            ptx::Block::Managed => self.managed_block + variable.offset,
        }
    }
}

/// Sets `size` bytes from `start` on to zeros and the chunks, in one copy unless most of a large block is zeros.
fn initialise(memory: &Private, start: usize, size: usize, chunks: &[ptx::Chunk]) -> Result {
    const DENSE_LIMIT: usize = 4 << 20;
    if size > DENSE_LIMIT {
        memory.clear(start + size)?;
        return chunks.iter().try_for_each(|chunk| memory.write(start + chunk.offset as usize, &chunk.bytes));
    }
    let mut bytes = vec![0; size];
    for chunk in chunks {
        bytes[chunk.offset as usize..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
    }
    memory.write(start, &bytes)
}
