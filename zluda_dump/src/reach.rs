//! All that a kernel can reach: from its arguments and its module's variables, through every word that looks like a
//! pointer or an image handle.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;

use cuda_types::*;
use dump::format::{Allocation, ArrayShape, Image, Launch, MemoryKind, Pointer, Resource};
use dump::{Error, get};

use crate::kernel::Kernel;
use crate::memory::{Memory, Region};
use crate::tracker::Tracker;

/// In a larger buffer, [`Reach::scan_closely`] would take too much other data for pointers.
pub const MOST_TO_SCAN_CLOSELY: u64 = 64 << 10;
const ADDRESS_BITS: u64 = (1 << 48) - 1;

pub struct Reach<'a> {
    tracker: &'a Tracker,
    pub launch: Launch,
    /// The allocations that are in `launch` and have not been looked into yet.
    pub pending: VecDeque<u64>,
    memory: Memory,
    bounds: RangeInclusive<u64>,
    /// The objects that have not been met yet, by handle. A texture and a surface may have the same one.
    textures: HashMap<u64, Image>,
    surfaces: HashMap<u64, Image>,
}

impl<'a> Reach<'a> {
    /// Starts from the arguments, the variables and the references.
    pub fn new(tracker: &'a Tracker, kernel: &Kernel, launch: Launch) -> Result<Self, Error> {
        let contents = kernel.module.as_ref().map(|module| module.contents());
        let (textures, surfaces) = match tracker.images.lock() {
            images if contents.is_none_or(|contents| contents.may_use_images) => {
                (images.textures.clone(), images.surfaces.clone())
            }
            _ => Default::default(),
        };
        let memory = tracker.memory.lock().joined();
        let mut reach =
            Reach { tracker, launch, pending: VecDeque::new(), bounds: memory.bounds(), memory, textures, surfaces };
        let module = reach.driver_module(kernel.function).ok().zip(contents);
        if let Some((module, contents)) = module {
            contents.variables.iter().for_each(|name| reach.locate_variable(module, name));
            reach.bounds = reach.memory.bounds();
        }
        reach.follow_arguments();
        for address in reach.launch.globals.values().copied().collect::<Vec<_>>() {
            reach.follow(address);
        }
        if let Some((module, contents)) = module {
            contents.texture_references.iter().try_for_each(|name| reach.follow_texture_reference(module, name))?;
            contents.surface_references.iter().for_each(|name| reach.follow_surface_reference(module, name));
        }
        Ok(reach)
    }

    /// Follows the aligned words of bytes that lie at `address`.
    pub fn scan(&mut self, address: u64, bytes: &[u8]) {
        let words = bytes.get(address.wrapping_neg() as usize % 8..).unwrap_or_default().as_chunks().0;
        let handles = self.textures.keys().chain(self.surfaces.keys());
        let handles = handles.clone().min().copied().unwrap_or(1)..=handles.max().copied().unwrap_or(0);
        for word in words.iter().map(|&word| u64::from_le_bytes(word)) {
            if self.bounds.contains(&word) {
                self.follow(word);
            }
            if handles.contains(&word) {
                self.follow_handle(word);
            }
        }
    }

    /// Follows the pointers that are not aligned, as in a packed structure, or that carry a tag in their upper bits.
    pub fn scan_closely(&mut self, bytes: &[u8]) {
        for (at, word) in bytes.array_windows().map(|&word| u64::from_le_bytes(word)).enumerate() {
            let word = if at % 8 == 0 { word & ADDRESS_BITS } else { word };
            if self.bounds.contains(&word) {
                self.follow(word);
            }
        }
    }

    fn follow_arguments(&mut self) {
        let mut arguments = std::mem::take(&mut self.launch.arguments);
        for argument in &mut arguments {
            for at in (argument.offset.wrapping_neg() % 8..argument.size).step_by(8) {
                let Some(&bytes) = argument.value[at as usize..].first_chunk() else { break };
                let word = u64::from_le_bytes(bytes);
                self.follow_handle(word);
                argument.pointers.extend(self.follow(word).map(|allocation| Pointer {
                    at,
                    allocation,
                    offset: word - allocation,
                }));
            }
        }
        arguments.iter().for_each(|argument| self.scan_closely(&argument.value));
        self.launch.arguments = arguments;
    }

    /// Gives the allocation that a word points into, or just past.
    fn follow(&mut self, word: u64) -> Option<u64> {
        let region = self.memory.find(word).or_else(|| self.memory.find(word.checked_sub(1)?))?;
        if !self.launch.allocations.contains_key(&region.address) {
            let mut kind = CUmemorytype::default();
            // SAFETY: the attribute has the output's type.
            let lives = unsafe {
                self.tracker.driver.cuPointerGetAttribute(
                    (&raw mut kind).cast(),
                    CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                    region.address,
                )
            };
            // It may have ended with its context. What a running graph has allocated is unknown to NVIDIA's driver.
            if lives.is_err() && region.reader.is_none() {
                self.memory.remove(region.address, region.size);
                self.tracker.memory.lock().remove(region.address, region.size);
                return None;
            }
            self.add(region.address, region.size, region.kind, None);
        }
        Some(region.address)
    }

