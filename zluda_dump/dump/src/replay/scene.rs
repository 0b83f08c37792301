//! One launch, rebuilt on the present driver.

use std::collections::BTreeMap;

use cuda_types::*;

use super::memory::{Place, Reservations};
use super::{c_name, images};
use crate::compare::{BufferDifference, Comparison, Meaning, Tolerance, Translation};
use crate::driver::{Buffer, Driver};
use crate::{Error, RecordedLaunch, Side, get};

/// What a scene has made, undone in reverse on drop.
pub struct Owned<'d> {
    pub driver: &'d Driver,
    undo: Vec<Box<dyn FnOnce() -> Result<(), Error> + 'd>>,
}

impl<'d> Owned<'d> {
    pub fn on_drop(&mut self, undo: impl FnOnce() -> Result<(), Error> + 'd) {
        self.undo.push(Box::new(undo));
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // After a fault every call fails, and the fault has been reported.
        self.undo.drain(..).rev().for_each(|undo| drop(undo()));
    }
}

pub struct Scene<'a> {
    pub owned: Owned<'a>,
    pub module: CUmodule,
    pub recorded: &'a RecordedLaunch,
    meaning: &'a Meaning<'a>,
    /// By recorded address.
    pub buffers: BTreeMap<u64, Buffer>,
    /// From the recorded run to this one.
    pub forward: Translation,
    /// Whether memory other than variables and arrays has another address than it had.
    pub has_moved_buffers: bool,
}

impl<'a> Scene<'a> {
    pub fn set(
        driver: &'a Driver,
        reservations: &Reservations,
        module: CUmodule,
        recorded: &'a RecordedLaunch,
        meaning: &'a Meaning,
    ) -> Result<Self, Error> {
        let launch = &recorded.record;
        // A damaged file is found before any memory is asked for.
        launch.allocations.keys().try_for_each(|&address| recorded.buffer(Side::Pre, address).map(drop))?;
        let mut owned = Owned { driver, undo: Vec::new() };
        let mut places = reservations.place(launch, &mut owned)?;
        let has_moved_buffers = places.iter().any(|place| place.address != place.recorded);
        for (name, &address) in &launch.globals {
            let (mut new, mut size) = (0, 0);
            // SAFETY: the outputs are valid.
            let found = unsafe { driver.cuModuleGetGlobal_v2(&mut new, &mut size, module, c_name(name).as_ptr()) };
            // Each compiler drops other variables that no kernel uses.
            if found.is_ok() && size as u64 == launch.allocations[&address].size {
                places.push(Place { recorded: address, size: size as u64, address: new });
            }
        }
        let mut scene = Scene {
            owned,
            module,
            recorded,
            meaning,
            buffers: BTreeMap::new(),
            forward: Translation::default(),
            has_moved_buffers,
        };
        for Place { recorded, size, address } in places {
            scene.forward.add_range(recorded, size, address);
            scene.buffers.insert(recorded, Buffer::Linear { address, size });
        }
        images::create(&mut scene)?;
        scene.buffers.iter().try_for_each(|(&address, &buffer)| scene.restore(address, buffer))?;
        Ok(scene)
    }

    pub fn run(&self) -> Result<(), Error> {
        let (driver, launch) = (self.owned.driver, &self.recorded.record);
        let mut arguments = launch.arguments.clone();
        for argument in &mut arguments {
            self.forward
                .apply(argument.offset.into(), &mut argument.value, |offset| self.meaning.is_handle_parameter(offset));
        }
        // SAFETY: the outputs are valid, and the sizes of the arguments are checked.
        unsafe {
            let function = get!(driver, cuModuleGetFunction(self.module, c_name(&launch.name).as_ptr()))?;
            let sizes: Vec<_> = arguments.iter().map(|argument| argument.size).collect();
            let declared = self.meaning.module.kernels.iter().find(|kernel| kernel.name == launch.name);
            let layout = driver
                .parameters(function)
                .or_else(|| Some(declared?.parameters.iter().map(|it| (it.offset, it.size)).collect()));
            if layout.is_none_or(|layout| !layout.iter().map(|(_, size)| size).eq(&sizes)) {
                return Err(Error::damaged(&self.recorded.dir, "its arguments are not those of the kernel"));
            }
            if get!(driver, cuCtxGetLimit(CU_LIMIT_STACK_SIZE))? < launch.stack_size as usize {
                driver.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, launch.stack_size as usize)?;
            }
            let shape = &launch.parameters;
            // If either is refused and matters, the launch says so.
            let _ = driver.cuFuncSetAttribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                shape.shared_mem_bytes as i32,
            );
            if shape.cluster_dim.is_some() {
                let _ = driver.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
            }
            driver.launch(function, shape, &arguments, CUstream::NULL)?;
            driver.cuCtxSynchronize()
        }
    }

    pub fn compare(&self, tolerance: Tolerance) -> Result<Vec<BufferDifference>, Error> {
        let (back, mut differences) = (self.forward.inverse(), Vec::new());
        for address in self.recorded.record.addresses_as_reached() {
            let Some(&buffer) = self.buffers.get(&address) else { continue };
            let size = self.recorded.record.allocations[&address].size;
            let mut comparison = Comparison::new(address, size, self.meaning.segments(address), tolerance);
            let (mut post, mut expected) = (self.recorded.buffer(Side::Post, address)?, Vec::new());
            let holds_handles = self.meaning.holds_handles(address);
            self.owned.driver.download(buffer, CUstream::NULL, &|copy| copy(), &mut |piece| {
                expected.resize(piece.len(), 0);
                post.read_exact(&mut expected)?;
                let mut found = std::borrow::Cow::Borrowed(piece);
                if piece != expected && matches!(buffer, Buffer::Linear { .. }) {
                    back.apply(comparison.position(), found.to_mut(), |_| holds_handles);
                }
                // An element that was right before the translation only looked like a pointer.
                comparison.feed(&expected, &found, |range| piece[range.clone()] != expected[range]);
                Ok(())
            })?;
            differences.extend(comparison.finish());
        }
        Ok(differences)
    }

    fn restore(&self, mut address: u64, buffer: Buffer) -> Result<(), Error> {
        let (mut pre, holds_handles) = (self.recorded.buffer(Side::Pre, address)?, self.meaning.holds_handles(address));
        self.owned.driver.upload(buffer, |piece| {
            pre.read_exact(piece)?;
            if matches!(buffer, Buffer::Linear { .. }) {
                self.forward.apply(address, piece, |_| holds_handles);
                address += piece.len() as u64;
            }
            Ok(())
        })
    }
}
