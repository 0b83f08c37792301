//! The undocumented tables of functions that NVIDIA's runtime and libraries fetch with `cuGetExportTable`.

use std::sync::atomic::AtomicU32;

use ffi::{Argument, Plain};

use super::boundary::enter;
use super::context::{cuCtxGetCurrent, cuCtxGetId};
use super::storage::{self, Destructor};
use super::{handshake, module};
use crate::context;
use crate::gpu::driver;
use crate::prelude::*;

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Slot(*const ());

// SAFETY: a slot is a function's address or a number.
unsafe impl Sync for Slot {}

/// A table whose first slot is its size in bytes, with the slots that are known to be called.
const fn table<const N: usize>(functions: &[(usize, *const ())]) -> [Slot; N] {
    let mut slots = [Slot(unknown_slot as _); N];
    slots[0] = Slot((N * size_of::<Slot>()) as _);
    let mut index = 0;
    while index < functions.len() {
        slots[functions[index].0] = Slot(functions[index].1);
        index += 1;
    }
    slots
}

static MODULES: [Slot; 13] = table(&[
    (1, load_wrapper as _),
    (2, primary_context as _),
    (6, load_wrapper as _),
    (7, nothing_to_do as _),
    (8, load_container as _),
    (12, nothing_to_do as _),
]);
static PROFILER: [Slot; 7] = table(&[(2, switches::<1024> as _), (6, switches::<14> as _)]);
static CURRENT_CONTEXT: [Slot; 4] = table(&[(2, current_context as _)]);
/// The one table that has no size.
static STORAGE: [Slot; 4] = table(&[(0, store as _), (1, forget as _), (2, recall as _)]);
static CONTEXT_KIND: [Slot; 4] = table(&[(2, context_kind as _), (3, nothing_to_do as _)]);
static HANDSHAKE: [Slot; 3] = table(&[(1, shake_hands as _)]);
/// Libraries call slots beyond the size that the runtime needs, so those fail cleanly too.
static CONTEXT_ID: [Slot; 64] = table(&[(4, context_id as _)]);
#[cfg(windows)]
static RUNTIME_LOADER: [Slot; 3] = table(&[(1, load_runtime as _), (2, nothing_to_do as _)]);

pub fn cuGetExportTable(out: Out<*const c_void>, id: In<CUuuid>) -> Result {
    out.write(std::ptr::null())?;
    let table: &[Slot] = match u128::from_be_bytes(id.cast().read()?) {
        0x6bd5fb6c_5bf4e74a_8987d939_12fd9df9 => &MODULES,
        0xa094798c_2e742e74_93f20800_200c0a66 => &PROFILER,
        0x42d85a81_23f6cb47_8298f6e7_8a3aecdc => &CURRENT_CONTEXT,
        0xc693336e_1121df11_a8c368f3_55d89593 => &STORAGE,
        0x263e8860_7cd26143_92f6bbd5_006dfa7e => &CONTEXT_KIND,
        0xd4082055_bde6704b_8d34ba12_3c66e1f2 => &HANDSHAKE,
        0x21318c60_97143248_8ca641ff_7324c8f2 => &CONTEXT_ID,
        #[cfg(windows)]
        0xdd9e98a4_f4104844_99b0e2ae_b7b432b5 => &RUNTIME_LOADER,
        library_interface::ID => return out.write((&raw const super::library_interface::TABLE).cast()),
        unknown => {
            log::debug!("there is no export table {unknown:032x}");
            return Err(CUDA_ERROR_INVALID_VALUE.into());
        }
    };
    out.write(table.as_ptr().cast())
}

/// Declares C functions whose bodies see their pointers as [`In`] and [`Out`].
macro_rules! slots {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        $(#[$doc])*
        unsafe extern "system" fn $name($($argument: $type),*) -> CUresult {
            enter(concat!("export table: ", stringify!($name)), || {
                // SAFETY: these are the program's arguments.
                #[allow(unused_unsafe, clippy::unused_unit, reason = "some have no pointer, or no argument")]
                let ($($argument,)*) = unsafe { ($(Argument($argument).accept::<Error>(),)*) };
                $body
            })
        }
    )*};
}

slots! {
    fn unknown_slot() {
        Err(Error::unsupported("a private function of NVIDIA's driver, which one of NVIDIA's libraries has called,"))
    }

    fn load_wrapper(out: *mut CUmodule, wrapper: *const c_void) {
        module::load_for_runtime(out, wrapper)
    }

    fn load_container(container: *const c_void, out: *mut CUmodule) {
        module::load_for_runtime(out, container)
    }

    /// It is neither retained nor made active.
    fn primary_context(out: *mut CUcontext, ordinal: CUdevice) {
        out.write(context::primary(driver::device(ordinal)?)?.handle)
    }

    fn current_context(out: *mut CUcontext) {
        cuCtxGetCurrent(out)
    }

    fn context_id(context: CUcontext, out: *mut u64) {
        cuCtxGetId(context, out)
    }

    /// Every context is an ordinary one.
    fn context_kind(_context: CUcontext, out: *mut u32) {
        out.write(0)
    }

    fn store(context: CUcontext, key: usize, value: usize, destructor: Destructor) {
        storage::insert(context, key, value, destructor)
    }

    fn forget(context: CUcontext, key: usize) {
        storage::remove(context, key)
    }

    fn shake_hands(request: u32, unix_seconds: u64, out: *mut [u8; 16]) {
        let addresses = [MODULES.as_ptr().addr(), HANDSHAKE.as_ptr().addr(), HANDSHAKE[1].0.addr()];
        out.write(handshake::answer(request, unix_seconds, addresses)?)
    }
}

/// The runtime calls this before nearly everything, and a failure only tells it to set the context up.
unsafe extern "system" fn recall(out: *mut usize, context: CUcontext, key: usize) -> CUresult {
    // SAFETY: it is the program's argument.
    let out = unsafe { Out::new(out) };
    let found = storage::get(context, key).and_then(|value| out.write(value));
    found.err().map_or(CUDA_SUCCESS, |error| error.code())
}

/// It is called before `cuInit`. The token is for releasing the library, which stays loaded.
#[cfg(windows)]
unsafe extern "system" fn load_runtime(name: *const c_char, function: *mut usize, token: *mut usize) -> CUresult {
    super::boundary::guard("loading the CUDA runtime", || {
        // SAFETY: these are the program's arguments.
        let (name, function, token) =
            unsafe { (Argument(name).accept::<Error>(), Out::new(function), Out::new(token)) };
        function.write(super::windows::load_runtime(name)?)?;
        token.write(1)
    })
}

extern "system" fn nothing_to_do() -> CUresult {
    CUDA_SUCCESS
}

/// The switches with which a profiler turns callbacks on. They stay off.
unsafe extern "system" fn switches<const COUNT: usize>(array: *mut *const AtomicU32, count: *mut usize) {
    static OFF: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; 1024];
    // SAFETY: these are the program's arguments.
    let (array, count) = unsafe { (Out::new(array), Out::new(count)) };
    array.offer(OFF.as_ptr());
    count.offer(COUNT);
}
