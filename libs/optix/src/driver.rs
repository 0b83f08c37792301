//! The calls of CUDA that only this library makes. The driver checks every address on the device.

use std::ffi::CString;
use std::ptr::null_mut;

use cuda_types::*;
use shim::driver::{cuda, query};
use shim::prelude::*;

use crate::status::{OPTIX_ERROR_PIPELINE_LINK_ERROR, failure, invalid, room_for};
use crate::types::DeviceAddress;

/// Device memory that the program lends.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub address: DeviceAddress,
    pub size: usize,
}

impl Buffer {
    /// Its bytes, once the stream's earlier work is done. `what` names it in an error.
    pub fn download(self, stream: Stream, what: &str) -> Result<Vec<u8>> {
        let mut bytes = room_for::<u8>(self.size)?;
        let target = bytes.as_mut_ptr().cast();
        // SAFETY: the bytes have that room, and the driver has written pageable memory by the time that it returns.
        let copy = || unsafe { cuda()?.cuMemcpyDtoHAsync_v2(target, self.address, self.size, stream.handle) };
        stream.context.enter(copy).map_err(|error| self.blame(error, what))?;
        stream.synchronize()?;
        // SAFETY: the copy has filled them.
        unsafe { bytes.set_len(self.size) };
        Ok(bytes)
    }

    /// Fills its start, in the stream's order.
    pub fn upload(self, stream: Stream, bytes: &[u8], what: &str) -> Result {
        let source = bytes.as_ptr().cast();
        // SAFETY: the driver has read pageable memory by the time that it returns.
        let copy = || unsafe { cuda()?.cuMemcpyHtoDAsync_v2(self.address, source, bytes.len(), stream.handle) };
        stream.context.enter(copy).map_err(|error| self.blame(error, what))
    }

    pub fn copy_to(self, stream: Stream, target: DeviceAddress, what: &str) -> Result {
        // SAFETY: the driver looks both addresses up.
        let copy = || unsafe { cuda()?.cuMemcpyDtoDAsync_v2(target, self.address, self.size, stream.handle) };
        stream.context.enter(copy).map_err(|error| self.blame(error, what))
    }

    fn blame(self, error: Error, what: &str) -> Error {
        let Self { address, size } = self;
        match error.kind {
            Kind::InvalidValue => {
                invalid(format_args!("{what}, {size} bytes at {address:#x}, is not in device memory"))
            }
            _ => error,
        }
    }
}

/// A module that is loaded, and its one kernel, which is compiled.
pub struct Kernel {
    context: Context,
    module: CUmodule,
    function: CUfunction,
}

impl Kernel {
    pub fn load(context: Context, units: &[ptx::Unit], name: &CStr) -> Result<Self> {
        let load = || {
            let mut kernel = Self { context, module: link(units)?, function: CUfunction::NULL };
            // SAFETY: the name is a C string, and the pointer is the result's.
            unsafe {
                kernel.function = query(|out| cuda()?.cuModuleGetFunction(out, kernel.module, name.as_ptr()))?;
                cuda()?.cuFuncLoad(kernel.function)?;
            }
            Ok(kernel)
        };
        context.enter(load).map_err(|error| match error.kind {
            Kind::Failed => {
                failure(OPTIX_ERROR_PIPELINE_LINK_ERROR, format_args!("the kernel does not compile: {error}"))
            }
            _ => error,
        })
    }

    pub fn variable(&self, name: &CStr) -> Result<Buffer> {
        let mut buffer = Buffer { address: 0, size: 0 };
        // SAFETY: the name is a C string, and the other pointers are the results'.
        let find = || unsafe {
            cuda()?.cuModuleGetGlobal_v2(&mut buffer.address, &mut buffer.size, self.module, name.as_ptr())
        };
        self.context.enter(find).map(|()| buffer)
    }

    /// `words` are the kernel's one parameter.
    pub fn launch(&self, stream: Stream, blocks: u32, threads: u32, words: &[u64]) -> Result {
        // SAFETY: the kernel is the program's own code, with the program's own addresses.
        unsafe { stream.launch(CUkernel(self.function.0), blocks, threads, words) }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: the driver looks the handle up. If it refuses, the module has ended with its context.
        let _ = self.context.enter(|| unsafe { cuda()?.cuModuleUnload(self.module) });
    }
}

/// Gives the context's recursive kernels a stack of at least this size.
pub fn raise_stack_limit(context: Context, size: usize) -> Result {
    // SAFETY: the pointer is the result's.
    context.enter(|| unsafe {
        let limit = query(|limit| cuda()?.cuCtxGetLimit(limit, CU_LIMIT_STACK_SIZE))?;
        if limit < size { cuda()?.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, size) } else { Ok(()) }
    })
}

fn link(units: &[ptx::Unit]) -> Result<CUmodule> {
    // SAFETY: the pointer is the result's.
    let linker = query(|linker| unsafe { cuda()?.cuLinkCreate_v2(0, null_mut(), null_mut(), linker) })?;
    let add = |unit: &ptx::Unit| {
        let name = CString::new(unit.name).map_err(|_| Kind::Internal)?;
        let (text, size) = (unit.text.as_ptr().cast_mut().cast(), unit.text.len());
        // SAFETY: the driver only reads the text and the name, and copies them.
        unsafe {
            cuda()?.cuLinkAddData_v2(linker, CU_JIT_INPUT_PTX, text, size, name.as_ptr(), 0, null_mut(), null_mut())
        }
    };
    // SAFETY: the pointers are the results', and the image lasts as long as the linker.
    unsafe {
        let module = units.iter().try_for_each(add).and_then(|()| {
            let image = query(|image| cuda()?.cuLinkComplete(linker, image, null_mut()))?;
            query(|module| cuda()?.cuModuleLoadData(module, image))
        });
        cuda()?.cuLinkDestroy(linker).and(module)
    }
}

/// Keeps some work in order, whichever streams it is given to.
pub struct Sequence {
    context: Context,
    end: CUevent,
}

impl Sequence {
    pub fn new(context: Context) -> Result<Self> {
        // SAFETY: the pointer is the result's.
        let end = context.enter(|| query(|event| unsafe { cuda()?.cuEventCreate(event, CU_EVENT_DISABLE_TIMING) }))?;
        Ok(Self { context, end })
    }

    /// Work that is captured is left to the order of its graph.
    pub fn append(&mut self, stream: Stream, work: impl FnOnce() -> Result) -> Result {
        if stream.is_capturing()? {
            return work();
        }
        // SAFETY: the calls take no pointer.
        self.context.enter(|| unsafe { cuda()?.cuStreamWaitEvent(stream.handle, self.end, 0) })?;
        work()?;
        // SAFETY: as above.
        self.context.enter(|| unsafe { cuda()?.cuEventRecord(self.end, stream.handle) })
    }
}

impl Drop for Sequence {
    fn drop(&mut self) {
        // SAFETY: the driver looks the handle up. If it refuses, the event has ended with its context.
        let _ = self.context.enter(|| unsafe { cuda()?.cuEventDestroy_v2(self.end) });
    }
}
