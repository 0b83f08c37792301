//! Communicators: their making and ending, what they know, and their own reductions.
//!
//! Every communicator blocks. A configuration that asks otherwise gets calls that are complete when they return, which
//! a program that polls finds at its first look.

use std::sync::Arc;

use parking_lot::Mutex;
use shim::prelude::*;

use crate::group::Call;
use crate::rccl::{self, RCCL, ncclDataType_t, ncclRedOp_t, ncclScalarResidence_t, ncclUniqueId};

constants!(i32: NCCL_SPLIT_NOCOLOR = -1);

#[derive(Clone)]
pub struct Communicator {
    pub context: Context,
    /// Within a group, RCCL's is made at the group's end. It may write this place until then.
    twin: Arc<Mutex<Raw>>,
}

impl Communicator {
    pub fn twin(&self) -> Result<Raw> {
        Some(*self.twin.lock()).filter(|&twin| twin != Raw::NULL).ok_or(Kind::UnknownHandle.into())
    }

    /// `make` runs with the context's device current, now or at the end of the group.
    fn create(out: Out<Handle<Self>>, context: Context, make: impl Fn(&mut Raw) -> Result + 'static) -> Result {
        out.check().and_then(|()| RCCL.prepare(context))?;
        let twin = Arc::new(Mutex::new(Raw::NULL));
        let place = twin.clone();
        Call { stream: None, make: Box::new(move |_| context.on_device(|| make(&mut place.lock()))) }.issue()?;
        Handle::create(out, Self { context, twin })
    }

    fn join(out: Out<Handle<Self>>, context: Context, ranks: i32, id: ncclUniqueId, rank: i32) -> Result {
        require((0..ranks).contains(&rank))?;
        Self::create(out, context, move |twin| rccl::ncclCommInitRank(twin, ranks, id, rank))
    }

    pub fn ask(&self, question: fn(Raw, &mut i32) -> Result) -> Result<i32> {
        let mut answer = 0;
        question(self.twin()?, &mut answer).map(|()| answer)
    }
}

fn new_id() -> Result<ncclUniqueId> {
    let mut id = ncclUniqueId([0; _]);
    rccl::ncclGetUniqueId(&mut id).map(|()| id)
}

fn end(handle: Handle<Communicator>, call: fn(Raw) -> Result) -> Result {
    if handle.is_null() {
        return Ok(());
    }
    let communicator = handle.get()?;
    handle.destroy()?;
    // At exit there is no HIP left to give anything back to.
    let twin = communicator.twin().ok().filter(|_| shim::rocm::is_usable());
    twin.map_or(Ok(()), call)
}

exports! {
    fn ncclGetUniqueId(out: Out<ncclUniqueId>) {
        out.check()?;
        out.write(new_id()?)
    }

    fn ncclCommInitRank(out: Out<Handle<Communicator>>, ranks: i32, id: ncclUniqueId, rank: i32) {
        Communicator::join(out, Context::attach()?, ranks, id, rank)
    }

    fn ncclCommInitRankConfig(
        out: Out<Handle<Communicator>>, ranks: i32, id: ncclUniqueId, rank: i32, _configuration: Ptr,
    ) {
        Communicator::join(out, Context::attach()?, ranks, id, rank)
    }

    /// More ids only spread the load of starting. Every rank has the same list, so its first serves.
    fn ncclCommInitRankScalable(
        out: Out<Handle<Communicator>>, ranks: i32, rank: i32, id_count: i32, ids: In<ncclUniqueId>,
        _configuration: Ptr,
    ) {
        require(id_count > 0)?;
        Communicator::join(out, Context::attach()?, ranks, ids.read()?, rank)
    }

    /// RCCL's own would take the devices in HIP's order.
    fn ncclCommInitAll(out: Out<Handle<Communicator>>, count: i32, devices: In<i32>) {
        require(count > 0)?;
        let devices = if devices.is_null() { (0..count).collect() } else { devices.list(count)? };
        let contexts: Vec<_> = devices.into_iter().map(Context::primary).collect::<Result<_>>()?;
        let id = new_id()?;
        crate::group::start();
        let outcome = (0..)
            .zip(contexts)
            .try_for_each(|(rank, context)| Communicator::join(out.at(rank as usize), context, count, id, rank));
        outcome.and(crate::group::end())
    }

    fn ncclCommSplit(
        handle: Handle<Communicator>, colour: i32, key: i32, out: Out<Handle<Communicator>>, _configuration: Ptr,
    ) {
        let parent = handle.get()?;
        Communicator::create(out, parent.context, move |twin| {
            rccl::ncclCommSplit(parent.twin()?, colour, key, twin, Ptr::NULL)
        })?;
        if colour == NCCL_SPLIT_NOCOLOR { out.read()?.destroy().and(out.write(Handle::NULL)) } else { Ok(()) }
    }

    /// An RCCL that lacks it does the same work when the communicator is destroyed. It waits for the other ranks, so a
    /// thread that has several finalizes them in a group.
    fn ncclCommFinalize(handle: Handle<Communicator>) {
        let twin = handle.get()?.twin()?;
        let call = Call { stream: None, make: Box::new(move |_| rccl::ncclCommFinalize(twin)) };
        if RCCL.has("ncclCommFinalize") { call.issue() } else { Ok(()) }
    }

    fn ncclCommDestroy(handle: Handle<Communicator>) {
        end(handle, rccl::ncclCommDestroy)
    }

    fn ncclCommAbort(handle: Handle<Communicator>) {
        end(handle, rccl::ncclCommAbort)
    }

    fn ncclCommCount(handle: Handle<Communicator>, out: Out<i32>) {
        out.write(handle.get()?.ask(rccl::ncclCommCount)?)
    }

    fn ncclCommUserRank(handle: Handle<Communicator>, out: Out<i32>) {
        out.write(handle.get()?.ask(rccl::ncclCommUserRank)?)
    }

    fn ncclCommGetAsyncError(handle: Handle<Communicator>, out: Out<i32>) {
        out.write(handle.get()?.ask(rccl::ncclCommGetAsyncError)?)
    }

    fn ncclCommCuDevice(handle: Handle<Communicator>, out: Out<i32>) {
        out.write(handle.get()?.context.device()?)
    }

    /// Registering a buffer only permits shortcuts. NCCL too gives null for one that it does not register.
    fn ncclCommRegister(handle: Handle<Communicator>, _buffer: Ptr, _size: usize, out: Out<Ptr>) {
        handle.get().and(out.write(Ptr::NULL))
    }

    fn ncclCommDeregister(handle: Handle<Communicator>, registration: Ptr) {
        handle.get().and(require(registration.is_null()))
    }

    fn ncclRedOpCreatePreMulSum(
        out: Out<ncclRedOp_t>, scalar: Ptr, element: ncclDataType_t, place: ncclScalarResidence_t,
        handle: Handle<Communicator>,
    ) {
        require(!out.is_null() && !scalar.is_null())?;
        let mut made = rccl::ncclSum;
        rccl::ncclRedOpCreatePreMulSum(&mut made, scalar, element.known()?, place.known()?, handle.get()?.twin()?)?;
        out.write(made)
    }

    /// In a group, the calls that use the reduction are yet to be made.
    fn ncclRedOpDestroy(reduction: ncclRedOp_t, handle: Handle<Communicator>) {
        let twin = handle.get()?.twin()?;
        Call { stream: None, make: Box::new(move |_| rccl::ncclRedOpDestroy(reduction, twin)) }.issue()
    }
}
