//! The program's functions, as closures that the layers below can keep and call.

use super::thread;
use crate::ops::host::HostCall;
use crate::prelude::*;

/// A function that runs in stream order. The driver refuses most calls from within it.
pub fn host_call(function: CUhostFn, data: *mut c_void) -> Result<HostCall> {
    let call = plain(function, data)?;
    let call = Arc::new(move || as_host_function(&*call));
    Ok(HostCall { given: CUDA_HOST_NODE_PARAMS { r#fn: function, userData: data }, call })
}

pub fn plain(function: CUhostFn, data: *mut c_void) -> Result<Arc<dyn Fn() + Send + Sync>> {
    let (function, data) = (function.ok_or(CUDA_ERROR_INVALID_VALUE)?, data as usize);
    // SAFETY: the program has given the function for this call.
    Ok(Arc::new(move || unsafe { function(data as _) }))
}

pub fn as_host_function(call: impl FnOnce()) {
    thread::with(|state| state.is_in_host_function.set(true));
    call();
    thread::with(|state| state.is_in_host_function.set(false));
}
