//! The handle, descriptors, statuses, and what the library says about itself.

use crate::prelude::*;

const VERSION: Version = Version(9, 19, 0);

#[derive(Clone, Copy)]
pub struct Dnn {
    pub stream: Stream,
}

/// A descriptor, which is created first and set later.
#[repr(transparent)]
pub struct Descriptor<T>(pub Handle<Option<T>>);

impl<T> Clone for Descriptor<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Descriptor<T> {}

impl<T: Clone + Send + Sync + 'static> Descriptor<T> {
    pub fn get(self) -> Result<T> {
        self.0.get()?.ok_or(Kind::InvalidValue.into())
    }

    pub fn set(self, value: T) -> Result {
        self.0.set(Some(value))
    }
}

statuses! {
    CUDNN_STATUS_SUCCESS = 0: c"success",
    CUDNN_STATUS_NOT_INITIALIZED = 1001: c"the library could not start, or a descriptor is not finalized",
    CUDNN_STATUS_BAD_PARAM = 2000: c"an argument is invalid",
    CUDNN_STATUS_BAD_PARAM_NULL_POINTER = 2002: c"a pointer is null",
    CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED = 2004: c"a descriptor is not finalized",
    CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE = 2010: c"an attribute has another type",
    CUDNN_STATUS_NOT_SUPPORTED = 3000: c"this is not supported",
    CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH = 3007: c"the library has no kernels for this GPU",
    CUDNN_STATUS_INTERNAL_ERROR = 4000: c"the library failed internally",
    CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED = 4004: c"out of memory",
    CUDNN_STATUS_EXECUTION_FAILED = 5000: c"the work failed on the GPU",
}

pub fn status(kind: Kind) -> u32 {
    match kind {
        Kind::InvalidValue | Kind::UnknownHandle => CUDNN_STATUS_BAD_PARAM,
        Kind::Unavailable => CUDNN_STATUS_NOT_INITIALIZED,
        Kind::NotSupported => CUDNN_STATUS_NOT_SUPPORTED,
        Kind::OutOfMemory => CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
        Kind::WrongGpu => CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH,
        Kind::Failed => CUDNN_STATUS_EXECUTION_FAILED,
        Kind::Internal => CUDNN_STATUS_INTERNAL_ERROR,
        Kind::Status(status) => status,
    }
}

exports! {
    fn cudnnCreate(out: Out<Handle<Dnn>>) {
        let stream = Stream::attach()?;
        crate::miopen::start()?;
        Handle::create(out, Dnn { stream })
    }

    fn cudnnDestroy(handle: Handle<Dnn>) {
        handle.destroy()
    }

    fn cudnnSetStream(handle: Handle<Dnn>, stream: CUstream) {
        handle.update(|dnn| dnn.stream.handle = stream)
    }

    fn cudnnGetStream(handle: Handle<Dnn>, out: Out<CUstream>) {
        out.write(handle.get()?.stream.handle)
    }

    fn cudnnGetProperty(property: libraryPropertyType, out: Out<i32>) {
        out.write(VERSION.property(property)?)
    }

    /// These check that NVIDIA's several files belong together. Ours is one.
    fn cudnnGraphVersionCheck, cudnnOpsVersionCheck, cudnnCnnVersionCheck, cudnnAdvVersionCheck() {
        Ok(())
    }
}

value_exports!(
    fn cudnnGetVersion() -> usize {
        VERSION.number(10_000) as usize
    }

    fn cudnnGetCudartVersion() -> usize {
        shim::driver::version().unwrap_or(0) as usize
    }

    /// The highest compute capability that this version knows, times 100.
    fn cudnnGetMaxDeviceVersion() -> usize {
        1200
    }

    fn cudnnGetErrorString(status: u32) -> *const c_char {
        describe(status).map_or(c"CUDNN_UNKNOWN_STATUS", |(name, _)| name).as_ptr()
    }

    fn cudnnGetLastErrorString(out: Out<c_char>, capacity: usize) -> () {
        out.offer_text(&shim::take_last_message().unwrap_or_default(), capacity);
    }
);
