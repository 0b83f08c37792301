//! What our driver offers our math libraries beyond CUDA's own functions. It is not part of CUDA.
//!
//! A library gets the table from `cuGetExportTable`, which also works through the dump layer. Fields are only ever
//! appended, each addition with a new version.

use crate::{CUcontext, CUresult, CUstream, c_void};

/// The table's name, as the bytes of a `CUuuid`.
pub const ID: u128 = 0x7a6c7564_61206c69_62726172_69657321;
pub const VERSION: u32 = 2;

#[repr(C)]
pub struct Table {
    pub version: u32,
    /// The address of `hipInit` in the driver's HIP. A library of ROCm's can be used only if it links the same.
    /// It fails at exit and after a fault, when ROCm must not be called.
    pub hip_identity: unsafe extern "system" fn(out: *mut usize) -> CUresult,
    /// The processor of a context's device, such as `gfx1100`, as a C string.
    pub processor: unsafe extern "system" fn(context: CUcontext, out: *mut [u8; 64]) -> CUresult,
    /// Makes a context's device the calling thread's in HIP.
    pub select_device: unsafe extern "system" fn(context: CUcontext) -> CUresult,
    /// Calls `job` once, and makes what it gives HIP the stream's next work, or a node of the stream's capture. A
    /// built-in stream is that of `context`. The stream is locked meanwhile, so `job` must not pass it to the driver.
    pub submit:
        unsafe extern "system" fn(context: CUcontext, stream: CUstream, job: Job, data: *mut c_void) -> CUresult,
    /// Call it after loading one of ROCm's libraries. Their destructors wait for all work, which may never end.
    pub library_loaded: unsafe extern "system" fn(),
}

pub type Job = unsafe extern "system" fn(data: *mut c_void, turn: Turn);

/// A job's turn on a stream. The stream's device is HIP's current one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Turn {
    /// The `hipStream_t` to queue work on. Jobs with the same one never overlap, so they can share a work area. It
    /// passes from stream to stream, so there are few.
    pub hip_stream: usize,
    pub device: i32,
}
