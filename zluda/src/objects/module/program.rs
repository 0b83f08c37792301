//! What a module is apart from any context: its PTX, its kernels' code on each device, and its managed variables.

use std::collections::HashMap;
use std::ffi::{CStr, CString};

use cache::{Source, Variant, are_small};
use hip::Pattern;
use once_cell::sync::OnceCell;
use ptx::abi::KernelAbi;
use ptx::{Block, KernelInfo, ModuleInfo, VariableInfo};

use super::interest::Interest;
use crate::gpu::{Gpu, driver};
use crate::objects::memory::{Backing, Listing};
use crate::prelude::*;

pub struct Program {
    source: Arc<cache::Module>,
    pub interest: Interest,
    kernels: Vec<Compilation>,
    kernel_indices: HashMap<String, usize>,
    variable_indices: HashMap<String, usize>,
    managed: OnceCell<ManagedBlock>,
    managed_pointers: OnceCell<()>,
    is_broken: OnceCell<bool>,
}

/// A list that only grows, so that it is read without a lock. The general variant comes first.
#[derive(Default)]
struct Variants {
    variant: Variant,
    code: OnceCell<Result<Arc<Code>>>,
    others: OnceCell<Box<Variants>>,
}

struct Compilation {
    name: CString,
    outline: OnceCell<Result<ptx::Outline>>,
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
    pub has_family: bool,
}

struct ManagedBlock {
    address: u64,
    _listing: Listing,
    buffer: hip::Buffer,
}

/// The size to allocate for a block, so that an aligned one fits whatever the address.
pub fn padded_size(block: &ptx::BlockInfo) -> usize {
    (block.size + if block.align > 256 { block.align } else { 0 }) as usize
}

/// The inner error is the kernel's own, and lasts. The outer one may pass.
fn lasting<T>(kernel: &str, result: std::result::Result<T, cache::Error>) -> Result<Result<T>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(cache::Error::Ptx(error)) => {
            let text = format!("kernel {kernel} does not compile: {}", error.headline());
            Ok(Err(Error::new(Error::from(&error).code(), text)))
        }
        Err(other) => Err(other.into()),
    }
}

impl Program {
    /// Indexes the units, and compiles nothing.
    pub fn new(source: cache::Module) -> Result<Arc<Self>> {
        let (info, device_count) = (source.info(), driver::get()?.devices.len());
        let compilation = |kernel: &KernelInfo| Compilation {
            name: CString::new(kernel.name.as_str()).unwrap_or_default(),
            outline: OnceCell::new(),
            code: (0..device_count).map(|_| Variants::default()).collect(),
        };
        Ok(Arc::new(Self {
            kernels: info.kernels.iter().map(compilation).collect(),
            kernel_indices: info.kernels.iter().map(|kernel| kernel.name.clone()).zip(0..).collect(),
            variable_indices: info.variables.iter().map(|variable| variable.name.clone()).zip(0..).collect(),
            managed: OnceCell::new(),
            managed_pointers: OnceCell::new(),
            is_broken: OnceCell::new(),
            interest: Interest::default(),
            source: Arc::new(source),
        }))
    }

    pub fn open(units: Vec<Source>) -> Result<Arc<Self>> {
        Self::new(driver::get()?.compiler()?.open(units).map_err(|error| Error::from(&error))?)
    }

    #[inline]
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

    pub fn find_kernel(&self, name: &str) -> Result<usize> {
        self.kernel_indices.get(name).copied().ok_or(CUDA_ERROR_NOT_FOUND.into())
    }

    pub fn find_variable(&self, name: &str) -> Result<&VariableInfo> {
        require(!self.kernel_indices.contains_key(name))?;
        Ok(&self.info().variables[*self.variable_indices.get(name).ok_or(CUDA_ERROR_NOT_FOUND)?])
    }

    /// What is known of a kernel without its code.
    pub fn outline(&self, index: usize) -> Result<ptx::Outline> {
        let name = &self.info().kernels[index].name;
        let find = || lasting(name, driver::get()?.compiler()?.outline(&self.source, name));
        self.kernels[index].outline.get_or_try_init(find)?.clone()
    }

