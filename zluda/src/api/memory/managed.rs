//! Managed memory, with advice and prefetching.
//!
//! Where HIP cannot migrate pages, managed memory is pinned host memory. Hints are kept either way, so that queries
//! answer as on NVIDIA's driver, and they are passed on where HIP can use them.

use std::ops::Range;

use super::runs::spread;
use crate::api::current;
use crate::api::location::device_at;
use crate::context::Role;
use crate::gpu::Gpu;
use crate::gpu::driver;
use crate::graph::{Intake, Submit};
use crate::objects::memory;
use crate::objects::memory::Place;
use crate::objects::memory::{Allocation, Backing, Hint, Hints, find_range};
use crate::objects::stream::Stream;
use crate::prelude::*;

const PAGE_SIZE: u64 = 4096;

/// Whole pages of one managed allocation.
struct Pages {
    allocation: Arc<Allocation>,
    /// The range as the program gave it.
    address: u64,
    size: usize,
    range: Range<u64>,
}

impl Pages {
    fn of(address: u64, size: usize) -> Result<Self> {
        let allocation = find_range(address, size)?;
        require(size > 0 && allocation.hints().is_some())?;
        let range = address / PAGE_SIZE * PAGE_SIZE..(address + size as u64).next_multiple_of(PAGE_SIZE);
        Ok(Self { allocation, address, size, range })
    }

    /// Calls `visit` for each stretch of equal hints.
    fn visit(&self, visit: impl FnMut(&mut Hint)) {
        if let Some(hints) = self.allocation.hints() {
            hints.visit(self.range.clone(), visit);
        }
    }

    /// What holds for all of the pages.
    fn common(&self) -> Hint {
        let mut all = Vec::new();
        self.visit(|hint| all.push(*hint));
        let meet = |a: Hint, b: Hint| Hint {
            is_read_mostly: a.is_read_mostly && b.is_read_mostly,
            preferred: a.preferred.filter(|_| a.preferred == b.preferred),
            prefetched: a.prefetched.filter(|_| a.prefetched == b.prefetched),
            accessed_by: a.accessed_by & b.accessed_by,
        };
        all.into_iter().reduce(meet).unwrap_or_default()
    }

    fn can_migrate(&self) -> bool {
        self.allocation.device.hip.attribute(hip::Attribute::ManagedMemory) == Ok(1)
    }

    fn prefetch(&self, location: CUmemLocation, stream: &Stream) -> Result {
        let (address, size, target) = (self.address, self.size, device_at(location)?);
        let Intake::Live(mut lane) = stream.open()? else { return Ok(()) };
        self.visit(|hint| hint.prefetched = Some(place(location)));
        if !self.can_migrate() {
            return Ok(());
        }
        lane.issue(move |hip| as_hint(hip.prefetch(address, size, target.map(|it| it.hip))))
    }
}

/// A hint changes no result, so HIP's refusal of one is no error.
fn as_hint(outcome: hip::Result<()>) -> Result {
    outcome.unwrap_or_else(|error| log::debug!("{error}"));
    Ok(())
}

fn place(location: CUmemLocation) -> Place {
    match location.r#type {
        CU_MEM_LOCATION_TYPE_HOST => Place { kind: CU_MEM_LOCATION_TYPE_HOST, id: CU_DEVICE_CPU },
        CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT => Place { kind: CU_MEM_LOCATION_TYPE_HOST_NUMA, id: 0 },
        kind => Place { kind, id: location.id },
    }
}

fn location(ordinal: CUdevice) -> CUmemLocation {
    let is_host = ordinal == CU_DEVICE_CPU;
    CUmemLocation { r#type: if is_host { CU_MEM_LOCATION_TYPE_HOST } else { CU_MEM_LOCATION_TYPE_DEVICE }, id: ordinal }
}

pub fn cuMemAllocManaged(out: Out<CUdeviceptr>, size: usize, flags: u32) -> Result {
    let context = current::context()?;
    require(!out.is_null() && size > 0 && matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST))?;
    current::forbid_unsafe_call()?;
    let buffer = hip::Buffer::new(context.device.hip, hip::MemoryKind::Managed, size)?;
    let address = buffer.address();
    let backing = Backing::Managed { _buffer: buffer, hints: Hints::default() };
    out.write(memory::list_in(context, address, size, backing))
}

/// Every stream and the host can always use managed memory, so an attachment changes nothing.
pub fn cuStreamAttachMemAsync(stream: CUstream, address: CUdeviceptr, size: usize, flags: u32) -> Result {
    let stream = current::stream(stream)?;
    let allocation = Pages::of(address, 1)?.allocation;
    // A module's variables share one allocation.
    let is_variable = matches!(allocation.backing, Backing::ManagedVariables(_));
    require(is_variable || address == allocation.address && (size == 0 || size == allocation.size))?;
    let is_single = flags == CU_MEM_ATTACH_SINGLE && stream.role != Role::Legacy;
    require(is_single || matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST))
}