    fn add(&mut self, address: u64, size: u64, kind: MemoryKind, array: Option<ArrayShape>) {
        let order = self.launch.allocations.len();
        self.launch.allocations.insert(address, Allocation { size, kind, order, array });
        self.pending.push_back(address);
    }

    fn follow_handle(&mut self, handle: u64) {
        if let Some(texture) = self.textures.remove(&handle).filter(|texture| self.follow_resource(&texture.address)) {
            self.launch.textures.insert(handle, texture);
        }
        if let Some(surface) = self.surfaces.remove(&handle).filter(|surface| self.follow_resource(&surface.address)) {
            self.launch.surfaces.insert(handle, surface);
        }
    }

    /// Gives whether all of its memory could be found.
    fn follow_resource(&mut self, resource: &Resource) -> bool {
        let is_linear = matches!(resource, Resource::OneD { .. } | Resource::TwoD { .. });
        resource
            .addresses()
            .iter()
            .all(|&address| if is_linear { self.follow(address).is_some() } else { self.follow_array(address) })
    }

    fn follow_array(&mut self, handle: u64) -> bool {
        let shape = self.tracker.images.lock().arrays.get(&handle).copied();
        let Some((shape, size)) = shape.and_then(|shape| Some((shape, shape.size()?))) else { return false };
        if !self.launch.allocations.contains_key(&handle) {
            self.add(handle, size, MemoryKind::Array, Some(shape));
        }
        true
    }

    /// The module of a function, or of a kernel in the current context.
    fn driver_module(&self, function: CUfunction) -> Result<CUmodule, Error> {
        let driver = self.tracker.driver;
        // SAFETY: the outputs are valid.
        unsafe {
            get!(driver, cuFuncGetModule(function))
                .or_else(|_| get!(driver, cuFuncGetModule(get!(driver, cuKernelGetFunction(CUkernel(function.0)))?)))
        }
    }

    /// The driver does not know a variable that it has optimised away.
    fn locate_variable(&mut self, module: CUmodule, name: &std::ffi::CStr) {
        let (mut address, mut size) = (0, 0);
        // SAFETY: the outputs are valid.
        if unsafe { self.tracker.driver.cuModuleGetGlobal_v2(&mut address, &mut size, module, name.as_ptr()) }.is_ok()
            && size > 0
        {
            self.memory.insert(Region::new(address, size, MemoryKind::Global));
            self.launch.globals.insert(name.to_string_lossy().into(), address);
        }
    }

    fn follow_texture_reference(&mut self, module: CUmodule, name: &std::ffi::CStr) -> Result<(), Error> {
        let driver = self.tracker.driver;
        // SAFETY: the outputs are valid.
        unsafe {
            let Ok(reference) = get!(driver, cuModuleGetTexRef(module, name.as_ptr())) else { return Ok(()) };
            let bound = self.tracker.images.lock().bindings.get(&reference).cloned();
            let Some(mut address) = bound.filter(|resource| self.follow_resource(resource)) else { return Ok(()) };
            if let Resource::OneD { format, channels, .. } | Resource::TwoD { format, channels, .. } = &mut address {
                driver.cuTexRefGetFormat(
                    std::ptr::from_mut(format).cast(),
                    std::ptr::from_mut(channels).cast(),
                    reference,
                )?;
            }
            let mut it = CUDA_TEXTURE_DESC::default();
            (0..)
                .zip(&mut it.addressMode)
                .try_for_each(|(axis, mode)| driver.cuTexRefGetAddressMode(mode, reference, axis))?;
            driver.cuTexRefGetFilterMode(&mut it.filterMode, reference)?;
            driver.cuTexRefGetFlags(&mut it.flags, reference)?;
            driver.cuTexRefGetMaxAnisotropy((&raw mut it.maxAnisotropy).cast(), reference)?;
            driver.cuTexRefGetMipmapFilterMode(&mut it.mipmapFilterMode, reference)?;
            driver.cuTexRefGetMipmapLevelBias(&mut it.mipmapLevelBias, reference)?;
            driver.cuTexRefGetMipmapLevelClamp(&mut it.minMipmapLevelClamp, &mut it.maxMipmapLevelClamp, reference)?;
            driver.cuTexRefGetBorderColor(it.borderColor.as_mut_ptr(), reference)?;
            self.launch
                .texrefs
                .insert(name.to_string_lossy().into(), Image { address, sampler: Some(it.into()), view: None });
        }
        Ok(())
    }

    fn follow_surface_reference(&mut self, module: CUmodule, name: &std::ffi::CStr) {
        let driver = self.tracker.driver;
        // SAFETY: the outputs are valid.
        let array = unsafe {
            get!(driver, cuModuleGetSurfRef(module, name.as_ptr()))
                .and_then(|reference| get!(driver, cuSurfRefGetArray(reference)))
        };
        if let Some(address) =
            array.ok().map(|array| self.tracker.array(array)).filter(|resource| self.follow_resource(resource))
        {
            self.launch.surfrefs.insert(name.to_string_lossy().into(), Image { address, sampler: None, view: None });
        }
    }
}
