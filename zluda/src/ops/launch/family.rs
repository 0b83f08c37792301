//! Dynamic parallelism: a launch whose kernel asks for more work.
//!
//! Its stream is held while a thread of ours runs the family in rounds. A round queues all that is ready, waits for it, and
//! reads the mailbox. So a family costs one round trip to the host for each level of nesting.

use std::collections::HashMap;

use cache::Source;
use hip::Shared;
use once_cell::sync::OnceCell;
use ptx::abi::{
    COPY_KERNEL, COUNTERS_SIZE, DeviceWork, FAMILY_ADDRESS_BITS, FAMILY_STATE_SIZE, Field, KernelRow, Mailbox,
};

use super::schedule::Schedule;
use super::{Launch, Shape};
use crate::base::limits::{MAX_THREADS, WARP_SIZE};
use crate::gpu::Private;
use crate::objects::lane::Lane;
use crate::objects::module::{Function, Household, Module, Program};
use crate::ops::host::run_aside;
use crate::prelude::*;

/// These share the mailbox.
const MOST_PARENTS_OF_A_ROUND: usize = 256;
/// A parent's children cannot start before it ends, so there is room for far more than the limit on pending launches.
const LEAST_ROOM: usize = 16 << 20;
const ROOM_FOR_A_PENDING_LAUNCH: usize = 1 << 10;
const PENDING_COUNT_EXCEEDED: u64 = 69;
const COPY_BLOCK: u32 = 256;
const MOST_COPY_BLOCKS: u64 = 4096;

struct Family<'a> {
    module: &'a Arc<Module>,
    household: Household,
    /// The module's kernels by their addresses.
    kernels: HashMap<u64, usize>,
}

pub fn enqueue(lane: &mut Lane, root: Launch<'static>, parameters: Vec<u8>) -> Result {
    run_aside(lane, move |lane| {
        let module = &root.function.module;
        let mut family = Family::new(module)?;
        family.run(lane, &root, &parameters)?;
        module.households.lock().push(family.household);
        Ok(())
    })
}

impl<'a> Family<'a> {
    fn new(module: &'a Arc<Module>) -> Result<Self> {
        let (context, device) = (&module.context, module.context.device);
        let limits = *context.limits.lock();
        let room = LEAST_ROOM.max(limits.pending_launches.saturating_mul(ROOM_FOR_A_PENDING_LAUNCH));
        let kept = module.households.lock().pop().filter(|it| it.room >= room);
        let household = kept.map_or_else(|| found_household(module, room), Ok)?;

        let mailbox = Mailbox(&household.mailbox);
        let limit = |number| limits.get(CUlimit(number)).map_or(Mailbox::NO_ANSWER, |value| value as u64);
        mailbox.write(Field::Limits, (0..Mailbox::LIMIT_COUNT).map(limit));
        mailbox.write(Field::CachePreference, [limits.cache_preference.0.into()]);
        mailbox.write(Field::Device, [device.ordinal as u64]);
        let kernels = module.program.info().kernels.iter().map(|kernel| kernel.address).zip(0..).collect();
        Ok(Self { module, household, kernels })
    }

    fn run(&mut self, lane: &mut Lane, root: &Launch, parameters: &[u8]) -> Result {
        let (mut schedule, first) = Schedule::new();
        root.in_family(self.hidden(0)).enqueue(lane, parameters)?;
        let mut parents = vec![first];
        while !parents.is_empty() {
            lane.drain()?;
            self.module.context.collect_reports()?;
            let requests = Mailbox(&self.household.mailbox).take_requests(self.household.first_request);
            self.reset()?;
            schedule.adopt(&std::mem::take(&mut parents), requests);
            while parents.len() < MOST_PARENTS_OF_A_ROUND
                && let Some((task, work)) = schedule.next()
            {
                match self.issue(lane, work, parents.len())? {
                    true => parents.push(task),
                    false => schedule.finish(task),
                }
            }
        }
        Ok(())
    }

    fn hidden(&self, grid: usize) -> u64 {
        self.household.mailbox.address() | (grid as u64) << FAMILY_ADDRESS_BITS
    }

    fn reset(&self) -> Result {
        let error = Mailbox(&self.household.mailbox).take_error();
        if error == PENDING_COUNT_EXCEEDED {
            let text =
                "kernels have launched more than can be pending; raise CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT";
            log::warn!("{text}");
        }
        self.household.state.clear(if error == 0 { COUNTERS_SIZE } else { FAMILY_STATE_SIZE })
    }

