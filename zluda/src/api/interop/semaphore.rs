//! Semaphores that Vulkan has exported by a file descriptor, on streams and in graphs.

#[cfg(unix)]
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};

use crate::graph::Work;
use crate::ops::semaphore::{SEMAPHORES, SemaphoreBatch, Values};
use crate::prelude::*;

/// One that the program hands over. It stays the program's unless the import succeeds.
#[cfg(unix)]
pub struct Descriptor(i32);

#[cfg(unix)]
impl Descriptor {
    pub fn new(number: i32) -> Result<Self> {
        require(number >= 0).map(|()| Self(number))
    }

    pub fn copy(&self) -> Result<OwnedFd> {
        // SAFETY: it is not -1, and copying one that is not open only fails.
        Ok(unsafe { BorrowedFd::borrow_raw(self.0) }.try_clone_to_owned().map_err(|_| CUDA_ERROR_INVALID_VALUE)?)
    }

    pub fn close(self) {
        // SAFETY: CUDA takes the descriptor over.
        drop(unsafe { OwnedFd::from_raw_fd(self.0) });
    }
}

fn batch(handles: In<CUexternalSemaphore>, count: u32, values: Values) -> Result<Work> {
    let handles = handles.list(count)?;
    let semaphores = handles.iter().map(|&handle| SEMAPHORES.get(handle)).collect::<Result<_>>()?;
    Ok(Work::Semaphores(Arc::new(SemaphoreBatch { handles, semaphores, values })))
}

pub fn signal_node(given: In<CUDA_EXT_SEM_SIGNAL_NODE_PARAMS>) -> Result<Work> {
    let given = given.read()?;
    // SAFETY: both are within the program's argument.
    let (handles, values) = unsafe { (In::new(given.extSemArray), In::new(given.paramsArray)) };
    batch(handles, given.numExtSems, Values::Signal(values.list(given.numExtSems)?))
}

pub fn wait_node(given: In<CUDA_EXT_SEM_WAIT_NODE_PARAMS>) -> Result<Work> {
    let given = given.read()?;
    // SAFETY: both are within the program's argument.
    let (handles, values) = unsafe { (In::new(given.extSemArray), In::new(given.paramsArray)) };
    batch(handles, given.numExtSems, Values::Wait(values.list(given.numExtSems)?))
}

pub mod entries {
    use super::*;
    use crate::api::current;
    use crate::graph::{Submit, with_node};

    #[cfg(unix)]
    pub fn cuImportExternalSemaphore(
        out: Out<CUexternalSemaphore>,
        given: In<CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC>,
    ) -> Result {
        let (context, given) = (current::context()?, given.read()?);
        require(!out.is_null() && given.r#type.name().is_some() && given.flags == 0)?;
        let is_timeline = given.r#type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD;
        if !is_timeline && given.r#type != CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD {
            return Err(Error::unsupported("an external semaphore that is no file descriptor"));
        }
        // SAFETY: the union is plain data.
        let descriptor = Descriptor::new(unsafe { given.handle.fd })?;
        let explain = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::Unsupported => Error::new(CUDA_ERROR_NOT_SUPPORTED, error.to_string()),
            _ => Error::quiet(CUDA_ERROR_UNKNOWN, format!("the descriptor is no semaphore: {error}")),
        };
        let object = graphics::semaphore::Semaphore::import(descriptor.0, is_timeline).map_err(explain)?;
        let semaphore = SEMAPHORES.insert(|handle| crate::ops::semaphore::Semaphore { handle, context, object })?;
        descriptor.close();
        out.write(semaphore.handle)
    }

    pub fn cuDestroyExternalSemaphore(handle: CUexternalSemaphore) -> Result {
        SEMAPHORES.remove(handle)
    }

    pub fn cuSignalExternalSemaphoresAsync(
        handles: In<CUexternalSemaphore>,
        values: In<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>,
        count: u32,
        stream: CUstream,
    ) -> Result {
        current::stream(stream)?.submit(batch(handles, count, Values::Signal(values.list(count)?))?)
    }

    pub fn cuWaitExternalSemaphoresAsync(
        handles: In<CUexternalSemaphore>,
        values: In<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>,
        count: u32,
        stream: CUstream,
    ) -> Result {
        current::stream(stream)?.submit(batch(handles, count, Values::Wait(values.list(count)?))?)
    }

    macro_rules! getters {
        ($($name:ident: $kind:ident => $type:ident;)*) => {$(
            pub fn $name(node: CUgraphNode, out: Out<$type>) -> Result {
                with_node(node, |node| {
                    let Work::Semaphores(batch) = &node.work else { return Err(CUDA_ERROR_INVALID_VALUE.into()) };
                    let Values::$kind(values) = &batch.values else { return Err(CUDA_ERROR_INVALID_VALUE.into()) };
                    let (extSemArray, numExtSems) = (batch.handles.as_ptr().cast_mut(), values.len() as u32);
                    out.write($type { extSemArray, paramsArray: values.as_ptr(), numExtSems })
                })
            }
        )*};
    }

    getters! {
        cuGraphExternalSemaphoresSignalNodeGetParams: Signal => CUDA_EXT_SEM_SIGNAL_NODE_PARAMS;
        cuGraphExternalSemaphoresWaitNodeGetParams: Wait => CUDA_EXT_SEM_WAIT_NODE_PARAMS;
    }
}
