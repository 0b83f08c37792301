//! Device memory of another process.

use std::collections::BTreeMap;

use super::allocation::{Backing, Imported, Origin};
use super::index::{find, list_in, note_shared, starting_at, take};
use crate::context;
use crate::context::Context;
use crate::prelude::*;

/// HIP's handle fills 52 of its 64 bytes. It gives neither a valid mark nor the size that the program asked for, so the
/// last eight bytes carry the size, with this mark above it.
const MARK: u64 = 0x5a4c << 48;
const SIZE_FIELD: std::ops::RangeFrom<usize> = 56..;
/// Where HIP has put the id of the exporting process.
const PROCESS_FIELD: std::ops::Range<usize> = 48..52;

/// The address and the count of opens of each handle that is open. Opening is rare, so it stays locked meanwhile.
static OPEN: Mutex<BTreeMap<[u8; 64], (u64, usize)>> = Mutex::new(BTreeMap::new());

pub fn export(buffer: &hip::Buffer, size: usize) -> Result<[u8; 64]> {
    note_shared();
    let hip::IpcHandle(mut handle) = buffer.export()?;
    handle[SIZE_FIELD].copy_from_slice(&(MARK | size as u64).to_le_bytes());
    Ok(handle)
}

/// `import` gets HIP's handle, once the mark has shown that it came from [`export`].
pub fn open(
    context: Arc<Context>,
    handle: [u8; 64],
    origin: Origin,
    import: impl FnOnce(hip::IpcHandle) -> hip::Result<hip::Imported>,
) -> Result<u64> {
    let marked = handle.last_chunk().copied().map_or(0, u64::from_le_bytes);
    let size = (marked ^ MARK) as usize;
    require(size >> 48 == 0)?;
    if handle[PROCESS_FIELD] == std::process::id().to_ne_bytes() {
        return Err(CUDA_ERROR_INVALID_CONTEXT.into());
    }
    let mut open = OPEN.lock();
    // The end of a context closes its handles, and leaves their entries here.
    open.retain(|handle, (address, _)| find(*address).is_some_and(|it| it.backing.imported() == Some(*handle)));
    if let Some((address, count)) = open.get_mut(&handle) {
        *count += 1;
        return Ok(*address);
    }
    let mut original = handle;
    original[SIZE_FIELD].fill(0);
    let hip = import(hip::IpcHandle(original))?;
    note_shared();
    let address = hip.address();
    list_in(context, address, size, Backing::Imported(Imported { _hip: hip, handle, origin }));
    open.insert(handle, (address, 1));
    Ok(address)
}

impl Backing {
    fn imported(&self) -> Option<[u8; 64]> {
        if let Self::Imported(imported) = self { Some(imported.handle) } else { None }
    }
}

pub fn close(address: CUdeviceptr) -> Result {
    let allocation = starting_at(address)?;
    let handle = allocation.backing.imported().ok_or(CUDA_ERROR_INVALID_VALUE)?;
    context::wait_for_users(allocation.device)?;
    let mut open = OPEN.lock();
    let (_, count) = open.get_mut(&handle).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    *count -= 1;
    if *count == 0 {
        open.remove(&handle);
        take(address, |_| true)?;
    }
    Ok(())
}
