//! Each thread's stack of contexts.

use std::sync::atomic::Ordering;

use super::{CELLS, Context, ContextCell};
use crate::device::{self, Device};
use crate::prelude::*;
use crate::thread;

/// The current context, if it can take work.
#[inline]
pub fn current() -> Result<Arc<Context>> {
    with_top(|cell| cell.context())?
}

#[inline]
pub fn is_current(context: &Context) -> bool {
    with_top(|cell| cell.context_id.load(Ordering::Relaxed) == context.id).unwrap_or(false)
}

#[inline]
pub fn is_top(handle: CUcontext) -> bool {
    with_top(|cell| cell.handle == handle).unwrap_or(false)
}

/// The device of the top of the stack, or else the first.
pub fn current_or_first_device() -> Result<&'static Device> {
    with_top(|cell| cell.device).or_else(|_| device::get(0))
}

/// The top of the stack, even if its context has ended.
pub(super) fn current_cell() -> Result<Arc<ContextCell>> {
    with_top(Arc::clone)
}

#[inline]
pub(super) fn with_top<R>(look: impl FnOnce(&Arc<ContextCell>) -> R) -> Result<R> {
    thread::with(|state| state.contexts.borrow().last().map(look)).ok_or(CUDA_ERROR_INVALID_CONTEXT.into())
}

pub(super) fn push(cell: Arc<ContextCell>) {
    thread::release_at_end();
    thread::with(|state| state.contexts.borrow_mut().push(cell));
}

pub(super) fn pop() -> Option<Arc<ContextCell>> {
    thread::with(|state| state.contexts.borrow_mut().pop())
}

pub fn cuCtxGetCurrent(out: Out<CUcontext>) -> Result {
    out.write(with_top(|cell| cell.handle).unwrap_or_default())
}

pub fn cuCtxSetCurrent(handle: CUcontext) -> Result {
    let cell = (handle != CUcontext::NULL).then(|| CELLS.get(handle)).transpose()?;
    pop();
    cell.into_iter().for_each(push);
    Ok(())
}

pub fn cuCtxPushCurrent_v2(handle: CUcontext) -> Result {
    require(handle != CUcontext::NULL)?;
    CELLS.get(handle).map(push)
}

pub fn cuCtxPopCurrent_v2(out: Out<CUcontext>) -> Result {
    out.offer(pop().ok_or(CUDA_ERROR_INVALID_CONTEXT)?.handle);
    Ok(())
}

pub use {cuCtxPopCurrent_v2 as cuCtxPopCurrent, cuCtxPushCurrent_v2 as cuCtxPushCurrent};
