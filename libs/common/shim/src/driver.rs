//! The driver as the libraries see it: CUDA's own functions, and the table of [`cuda_types::library_interface`].

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;
use std::sync::OnceLock;

use config::paths::Installation;
use cuda_types::library_interface::{self, Table, Turn};
use cuda_types::*;

use crate::error::{Error, Kind, Result};
use crate::pointer::Ptr;

impl ffi::CallError<CUresult> for Error {
    fn missing(function: &'static str) -> Self {
        Error::new(Kind::Unavailable, format!("the driver lacks {function}"))
    }

    #[inline]
    fn check(_: &'static str, code: CUresult) -> Result {
        check(code)
    }
}

#[inline]
fn check(code: CUresult) -> Result {
    if code == CUDA_SUCCESS { Ok(()) } else { Err(code.into()) }
}

/// The result of a function that writes it through a pointer.
pub fn query<T: Default>(call: impl FnOnce(*mut T) -> Result) -> Result<T> {
    let mut result = T::default();
    call(&raw mut result).map(|()| result)
}

/// The driver that the process has already, or else the one beside this library.
#[inline]
pub fn cuda() -> Result<&'static Client<Error>> {
    static CLIENT: OnceLock<Result<Client<Error>>> = OnceLock::new();
    let open = || {
        config::logger::init();
        let path = Installation::find().unwrap_or_else(|| Installation::at(".")).driver();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let library = platform::resident_library(&name).map_or_else(|| platform::open_library(&path), Ok);
        let library = library.map_err(|error| {
            let cause = platform::load_failure(&error);
            Error::new(Kind::Unavailable, format!("cannot load the driver: {cause}; keep the installed folder whole"))
        })?;
        // SAFETY: it is a CUDA driver, and is never unloaded.
        Ok(unsafe { Client::bind(Box::leak(Box::new(library))) })
    };
    CLIENT.get_or_init(open).as_ref().map_err(Clone::clone)
}

#[inline]
fn table() -> Result<&'static Table> {
    static TABLE: OnceLock<Result<&Table>> = OnceLock::new();
    let fetch = || {
        let id = library_interface::ID.to_be_bytes();
        // SAFETY: the id has a `CUuuid`'s bytes, and the driver answers it with a table that lasts.
        let table = unsafe {
            cuda()?.cuInit(0)?;
            let table = query(|table| cuda()?.cuGetExportTable(table, id.as_ptr().cast())).ok();
            table.and_then(|table| table.cast::<Table>().as_ref())
        };
        table.filter(|table| table.version >= library_interface::VERSION).ok_or_else(|| {
            Error::new(Kind::Unavailable, "the process has another CUDA driver than this library's; use `zluda run`")
        })
    };
    TABLE.get_or_init(fetch).clone()
}

/// The address of `hipInit` in the driver's HIP. It fails once HIP may not be called any more, as at exit.
pub(crate) fn hip_identity() -> Result<usize> {
    // SAFETY: the pointer is the result's.
    query(|identity| check(unsafe { (table()?.hip_identity)(identity) }))
}

/// The version of CUDA that the driver claims.
pub fn version() -> Result<i32> {
    // SAFETY: the pointer is the result's.
    query(|version| unsafe { cuda()?.cuDriverGetVersion(version) })
}

/// The kernel of this name in a module of PTX. It serves every context, and outlasts their resets.
pub fn load_kernel(ptx: &CStr, name: &CStr) -> Result<CUkernel> {
    let (cuda, code) = (cuda()?, ptx.as_ptr().cast());
    // SAFETY: the texts are C strings that the driver copies, and the other pointers are the results'.
    unsafe {
        let load = |out| cuda.cuLibraryLoadData(out, code, null_mut(), null_mut(), 0, null_mut(), null_mut(), 0);
        let library = query(load)?;
        query(|kernel| cuda.cuLibraryGetKernel(kernel, library, name.as_ptr()))
    }
}

/// The context that a handle was made in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context(CUcontext);

impl Context {
    /// One that the program names. The driver checks it at each use.
    pub fn of(handle: CUcontext) -> Self {
        Self(handle)
    }