    /// Gives whether the work may ask for more.
    fn issue(&mut self, lane: &mut Lane, work: DeviceWork, grid_number: usize) -> Result<bool> {
        match work {
            DeviceWork::Launch { address, grid, block, dynamic_shared, parameters } => {
                let unknown =
                    || Error::new(CUDA_ERROR_LAUNCH_FAILED, "a kernel has launched what is no kernel of its module");
                let function = Function::of(self.module, *self.kernels.get(&address).ok_or_else(unknown)?)?;
                let (kernel, shape) = (function.view(), Shape::new(grid, block, dynamic_shared));
                let refusal = |error: Error| {
                    let text = format!("a kernel has launched {} in a shape that does not suit it", kernel.info().name);
                    if error.code() == CUDA_ERROR_INVALID_VALUE {
                        Error::new(CUDA_ERROR_LAUNCH_FAILED, text)
                    } else {
                        error
                    }
                };
                let launch = Launch::borrowing(&function, shape).map_err(refusal)?;
                let size = parameters.len().min(kernel.info().parameter_size as usize);
                launch.in_family(self.hidden(grid_number)).enqueue(lane, &parameters[..size])?;
                Ok(launch.code()?.has_family)
            }
            DeviceWork::Copy(words) => {
                let bytes = words[6..].iter().fold(1, |bytes: u64, &size| bytes.saturating_mul(size));
                let blocks = bytes.div_ceil((4 * COPY_BLOCK).into()).clamp(1, MOST_COPY_BLOCKS) as u32;
                let parameters: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                let launch = Launch::new(self.copier()?, Shape::new([blocks, 1, 1], [COPY_BLOCK, 1, 1], 0))?;
                launch.enqueue(lane, &parameters[..]).map(|()| false)
            }
            DeviceWork::Record(_) | DeviceWork::Wait(_) => Ok(false),
        }
    }

    fn copier(&self) -> Result<Arc<Function>> {
        static PROGRAM: OnceCell<Arc<Program>> = OnceCell::new();
        let program = PROGRAM.get_or_try_init(|| Program::open(vec![Source::new("copy.ptx", COPY_KERNEL.into())]))?;
        let create = || Module::create(self.module.context.clone(), program.clone(), None);
        Function::of(self.household.copier.get_or_try_init(create)?, 0)
    }
}

fn found_household(module: &Arc<Module>, room: usize) -> Result<Household> {
    let (device, info) = (module.context.device, module.program.info());
    let rows: Vec<_> =
        info.asked_about.iter().filter_map(|&index| row(Function::of(module, index).ok()?).ok()).collect();
    let first_request = Mailbox::size_with(&rows);
    let words = Shared::zeroed(&device.allocators.pinned, first_request.saturating_add(room) / size_of::<u64>())?;
    let state = Private::new(device, FAMILY_STATE_SIZE)?;
    state.clear(FAMILY_STATE_SIZE)?;

    let mailbox = Mailbox(&words);
    mailbox.open(state.address(), &rows);
    let attribute =
        |number| device.attribute(CUdevice_attribute(number)).map_or(Mailbox::NO_ANSWER, |it| (it as u32).into());
    mailbox.write(Field::Attributes, (0..Mailbox::ATTRIBUTE_COUNT).map(attribute));
    mailbox.write(Field::RuntimeVersion, [runtime_version(info.version)]);
    Ok(Household { mailbox: words, state, room, first_request, copier: OnceCell::new() })
}

/// CUDA 12 writes PTX 8, and CUDA 13 PTX 9, with the same minor number.
fn runtime_version((major, minor): (u32, u32)) -> u64 {
    u64::from((major + 4) * 1000 + minor * 10)
}

fn row(function: Arc<Function>) -> Result<KernelRow> {
    let (kernel, mut row) = (function.view(), [0; _]);
    let attributes = [
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        CU_FUNC_ATTRIBUTE_NUM_REGS,
        CU_FUNC_ATTRIBUTE_PTX_VERSION,
        CU_FUNC_ATTRIBUTE_BINARY_VERSION,
        CU_FUNC_ATTRIBUTE_CACHE_MODE_CA,
    ];
    let attributes = attributes.into_iter().map(|attribute| kernel.attribute(attribute).map(|it| it as u32));
    let blocks = (WARP_SIZE..=MAX_THREADS).step_by(WARP_SIZE as usize).map(|threads| kernel.occupancy(threads, 0));
    row[0] = kernel.info().address;
    for (place, value) in row[1..].iter_mut().zip(attributes.chain(blocks)) {
        *place = value?.into();
    }
    Ok(row)
}
