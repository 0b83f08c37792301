//! Stream memory operations: writing a word, and waiting for one.

use cache::Source;
use hip::Condition;
use hip::{Span, Word};
use once_cell::sync::OnceCell;

use crate::context::Context;
use crate::objects::module::Program;
use crate::objects::stream::Lane;
use crate::prelude::*;

/// Checked operations, with the form in which they were given.
pub struct ValueBatch {
    pub context: Arc<Context>,
    pub given: Vec<CUstreamBatchMemOpParams>,
    pub operations: Vec<Operation>,
}

pub struct Operation {
    pub word: Span<'static>,
    pub value: Word,
    /// `None` for a write.
    pub condition: Option<Condition>,
}

impl ValueBatch {
    pub fn enqueue(&self, lane: &Lane) -> Result {
        for &Operation { word, value, condition } in &self.operations {
            match condition {
                Some(Condition::AtLeast) => wait_until_reached(lane, word.address(), value)?,
                Some(condition) => word.wait(condition, value, lane.hip)?,
                None => word.write(value, lane.hip)?,
            }
        }
        Ok(())
    }
}

/// CUDA's "at least" is cyclic, for counters that wrap, and HIP's is not. So this wait is a kernel of ours.
fn wait_until_reached(lane: &Lane, address: u64, value: Word) -> Result {
    static WAITS: OnceCell<Arc<Program>> = OnceCell::new();
    let source = || vec![Source::new("wait.ptx", include_bytes!("wait.ptx").into())];
    const WAIT_32: usize = 0;
    const WAIT_64: usize = 1;
    let (kernel, value) = match value {
        Word::U32(value) => (WAIT_32, value.into()),
        Word::U64(value) => (WAIT_64, value),
    };
    let program = WAITS.get_or_try_init(|| Program::open(source()))?;
    let code = program.code(kernel, lane.stream.context.device, cache::Variant::General)?;
    let mut argument = [address, value].map(u64::to_le_bytes).concat();
    argument.resize(code.abi.argument_size as usize, 0);
    let dispatch = hip::Dispatch { workgroups: [1; 3], workgroup: [1; 3], dynamic_shared_size: 0 };
    Ok(code.hip.launch(lane.hip, dispatch, &argument)?)
}