    /// The calling thread's. Without one, the first device's primary context becomes current, as in CUDA's runtime.
    pub fn attach() -> Result<Self> {
        table()?;
        if let Some(current) = Self::current() {
            return Ok(current);
        }
        let primary = Self::primary(0)?;
        // SAFETY: the call takes no pointer.
        unsafe { cuda()?.cuCtxSetCurrent(primary.0) }.map(|()| primary)
    }

    /// It starts nothing.
    pub fn current() -> Option<Self> {
        // SAFETY: the pointer is the result's.
        let context = query(|context| unsafe { cuda()?.cuCtxGetCurrent(context) }).ok()?;
        (context != CUcontext::NULL).then_some(Self(context))
    }

    pub fn primary(device: CUdevice) -> Result<Self> {
        table()?;
        // SAFETY: the pointer is the result's.
        query(|context| unsafe { cuda()?.cuDevicePrimaryCtxRetain(context, device) }).map(Self)
    }

    pub fn device(self) -> Result<CUdevice> {
        // SAFETY: the pointer is the result's.
        self.enter(|| query(|device| unsafe { cuda()?.cuCtxGetDevice(device) }))
    }

    /// AMD's name for the device's processor, such as `gfx1100`.
    pub fn processor(self) -> Result<String> {
        let mut name = [0; 64];
        // SAFETY: the pointer is the result's.
        check(unsafe { (table()?.processor)(self.0, &raw mut name) })?;
        Ok(name.iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect())
    }

    pub fn stream(self, handle: CUstream) -> Stream {
        Stream { context: self, handle }
    }

    /// Has HIP's current device be this context's during `work`, for a call of ROCm's that takes no stream.
    pub fn on_device<R>(self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: the call takes no pointer.
        check(unsafe { (table()?.select_device)(self.0) })?;
        work()
    }

    pub fn synchronize(self) -> Result {
        // SAFETY: the call takes no pointer.
        self.enter(|| unsafe { cuda()?.cuCtxSynchronize() })
    }

    /// Memory that stays until [`Self::free`].
    pub fn allocate(self, size: usize) -> Result<Ptr> {
        // SAFETY: the pointer is the result's.
        self.enter(|| query(|address| unsafe { cuda()?.cuMemAlloc_v2(address, size) })).map(Ptr)
    }

    /// It waits for the work that may use the memory.
    pub fn free(self, memory: Ptr) -> Result {
        // SAFETY: the driver looks the address up.
        self.enter(|| unsafe { cuda()?.cuMemFree_v2(memory.0) })
    }

    /// Makes this the current context during `work`.
    pub fn enter<R>(self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: the calls take no pointer but a null one.
        unsafe {
            cuda()?.cuCtxPushCurrent_v2(self.0)?;
            let result = work();
            cuda()?.cuCtxPopCurrent_v2(null_mut()).and(result)
        }
    }
}

/// One of the program's streams. The context decides what a built-in one means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream {
    pub context: Context,
    pub handle: CUstream,
}

/// A rectangle in memory of any kind.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: Ptr,
    /// The bytes from one row to the next.
    pub pitch: usize,
}

/// Tells the driver that one of ROCm's libraries has been loaded, or has registered more destructors.
pub fn library_loaded() -> Result {
    // SAFETY: it has no arguments.
    unsafe { (table()?.library_loaded)() };
    Ok(())
}

impl Stream {
    /// The default stream of [`Context::attach`], which is a new handle's.
    pub fn attach() -> Result<Self> {
        Ok(Context::attach()?.stream(CUstream::NULL))
    }

