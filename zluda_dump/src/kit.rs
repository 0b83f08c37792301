//! The layer's own two kernels, and the memory of the host's that they use. They reach into a graph while it runs.

use std::sync::atomic::AtomicU32;

use cuda_types::*;
use dump::driver::Driver;
use dump::store::Sink;
use dump::{Error, get};

/// The kernels of one graph that can have a stand-in.
pub const MOST_STAND_INS: usize = 1 << 16;
const STAGING_SIZE: usize = 1 << 20;
const BLOCK: u32 = 256;

/// How often a stand-in has been reached, and how often it has been let go.
#[repr(C)]
pub struct Turns {
    pub arrived: AtomicU32,
    pub served: AtomicU32,
}

/// It lasts as long as its context, since unloading and freeing would wait for the program's streams.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kit {
    pub stand_in: CUfunction,
    copy: CUfunction,
    /// Of the staging area, which the turns follow.
    address: u64,
}

impl Kit {
    /// In the current context.
    pub fn new(driver: &Driver) -> Result<Kit, Error> {
        let (text, size) = (concat!(include_str!("kit.ptx"), "\0"), STAGING_SIZE + MOST_STAND_INS * size_of::<Turns>());
        // SAFETY: the outputs are valid, the texts are C strings, and the memory has that size.
        unsafe {
            let module = get!(driver, cuModuleLoadData(text.as_ptr().cast()))?;
            let memory: *mut c_void = get!(driver, cuMemHostAlloc(size, CU_MEMHOSTALLOC_DEVICEMAP))?;
            memory.write_bytes(0, size);
            let kit = Kit {
                stand_in: get!(driver, cuModuleGetFunction(module, c"stand_in".as_ptr()))?,
                copy: get!(driver, cuModuleGetFunction(module, c"copy".as_ptr()))?,
                address: memory as u64,
            };
            Ok(kit)
        }
    }

    /// The device knows them by the same addresses.
    pub fn turns(&self) -> &[Turns] {
        // SAFETY: they are there while the context is, and only atomic accesses reach them.
        unsafe { std::slice::from_raw_parts((self.address as usize + STAGING_SIZE) as *const Turns, MOST_STAND_INS) }
    }

    /// Reads memory that a running graph has allocated. A driver may refuse to copy that, since it counts as freed from
    /// the launch on.
    pub fn download(
        &self,
        driver: &Driver,
        address: u64,
        size: u64,
        stream: CUstream,
        sink: Sink,
    ) -> Result<(), Error> {
        (0..size).step_by(STAGING_SIZE).try_for_each(|offset| {
            let size = (size - offset).min(STAGING_SIZE as u64);
            let (mut values, blocks) = ([self.address, address + offset, size], (size as u32).div_ceil(BLOCK));
            let mut each = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
            // SAFETY: those are the kernel's parameters, and it has ended before the staging area is read.
            sink(unsafe {
                let no_extra = std::ptr::null_mut();
                driver.cuLaunchKernel(self.copy, blocks, 1, 1, BLOCK, 1, 1, 0, stream, each.as_mut_ptr(), no_extra)?;
                driver.cuStreamSynchronize(stream)?;
                std::slice::from_raw_parts(self.address as *const u8, size as usize)
            })
        })
    }
}
