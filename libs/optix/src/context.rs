//! Device contexts: a context of CUDA's, and the program's log.

use std::ffi::CString;
use std::sync::Arc;

use cuda_types::CUcontext;
use parking_lot::Mutex;
use shim::prelude::*;

use crate::object::{Held, Object};
use crate::status::{OPTIX_ERROR_INVALID_DEVICE_CONTEXT, explained, invalid};
use crate::types::{ContextOptions, LogCallback};

const LEVEL_OF_ERRORS: u32 = 2;
const HIGHEST_LEVEL: u32 = 4;
const PROPERTY_HIGHEST_INSTANCE_ID: u32 = 0x2006;

pub struct DeviceContext {
    pub cuda: Context,
    log: Mutex<ContextOptions>,
}

impl Object for DeviceContext {
    const NAME: &str = "device context";
    const IF_UNKNOWN: u32 = OPTIX_ERROR_INVALID_DEVICE_CONTEXT;
}

impl DeviceContext {
    /// Does the work of a call on a context, whose log hears of a failure.
    pub fn with(handle: Held<Self>, work: impl FnOnce(&Arc<Self>) -> Result) -> Result {
        let context = Self::find(handle)?;
        context.logging(work(&context))
    }

    pub fn logging<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(explained).inspect_err(|error| {
            let log = *self.log.lock();
            if let Some(callback) = log.log_callback.filter(|_| log.log_level >= LEVEL_OF_ERRORS)
                && let Some(message) = error.cause().and_then(|cause| CString::new(format!("{cause}\n")).ok())
            {
                // SAFETY: the program gave the function and its data for this, and both texts outlast the call.
                unsafe { callback(LEVEL_OF_ERRORS, c"ERROR".as_ptr(), message.as_ptr(), log.log_data) };
            }
        })
    }

    fn set_log(&self, log: ContextOptions) -> Result {
        if log.log_level > HIGHEST_LEVEL {
            return Err(invalid(format_args!(
                "the log level is {}, and the highest is {HIGHEST_LEVEL}",
                log.log_level
            )));
        }
        *self.log.lock() = log;
        Ok(())
    }
}

pub fn create(cuda: CUcontext, options: In<ContextOptions>, out: Out<Held<DeviceContext>>) -> Result {
    let none = || Error::new(Kind::Unavailable, "no context of CUDA's is given, and none is current");
    let cuda = if cuda == CUcontext::NULL { Context::current().ok_or_else(none)? } else { Context::of(cuda) };
    cuda.processor()?;
    let context = DeviceContext { cuda, log: Mutex::default() };
    context.set_log(options.optional().unwrap_or_default())?;
    context.hand_out(out)
}

pub fn set_log(context: Held<DeviceContext>, log_callback: LogCallback, log_data: usize, log_level: u32) -> Result {
    DeviceContext::with(context, |context| context.set_log(ContextOptions { log_callback, log_data, log_level }))
}

pub fn property(context: Held<DeviceContext>, property: u32, out: Out<u32>, size: usize) -> Result {
    DeviceContext::with(context, |_| match (property, size) {
        (PROPERTY_HIGHEST_INSTANCE_ID, 4) => out.write(u32::MAX),
        (PROPERTY_HIGHEST_INSTANCE_ID, _) => Err(invalid(format_args!("the property has 4 bytes, and not {size}"))),
        _ => Err(Error::unsupported(format_args!("the device property {property:#x}"))),
    })
}

/// Pipelines are in the driver's kernel cache, which has its own settings.
pub fn configure_cache(context: Held<DeviceContext>) -> Result {
    DeviceContext::find(context).map(drop)
}
