//! The handle with its stream and mode, and what the library says about itself.

use config::libraries;

use crate::prelude::*;

pub static ROCSPARSE: Rocm = Rocm::new(libraries::ROCSPARSE, None, kind_of);
static HANDLES: PerQueue = PerQueue::new(rocsparse_create_handle, rocsparse_set_stream);

/// CUDA 12 and 13 share the soname, so this is the newer one's.
const VERSION: Version = Version(12, 6, 3);

rocm_functions! {
    in ROCSPARSE;
    rocsparse_create_handle(handle: &mut Raw);
    rocsparse_set_stream(handle: Raw, stream: Raw);
    rocsparse_set_pointer_mode(handle: Raw, mode: rocsparse_pointer_mode);
}

#[derive(Clone, Copy)]
pub struct Sparse {
    pub stream: Stream,
    pub pointer_mode: cusparsePointerMode_t,
}

impl Sparse {
    /// Gives `work` a handle of rocSPARSE's that has this stream and mode.
    pub fn run(&self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        HANDLES.run(self.stream, &mut |handle| {
            rocsparse_set_pointer_mode(handle, self.pointer_mode.translate()?)?;
            work(handle)
        })
    }

    pub fn before_answer(&self) -> Result {
        if self.pointer_mode == CUSPARSE_POINTER_MODE_HOST { self.stream.settle() } else { Ok(()) }
    }

    /// As `run`, for a call that waits for the stream in either pointer mode.
    pub fn run_waiting(&self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        self.stream.settle().and_then(|()| self.run(work))
    }

    /// The size of work area that `ask` gives.
    pub fn measure(&self, ask: impl Fn(Raw, &mut usize) -> Result) -> Result<usize> {
        let mut size = 0;
        self.run(&mut |handle| ask(handle, &mut size))?;
        Ok(size)
    }
}

exports!(
    fn cusparseCreate(out: Out<Handle<Sparse>>) {
        let stream = Stream::attach()?;
        ROCSPARSE.prepare(stream.context)?;
        Handle::create(out, Sparse { stream, pointer_mode: CUSPARSE_POINTER_MODE_HOST })
    }

    fn cusparseDestroy(handle: Handle<Sparse>) {
        handle.destroy()
    }

    fn cusparseSetStream(handle: Handle<Sparse>, stream: CUstream) {
        handle.update(|sparse| sparse.stream.handle = stream)
    }

    fn cusparseGetStream(handle: Handle<Sparse>, out: Out<CUstream>) {
        out.write(handle.get()?.stream.handle)
    }

    fn cusparseSetPointerMode(handle: Handle<Sparse>, mode: cusparsePointerMode_t) {
        mode.known()?;
        handle.update(|sparse| sparse.pointer_mode = mode)
    }

    fn cusparseGetPointerMode(handle: Handle<Sparse>, out: Out<cusparsePointerMode_t>) {
        out.write(handle.get()?.pointer_mode)
    }

    fn cusparseGetVersion(_handle: Handle<Sparse>, out: Out<i32>) {
        out.write(VERSION.number(1000))
    }

    fn cusparseGetProperty(property: libraryPropertyType, out: Out<i32>) {
        out.write(VERSION.property(property)?)
    }
);

value_exports!(
    fn cusparseGetErrorName(status: u32) -> *const c_char {
        describe(status).map_or(c"<unknown>", |(name, _)| name).as_ptr()
    }

    fn cusparseGetErrorString(status: u32) -> *const c_char {
        describe(status).map_or(c"unknown status", |(_, meaning)| meaning).as_ptr()
    }
);
