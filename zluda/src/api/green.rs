//! Device resources and green contexts. A green context runs its kernels on some of the multiprocessors, and shares all
//! else with the primary context. Its two handles have the same bits.

use ffi::{Object, Table, unique_id};

use super::context::{cuCtxRecordEvent, cuCtxWaitEvent};
use super::current;
use super::primary_context::cuDevicePrimaryCtxRelease_v2;
use super::stream::create_stream;
use crate::context::{self, CELLS, ContextCell};
use crate::gpu::{Gpu, driver};
use crate::prelude::*;

const DEFAULT_STREAM: u32 = 1;

/// A set of multiprocessors. The program's `CUdevResource` carries it in its padding.
#[derive(Clone)]
struct Resource {
    device: CUdevice,
    /// The split that it came from, or 0 if it can still be split.
    split: u64,
    multiprocessors: Vec<u32>,
}

/// CUDA has no call that destroys one.
struct Descriptor {
    handle: CUdevResourceDesc,
    resource: Resource,
}

static DESCRIPTORS: Table<Descriptor> = Table::new();

impl Object for Descriptor {
    type Handle = CUdevResourceDesc;
    type Error = Error;
}

impl Resource {
    /// Where the padding has a bit for each multiprocessor, behind the device and the split.
    const MASK_START: usize = 12;

    fn whole(device: &Gpu) -> Self {
        Self { device: device.ordinal, split: 0, multiprocessors: (0..device.multiprocessors).collect() }
    }

    fn of(cell: &ContextCell) -> Result<Self> {
        let (_, queues) = cell.context_and_queues()?;
        let whole = Self::whole(cell.device);
        Ok(queues
            .green
            .as_ref()
            .map_or(whole.clone(), |green| Self { multiprocessors: green.multiprocessors.clone(), ..whole }))
    }

