//! Modules: a program with its variables in one context. Kernels are compiled when they are first used.

use std::collections::HashMap;

use ffi::{Object, Owner, Table};
use once_cell::sync::OnceCell;

use super::kernel::LibrarySettings;
use super::program::{Program, padded_size};
use crate::context::Context;
use crate::gpu::Private;
use crate::objects::memory::{Backing, Listing};
use crate::prelude::*;

pub struct Module {
    pub handle: CUmodule,
    pub context: Arc<Context>,
    pub program: Arc<Program>,
    /// The addresses of the two blocks of variables, or 0 for one that is empty.
    pub device_block: u64,
    pub managed_block: u64,
    /// The handles of its functions and references, which end with it.
    pub owner: Owner,
    /// Texture and surface references by the offset of their variables, made when the program first asks for them.
    pub references: Mutex<HashMap<u64, CUtexref>>,
    globals: Option<Private>,
    listing: Mutex<Option<Listing>>,
    /// For a library's module, the settings that its kernels have on each device.
    pub library_settings: Option<Arc<LibrarySettings>>,
    /// By kernel index.
    pub functions: Mutex<HashMap<usize, CUfunction>>,
    /// Those that no running launch has.
    pub households: Mutex<Vec<Household>>,
}

/// The memory of a launch whose kernels launch kernels.
pub struct Household {
    pub mailbox: hip::Shared,
    pub state: Private,
    /// The offset of the requests in the mailbox, and their bytes.
    pub first_request: usize,
    pub room: usize,
    /// The module of the kernel that copies for them.
    pub copier: OnceCell<Arc<Module>>,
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
        self.owner.end();
    }
}

impl Module {
    pub fn get(handle: CUmodule) -> Result<Arc<Self>> {
        let module = MODULES.get(handle)?;
        module.context.check_fault()?;
        Ok(module)
    }

    pub fn create(
        context: Arc<Context>,
        program: Arc<Program>,
        library_settings: Option<Arc<LibrarySettings>>,
    ) -> Result<Arc<Self>> {
        let (block, managed_block) = (&program.info().device, program.managed_address(context.device)?);
        let (mut device_block, mut globals, mut listing) = (0, None, None);
        if block.size > 0 {
            let memory = globals.insert(Private::new(context.device, padded_size(block))?);
            device_block = memory.address().next_multiple_of(block.align.max(1));
            let start = (device_block - memory.address()) as usize;
            initialise(memory, start, block.size as usize, &block.relocated(device_block, managed_block))?;
            program.point_managed_at(device_block)?;
            listing = Some(Listing::in_context(context.clone(), device_block, block.size as usize, Backing::Variables));
        }
        MODULES.insert(|handle| Self {
            handle,
            context,
            program,
            device_block,
            managed_block,
            owner: Owner::default(),
            references: Mutex::default(),
            globals,
            listing: Mutex::new(listing),
            library_settings,
            functions: Mutex::default(),
            households: Mutex::default(),
        })
    }

    /// Waits for the context first, since HIP does not wait before it unloads code.
    pub fn unload(&self) -> Result {
        self.context.queues.wait()?;
        MODULES.remove(self.handle)
    }

    /// Writes into the device block at once, whatever is queued.
    pub fn write_variable(&self, offset: u64, bytes: &[u8]) -> Result {
        let globals = self.globals.as_ref().ok_or(CUDA_ERROR_INVALID_VALUE)?;
        globals.write((self.device_block + offset - globals.address()) as usize, bytes)
    }

    pub fn address_of(&self, variable: &ptx::VariableInfo) -> u64 {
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
