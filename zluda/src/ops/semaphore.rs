//! Signalling Vulkan's semaphores and waiting for them. HIP has neither on Linux, so a thread of ours does it in stream order.

use ffi::{Object, Owner, Table};
use graphics::semaphore;
use hip::Patience;

use super::host::run_on_host;
use crate::context::Context;
use crate::objects::lane::Lane;
use crate::prelude::*;

#[cfg_attr(windows, allow(dead_code, reason = "none can be imported there"))]
pub struct Semaphore {
    pub handle: CUexternalSemaphore,
    pub context: Arc<Context>,
    pub object: semaphore::Semaphore,
}

pub static SEMAPHORES: Table<Semaphore> = Table::new();

impl Object for Semaphore {
    type Handle = CUexternalSemaphore;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }
}

/// With the form in which it was given, for the program to read back.
pub struct SemaphoreBatch {
    pub handles: Vec<CUexternalSemaphore>,
    pub semaphores: Vec<Arc<Semaphore>>,
    pub values: Values,
}

pub enum Values {
    Signal(Vec<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>),
    Wait(Vec<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>),
}

impl SemaphoreBatch {
    pub fn enqueue(self: &Arc<Self>, lane: &mut Lane) -> Result {
        let (batch, device) = (self.clone(), lane.stream.context.device);
        let failure =
            |error| Error::new(CUDA_ERROR_EXTERNAL_DEVICE, format!("an external semaphore has failed: {error}"));
        run_on_host(lane, move || {
            let objects = batch.semaphores.iter().map(|semaphore| &semaphore.object);
            match &batch.values {
                Values::Signal(values) => objects
                    .zip(values)
                    .try_for_each(|(object, it)| object.signal(it.params.fence.value).map_err(failure)),
                Values::Wait(values) => objects.zip(values).try_for_each(|(object, it)| {
                    Patience::Adaptive.until(|| {
                        device.fault.settle()?;
                        object.try_wait(it.params.fence.value).map_err(failure)
                    })
                }),
            }
        })
    }
}