    fn read(given: CUdevResource) -> Result<Self> {
        check_type(given.r#type)?;
        let padding = given._internal_padding;
        let device = driver::device(i32::from_le_bytes(std::array::from_fn(|byte| padding[byte])))?;
        let split = u64::from_le_bytes(std::array::from_fn(|byte| padding[4 + byte]));
        let has = |number: &u32| {
            padding.get(Self::MASK_START + *number as usize / 8).is_some_and(|byte| byte >> (number % 8) & 1 != 0)
        };
        let multiprocessors: Vec<_> = (0..device.multiprocessors).filter(has).collect();
        require(!multiprocessors.is_empty())?;
        Ok(Self { device: device.ordinal, split, multiprocessors })
    }

    /// An empty one has the invalid type.
    fn describe(&self) -> CUdevResource {
        let mut resource = CUdevResource::default();
        if self.multiprocessors.is_empty() {
            return resource;
        }
        let smCount = self.multiprocessors.len() as u32;
        resource.r#type = CU_DEV_RESOURCE_TYPE_SM;
        resource.anonymous.sm = CUdevSmResource { smCount, minSmPartitionSize: 1, smCoscheduledAlignment: 1 };
        let (head, mask) = resource._internal_padding.split_at_mut(Self::MASK_START);
        head.copy_from_slice(&[&self.device.to_le_bytes()[..], &self.split.to_le_bytes()].concat());
        self.multiprocessors.iter().for_each(|number| mask[*number as usize / 8] |= 1 << (number % 8));
        resource
    }

    fn give(self, out: Out<CUdevResource>, kind: CUdevResourceType) -> Result {
        out.check()?;
        check_type(kind)?;
        out.write(self.describe())
    }
}

fn check_type(kind: CUdevResourceType) -> Result {
    if kind == CU_DEV_RESOURCE_TYPE_SM { Ok(()) } else { Err(CUDA_ERROR_INVALID_RESOURCE_TYPE.into()) }
}

fn green(handle: CUgreenCtx) -> Result<Arc<ContextCell>> {
    Some(CELLS.get(CUcontext(handle.0))?).filter(|cell| cell.green.is_some()).ok_or(CUDA_ERROR_INVALID_CONTEXT.into())
}

pub fn cuDeviceGetDevResource(ordinal: CUdevice, out: Out<CUdevResource>, kind: CUdevResourceType) -> Result {
    Resource::whole(driver::device(ordinal)?).give(out, kind)
}

pub fn cuCtxGetDevResource(handle: CUcontext, out: Out<CUdevResource>, kind: CUdevResourceType) -> Result {
    out.check()?;
    check_type(kind)?;
    Resource::of(&*CELLS.get(handle)?)?.give(out, kind)
}

pub fn cuGreenCtxGetDevResource(handle: CUgreenCtx, out: Out<CUdevResource>, kind: CUdevResourceType) -> Result {
    Resource::of(&*green(handle)?)?.give(out, kind)
}

/// Without `groups`, it only counts how many there could be. The flags are about clusters, which AMD's GPUs lack.
pub fn cuDevSmResourceSplitByCount(
    groups: Out<CUdevResource>,
    count: Out<u32>,
    input: In<CUdevResource>,
    remainder: Out<CUdevResource>,
    _flags: u32,
    least: u32,
) -> Result {
    let wanted = if groups.is_null() { count.check().map(|()| usize::MAX)? } else { count.read()? as usize };
    require(wanted > 0)?;
    let input = Resource::read(input.read()?)?;
    let all = &input.multiprocessors;
    if input.split != 0 || least as usize > all.len() {
        return Err(CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION.into());
    }
    let size = (least as usize).max(1);
    let (made, split) = (wanted.min(all.len() / size), unique_id());
    let part = |numbers: &[u32]| Resource { device: input.device, split, multiprocessors: numbers.into() }.describe();
    groups.offer_all(all.chunks(size).take(made).map(part));
    remainder.offer(part(&all[made * size..]));
    count.write(made as u32)
}

/// Several resources must be of one device, and not overlap.
pub fn cuDevResourceGenerateDesc(out: Out<CUdevResourceDesc>, list: Out<CUdevResource>, count: u32) -> Result {
    require(!out.is_null() && count > 0)?;
    let parts = list.list(count)?.into_iter().map(Resource::read).collect::<Result<Vec<_>>>()?;
    let mut multiprocessors: Vec<_> = parts.iter().flat_map(|part| part.multiprocessors.clone()).collect();
    multiprocessors.sort_unstable();
    let Resource { device, split, .. } = parts[0];
    let are_related = parts.iter().all(|part| part.device == device);
    if !are_related || !multiprocessors.is_sorted_by(|first, second| first < second) {
        return Err(CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION.into());
    }
    let resource = Resource { device, split, multiprocessors };
    out.write(DESCRIPTORS.insert(|handle| Descriptor { handle, resource })?.handle)
}

/// Without a descriptor, it has the whole device.
pub fn cuGreenCtxCreate(out: Out<CUgreenCtx>, descriptor: CUdevResourceDesc, ordinal: CUdevice, flags: u32) -> Result {
    let device = driver::device(ordinal)?;
    require(!out.is_null() && flags == DEFAULT_STREAM)?;
    let resource = match descriptor {
        CUdevResourceDesc::NULL => Resource::whole(device),
        _ => DESCRIPTORS.get(descriptor)?.resource.clone(),
    };
    require(resource.device == ordinal)?;
    let cell = context::retain_primary(device)?.add_green(resource.multiprocessors);
    out.write(CUgreenCtx(cell.inspect_err(|_| _ = cuDevicePrimaryCtxRelease_v2(ordinal))?.handle.0))
}

pub fn cuGreenCtxDestroy(handle: CUgreenCtx) -> Result {
    let cell = green(handle)?;
    CELLS.remove(cell.handle)?;
    current::end_context(&cell);
    cuDevicePrimaryCtxRelease_v2(cell.device.ordinal)
}

pub fn cuCtxFromGreenCtx(out: Out<CUcontext>, handle: CUgreenCtx) -> Result {
    out.write(green(handle)?.handle)
}

/// Null is the current one.
pub fn cuGreenCtxGetId(handle: CUgreenCtx, out: Out<u64>) -> Result {
    let cell = current::cell_or_current(CUcontext(handle.0))?;
    out.write(cell.green.as_ref().ok_or(CUDA_ERROR_INVALID_CONTEXT)?.id)
}

pub fn cuGreenCtxStreamCreate(out: Out<CUstream>, handle: CUgreenCtx, flags: u32, priority: i32) -> Result {
    let cell = green(handle)?;
    require(flags == CU_STREAM_NON_BLOCKING)?;
    create_stream(out, &cell, flags, priority)
}

pub fn cuGreenCtxRecordEvent(handle: CUgreenCtx, event: CUevent) -> Result {
    cuCtxRecordEvent(green(handle)?.handle, event)
}

pub fn cuGreenCtxWaitEvent(handle: CUgreenCtx, event: CUevent) -> Result {
    cuCtxWaitEvent(green(handle)?.handle, event)
}
