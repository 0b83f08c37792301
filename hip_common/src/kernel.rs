//! Loaded kernels and their launches, one by one or as a prepared sequence.

use std::ffi::CStr;
use std::ptr;

use crate::sys::{Raw, hipKernelNodeParams};
use crate::{Device, Result, Stream};

/// One kernel of a code object, which takes a single argument: a block of bytes.
///
/// HIP does not wait when a kernel is dropped, so its launches must be complete by then.
#[derive(Debug)]
pub struct Kernel {
    module: Raw,
    function: Raw,
    device: Device,
}

/// A grid of fewer than 2^32 work-items along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub workgroups: [u32; 3],
    pub workgroup: [u32; 3],
    pub dynamic_shared_size: u32,
}

impl Kernel {
    /// # Safety
    /// `code_object` is a whole ELF file: HIP trusts its headers.
    pub unsafe fn load(device: Device, code_object: &[u8], name: &CStr) -> Result<Self> {
        // HIP aborts if a function is looked up while another device is selected.
        device.select()?;
        // SAFETY: the caller's contract. HIP copies the image.
        let module = unsafe { query!(hipModuleLoadData(code_object.as_ptr())) }?;
        let mut kernel = Self { module, function: Raw::default(), device };
        // SAFETY: the module is live.
        kernel.function = unsafe { query!(hipModuleGetFunction(module, name.as_ptr())) }?;
        Ok(kernel)
    }

    /// How many workgroups one multiprocessor can run at once.
    pub fn occupancy(&self, work_items: u32, dynamic_shared_size: usize) -> Result<u32> {
        self.device.select()?;
        let (function, size) = (self.function, work_items as i32);
        // SAFETY: the function is live.
        let count =
            unsafe { query!(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(function, size, dynamic_shared_size)) }?;
        Ok(count as u32)
    }

    /// # Safety
    /// `argument` is as long as the kernel's, the stream is on the kernel's device, and what the kernel does is sound.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, dispatch: Dispatch, argument: &[u8]) -> Result<()> {
        let Dispatch { workgroups: [x, y, z], workgroup: [w, h, d], dynamic_shared_size } = dispatch;
        let (stream, arguments) = (stream.selected()?, [argument.as_ptr()]);
        let (function, shared, arguments) = (self.function, dynamic_shared_size, arguments.as_ptr());
        // SAFETY: the caller's contract. HIP copies the argument.
        unsafe { call!(hipModuleLaunchKernel(function, x, y, z, w, h, d, shared, stream, arguments, ptr::null())) }
    }

    /// Launches workgroups that all run at once. HIP 6.3 does not check that they can.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub unsafe fn launch_cooperative(&self, stream: &Stream, dispatch: Dispatch, argument: &[u8]) -> Result<()> {
        let Dispatch { workgroups: [x, y, z], workgroup: [w, h, d], dynamic_shared_size } = dispatch;
        let (stream, arguments) = (stream.selected()?, [argument.as_ptr()]);
        let (function, shared, arguments) = (self.function, dynamic_shared_size, arguments.as_ptr());
        // SAFETY: the caller's contract. HIP copies the argument.
        unsafe { call!(hipModuleLaunchCooperativeKernel(function, x, y, z, w, h, d, shared, stream, arguments)) }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the module.
        unsafe { release!(hipModuleUnload(self.module)) }
    }
}

/// Launches that run one after another, as a HIP graph. It must outlive its runs, and its kernels must outlive it.
#[derive(Debug)]
pub struct Sequence {
    graph: Raw,
    last: Option<Raw>,
    executable: Option<Raw>,
    device: Device,
}

impl Sequence {
    pub fn new(device: Device) -> Result<Self> {
        device.select()?;
        // SAFETY: the result is a handle.
        let graph = unsafe { query!(hipGraphCreate(0)) }?;
        Ok(Self { graph, last: None, executable: None, device })
    }

    /// Adds a launch. One added after the first run has no effect.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], whenever the sequence runs.
    pub unsafe fn push(&mut self, kernel: &Kernel, dispatch: Dispatch, argument: &[u8]) -> Result<()> {
        let arguments = [argument.as_ptr()];
        let parameters = hipKernelNodeParams {
            blockDim: dispatch.workgroup,
            extra: ptr::null(),
            func: kernel.function,
            gridDim: dispatch.workgroups,
            kernelParams: arguments.as_ptr(),
            sharedMemBytes: dispatch.dynamic_shared_size,
        };
        self.device.select()?;
        let before = self.last.as_slice();
        // SAFETY: the caller's contract. HIP copies the argument.
        let node = unsafe { query!(hipGraphAddKernelNode(self.graph, before.as_ptr(), before.len(), &parameters)) }?;
        self.last = Some(node);
        Ok(())
    }

    pub fn run(&mut self, stream: &Stream) -> Result<()> {
        let stream = stream.selected()?;
        let executable = match self.executable {
            Some(executable) => executable,
            // SAFETY: the graph is live.
            None => *self.executable.insert(unsafe { query!(hipGraphInstantiateWithFlags(self.graph, 0)) }?),
        };
        // SAFETY: the contract of `push`.
        unsafe { call!(hipGraphLaunch(executable, stream)) }
    }
}

impl Drop for Sequence {
    fn drop(&mut self) {
        // SAFETY: this is the last use of both.
        unsafe {
            if let Some(executable) = self.executable {
                release!(hipGraphExecDestroy(executable));
            }
            release!(hipGraphDestroy(self.graph));
        }
    }
}