    /// Makes what `work` gives HIP this stream's next work. `work` must not use this stream through the driver.
    pub fn submit(self, work: &mut dyn FnMut(Turn) -> Result) -> Result {
        struct Call<'a> {
            work: &'a mut dyn FnMut(Turn) -> Result,
            outcome: std::thread::Result<Result>,
        }
        unsafe extern "system" fn job(call: *mut c_void, turn: Turn) {
            // SAFETY: it is the call below, which nothing else uses meanwhile.
            let call = unsafe { &mut *call.cast::<Call>() };
            call.outcome = catch_unwind(AssertUnwindSafe(|| (call.work)(turn)));
        }
        let mut call = Call { work, outcome: Ok(Ok(())) };
        // SAFETY: the job gets the call, and is over when the driver returns.
        let code = unsafe { (table()?.submit)(self.context.0, self.handle, job, (&raw mut call).cast()) };
        call.outcome.unwrap_or_else(|panic| resume_unwind(panic)).and(check(code))
    }

    pub fn synchronize(self) -> Result {
        // SAFETY: the call takes no pointer.
        self.context.enter(|| unsafe { cuda()?.cuStreamSynchronize(self.handle) })
    }

    /// Precedes a call in which ROCm waits for this stream. The driver's wait ends at a fault, and ROCm's does not.
    pub fn settle(self) -> Result {
        if self.is_capturing()? { Ok(()) } else { self.synchronize() }
    }

    pub fn is_capturing(self) -> Result<bool> {
        // SAFETY: the pointer is the result's.
        let status =
            self.context.enter(|| query(|status| unsafe { cuda()?.cuStreamIsCapturing(self.handle, status) }))?;
        Ok(status != CU_STREAM_CAPTURE_STATUS_NONE)
    }

    pub fn copy(self, target: Ptr, source: Ptr, size: usize) -> Result {
        self.copy_2d(Rows { start: target, pitch: size }, Rows { start: source, pitch: size }, size, 1)
    }

    /// Copies numbers that need not outlive the call. A graph could not keep them.
    pub fn upload(self, target: Ptr, numbers: &[i32]) -> Result {
        if self.is_capturing()? {
            return Err(Error::unsupported("capturing a call that reads an array on the host"));
        }
        // SAFETY: the driver has read pageable memory by the time that it returns.
        unsafe { self.copy(target, Ptr::of(numbers), size_of_val(numbers)) }
    }

    /// Copies `height` rows of `width` bytes.
    pub fn copy_2d(self, target: Rows, source: Rows, width: usize, height: usize) -> Result {
        let copy = CUDA_MEMCPY2D {
            srcMemoryType: CU_MEMORYTYPE_UNIFIED,
            srcDevice: source.start.address(),
            srcPitch: source.pitch,
            dstMemoryType: CU_MEMORYTYPE_UNIFIED,
            dstDevice: target.start.address(),
            dstPitch: target.pitch,
            WidthInBytes: width,
            Height: height,
            ..Default::default()
        };
        // SAFETY: the addresses carry the program's promise.
        self.context.enter(|| unsafe { cuda()?.cuMemcpy2DAsync_v2(&copy, self.handle) })
    }

    /// Launches a kernel whose one parameter is `words`, as `blocks` blocks of `threads` threads.
    ///
    /// # Safety
    /// The kernel touches only memory that its caller may.
    pub unsafe fn launch(self, kernel: CUkernel, blocks: u32, threads: u32, words: &[u64]) -> Result {
        let (function, mut parameters) = (CUfunction(kernel.0), [words.as_ptr().cast_mut().cast()]);
        let (parameters, stream) = (parameters.as_mut_ptr(), self.handle);
        // SAFETY: the caller's contract. The driver only reads the words.
        self.context.enter(|| unsafe {
            cuda()?.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, null_mut())
        })
    }

    /// Memory for the work that this stream is given until the result is dropped.
    pub fn scratch(self, size: usize) -> Result<Scratch> {
        // SAFETY: the pointer is the result's.
        let allocate = || query(|address| unsafe { cuda()?.cuMemAllocAsync(address, size, self.handle) });
        let address = if size == 0 { 0 } else { self.context.enter(allocate)? };
        Ok(Scratch { stream: self, address: Ptr(address) })
    }
}

/// Device memory that is freed in a stream's order.
pub struct Scratch {
    stream: Stream,
    pub address: Ptr,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.address.is_null() {
            // SAFETY: the driver looks the address up. If it refuses, the work that used the memory has failed too.
            let _ = self.stream.context.enter(|| unsafe { cuda()?.cuMemFreeAsync(self.address.0, self.stream.handle) });
        }
    }
}
