//! Communicators: their making and ending, what they know, and their own reductions.
//!
//! A non-blocking communicator starts in the background. Its later calls are complete when they return, which a
//! program that polls finds at its first look.

use std::sync::Arc;

use shim::prelude::*;

use crate::configuration::{Configuration, Fields};
use crate::group::{self, Call};
use crate::ncclInProgress;
use crate::rccl::{self, RCCL, ncclDataType_t, ncclRedOp_t, ncclScalarResidence_t, ncclUniqueId};
use crate::start::Start;

constants!(i32: NCCL_SPLIT_NOCOLOR = -1);

#[derive(Clone)]
pub struct Communicator {
    pub context: Context,
    configuration: Configuration,
    start: Arc<Start>,
}

impl Communicator {
    pub fn twin(&self) -> Result<Raw> {
        self.start.twin()
    }

    /// `make` gets the place for RCCL's communicator, and what RCCL must be told.
    fn create(
        out: Out<Handle<Self>>,
        context: Context,
        configuration: Configuration,
        make: impl Fn(&mut Raw, Option<&Fields>) -> Result + Send + 'static,
    ) -> Result {
        out.check().and_then(|()| RCCL.prepare(context))?;
        configuration.for_rccl()?;
        let (is_blocking, asked) = (configuration.is_blocking, configuration.clone());
        let make = move |twin: &mut Raw| make(twin, asked.for_rccl()?.as_ref());
        let start = if is_blocking { Start::blocking(context, make) } else { Start::in_background(context, make) }?;
        Handle::create(out, Self { context, configuration, start })?;
        if is_blocking || group::is_open() { Ok(()) } else { Err(Kind::Status(ncclInProgress).into()) }
    }

    /// `given` may be null.
    fn join(
        out: Out<Handle<Self>>,
        context: Context,
        ranks: i32,
        id: ncclUniqueId,
        rank: i32,
        given: In<Fields>,
    ) -> Result {
        require((0..ranks).contains(&rank))?;
        let configuration = Configuration::read(given)?.unwrap_or(Configuration::DEFAULT);
        Self::create(out, context, configuration, move |twin, fields| match fields {
            Some(fields) => rccl::ncclCommInitRankConfig(twin, ranks, id, rank, fields),
            None => rccl::ncclCommInitRank(twin, ranks, id, rank),
        })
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
    if communicator.start.abandon() {
        return Ok(());
    }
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
        Communicator::join(out, Context::attach()?, ranks, id, rank, In::NULL)
    }

    fn ncclCommInitRankConfig(
        out: Out<Handle<Communicator>>, ranks: i32, id: ncclUniqueId, rank: i32, configuration: In<Fields>,
    ) {
        Communicator::join(out, Context::attach()?, ranks, id, rank, configuration)
    }

    /// More ids only spread the load of starting. Every rank has the same list, so its first serves.
    fn ncclCommInitRankScalable(
        out: Out<Handle<Communicator>>, ranks: i32, rank: i32, id_count: i32, ids: In<ncclUniqueId>,
        configuration: In<Fields>,
    ) {
        require(id_count > 0)?;
        Communicator::join(out, Context::attach()?, ranks, ids.read()?, rank, configuration)
    }

    /// RCCL's own would take the devices in HIP's order.
    fn ncclCommInitAll(out: Out<Handle<Communicator>>, count: i32, devices: In<i32>) {
        require(count > 0)?;
        let devices = if devices.is_null() { (0..count).collect() } else { devices.list(count)? };
        let contexts: Vec<_> = devices.into_iter().map(Context::primary).collect::<Result<_>>()?;
        let id = new_id()?;
        let join = |(rank, context)| Communicator::join(out.at(rank as usize), context, count, id, rank, In::NULL);
        group::start();
        (0..).zip(contexts).try_for_each(join).and(group::end())
    }

    fn ncclCommSplit(
        handle: Handle<Communicator>, colour: i32, key: i32, out: Out<Handle<Communicator>>, configuration: In<Fields>,
    ) {
        let parent = handle.get()?;
        let configuration = Configuration::read(configuration)?.unwrap_or_else(|| parent.configuration.clone());
        let outcome = Communicator::create(out, parent.context, configuration, move |twin, fields| {
            rccl::ncclCommSplit(parent.twin()?, colour, key, twin, fields)
        });
        let is_made = outcome.as_ref().err().is_none_or(|error| error.kind == Kind::Status(ncclInProgress));
        if is_made && colour == NCCL_SPLIT_NOCOLOR {
            out.read()?.destroy().and(out.write(Handle::NULL))
        } else {
            outcome
        }
    }

    /// Only the ranks that stay call it.
    fn ncclCommShrink(
        handle: Handle<Communicator>, excluded: In<i32>, count: i32, out: Out<Handle<Communicator>>,
        configuration: In<Fields>, flags: i32,
    ) {
        let parent = handle.get()?;
        require(count > 0).and_then(|()| rccl::needs("ncclCommShrink", "7"))?;
        let excluded = parking_lot::Mutex::new(excluded.list(count)?);
        let configuration = Configuration::read(configuration)?.unwrap_or_else(|| parent.configuration.clone());
        Communicator::create(out, parent.context, configuration, move |twin, fields| {
            // SAFETY: the list has `count` ranks. RCCL may sort it, and keeps no hold of it.
            let excluded = unsafe { Out::new(excluded.lock().as_mut_ptr()) };
            rccl::ncclCommShrink(parent.twin()?, excluded, count, twin, fields, flags)
        })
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
        let communicator = handle.get()?;
        if communicator.start.is_running() {
            return out.write(ncclInProgress as i32);
        }
        match communicator.twin() {
            Err(error) if !communicator.configuration.is_blocking => out.write(crate::status(error.kind) as i32),
            _ => out.write(communicator.ask(rccl::ncclCommGetAsyncError)?),
        }
    }

    fn ncclCommCuDevice(handle: Handle<Communicator>, out: Out<i32>) {
        out.write(handle.get()?.context.device()?)
    }

    /// Registering a buffer only permits shortcuts. NCCL too gives null for one that it does not register.
    fn ncclCommRegister(handle: Handle<Communicator>, _buffer: Ptr, _size: usize, out: Out<Ptr>) {
        handle.get().and(out.write(Ptr::NULL))
    }

    fn ncclCommWindowRegister(handle: Handle<Communicator>, buffer: Ptr, size: usize, out: Out<Ptr>, _flags: i32) {
        handle.get().and(require(!buffer.is_null() && size > 0)).and(out.write(Ptr::NULL))
    }

    fn ncclCommDeregister, ncclCommWindowDeregister(handle: Handle<Communicator>, registration: Ptr) {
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
