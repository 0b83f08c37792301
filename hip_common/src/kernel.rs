//! Loaded kernels and their launches.

use std::ffi::CStr;
use std::ptr;

use crate::sys::Raw;
use crate::{Device, Error, Result, Stream};

/// One kernel of a code object, which takes a single argument: a block of bytes.
///
/// HIP does not wait when a kernel is dropped, so its launches must be complete by then.
#[derive(Debug)]
pub struct Kernel {
    module: Raw,
    pub(crate) function: Raw,
    device: Device,
    argument_size: usize,
}

/// A grid of fewer than 2^32 work-items along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub workgroups: [u32; 3],
    pub workgroup: [u32; 3],
    pub dynamic_shared_size: u32,
}

/// The right to load kernels, which can then be launched from safe code.
#[derive(Debug)]
pub struct Loader(());

impl Loader {
    /// # Safety
    /// Each code object that it is given is a whole ELF file, since HIP trusts the headers. Its kernel takes an argument
    /// of the size given, and what the kernel does with the arguments of its launches is sound.
    pub unsafe fn new() -> Self {
        Self(())
    }

    pub fn load(&self, device: Device, code_object: &[u8], name: &CStr, argument_size: usize) -> Result<Kernel> {
        device.require_running()?;
        // HIP aborts if a function is looked up while another device is selected.
        device.select()?;
        // SAFETY: the loader's contract. HIP copies the image.
        let module = unsafe { query!(hipModuleLoadData(code_object.as_ptr())) }?;
        let mut kernel = Kernel { module, function: Raw::default(), device, argument_size };
        // SAFETY: the module is live.
        kernel.function = unsafe { query!(hipModuleGetFunction(module, name.as_ptr())) }?;
        Ok(kernel)
    }
}

impl Kernel {
    /// How many workgroups one multiprocessor can run at once.
    pub fn occupancy(&self, work_items: u32, dynamic_shared_size: usize) -> Result<u32> {
        self.device.select()?;
        let (function, size) = (self.function, work_items as i32);
        // SAFETY: the function is live.
        let count =
            unsafe { query!(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(function, size, dynamic_shared_size)) }?;
        Ok(count as u32)
    }

    /// The array of one pointer that HIP reads the argument through.
    #[inline]
    pub(crate) fn arguments(&self, argument: &[u8]) -> Result<[*const u8; 1]> {
        if argument.len() < self.argument_size { Err(Error::OutOfRange) } else { Ok([argument.as_ptr()]) }
    }

    /// The stream is on the kernel's device.
    #[inline]
    pub fn launch(&self, stream: &Stream, dispatch: Dispatch, argument: &[u8]) -> Result<()> {
        let Dispatch { workgroups: [x, y, z], workgroup: [w, h, d], dynamic_shared_size } = dispatch;
        let (stream, arguments) = (stream.selected()?, self.arguments(argument)?);
        let (function, shared, arguments) = (self.function, dynamic_shared_size, arguments.as_ptr());
        // SAFETY: the loader's contract. HIP copies the argument.
        unsafe { call!(hipModuleLaunchKernel(function, x, y, z, w, h, d, shared, stream, arguments, ptr::null())) }
    }

    /// Launches workgroups that all run at once. HIP 6.3 does not check that they can.
    pub fn launch_cooperative(&self, stream: &Stream, dispatch: Dispatch, argument: &[u8]) -> Result<()> {
        let Dispatch { workgroups: [x, y, z], workgroup: [w, h, d], dynamic_shared_size } = dispatch;
        let (stream, arguments) = (stream.selected()?, self.arguments(argument)?);
        let (function, shared, arguments) = (self.function, dynamic_shared_size, arguments.as_ptr());
        // SAFETY: the loader's contract. HIP copies the argument.
        unsafe { call!(hipModuleLaunchCooperativeKernel(function, x, y, z, w, h, d, shared, stream, arguments)) }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the module.
        unsafe { release!(hipModuleUnload(self.module)) }
    }
}
