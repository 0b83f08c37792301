//! Stream memory operations: writing a word, and waiting for one.

use cache::Source;
use hip::{Condition, Word};
use once_cell::sync::OnceCell;

use super::{Lane, get};
use crate::context::Context;
use crate::graph::Work;
use crate::memory;
use crate::module::Program;
use crate::prelude::*;

const MAX_BATCH: usize = 256;

/// Checked operations, with the form in which they were given.
pub struct ValueBatch {
    pub context: Arc<Context>,
    pub given: Vec<CUstreamBatchMemOpParams>,
    operations: Vec<Operation>,
}

struct Operation {
    address: u64,
    value: Word,
    /// `None` for a write.
    condition: Option<Condition>,
}

impl Operation {
    /// `None` for a barrier, which every operation of HIP's already is.
    fn new(given: &CUstreamBatchMemOpParams) -> Result<Option<Self>> {
        // SAFETY: the union is plain data. Waits and writes have one layout.
        let (kind, fields, value) = unsafe { (given.operation, given.waitValue, given.waitValue.anonymous.value64) };
        let (value, is_wait) = match kind {
            CU_STREAM_MEM_OP_WAIT_VALUE_32 => (Word::U32(value as u32), true),
            CU_STREAM_MEM_OP_WAIT_VALUE_64 => (Word::U64(value), true),
            CU_STREAM_MEM_OP_WRITE_VALUE_32 => (Word::U32(value as u32), false),
            CU_STREAM_MEM_OP_WRITE_VALUE_64 => (Word::U64(value), false),
            CU_STREAM_MEM_OP_BARRIER => return Ok(None),
            CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES => {
                return Err(Error::unsupported("flushing remote writes"));
            }
            _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
        };
        let condition = match fields.flags {
            CU_STREAM_WRITE_VALUE_DEFAULT | CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER if !is_wait => None,
            CU_STREAM_WAIT_VALUE_GEQ if is_wait => Some(Condition::AtLeast),
            CU_STREAM_WAIT_VALUE_EQ if is_wait => Some(Condition::Equal),
            CU_STREAM_WAIT_VALUE_AND if is_wait => Some(Condition::And),
            CU_STREAM_WAIT_VALUE_NOR if is_wait => Some(Condition::Nor),
            flags if is_wait && flags & CU_STREAM_WAIT_VALUE_FLUSH != 0 => {
                return Err(Error::unsupported("flushing remote writes"));
            }
            _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
        };
        require(fields.address.is_multiple_of(value.size() as u64))?;
        memory::find_range(fields.address, value.size())?;
        Ok(Some(Self { address: fields.address, value, condition }))
    }
}

impl ValueBatch {
    pub fn new(context: Arc<Context>, given: Vec<CUstreamBatchMemOpParams>) -> Result<Arc<Self>> {
        let operations = given.iter().filter_map(|it| Operation::new(it).transpose()).collect::<Result<_>>()?;
        Ok(Arc::new(Self { context, given, operations }))
    }

    pub fn read(
        context: Arc<Context>,
        list: In<CUstreamBatchMemOpParams>,
        count: u32,
        flags: u32,
    ) -> Result<Arc<Self>> {
        require(flags == 0 && (1..=MAX_BATCH).contains(&(count as usize)))?;
        Self::new(context, list.list(count as usize)?)
    }

    pub fn enqueue(&self, lane: &Lane) -> Result {
        for &Operation { address, value, condition } in &self.operations {
            // SAFETY: the word was in an allocation when it was given, and the program must keep it so.
            unsafe {
                match condition {
                    Some(Condition::AtLeast) => wait_until_reached(lane, address, value)?,
                    Some(condition) => lane.hip.wait_value(address, condition, value)?,
                    None => lane.hip.write_value(address, value)?,
                }
            }
        }
        Ok(())
    }
}

/// CUDA's "at least" is cyclic, for counters that wrap, and HIP's is not. So this wait is a kernel of ours.
///
/// # Safety
/// The device can read the word until the wait has ended.
unsafe fn wait_until_reached(lane: &Lane, address: u64, value: Word) -> Result {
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
    // SAFETY: the kernel only reads the word, and needs no hidden argument.
    Ok(unsafe { code.hip.launch(lane.hip, dispatch, &argument) }?)
}

fn submit_one(handle: CUstream, operation: CUstreamBatchMemOpType, address: u64, value64: u64, flags: u32) -> Result {
    let stream = get(handle)?;
    let anonymous = CUstreamBatchMemOpParams_waitValue_anonymous { value64 };
    let mut given = CUstreamBatchMemOpParams::default();
    given.waitValue = CUstreamBatchMemOpParams_waitValue { operation, address, anonymous, flags, alias: 0 };
    stream.submit(Work::Values(ValueBatch::new(stream.context.clone(), vec![given])?))
}

pub fn cuStreamWaitValue32_v2(handle: CUstream, address: CUdeviceptr, value: u32, flags: u32) -> Result {
    submit_one(handle, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value.into(), flags)
}

pub fn cuStreamWaitValue64_v2(handle: CUstream, address: CUdeviceptr, value: u64, flags: u32) -> Result {
    submit_one(handle, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags)
}

pub fn cuStreamWriteValue32_v2(handle: CUstream, address: CUdeviceptr, value: u32, flags: u32) -> Result {
    submit_one(handle, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value.into(), flags)
}

pub fn cuStreamWriteValue64_v2(handle: CUstream, address: CUdeviceptr, value: u64, flags: u32) -> Result {
    submit_one(handle, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags)
}

pub fn cuStreamBatchMemOp_v2(handle: CUstream, count: u32, list: Out<CUstreamBatchMemOpParams>, flags: u32) -> Result {
    let stream = get(handle)?;
    stream.submit(Work::Values(ValueBatch::read(stream.context.clone(), list.read_only(), count, flags)?))
}

pub use {
    cuStreamBatchMemOp_v2 as cuStreamBatchMemOp, cuStreamWaitValue32_v2 as cuStreamWaitValue32,
    cuStreamWaitValue64_v2 as cuStreamWaitValue64, cuStreamWriteValue32_v2 as cuStreamWriteValue32,
    cuStreamWriteValue64_v2 as cuStreamWriteValue64,
};
