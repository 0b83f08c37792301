//! Queues and signals.

use std::ffi::c_void;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::{In, Out, export, fill};
use crate::handlers::{self, Handler};
use crate::queue::ErrorCallback;
use crate::runtime::runtime;
use crate::signal::{Condition, Signal};
use crate::status::Status;

export! {
    fn hsa_queue_create(
        agent: u64,
        size: u32,
        kind: u32,
        function: Option<extern "C" fn(Status, u64, *mut c_void)>,
        data: usize,
        _private_size_hint: u32,
        _group_size_hint: u32,
        handle: Out<u64>,
    ) {
        fill(handle, || {
            let on_error = function.map(|function| ErrorCallback { function, data });
            runtime().queues.create(runtime().device(agent)?, size, kind, on_error)
        })
    }

    fn hsa_queue_destroy(queue: u64) {
        runtime().queues.destroy(queue)
    }

    // A count of 0 lifts the limit.
    fn hsa_amd_queue_cu_set_mask(queue: u64, bit_count: u32, mask: In<u32>) {
        let mask = if bit_count == 0 { u32::MAX } else { mask.read()? };
        if mask.trailing_zeros() as usize >= gpu::COMPUTE_UNITS {
            return Err(Status::INVALID_ARGUMENT);
        }
        runtime().queues.get(queue).map(|queue| queue.compute_units.store(mask, Ordering::Relaxed))
    }

    fn hsa_queue_add_write_index_screlease(queue: u64, count: u64) -> u64 {
        Ok(runtime().queues.get(queue)?.header().write_index.fetch_add(count, Ordering::AcqRel))
    }

    fn hsa_queue_load_write_index_relaxed(queue: u64) -> u64 {
        Ok(runtime().queues.get(queue)?.header().write_index.load(Ordering::Relaxed))
    }

    fn hsa_queue_load_read_index_scacquire(queue: u64) -> u64 {
        Ok(runtime().queues.get(queue)?.header().read_index.load(Ordering::Acquire))
    }

    fn hsa_queue_load_read_index_relaxed(queue: u64) -> u64 {
        Ok(hsa_queue_load_read_index_scacquire(queue))
    }

    fn hsa_signal_create(value: i64, _consumer_count: u32, _consumers: usize, signal: Out<u64>) {
        fill(signal, || Ok(Signal::create(&runtime().memory, value)?.handle()))
    }

    fn hsa_amd_signal_create(value: i64, _consumer_count: u32, _consumers: usize, _attributes: u64, signal: Out<u64>) {
        fill(signal, || Ok(Signal::create(&runtime().memory, value)?.handle()))
    }

    fn hsa_signal_destroy(signal: u64) {
        runtime().signal(signal)?.destroy(&runtime().memory)
    }

    fn hsa_signal_load_relaxed(signal: u64) -> i64 {
        Ok(runtime().signal(signal)?.load())
    }

    fn hsa_signal_store_relaxed(signal: u64, value: i64) -> () {
        runtime().signal(signal).map(|signal| signal.store(value))
    }

    fn hsa_signal_store_screlease(signal: u64, value: i64) -> () {
        runtime().signal(signal).map(|signal| signal.store(value))
    }

    fn hsa_signal_silent_store_relaxed(signal: u64, value: i64) -> () {
        runtime().signal(signal).map(|signal| signal.store(value))
    }

    fn hsa_signal_add_relaxed(signal: u64, amount: i64) -> () {
        runtime().signal(signal).map(|signal| signal.add(amount))
    }

    fn hsa_signal_subtract_relaxed(signal: u64, amount: i64) -> () {
        runtime().signal(signal).map(|signal| signal.add(amount.wrapping_neg()))
    }

    fn hsa_signal_wait_scacquire(signal: u64, comparison: u32, operand: i64, nanoseconds: u64, _may_spin: u32) -> i64 {
        let deadline = Instant::now().checked_add(Duration::from_nanos(nanoseconds)).filter(|_| nanoseconds != u64::MAX);
        Ok(runtime().signal(signal)?.wait(Condition { comparison, operand }, deadline))
    }

    fn hsa_amd_signal_value_pointer(signal: u64, pointer: Out<*mut i64>) {
        fill(pointer, || Ok(runtime().signal(signal)?.value.as_ptr()))
    }

    fn hsa_amd_signal_async_handler(signal: u64, comparison: u32, operand: i64, function: Option<handlers::Function>, argument: usize) {
        let (signal, function) = (runtime().signal(signal)?, function.ok_or(Status::INVALID_ARGUMENT)?);
        runtime().handlers.push(Handler { signal, condition: Condition { comparison, operand }, function, argument })
    }

    fn hsa_amd_profiling_get_dispatch_time(_agent: u64, signal: u64, times: Out<[u64; 2]>) {
        fill(times, || Ok(runtime().signal(signal)?.times()))
    }

    fn hsa_amd_profiling_get_async_copy_time(signal: u64, times: Out<[u64; 2]>) {
        fill(times, || Ok(runtime().signal(signal)?.times()))
    }
}
