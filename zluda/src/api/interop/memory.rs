//! Memory that Vulkan has exported by a file descriptor.

use std::fs::File;

use ffi::{Object, Owner, Table};
use graphics::vulkan_memory::{software_offset, software_pitches};

use super::semaphore::Descriptor;
use crate::api::current;
use crate::context::Context;
use crate::objects::image::{Array, Levels, MIPMAPS, Mipmap, array};
use crate::objects::memory::{self, Backing};
use crate::prelude::*;

const DEDICATED: u32 = 1;

struct ExternalMemory {
    handle: CUexternalMemory,
    context: Arc<Context>,
    file: File,
    size: u64,
    /// Where the memory starts, if a driver for the CPU has exported it.
    software_offset: Option<u64>,
}

static MEMORIES: Table<ExternalMemory> = Table::new();

impl Object for ExternalMemory {
    type Handle = CUexternalMemory;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }
}

impl ExternalMemory {
    /// Each use has a mapping of its own, which may outlive this. It gives that, and the part's address.
    fn map(&self, offset: u64, size: u64) -> Result<(hip::External, u64)> {
        require(size > 0 && offset.checked_add(size).is_some_and(|end| end <= self.size))?;
        let mapping = hip::External::map(self.context.device.hip, &self.file)?;
        let address =
            mapping.address_of(offset.saturating_add(self.software_offset.unwrap_or(0)) as usize, size as usize)?;
        Ok((mapping, address))
    }
}

pub fn cuImportExternalMemory(out: Out<CUexternalMemory>, given: In<CUDA_EXTERNAL_MEMORY_HANDLE_DESC>) -> Result {
    let (context, given) = (current::context()?, given.read()?);
    require(!out.is_null() && given.r#type.name().is_some() && given.size > 0 && given.flags <= DEDICATED)?;
    if ![CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD].contains(&given.r#type) {
        return Err(Error::unsupported("external memory that is no file descriptor"));
    }
    // SAFETY: the union is plain data.
    let descriptor = Descriptor::new(unsafe { given.handle.fd })?;
    let file = File::from(descriptor.copy()?);
    let software_offset = software_offset(&file);
    let it = |handle| ExternalMemory { handle, context, file, size: given.size, software_offset };
    let external = MEMORIES.insert(it)?;
    if external.map(0, given.size).is_err() {
        MEMORIES.discard(external.handle);
        return Err(Error::quiet(CUDA_ERROR_UNKNOWN, "the descriptor is no memory of that size"));
    }
    memory::note_shared();
    descriptor.close();
    out.write(external.handle)
}

pub fn cuDestroyExternalMemory(handle: CUexternalMemory) -> Result {
    MEMORIES.remove(handle)
}

pub fn cuExternalMemoryGetMappedBuffer(
    out: Out<CUdeviceptr>,
    handle: CUexternalMemory,
    given: In<CUDA_EXTERNAL_MEMORY_BUFFER_DESC>,
) -> Result {
    let (external, given) = (MEMORIES.get(handle)?, given.read()?);
    require(!out.is_null() && given.flags == 0)?;
    let (_mapping, address) = external.map(given.offset, given.size)?;
    let backing = Backing::External { _mapping, is_programs: true };
    out.write(memory::list_in(external.context.clone(), address, given.size as usize, backing))
}

pub fn cuExternalMemoryGetMappedMipmappedArray(
    out: Out<CUmipmappedArray>,
    handle: CUexternalMemory,
    given: In<CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC>,
) -> Result {
    let (external, given) = (MEMORIES.get(handle)?, given.read()?);
    require(!out.is_null() && given.numLevels > 0)?;
    array::check(&given.arrayDesc)?;
    if external.software_offset.is_none() {
        let text =
            "a card keeps Vulkan's images in tiles, which our arrays cannot have; share a buffer, and copy with Vulkan";
        return Err(Error::new(CUDA_ERROR_NOT_SUPPORTED, text));
    }
    let (descriptions, mut levels) = (array::levels_of(given.arrayDesc, given.numLevels), Levels(Vec::new()));
    let map = |size| external.map(given.offset, size as u64).map(|(mapping, address)| (Arc::new(mapping), address));
    Array::create_over(&external.context, &descriptions, software_pitches, map, &mut levels.0)?;
    out.write(MIPMAPS.insert(|handle| Mipmap { handle, levels })?.handle)
}
