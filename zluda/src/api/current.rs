//! What a handle means to the calling thread: its current context, its built-in streams, and the objects it used last.

use std::sync::atomic::Ordering;

use super::thread;
use crate::context::{CELLS, Context, ContextCell, LEAST_PRIORITY, Queues, Role};
use crate::gpu::{Gpu, driver};
use crate::graph::capture;
use crate::objects::event::{EVENTS, Event};
use crate::objects::module::{FUNCTIONS, Function, KERNELS};
use crate::objects::stream::{STREAMS, Stream};
use crate::prelude::*;

/// The current context, if it can take work.
#[inline]
pub fn context() -> Result<Arc<Context>> {
    with_top(|cell| cell.context())?
}

#[inline]
pub fn is_current(queues: &Queues) -> bool {
    with_top(|cell| cell.queues_id.load(Ordering::Relaxed) == queues.id).unwrap_or(false)
}

#[inline]
pub fn is_top(handle: CUcontext) -> bool {
    with_top(|cell| cell.handle == handle).unwrap_or(false)
}

/// The device of the top of the stack, or else the first.
pub fn device() -> Result<&'static Gpu> {
    with_top(|cell| cell.device).or_else(|_| driver::device(0))
}

/// The top of the stack, even if its context has ended.
pub fn cell() -> Result<Arc<ContextCell>> {
    with_top(Arc::clone)
}

#[inline]
pub fn with_top<R>(look: impl FnOnce(&Arc<ContextCell>) -> R) -> Result<R> {
    thread::with(|state| state.contexts.borrow().last().map(look)).ok_or(CUDA_ERROR_INVALID_CONTEXT.into())
}

pub fn push(cell: Arc<ContextCell>) {
    thread::release_at_end();
    thread::with(|state| state.contexts.borrow_mut().push(cell));
}

pub fn pop() -> Option<Arc<ContextCell>> {
    thread::with(|state| state.contexts.borrow_mut().pop())
}

/// For the calls in which null means the current context.
pub fn context_or_current(handle: CUcontext) -> Result<Arc<Context>> {
    cell_or_current(handle)?.context()
}

pub fn cell_or_current(handle: CUcontext) -> Result<Arc<ContextCell>> {
    if handle == CUcontext::NULL { cell() } else { CELLS.get(handle) }
}

/// Ends a context, and drops what this thread remembers of it.
pub fn end_context(cell: &ContextCell) {
    cell.deactivate(|| {
        thread::with(|state| {
            state.recent_events.clear();
            state.forget_ended_contexts();
        })
    });
}

/// For a call that cannot be replayed, such as an allocation.
pub fn forbid_unsafe_call() -> Result {
    capture::forbid_unsafe_call_in_mode(|| thread::with(|state| state.capture_mode.get()))
}

/// The stream of a handle. The built-in ones are those of the current context.
pub fn stream(handle: CUstream) -> Result<Stream> {
    with_stream(handle, |stream| Ok(stream.clone()))
}

/// Lends the stream of a handle, for the calls that must be cheap.
#[inline(always)]
pub fn with_stream<R>(handle: CUstream, work: impl FnOnce(&Stream) -> Result<R>) -> Result<R> {
    thread::with(
        #[inline(always)]
        |state| {
            let handle = if handle == CUstream::NULL { state.default_stream.get() } else { handle };
            let still_fits = |stream: &Stream| !is_built_in(handle) || is_current(&stream.queues);
            state.recent_streams.lend(
                &STREAMS,
                handle,
                still_fits,
                move || look_up(handle),
                #[inline(always)]
                |stream| {
                    stream.context.check_fault()?;
                    work(stream)
                },
            )
        },
    )
}

/// Whether the handle's meaning depends on the context.
#[inline]
pub fn is_built_in(handle: CUstream) -> bool {
    matches!(handle, CUstream::NULL | CU_STREAM_LEGACY | CU_STREAM_PER_THREAD)
}

fn look_up(handle: CUstream) -> Result<Arc<Stream>> {
    thread::release_at_end();
    if is_built_in(handle) { built_in_stream(handle, &*cell()?) } else { STREAMS.get(handle) }
}

/// The stream of the calls that take none.
pub fn default_stream() -> Result<Stream> {
    stream(CUstream::NULL)
}

/// For the calls that take any stream but the legacy one.
pub fn stream_not_legacy(handle: CUstream) -> Result<Stream> {
    let stream = stream(handle)?;
    require(stream.role != Role::Legacy)?;
    Ok(stream)
}

/// The calling thread's. The null handle counts as the legacy stream.
pub fn built_in_stream(handle: CUstream, cell: &ContextCell) -> Result<Arc<Stream>> {
    let (context, queues) = cell.context_and_queues()?;
    let role = if handle == CU_STREAM_PER_THREAD { Role::Blocking } else { Role::Legacy };
    thread::with(|state| {
        let is_wanted = |stream: &&Arc<Stream>| stream.queues.id == queues.id && stream.role == role;
        if let Some(stream) = state.built_in_streams.borrow().iter().find(is_wanted) {
            return Ok(stream.clone());
        }
        state.forget_ended_contexts();
        thread::release_at_end();
        let stream = match role {
            Role::Legacy => Stream { queue: queues.legacy.clone(), queues, context },
            _ => Stream::new(context, queues, role, LEAST_PRIORITY),
        };
        Ok(state.built_in_streams.borrow_mut().push_mut(Arc::new(stream)).clone())
    })
}

/// Lends the event of a handle, for the calls that must be cheap.
#[inline(always)]
pub fn with_event<R>(handle: CUevent, work: impl FnOnce(&Event) -> Result<R>) -> Result<R> {
    thread::with(
        #[inline(always)]
        |state| {
            state.recent_events.lend(
                &EVENTS,
                handle,
                |_| true,
                move || {
                    thread::release_at_end();
                    EVENTS.get(handle)
                },
                #[inline(always)]
                |event| {
                    event.context.check_fault()?;
                    work(event)
                },
            )
        },
    )
}

/// The function of a handle, which may also be a `CUkernel`. That is taken in the current context.
pub fn function(handle: CUfunction) -> Result<Arc<Function>> {
    function_in(handle, None)
}

/// The same, with a `CUkernel` taken in `context` if there is one.
#[inline]
pub fn function_in(handle: CUfunction, context: Option<&Arc<Context>>) -> Result<Arc<Function>> {
    FUNCTIONS.get(handle).or_else(|_| kernel_function(CUkernel(handle.0), context))
}

/// The same, but it only lends the function.
#[inline(always)]
pub fn with_function<R>(
    handle: CUfunction,
    context: &Arc<Context>,
    work: impl FnOnce(&Arc<Function>) -> Result<R>,
) -> Result<R> {
    let borrowed = FUNCTIONS.borrow(handle);
    let function = match &borrowed {
        Ok(function) => &**function,
        Err(_) => &kernel_function(CUkernel(handle.0), Some(context))?,
    };
    work(function)
}

/// A kernel's function in `context`, or in the current one.
#[inline]
pub fn kernel_function(handle: CUkernel, context: Option<&Arc<Context>>) -> Result<Arc<Function>> {
    let kernel = KERNELS.borrow(handle)?;
    context.map_or_else(|| kernel.function(&self::context()?), |context| kernel.function(context))
}
