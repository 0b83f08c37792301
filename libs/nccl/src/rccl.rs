//! RCCL's interface.

use config::libraries;
use shim::prelude::*;

use crate::configuration::Fields;

pub static RCCL: Rocm = Rocm::new(libraries::RCCL, None, Kind::Status);

/// Refuses what only a newer RCCL can do.
pub fn needs(function: &str, rocm: &str) -> Result {
    let refusal = || Error::new(Kind::NotSupported, format!("this RCCL lacks {function}; install that of ROCm {rocm}"));
    if RCCL.has(function) { Ok(()) } else { Err(refusal()) }
}

/// What the ranks of one communicator share before it exists.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ncclUniqueId(pub [u8; 128]);

shim::sizes!(ncclUniqueId = 128);

enumerations! {
    ncclDataType_t {
        ncclInt8 = 0, ncclUint8 = 1, ncclInt32 = 2, ncclUint32 = 3, ncclInt64 = 4, ncclUint64 = 5, ncclFloat16 = 6,
        ncclFloat32 = 7, ncclFloat64 = 8, ncclBfloat16 = 9,
    }
    ncclRedOp_t { ncclSum = 0, ncclProd = 1, ncclMax = 2, ncclMin = 3, ncclAvg = 4 }
    ncclScalarResidence_t { ncclScalarDevice = 0, ncclScalarHostImmediate = 1 }
}

rocm_functions! {
    in RCCL;
    ncclGetUniqueId(id: &mut ncclUniqueId);
    ncclCommInitRank(made: &mut Raw, ranks: i32, id: ncclUniqueId, rank: i32);
    ncclCommInitRankConfig(made: &mut Raw, ranks: i32, id: ncclUniqueId, rank: i32, configuration: &Fields);
    ncclCommSplit(communicator: Raw, colour: i32, key: i32, made: &mut Raw, configuration: Option<&Fields>);
    ncclCommShrink(
        communicator: Raw, excluded: Out<i32>, count: i32, made: &mut Raw, configuration: Option<&Fields>, flags: i32,
    );
    ncclGroupSimulateEnd(estimate: Ptr);
    ncclCommFinalize, ncclCommDestroy, ncclCommAbort(communicator: Raw);
    ncclCommCount, ncclCommUserRank, ncclCommGetAsyncError(communicator: Raw, answer: &mut i32);
    ncclRedOpCreatePreMulSum(
        made: &mut ncclRedOp_t, scalar: Ptr, element: ncclDataType_t, place: ncclScalarResidence_t, communicator: Raw,
    );
    ncclRedOpDestroy(reduction: ncclRedOp_t, communicator: Raw);
    ncclGroupStart, ncclGroupEnd();
    ncclAllReduce, ncclReduceScatter(
        source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, reduction: ncclRedOp_t, communicator: Raw,
        stream: Raw,
    );
    ncclReduce(
        source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, reduction: ncclRedOp_t, root: i32,
        communicator: Raw, stream: Raw,
    );
    ncclAllGather, ncclAllToAll
        (source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, communicator: Raw, stream: Raw);
    ncclBroadcast, ncclGather, ncclScatter
        (source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, root: i32, communicator: Raw, stream: Raw);
    ncclSend, ncclRecv(buffer: Ptr, count: usize, element: ncclDataType_t, peer: i32, communicator: Raw, stream: Raw);
}
