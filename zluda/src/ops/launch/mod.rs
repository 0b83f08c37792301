//! Kernel launches. An ordinary one allocates nothing, and locks only its own function and stream.

mod family;
mod schedule;

use std::borrow::Cow;

use cache::Variant;
use ffi::unique_id;
use hip::Pattern;
use ptx::KernelInfo;
use ptx::abi::{AtomicTargets, GRID_WORKSPACE_SIZE, Hidden};

use crate::base::limits::{MAX_BLOCK, MAX_GRID, MAX_THREADS, WARP_SIZE};
use crate::gpu::has_remote_memory;
use crate::objects::lane::Lane;
use crate::objects::memory;
use crate::objects::module::{Code, Function};
use crate::prelude::*;

/// The values of a kernel's parameters, in any form.
pub trait Values: Copy {
    /// Puts them at the start of `argument`, which is zeroed and long enough.
    fn write(self, kernel: &KernelInfo, argument: &mut [u8]) -> Result;
}

/// All values, laid out already.
impl Values for &[u8] {
    #[inline]
    fn write(self, kernel: &KernelInfo, argument: &mut [u8]) -> Result {
        require(!self.is_empty() || kernel.parameter_size == 0)?;
        if self.len() > kernel.parameter_size as usize {
            return Err(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES.into());
        }
        argument[..self.len()].copy_from_slice(self);
        Ok(())
    }
}

/// Copies a value into an argument. Those of the common sizes take no call.
#[inline(always)]
pub fn put(argument: &mut [u8], offset: u32, value: &[u8]) {
    let place = &mut argument[offset as usize..];
    match value.len() {
        4 => place[..4].copy_from_slice(&value[..4]),
        8 => place[..8].copy_from_slice(&value[..8]),
        12 => place[..12].copy_from_slice(&value[..12]),
        size => place[..size].copy_from_slice(value),
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub is_cooperative: bool,
}

/// A function, compiled, with a shape that it can be launched in.
#[derive(Clone)]
pub struct Launch<'f> {
    pub function: Cow<'f, Arc<Function>>,
    pub shape: Shape,
    variant: Variant,
    /// [`Hidden::Family`], or 0 for a launch that the host has made.
    family: u64,
}

impl Shape {
    pub fn new(grid: [u32; 3], block: [u32; 3], dynamic_shared: u32) -> Self {
        Self { grid, block, dynamic_shared, is_cooperative: false }
    }
}

impl<'f> Launch<'f> {
    pub fn new(function: Arc<Function>, shape: Shape) -> Result<Self> {
        Self::checked(Cow::Owned(function), shape)
    }

    #[inline(always)]
    pub fn borrowing(function: &'f Arc<Function>, shape: Shape) -> Result<Self> {
        Self::checked(Cow::Borrowed(function), shape)
    }

    #[inline(always)]
    fn checked(function: Cow<'f, Arc<Function>>, shape: Shape) -> Result<Self> {
        let is_within = |size: [u32; 3], limit: [u32; 3]| (0..3).all(|axis| (1..=limit[axis]).contains(&size[axis]));
        require(is_within(shape.grid, MAX_GRID) && is_within(shape.block, MAX_BLOCK))?;
        let (kernel, threads) = (function.view(), shape.block.iter().product::<u32>());
        require(threads <= MAX_THREADS && kernel.info().required_threads.is_none_or(|size| size == shape.block))?;
        kernel.program.interest.note_launch();
        let code = kernel.code_for(threads)?;
        let most_shared = kernel.max_dynamic_shared(code.abi.static_shared_size);
        require(threads <= kernel.max_threads() && shape.dynamic_shared <= most_shared)?;
        let is_large = code.resources.lds + shape.dynamic_shared > kernel.device.shared_memory;
        let variant = Variant {
            // The occupancy that a cooperative launch relies on is that of the general variant.
            small_blocks: code.gains_from_small_blocks && threads <= Variant::SMALL_BLOCK && !shape.is_cooperative,
            large_blocks: kernel.needs_large_blocks(threads),
            splits_grid: u64::from(shape.grid[0]) * u64::from(shape.block[0]) > u32::MAX.into(),
            any_block_shape: code.abi.needs_whole_rows && !shape.block[0].is_multiple_of(WARP_SIZE)
                || code.abi.needs_whole_waves && !threads.is_multiple_of(2 * WARP_SIZE),
            host_atomics: false,
            stack_limit: code
                .abi
                .uses_stack
                .then(|| function.module.context.limits.lock().raised_stack_limit())
                .flatten(),
            shared_overflow: is_large.then(|| kernel.device.shared_overflow()),
        };
        if !variant.is_general() {
            kernel.variant(&variant)?;
        }
        let multiprocessors = kernel.device.multiprocessors;
        let launch = Self { function, shape, variant, family: 0 };
        if shape.is_cooperative {
            launch.check_residence(multiprocessors)?;
        }
        Ok(launch)
    }

