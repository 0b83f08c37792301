//! The host's side of `printf`, `assert`, `trap` and `malloc` in kernels. Each buffer is made when first needed.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use hip::Shared;
use once_cell::sync::OnceCell;
use ptx::abi;
use ptx::abi::{Assertion, FaultKind, HeapLayout, KernelAbi, Message};

use super::limits::Limits;
use super::printf;
use crate::gpu::{Gpu, Private};
use crate::prelude::*;

#[derive(Default)]
pub struct Services {
    /// With the state that kernels update atomically.
    block: OnceCell<(Shared, Private)>,
    messages: OnceCell<Shared>,
    heap: OnceCell<Private>,
    /// One thread at a time takes messages, so that they stay in order.
    reader: Mutex<()>,
    has_warned: AtomicBool,
}

impl Services {
    pub fn has_printed(&self) -> bool {
        self.messages.get().is_some()
    }

    pub fn has_heap(&self) -> bool {
        self.heap.get().is_some()
    }

    /// Provides what a kernel uses, and gives the address of the block through which it finds that.
    #[inline]
    pub fn prepare(&self, device: &'static Gpu, limits: &Mutex<Limits>, kernel: &KernelAbi) -> Result<u64> {
        let (block, _) = self.block.get_or_try_init(|| -> Result<_> {
            let block = Shared::zeroed(&device.allocators.pinned, abi::Services::WORDS)?;
            let state = Private::new(device, abi::DEVICE_STATE_SIZE)?;
            state.clear(abi::DEVICE_STATE_SIZE)?;
            abi::Services::over(&block).set_device_state(state.address());
            if device.system.sees_page_faults {
                abi::Services::over(&block).set_stop_address(config::STOP_ADDRESS);
            }
            Ok((block, state))
        })?;
        // The limits are copied out, because `cuCtxSetLimit` asks about these cells with the lock held.
        let limits = || *limits.lock();
        if kernel.writes_messages {
            self.messages.get_or_try_init(|| -> Result<_> {
                let ring = Shared::zeroed(&device.allocators.pinned, limits().printf_size / size_of::<u64>())?;
                abi::Services::over(block).set_messages(ring.address(), ring.len());
                Ok(ring)
            })?;
        }
        if kernel.uses_heap {
            self.heap.get_or_try_init(|| -> Result<_> {
                let layout = HeapLayout::new(limits().heap_size as u64);
                let heap = Private::new(device, layout.size as usize)?;
                heap.clear(layout.zeroed as usize)?;
                abi::Services::over(block).set_heap(heap.address(), layout);
                Ok(heap)
            })?;
        }
        Ok(block.address())
    }

    /// Prints the finished messages.
    pub fn print(&self) {
        if let (Some((block, _)), Some(ring)) = (self.block.get(), self.messages.get()) {
            let _reader = self.reader.lock();
            let messages = abi::Services::over(block).take_messages(ring);
            print(messages.list);
            if messages.are_some_lost && !self.has_warned.swap(true, Ordering::Relaxed) {
                log::warn!(
                    "kernels have printed more than the buffer holds, so older lines are lost; raise CU_LIMIT_PRINTF_FIFO_SIZE"
                );
            }
        }
    }

    /// The code of a kernel that has stopped itself, and what it did unless a message says so.
    #[inline]
    pub fn fault(&self) -> Option<(CUresult, Option<String>)> {
        let abi::Fault { kind, line } = abi::Services::over(&self.block.get()?.0).fault()?;
        let (code, what) = match kind {
            FaultKind::Assertion => return Some((CUDA_ERROR_ASSERT, None)),
            FaultKind::Trap => (CUDA_ERROR_LAUNCH_FAILED, "trapped"),
            FaultKind::StackOverflow => (CUDA_ERROR_HARDWARE_STACK_ERROR, "ran out of stack"),
            FaultKind::OutsideSurface => (CUDA_ERROR_ILLEGAL_ADDRESS, "accessed a surface outside its bounds"),
            FaultKind::BadCall => (CUDA_ERROR_INVALID_PC, "called through a bad pointer"),
        };
        Some((code, Some(format!("{what} at line {line} of its PTX"))))
    }
}

fn print(messages: Vec<Message>) {
    let (mut output, mut errors) = (Vec::new(), String::new());
    for message in messages {
        match message {
            Message::Print { format, arguments } => printf::render(&mut output, &format, &arguments),
            Message::Assertion(assertion) => errors += &describe(&assertion),
        }
    }
    if !output.is_empty() {
        platform::write_stdout(&output);
    }
    if !errors.is_empty() {
        // A closed stderr is the program's business.
        let _ = std::io::stderr().write_all(errors.as_bytes());
    }
}

fn describe(Assertion { condition, file, function, line, block, thread }: &Assertion) -> String {
    let [block, thread] = [block, thread].map(|[x, y, z]| format!("[{x},{y},{z}]"));
    format!("{file}:{line}: {function}: block: {block}, thread: {thread} Assertion `{condition}` failed.\n")
}
