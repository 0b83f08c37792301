//! Occupancy.

use super::current;
use crate::base::limits::WARP_SIZE;
use crate::prelude::*;

fn positive(number: i32) -> Result<u32> {
    require(number > 0).map(|()| number as u32)
}

pub fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    out: Out<i32>,
    handle: CUfunction,
    threads: i32,
    dynamic_shared: usize,
    flags: u32,
) -> Result {
    let function = current::function(handle)?;
    require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)?;
    out.write(function.view().occupancy(positive(threads)?, dynamic_shared)? as i32)
}

pub fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    out: Out<i32>,
    handle: CUfunction,
    threads: i32,
    dynamic_shared: usize,
) -> Result {
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(out, handle, threads, dynamic_shared, CU_OCCUPANCY_DEFAULT)
}

/// The largest block among those that keep the most threads running.
pub fn cuOccupancyMaxPotentialBlockSizeWithFlags(
    grid_out: Out<i32>,
    block_out: Out<i32>,
    handle: CUfunction,
    shared_for: CUoccupancyB2DSize,
    dynamic_shared: usize,
    limit: i32,
    flags: u32,
) -> Result {
    let function = current::function(handle)?;
    require(limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)?;
    let kernel = function.view();
    let limit = kernel.max_threads().min(positive(limit).unwrap_or(u32::MAX));
    let (mut best_threads, mut best_blocks) = (0, 0);
    for threads in (1..=limit.div_ceil(WARP_SIZE)).rev().map(|warps| limit.min(warps * WARP_SIZE)) {
        // SAFETY: the program has given the function for this call.
        let shared = shared_for.map_or(dynamic_shared, |function| unsafe { function(threads as i32) });
        let blocks = kernel.occupancy(threads, shared)?;
        if threads * blocks > best_threads * best_blocks {
            (best_threads, best_blocks) = (threads, blocks);
        }
    }
    grid_out.write((best_blocks * kernel.device.multiprocessors) as i32)?;
    block_out.write(best_threads as i32)
}

pub fn cuOccupancyMaxPotentialBlockSize(
    grid_out: Out<i32>,
    block_out: Out<i32>,
    handle: CUfunction,
    shared_for: CUoccupancyB2DSize,
    dynamic_shared: usize,
    limit: i32,
) -> Result {
    let flags = CU_OCCUPANCY_DEFAULT;
    cuOccupancyMaxPotentialBlockSizeWithFlags(grid_out, block_out, handle, shared_for, dynamic_shared, limit, flags)
}

pub fn cuOccupancyAvailableDynamicSMemPerBlock(
    out: Out<usize>,
    handle: CUfunction,
    blocks: i32,
    threads: i32,
) -> Result {
    require(handle != CUfunction::NULL)?;
    let function = current::function(handle)?;
    let (kernel, blocks) = (function.view(), positive(blocks)?);
    require(blocks <= kernel.occupancy(positive(threads)?, 0)?)?;
    let unit = kernel.device.shared_memory_unit();
    let room = match blocks {
        1 => kernel.device.promised_shared_memory,
        _ => (kernel.device.shared_memory / blocks / unit * unit).saturating_sub(kernel.fixed_shared_size()?),
    };
    out.write(room.min(kernel.max_dynamic_shared(kernel.outline()?.static_shared_size)) as usize)
}