    /// The same launch, for a node to keep.
    pub fn to_owned(&self) -> Launch<'static> {
        Launch { function: Cow::Owned(Arc::clone(&self.function)), ..*self }
    }

    fn in_family(&self, family: u64) -> Launch<'_> {
        Launch { function: Cow::Borrowed(&*self.function), family, ..*self }
    }

    #[inline(always)]
    fn code(&self) -> Result<&Arc<Code>> {
        self.function.view().variant(&self.variant)
    }

    #[inline(always)]
    pub fn enqueue(&self, lane: &mut Lane, parameters: impl Values) -> Result {
        let code = self.code()?;
        lane.note_kernel(&code.name);
        let Some(stream) = lane.live()?.filter(|_| !self.shape.is_cooperative & !code.has_family) else {
            return self.enqueue_owned(lane, parameters);
        };
        let argument = lane.argument_buffer(code.abi.argument_size as usize);
        parameters.write(self.function.view().info(), argument)?;
        if self.may_lose_atomics(code, argument) {
            return self.enqueue_with_host_atomics(lane, parameters);
        }
        self.for_each_dispatch(
            code,
            argument,
            #[inline(always)]
            |dispatch, argument| code.hip.launch(stream, dispatch, argument),
        )
    }

    /// Adds the launch to a HIP graph, which repeats its argument as it is now.
    pub fn append_to(&self, sequence: &mut hip::Sequence, parameters: impl Values) -> Result {
        let code = self.code()?;
        let mut argument = vec![0; code.abi.argument_size as usize];
        parameters.write(self.function.view().info(), &mut argument)?;
        if self.may_lose_atomics(code, &argument) {
            return self.with_host_atomics().append_to(sequence, parameters);
        }
        self.for_each_dispatch(code, &mut argument, |dispatch, argument| sequence.push(&code.hip, dispatch, argument))
    }

    /// Whether an atomic that PCIe lacks may update memory that is not the device's own.
    #[inline]
    fn may_lose_atomics(&self, code: &Code, argument: &[u8]) -> bool {
        let is_remote = |offset: &u32| {
            let pointer = argument.get(*offset as usize..).and_then(<[u8]>::first_chunk).copied();
            let device = self.function.module.context.device.ordinal;
            let is_remote = |it: &Arc<memory::Allocation>| it.is_host_visible() || it.device.ordinal != device;
            pointer.and_then(|bytes| memory::peek(u64::from_le_bytes(bytes), is_remote)).unwrap_or(false)
        };
        match &code.abi.atomic_targets {
            AtomicTargets::Parameters(offsets) => {
                !offsets.is_empty() && has_remote_memory() && offsets.iter().any(is_remote)
            }
            AtomicTargets::Anything => has_remote_memory(),
        }
    }

    /// That variant has no such atomics.
    fn with_host_atomics(&self) -> Launch<'static> {
        Launch { variant: Variant { host_atomics: true, ..self.variant }, ..self.to_owned() }
    }

    #[cold]
    #[inline(never)]
    fn enqueue_with_host_atomics(&self, lane: &mut Lane, parameters: impl Values) -> Result {
        self.with_host_atomics().enqueue(lane, parameters)
    }

    /// Whether its code and its argument are the same in every launch.
    pub fn is_repeatable(&self) -> bool {
        let reads_id = |code: &Arc<Code>| code.abi.hidden.iter().any(|hidden| hidden.kind == Hidden::GridId);
        let may_change = |code: &Arc<Code>| code.abi.atomic_targets == AtomicTargets::Anything && !has_remote_memory();
        !self.shape.is_cooperative
            && !self.code().is_ok_and(|code| reads_id(code) || may_change(code) || code.has_family)
    }

    /// The general way, which also serves a held stream, and a launch that needs memory of its own.
    #[cold]
    fn enqueue_owned(&self, lane: &mut Lane, parameters: impl Values) -> Result {
        let (launch, code) = (self.to_owned(), self.code()?.clone());
        let mut argument = vec![0; code.abi.argument_size as usize];
        parameters.write(self.function.view().info(), &mut argument)?;
        if code.has_family && self.family == 0 {
            argument.truncate(self.function.view().info().parameter_size as usize);
            return family::enqueue(lane, launch, argument);
        }
        if self.may_lose_atomics(&code, &argument) {
            return self.with_host_atomics().enqueue_owned(lane, parameters);
        }
        if !self.shape.is_cooperative {
            // What can fail in providing for the kernel fails now, while there is a caller to tell.
            self.write_hidden(&code, &mut argument, 0, 0)?;
            return lane.issue(move |hip| {
                launch.for_each_dispatch(&code, &mut argument, |dispatch, argument| {
                    code.hip.launch(hip, dispatch, argument)
                })
            });
        }
        let (size, allocators) = (GRID_WORKSPACE_SIZE as usize, &lane.stream.context.device.allocators);
        let workspace = Arc::new(allocators.for_size(size).allocate_in(size, lane.stream.order)?);
        self.write_hidden(&code, &mut argument, 0, workspace.address())?;
        let used = workspace.clone();
        lane.issue(move |hip| {
            used.span().fill(Pattern::U8(0), hip)?;
            Ok(code.hip.launch_cooperative(hip, launch.dispatch(&code, launch.shape.grid[0]), &argument)?)
        })?;
        lane.release(&workspace)
    }

    /// Refuses a grid whose blocks cannot all run at once on so many multiprocessors.
    pub fn check_residence(&self, multiprocessors: u32) -> Result {
        let Shape { grid, block, dynamic_shared, .. } = self.shape;
        let (kernel, threads) = (self.function.view(), block.iter().product());
        // What was promised decides. The code is asked too, since a wrong promise would end in a deadlock.
        let (promised, code) = (kernel.occupancy(threads, dynamic_shared as usize)?, self.code()?);
        let resident = promised.min(kernel.occupancy_of(code, threads, dynamic_shared)?) * multiprocessors;
        let fits = grid.iter().map(|&blocks| u64::from(blocks)).product::<u64>() <= resident.into();
        if fits { Ok(()) } else { Err(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE.into()) }
    }

    /// HIP counts an axis in work-items, in 32 bits. Only x can pass that, and is then split.
    #[inline(always)]
    fn for_each_dispatch(
        &self,
        code: &Code,
        argument: &mut [u8],
        mut dispatch: impl FnMut(hip::Dispatch, &[u8]) -> hip::Result<()>,
    ) -> Result {
        let blocks = self.shape.grid[0];
        let most = if self.variant.splits_grid { u32::MAX / self.shape.block[0] } else { blocks };
        let mut first = 0;
        while first < blocks {
            let count = most.min(blocks - first);
            self.write_hidden(code, argument, first, 0)?;
            dispatch(self.dispatch(code, count), argument)?;
            first += count;
        }
        Ok(())
    }

    fn dispatch(&self, code: &Code, blocks_in_x: u32) -> hip::Dispatch {
        let Shape { grid: [_, y, z], block, dynamic_shared, .. } = self.shape;
        hip::Dispatch {
            workgroups: [blocks_in_x, y, z],
            workgroup: block,
            dynamic_shared_size: self
                .variant
                .shared_overflow
                .map_or(dynamic_shared, |it| it.border.saturating_sub(code.resources.lds)),
        }
    }

    #[inline]
    fn write_hidden(&self, code: &Code, argument: &mut [u8], first_block: u32, workspace: u64) -> Result {
        let (module, context) = (&self.function.module, &self.function.module.context);
        let wide = |value: u64| [value as u32, (value >> 32) as u32, 0];
        for hidden in &code.abi.hidden {
            let words = match hidden.kind {
                Hidden::DeviceBlock => wide(module.device_block),
                Hidden::ManagedBlock => wide(module.managed_block),
                Hidden::Services => wide(context.services.prepare(context.device, &context.limits, &code.abi)?),
                Hidden::GridWorkspace => wide(workspace),
                Hidden::Family => wide(self.family),
                Hidden::GridId => wide(unique_id()),
                Hidden::GridSize => self.shape.grid,
                Hidden::BlockSize => self.shape.block,
                Hidden::BlockOffset => [first_block, 0, 0],
                Hidden::MultiprocessorCount => [context.device.multiprocessors, 0, 0],
                Hidden::MultiprocessorTable => wide(context.device.multiprocessor_table()?),
                Hidden::OverflowPool => wide(context.device.overflow_pool()?),
                Hidden::DynamicSharedSize => [self.shape.dynamic_shared, 0, 0],
            };
            let (bytes, size) = (words.map(u32::to_le_bytes), hidden.kind.size() as usize);
            put(argument, hidden.offset, &bytes.as_flattened()[..size]);
        }
        Ok(())
    }
}
