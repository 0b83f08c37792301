//! What a module is apart from any context: its PTX, its kernels' code on each device, and its managed variables.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::Once;

use cache::{Source, Variant, are_small};
use once_cell::sync::OnceCell;
use ptx::abi::KernelAbi;
use ptx::{Block, KernelInfo, ModuleInfo, VariableInfo};

use crate::device::Device;
use crate::memory::{Backing, Listing};
use crate::prelude::*;
use crate::{context, driver};

pub struct Program {
    source: cache::Module,
    kernels: Vec<Compilation>,
    kernel_indices: HashMap<String, usize>,
    variable_indices: HashMap<String, usize>,
    managed: OnceCell<ManagedBlock>,
    managed_pointers: Once,
    is_broken: OnceCell<bool>,
}

type Variants = [OnceCell<Result<Arc<Code>>>; Variant::COUNT];

struct Compilation {
    name: CString,
    /// By device ordinal, then by variant. What is wrong with the PTX is kept; other failures are tried again.
    code: Box<[Variants]>,
}

/// A kernel that is loaded on one device. It has no variables, so all contexts can share it.
pub struct Code {
    pub name: Arc<str>,
    pub hip: hip::Kernel,
    pub abi: KernelAbi,
    pub resources: cache::Resources,
    pub gains_from_small_blocks: bool,
}

struct ManagedBlock {
    address: u64,
    _listing: Listing,
    _buffer: hip::Buffer,
}

/// The size to allocate for a block, so that an aligned one fits whatever the address.
pub fn padded_size(block: &ptx::BlockInfo) -> usize {
    (block.size + if block.align > 256 { block.align } else { 0 }) as usize
}

impl Program {
    /// Indexes the units, and compiles nothing.
    pub fn new(source: cache::Module) -> Result<Arc<Self>> {
        let (info, device_count) = (source.info(), driver::get()?.devices.len());
        let compilation = |kernel: &KernelInfo| Compilation {
            name: CString::new(kernel.name.as_str()).unwrap_or_default(),
            code: (0..device_count).map(|_| Variants::default()).collect(),
        };
        Ok(Arc::new(Self {
            kernels: info.kernels.iter().map(compilation).collect(),
            kernel_indices: info.kernels.iter().map(|kernel| kernel.name.clone()).zip(0..).collect(),
            variable_indices: info.variables.iter().map(|variable| variable.name.clone()).zip(0..).collect(),
            managed: OnceCell::new(),
            managed_pointers: Once::new(),
            is_broken: OnceCell::new(),
            source,
        }))
    }

    pub fn open(units: Vec<Source>) -> Result<Arc<Self>> {
        Self::new(driver::get()?.compiler()?.open(units).map_err(|error| Error::from(&error))?)
    }

    pub fn info(&self) -> &ModuleInfo {
        self.source.info()
    }

    /// Whether the program is small and has an error somewhere.
    pub fn is_known_to_be_broken(&self) -> Result<bool> {
        let compiler = driver::get()?.compiler()?;
        Ok(*self.is_broken.get_or_init(|| are_small(self.source.sources()) && compiler.verify(&self.source).is_err()))
    }

    pub fn kernel_name(&self, index: usize) -> &CStr {
        &self.kernels[index].name
    }

    pub fn find_kernel(&self, name: In<c_char>) -> Result<usize> {
        self.kernel_indices.get(symbol(&name)?).copied().ok_or(CUDA_ERROR_NOT_FOUND.into())
    }

    pub fn find_variable(&self, name: In<c_char>) -> Result<&VariableInfo> {
        let name = symbol(&name)?;
        require(!self.kernel_indices.contains_key(name))?;
        Ok(&self.info().variables[*self.variable_indices.get(name).ok_or(CUDA_ERROR_NOT_FOUND)?])
    }

    /// A kernel's code, compiled at the first call.
    #[inline]
    pub fn code(&self, index: usize, device: &Device, variant: Variant) -> Result<&Arc<Code>> {
        let cell = &self.kernels[index].code[device.ordinal as usize][variant as usize];
        cell.get_or_try_init(|| self.compile(index, device, variant))?.as_ref().map_err(Error::clone)
    }

    #[cold]
    fn compile(&self, index: usize, device: &Device, variant: Variant) -> Result<Result<Arc<Code>>> {
        let name = &self.info().kernels[index].name;
        let kernel = match driver::get()?.compiler()?.compile(&self.source, name, &variant.options(&device.options)) {
            Ok(kernel) => kernel,
            Err(cache::Error::Ptx(error)) => {
                let text = format!("kernel {name} does not compile: {}", error.headline());
                return Ok(Err(Error::new(Error::from(&error).code(), text)));
            }
            Err(other) => return Err(other.into()),
        };
        kernel.warnings.iter().for_each(|warning| log::warn!("kernel {name}: {}", warning.headline()));
        // SAFETY: the compiler has made the code object, and the cache checks what it reads back.
        let hip = unsafe { hip::Kernel::load(device.hip, &kernel.code_object, self.kernel_name(index)) }?;
        let (name, gains_from_small_blocks) = (name.as_str().into(), kernel.gains_from_small_blocks());
        Ok(Ok(Arc::new(Code { name, hip, abi: kernel.abi, resources: kernel.resources, gains_from_small_blocks })))
    }

    /// The address of the managed variables, or 0 if there are none. They need no context.
    pub fn managed_address(&self) -> Result<u64> {
        let block = &self.info().managed;
        if block.size == 0 {
            return Ok(0);
        }
        let create = || -> Result<ManagedBlock> {
            let device = context::current_or_first_device()?;
            let buffer = hip::Buffer::new(device.hip, hip::MemoryKind::Managed, padded_size(block))?;
            let address = buffer.address().next_multiple_of(block.align.max(1));
            // SAFETY: the block lies in the buffer, which the host can write and nothing else knows yet.
            let bytes = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, block.size as usize) };
            bytes.fill(0);
            for chunk in block.relocated(0, address) {
                bytes[chunk.offset as usize..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
            }
            let listing = Listing::new(device, address, bytes.len(), Backing::ManagedVariables(Default::default()));
            Ok(ManagedBlock { address, _listing: listing, _buffer: buffer })
        };
        Ok(self.managed.get_or_try_init(create)?.address)
    }

    /// Completes the managed variables that point to device variables. They get those of the first context.
    pub fn point_managed_at(&self, device_block: u64) {
        let Some(managed) = self.managed.get() else { return };
        self.managed_pointers.call_once(|| {
            for relocation in self.info().managed.relocations.iter().filter(|it| it.target == Block::Device) {
                let address = device_block.wrapping_add_signed(relocation.addend).to_le_bytes();
                let bytes = &address[relocation.first_byte.into()..][..relocation.size.into()];
                let place = (managed.address + relocation.offset) as *mut u8;
                // SAFETY: a relocation lies in its block, and no kernel of this program has run yet.
                unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            }
        });
    }
}

/// The name of a kernel or variable. One that is not UTF-8 names nothing.
pub fn symbol(name: &In<c_char>) -> Result<&str> {
    let name = name.text()?;
    require(!name.is_empty())?;
    name.to_str().map_err(|_| CUDA_ERROR_NOT_FOUND.into())
}
