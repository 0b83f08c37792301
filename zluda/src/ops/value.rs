//! Stream memory operations: writing a word, and waiting for one.

use std::sync::atomic::Ordering;

use cache::Source;
use hip::Condition;
use hip::{Patience, Shared};
use hip::{Span, Word};
use once_cell::sync::OnceCell;

use super::host::run_on_host;
use crate::context::Context;
use crate::gpu::Gpu;
use crate::objects::lane::Lane;
use crate::objects::module::Program;
use crate::prelude::*;

/// Checked operations, with the form in which they were given.
pub struct ValueBatch {
    pub context: Arc<Context>,
    pub given: Vec<CUstreamBatchMemOpParams>,
    pub operations: Vec<Operation>,
}

#[derive(Clone, Copy)]
pub struct Operation {
    /// The word as the host finds it, if it does.
    pub on_host: Option<hip::HostSpan<'static>>,
    pub word: Span<'static>,
    pub value: Word,
    /// `None` for a write.
    pub condition: Option<Condition>,
}

impl ValueBatch {
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        for &operation in &self.operations {
            let Operation { word, value, condition, .. } = operation;
            match condition {
                Some(condition) => operation.wait(condition, lane)?,
                None => lane.issue(move |hip| Ok(word.write(value, hip)?))?,
            }
        }
        Ok(())
    }
}

impl Operation {
    /// A wait in hardware is a kernel that spins, and takes a channel. So the host waits where it can, or must.
    fn wait(self, condition: Condition, lane: &mut Lane) -> Result {
        let device = lane.stream.context.device;
        if self.on_host.is_none()
            && let Some(hip) = lane.parking()?
        {
            return match condition {
                Condition::AtLeast => wait_until_reached(device, hip, self.word.address(), self.value),
                _ => Ok(self.word.wait(condition, self.value, hip)?),
            };
        }
        run_on_host(lane, move || {
            Patience::Adaptive.until(|| {
                device.fault.settle()?;
                Ok(is_met(condition, self.read(device)?, self.value))
            })
        })
    }

    fn read(self, device: &Gpu) -> Result<u64> {
        if let Some(word) = self.on_host {
            // HIP's destructors may free the word.
            return if hip::is_shut_down() { Err(CUDA_ERROR_DEINITIALIZED.into()) } else { Ok(word.load()?) };
        }
        let (copy, stream) = (Shared::zeroed(&device.allocators.pinned, 1)?, device.utility_stream()?);
        copy.span().copy_from(self.word, stream)?;
        device.fault.screen(stream.synchronize())?;
        Ok(copy[0].load(Ordering::Acquire))
    }
}

fn is_met(condition: Condition, memory: u64, value: Word) -> bool {
    // With the word in the upper bits, both sizes wrap alike.
    let unused = u64::BITS - 8 * value.size() as u32;
    let (memory, value) = (memory << unused, value.value() << unused);
    match condition {
        Condition::AtLeast => memory.wrapping_sub(value) as i64 >= 0,
        Condition::Equal => memory == value,
        Condition::And => memory & value != 0,
        Condition::Nor => !(memory | value) >> unused != 0,
    }
}

/// CUDA's "at least" is cyclic, for counters that wrap, and HIP's is not. So this wait is a kernel of ours.
fn wait_until_reached(device: &Gpu, hip: &hip::Stream, address: u64, value: Word) -> Result {
    static WAITS: OnceCell<Arc<Program>> = OnceCell::new();
    let source = || vec![Source::new("wait.ptx", include_bytes!("wait.ptx").into())];
    const WAIT_32: usize = 0;
    const WAIT_64: usize = 1;
    let (kernel, value) = match value {
        Word::U32(value) => (WAIT_32, value.into()),
        Word::U64(value) => (WAIT_64, value),
    };
    let program = WAITS.get_or_try_init(|| Program::open(source()))?;
    let code = program.code(kernel, device, &cache::Variant::default())?;
    let mut argument = [address, value].map(u64::to_le_bytes).concat();
    argument.resize(code.abi.argument_size as usize, 0);
    let dispatch = hip::Dispatch { workgroups: [1; 3], workgroup: [1; 3], dynamic_shared_size: 0 };
    Ok(code.hip.launch(hip, dispatch, &argument)?)
}

#[test]
fn conditions_see_only_the_word() {
    let at_least = |memory, value| is_met(Condition::AtLeast, memory, value);
    assert!(at_least(1, Word::U32(u32::MAX)) && !at_least(1, Word::U64(u32::MAX.into())) && !at_least(4, Word::U32(5)));
    assert!(
        !is_met(Condition::Nor, 0xffff_0000, Word::U32(0xffff))
            && is_met(Condition::Nor, 0xffff_0000, Word::U64(0xffff))
    );
}