pub fn cuMemAdvise_v2(address: CUdeviceptr, size: usize, advice: CUmem_advise, location: CUmemLocation) -> Result {
    let pages = Pages::of(address, size)?;
    let needs_place = matches!(
        advice,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION | CU_MEM_ADVISE_SET_ACCESSED_BY | CU_MEM_ADVISE_UNSET_ACCESSED_BY
    );
    let target = if needs_place { device_at(location)? } else { None };
    let bit = 1 << target.map_or(0, |device: &Gpu| device.ordinal + 1);
    require(advice.name().is_some())?;
    pages.visit(|hint| match advice {
        CU_MEM_ADVISE_SET_READ_MOSTLY => hint.is_read_mostly = true,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY => hint.is_read_mostly = false,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION => hint.preferred = Some(place(location)),
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION => hint.preferred = None,
        CU_MEM_ADVISE_SET_ACCESSED_BY => hint.accessed_by |= bit,
        _ => hint.accessed_by &= !bit,
    });
    // HIP numbers its advice as CUDA does.
    if pages.can_migrate() { as_hint(hip::advise(address, size, advice.0, target.map(|it| it.hip))) } else { Ok(()) }
}

pub fn cuMemAdvise(address: CUdeviceptr, size: usize, advice: CUmem_advise, ordinal: CUdevice) -> Result {
    cuMemAdvise_v2(address, size, advice, location(ordinal))
}

pub fn cuMemPrefetchAsync_v2(
    address: CUdeviceptr,
    size: usize,
    location: CUmemLocation,
    flags: u32,
    stream: CUstream,
) -> Result {
    let stream = current::stream(stream)?;
    require(flags == 0)?;
    Pages::of(address, size)?.prefetch(location, &stream)
}

pub fn cuMemPrefetchAsync(address: CUdeviceptr, size: usize, ordinal: CUdevice, stream: CUstream) -> Result {
    cuMemPrefetchAsync_v2(address, size, location(ordinal), 0, stream)
}

fn read_batch(addresses: Out<CUdeviceptr>, sizes: Out<usize>, count: usize, flags: u64) -> Result<Vec<Pages>> {
    require(count > 0 && flags == 0)?;
    (0..count).map(|index| Pages::of(addresses.at(index).read()?, sizes.at(index).read()?)).collect()
}

pub fn cuMemPrefetchBatchAsync(
    addresses: Out<CUdeviceptr>,
    sizes: Out<usize>,
    count: usize,
    locations: Out<CUmemLocation>,
    starts: Out<usize>,
    location_count: usize,
    flags: u64,
    stream: CUstream,
) -> Result {
    let (stream, batch) = (current::stream_not_legacy(stream)?, read_batch(addresses, sizes, count, flags)?);
    let locations = spread(locations, starts, location_count, count)?;
    locations.iter().try_for_each(|&location| device_at(location).map(drop))?;
    batch.iter().zip(locations).try_for_each(|(pages, location)| pages.prefetch(location, &stream))
}

/// Discarded contents are undefined. They stay, as they were seen to on NVIDIA's driver.
pub fn cuMemDiscardBatchAsync(
    addresses: Out<CUdeviceptr>,
    sizes: Out<usize>,
    count: usize,
    flags: u64,
    stream: CUstream,
) -> Result {
    current::stream_not_legacy(stream)?;
    read_batch(addresses, sizes, count, flags).map(drop)
}

pub use cuMemPrefetchBatchAsync as cuMemDiscardAndPrefetchBatchAsync;

pub fn cuMemRangeGetAttribute(
    out: Out<c_void>,
    out_size: usize,
    attribute: CUmem_range_attribute,
    address: CUdeviceptr,
    size: usize,
) -> Result {
    let (hint, out) = (Pages::of(address, size)?.common(), out.cast::<i32>());
    if attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY {
        require(!out.is_null() && out_size > 0 && out_size.is_multiple_of(4))?;
        let devices = (0..driver::get()?.devices.len() as i32).chain([CU_DEVICE_CPU]);
        let users = devices.filter(|ordinal| hint.accessed_by >> (ordinal + 1) & 1 != 0);
        out.offer_all(users.chain(std::iter::repeat(CU_DEVICE_INVALID)).take(out_size / 4));
        return Ok(());
    }
    require(out_size == 4)?;
    let nowhere = Place { kind: CU_MEM_LOCATION_TYPE_INVALID, id: CU_DEVICE_INVALID };
    let (preferred, prefetched) = (hint.preferred.unwrap_or(nowhere), hint.prefetched.unwrap_or(nowhere));
    let ordinal = |Place { kind, id }| if kind == CU_MEM_LOCATION_TYPE_HOST_NUMA { CU_DEVICE_CPU } else { id };
    out.write(match attribute {
        CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY => hint.is_read_mostly.into(),
        CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION => ordinal(preferred),
        CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE => preferred.kind.0 as i32,
        CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID => preferred.id,
        CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION => ordinal(prefetched),
        CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE => prefetched.kind.0 as i32,
        CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID => prefetched.id,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    })
}

pub fn cuMemRangeGetAttributes(
    outs: Out<*mut c_void>,
    out_sizes: Out<usize>,
    attributes: Out<CUmem_range_attribute>,
    count: usize,
    address: CUdeviceptr,
    size: usize,
) -> Result {
    require(count > 0)?;
    (0..count).try_for_each(|index| {
        // SAFETY: it is within the program's argument.
        let out = unsafe { Out::new(outs.at(index).read()?) };
        cuMemRangeGetAttribute(out, out_sizes.at(index).read()?, attributes.at(index).read()?, address, size)
    })
}
