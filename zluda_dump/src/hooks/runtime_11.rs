//! CUDA 11's runtime loads its modules through a private table of the driver's.
//!
//! The runtime checks the table's address, so it cannot be given a copy. Three slots are changed in place instead.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use cuda_types::*;
use ffi::{In, Out};

use crate::exports::Call;
use crate::module_files::Image;
use crate::tracker::Tracker;

const MODULES: u128 = 0x6bd5fb6c_5bf4e74a_8987d939_12fd9df9;

/// No such function has more arguments.
type Load = unsafe extern "system" fn(usize, usize, usize, usize, usize, usize) -> CUresult;

/// Each slot, and ours for it. The last constant is the argument that holds the image. The other of the first two is
/// the output.
const SLOTS: [(usize, Load); 3] = [(1, load::<0, 1>), (6, load::<1, 1>), (8, load::<2, 0>)];

static ORIGINALS: OnceLock<(&'static Tracker, [Load; 3])> = OnceLock::new();

pub fn cuGetExportTable(call: &Call, out: Out<*const c_void>, id: In<CUuuid>) {
    call.then_with(out, |tracker, table| {
        if id.cast().optional().map(u128::from_be_bytes) != Some(MODULES) {
            return;
        }
        let slots = table.cast::<Load>().cast_mut();
        // SAFETY: the table starts with its size in bytes, and has functions in these slots. It is a static of the
        // driver's, whose page stays writable since other data may share it.
        unsafe {
            let size = table.cast::<usize>().read();
            if size <= SLOTS[2].0 * size_of::<Load>()
                || ORIGINALS.set((tracker, SLOTS.map(|(slot, _)| slots.add(slot).read()))).is_err()
            {
                return;
            }
            match region::protect(table.cast::<u8>(), size, region::Protection::READ_WRITE) {
                Ok(()) => SLOTS.iter().for_each(|&(slot, ours)| slots.add(slot).write(ours)),
                Err(error) => log::warn!("modules of CUDA 11's runtime will not be in the dump: {error}"),
            }
        }
    });
}

unsafe extern "system" fn load<const WHICH: usize, const IMAGE: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> CUresult {
    let Some((tracker, originals)) = ORIGINALS.get() else { return CUDA_ERROR_UNKNOWN };
    // SAFETY: these are the runtime's arguments.
    let (image, out) = unsafe { (In::new([a, b][IMAGE] as *const c_char), Out::<CUmodule>::new([b, a][IMAGE] as _)) };
    let module = catch_unwind(AssertUnwindSafe(|| tracker.record_module(&Image::at(&image)?)));
    // SAFETY: as above.
    let result = unsafe { originals[WHICH](a, b, c, d, e, f) };
    if let (CUDA_SUCCESS, Ok(Some(module)), Some(handle)) = (result, module, out.optional()) {
        tracker.modules.lock().add(handle, Arc::new(module));
    }
    result
}
