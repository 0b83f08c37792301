//! The operations that move data: collectives, sends and receives.

use shim::prelude::*;

use crate::communicator::Communicator;
use crate::group::Call;
use crate::rccl::{self, ncclDataType_t, ncclRedOp_t};

/// `make` gets RCCL's communicator and HIP's stream.
fn issue(handle: Handle<Communicator>, stream: CUstream, make: impl Fn(Raw, Raw) -> Result + 'static) -> Result {
    let communicator = handle.get()?;
    let stream = Some(communicator.context.stream(stream));
    Call { stream, make: Box::new(move |stream| make(communicator.twin()?, stream)) }.issue()
}

/// Each row has the arguments that come before the communicator and the stream.
macro_rules! operations {
    ($($name:ident => $twin:ident($($argument:ident: $type:ty),*);)*) => {
        exports! {$(
            fn $name($($argument: $type,)* handle: Handle<Communicator>, stream: CUstream) {
                issue(handle, stream, move |communicator, stream| rccl::$twin($($argument,)* communicator, stream))
            }
        )*}
    };
}

operations! {
    ncclAllReduce => ncclAllReduce(
        source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, reduction: ncclRedOp_t
    );
    ncclReduceScatter => ncclReduceScatter
        (source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, reduction: ncclRedOp_t);
    ncclReduce => ncclReduce
        (source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, reduction: ncclRedOp_t, root: i32);
    ncclAllGather => ncclAllGather(source: Ptr, target: Ptr, count: usize, element: ncclDataType_t);
    ncclAlltoAll => ncclAllToAll(source: Ptr, target: Ptr, count: usize, element: ncclDataType_t);
    ncclBroadcast => ncclBroadcast(source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, root: i32);
    ncclGather => ncclGather(source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, root: i32);
    ncclScatter => ncclScatter(source: Ptr, target: Ptr, count: usize, element: ncclDataType_t, root: i32);
    ncclSend => ncclSend(buffer: Ptr, count: usize, element: ncclDataType_t, peer: i32);
    ncclRecv => ncclRecv(buffer: Ptr, count: usize, element: ncclDataType_t, peer: i32);
}

exports! {
    /// A broadcast in place.
    fn ncclBcast(
        buffer: Ptr, count: usize, element: ncclDataType_t, root: i32, handle: Handle<Communicator>, stream: CUstream,
    ) {
        issue(handle, stream, move |communicator, stream| {
            rccl::ncclBroadcast(buffer, buffer, count, element, root, communicator, stream)
        })
    }
}
