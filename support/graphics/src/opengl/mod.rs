//! Reads and writes the objects of the thread's current OpenGL context, and leaves its state as it was.

mod context;
mod format;
mod image;
#[cfg(unix)]
mod mesa;

use std::ffi::c_void;

pub use self::context::{Gl, Problem};
pub use self::format::{Channel, Format};
pub use self::image::{Image, Shape};
#[cfg(unix)]
pub use self::mesa::Exported;

const BUFFER_SIZE: u32 = 0x8764;

impl Gl {
    /// `None` if there is no such buffer.
    pub fn buffer_size(&self, buffer: u32) -> Option<usize> {
        let mut size = 0;
        // SAFETY: the context is current, and the answer is one number.
        unsafe {
            ((self.api.glIsBuffer)(buffer) != 0)
                .then(|| (self.api.glGetNamedBufferParameteri64v)(buffer, BUFFER_SIZE, &mut size))?;
        }
        Some(size as usize)
    }

    pub fn read_buffer(&self, buffer: u32, bytes: &mut [u8]) {
        // SAFETY: the context is current, and it writes that many bytes.
        unsafe { (self.api.glGetNamedBufferSubData)(buffer, 0, bytes.len(), bytes.as_mut_ptr().cast()) }
    }

    /// It goes through a buffer of ours, since one with fixed storage may refuse data from the host.
    pub fn write_buffer(&self, buffer: u32, bytes: &[u8]) {
        let (api, mut staging) = (&self.api, 0);
        // SAFETY: the context is current, and it reads that many bytes.
        unsafe {
            (api.glCreateBuffers)(1, &mut staging);
            (api.glNamedBufferStorage)(staging, bytes.len(), bytes.as_ptr().cast::<c_void>(), 0);
            (api.glCopyNamedBufferSubData)(staging, buffer, 0, 0, bytes.len());
            (api.glDeleteBuffers)(1, &staging);
        }
    }

    /// Waits for all that the context has been given.
    pub fn finish(&self) {
        // SAFETY: the context is current.
        unsafe { (self.api.glFinish)() }
    }
}
