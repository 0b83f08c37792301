//! Stream memory operations.

use hip::Condition;
use hip::{Span, Word};

use super::current;
use crate::context::Context;
use crate::graph::{Submit, Work};
use crate::objects::memory;
use crate::ops::value::{Operation, ValueBatch};
use crate::prelude::*;

const MAX_BATCH: usize = 256;

/// `None` for a barrier, which every operation of HIP's already is.
fn operation(given: &CUstreamBatchMemOpParams) -> Result<Option<Operation>> {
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
    let on_host = memory::find_range(fields.address, value.size())?.on_host(fields.address);
    // SAFETY: the word is in an allocation, and the program must keep it so.
    let (word, on_host) =
        unsafe { (Span::new(fields.address, value.size()), on_host.map(|it| hip::HostSpan::new(it, value.size()))) };
    Ok(Some(Operation { word, on_host, value, condition }))
}

fn batch(context: Arc<Context>, given: Vec<CUstreamBatchMemOpParams>) -> Result<Arc<ValueBatch>> {
    let operations = given.iter().filter_map(|it| operation(it).transpose()).collect::<Result<_>>()?;
    Ok(Arc::new(ValueBatch { context, given, operations }))
}

pub fn read_value_batch(
    context: Arc<Context>,
    list: In<CUstreamBatchMemOpParams>,
    count: u32,
    flags: u32,
) -> Result<Arc<ValueBatch>> {
    require(flags == 0 && (1..=MAX_BATCH).contains(&(count as usize)))?;
    batch(context, list.list(count)?)
}

fn submit_one(handle: CUstream, operation: CUstreamBatchMemOpType, address: u64, value64: u64, flags: u32) -> Result {
    let stream = current::stream(handle)?;
    let anonymous = CUstreamBatchMemOpParams_waitValue_anonymous { value64 };
    let mut given = CUstreamBatchMemOpParams::default();
    given.waitValue = CUstreamBatchMemOpParams_waitValue { operation, address, anonymous, flags, alias: 0 };
    stream.submit(Work::Values(batch(stream.context.clone(), vec![given])?))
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
    let stream = current::stream(handle)?;
    stream.submit(Work::Values(read_value_batch(stream.context.clone(), list.read_only(), count, flags)?))
}

pub use {
    cuStreamBatchMemOp_v2 as cuStreamBatchMemOp, cuStreamWaitValue32_v2 as cuStreamWaitValue32,
    cuStreamWaitValue64_v2 as cuStreamWaitValue64, cuStreamWriteValue32_v2 as cuStreamWriteValue32,
    cuStreamWriteValue64_v2 as cuStreamWriteValue64,
};