    /// A kernel's code, compiled at the first call.
    #[inline(always)]
    pub fn code(&self, index: usize, device: &Gpu, variant: &Variant) -> Result<&Arc<Code>> {
        match self.kernels[index].code[device.ordinal as usize].code.get() {
            Some(Ok(general)) if variant.is_general() => Ok(general),
            _ => self.find_code(index, device, *variant),
        }
    }

    fn find_code(&self, index: usize, device: &Gpu, variant: Variant) -> Result<&Arc<Code>> {
        let mut entry = &self.kernels[index].code[device.ordinal as usize];
        while entry.variant != variant {
            entry = entry.others.get_or_init(|| Box::new(Variants { variant, ..Variants::default() }));
        }
        entry.code.get_or_try_init(|| self.compile(index, device, variant))?.as_ref().map_err(Error::clone)
    }

    #[cold]
    fn compile(&self, index: usize, device: &Gpu, variant: Variant) -> Result<Result<Arc<Code>>> {
        let (compiler, info) = (driver::get()?.compiler()?, &self.info().kernels[index]);
        let (name, options) = (&info.name, variant.options(&device.options, info));
        let (next, reason) = self.interest.after(index, &self.info().kernels);
        if !next.is_empty() && !compiler.has_compiled(&self.source, name, &options) {
            compiler.compile_ahead(&self.source, &next, &device.options, reason);
        }
        let kernel = match lasting(name, compiler.compile(&self.source, name, &options))? {
            Ok(kernel) => kernel,
            Err(error) => return Ok(Err(error)),
        };
        let (code_object, argument_size) = (&kernel.code_object, kernel.abi.argument_size as usize);
        let hip = driver::get()?.loader.load(device.hip, code_object, self.kernel_name(index), argument_size)?;
        let (name, gains_from_small_blocks) = (name.as_str().into(), kernel.gains_from_small_blocks());
        let (has_family, resources) = (kernel.abi.has_family(), kernel.resources);
        Ok(Ok(Arc::new(Code { name, hip, abi: kernel.abi, resources, gains_from_small_blocks, has_family })))
    }

    /// The address of the managed variables, or 0 if there are none. The first call puts them on `device`.
    pub fn managed_address(&self, device: &'static Gpu) -> Result<u64> {
        let block = &self.info().managed;
        if block.size == 0 {
            return Ok(0);
        }
        let create = || -> Result<ManagedBlock> {
            let buffer = hip::Buffer::new(device.hip, hip::MemoryKind::Managed, padded_size(block))?;
            let address = buffer.address().next_multiple_of(block.align.max(1));
            let bytes = buffer.on_host()?.part((address - buffer.address()) as usize, block.size as usize)?;
            bytes.fill(Pattern::U8(0));
            for chunk in block.relocated(0, address) {
                bytes.write(chunk.offset as usize, &chunk.bytes)?;
            }
            let listing =
                Listing::new(device, address, block.size as usize, Backing::ManagedVariables(Default::default()));
            Ok(ManagedBlock { address, _listing: listing, buffer })
        };
        Ok(self.managed.get_or_try_init(create)?.address)
    }

    /// Completes the managed variables that point to device variables. They get those of the first context.
    pub fn point_managed_at(&self, device_block: u64) -> Result {
        let Some(managed) = self.managed.get() else { return Ok(()) };
        let start = managed.address - managed.buffer.address();
        let complete = || -> Result {
            for relocation in self.info().managed.relocations.iter().filter(|it| it.target == Block::Device) {
                let address = device_block.wrapping_add_signed(relocation.addend).to_le_bytes();
                let bytes = &address[relocation.first_byte.into()..][..relocation.size.into()];
                managed.buffer.on_host()?.write((start + relocation.offset) as usize, bytes)?;
            }
            Ok(())
        };
        self.managed_pointers.get_or_try_init(complete).copied()
    }
}
