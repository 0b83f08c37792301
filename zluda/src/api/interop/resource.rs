//! An object of OpenGL's that is registered, and the memory that stands for it.
//!
//! A buffer on the same card is shared. Anything else is copied through the host, in at each map and out at each unmap: the
//! card keeps images in tiles, and our arrays are rows.

use ffi::{Object, Owner, Table};
use graphics::opengl::{Channel, Gl, Image, Shape};

use crate::api::memory::transfer;
use crate::context::{self, Context};
use crate::gpu::Private;
use crate::objects::image::{Array, Keeper, Levels, MIPMAPS, Mipmap, array};
use crate::objects::memory::{Backing, Listing};
use crate::objects::stream::Stream;
use crate::prelude::*;

pub struct Resource {
    pub handle: CUgraphicsResource,
    pub context: Arc<Context>,
    pub state: Mutex<State>,
}

pub struct State {
    pub contents: Contents,
    pub access: Access,
    pub is_mapped: bool,
}

/// What kernels do with it, which spares a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadWrite,
    Read,
    Overwrite,
}

pub enum Contents {
    Buffer(Buffer),
    Image(Image, OwnMipmap),
}

pub struct Buffer {
    name: u32,
    /// Its size in OpenGL. Another means new storage, of which CUDA shows no more than was registered.
    whole: usize,
    pub address: u64,
    pub size: usize,
    _listing: Listing,
    /// `None` for one that is shared, whose mapping the listing holds.
    copy: Option<Private>,
}

/// Its handle ends with this.
pub struct OwnMipmap(pub Arc<Mipmap>);

pub static RESOURCES: Table<Resource> = Table::new();

impl Object for Resource {
    type Handle = CUgraphicsResource;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }
}

impl Drop for OwnMipmap {
    fn drop(&mut self) {
        MIPMAPS.discard(self.0.handle);
    }
}

impl Contents {
    /// It stands for no more than the first `most` bytes.
    pub fn buffer(gl: &Gl, context: &Arc<Context>, name: u32, most: usize) -> Result<Self> {
        let whole = gl.buffer_size(name).ok_or(CUDA_ERROR_INVALID_HANDLE)?;
        let size = whole.min(most);
        require(size > 0)?;
        let (address, backing, copy) = match shared(gl, context, name, size) {
            Some((address, backing)) => (address, backing, None),
            None => Private::new(context.device, size).map(|copy| (copy.address(), Backing::Graphics, Some(copy)))?,
        };
        let _listing = Listing::in_context(context.clone(), address, size, backing);
        Ok(Self::Buffer(Buffer { name, whole, address, size, _listing, copy }))
    }

    /// `flags` are those of an array.
    pub fn image(image: Image, context: &Arc<Context>, flags: u32) -> Result<Self> {
        let Format = match (image.format.channel, image.format.channel_size) {
            (Channel::Unsigned, 1) => CU_AD_FORMAT_UNSIGNED_INT8,
            (Channel::Unsigned, 2) => CU_AD_FORMAT_UNSIGNED_INT16,
            (Channel::Unsigned, _) => CU_AD_FORMAT_UNSIGNED_INT32,
            (Channel::Signed, 1) => CU_AD_FORMAT_SIGNED_INT8,
            (Channel::Signed, 2) => CU_AD_FORMAT_SIGNED_INT16,
            (Channel::Signed, _) => CU_AD_FORMAT_SIGNED_INT32,
            (Channel::Float, 2) => CU_AD_FORMAT_HALF,
            (Channel::Float, _) => CU_AD_FORMAT_FLOAT,
        };
        let Flags = flags
            | match image.shape {
                Shape::Layers => CUDA_ARRAY3D_LAYERED,
                Shape::Cube => CUDA_ARRAY3D_CUBEMAP,
                Shape::Flat | Shape::Volume => 0,
            };
        let describe = |&[Width, Height, depth]: &[usize; 3]| {
            let (Depth, NumChannels) =
                (if image.shape == Shape::Flat { 0 } else { depth }, image.format.channels as u32);
            CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Format, NumChannels, Flags }
        };
        let (descriptions, mut levels): (Vec<_>, _) = (image.levels.iter().map(describe).collect(), Levels(Vec::new()));
        descriptions.iter().try_for_each(array::check)?;
        Array::create(context, &descriptions, Keeper::Mipmap, &mut levels.0)?;
        Ok(Self::Image(image, OwnMipmap(MIPMAPS.insert(|handle| Mipmap { handle, levels })?)))
    }
}

#[cfg(unix)]
fn shared(gl: &Gl, context: &Context, name: u32, size: usize) -> Option<(u64, Backing)> {
    let exported = (gl.card()? == context.device.identity.pci).then(|| gl.export_buffer(name))??;
    let mapping = hip::External::map(context.device.hip, &exported.file).ok()?;
    Some((mapping.address_of(exported.offset, size).ok()?, Backing::External { _mapping: mapping, is_programs: false }))
}

#[cfg(windows)]
fn shared(_: &Gl, _: &Context, _: u32, _: usize) -> Option<(u64, Backing)> {
    None
}

impl State {
    /// Gives the device what OpenGL has.
    pub fn map(&mut self, gl: &Gl, resource: &Resource, stream: &Stream) -> Result {
        if let Contents::Buffer(buffer) = &self.contents
            && gl.buffer_size(buffer.name) != Some(buffer.whole)
        {
            context::wait_for_users(resource.context.device)?;
            self.contents = Contents::buffer(gl, &resource.context, buffer.name, buffer.size)?;
        }
        match &self.contents {
            Contents::Buffer(Buffer { copy: None, .. }) => gl.finish(),
            _ if self.access == Access::Overwrite => {}
            Contents::Buffer(buffer) => {
                let mut bytes = vec![0; buffer.size];
                gl.read_buffer(buffer.name, &mut bytes);
                upload(&bytes, Place::of_buffer(buffer), stream)?;
            }
            Contents::Image(image, mipmap) => {
                for (level, array) in mipmap.0.levels.0.iter().enumerate() {
                    upload(&gl.read_level(image, level), Place::of_array(array), stream)?;
                }
            }
        }
        self.is_mapped = true;
        Ok(())
    }

    /// Gives OpenGL what the device has. The stream's work is complete.
    pub fn unmap(&mut self, gl: &Gl, stream: &Stream) -> Result {
        self.is_mapped = false;
        match &self.contents {
            Contents::Buffer(Buffer { copy: None, .. }) => {}
            _ if self.access == Access::Read => {}
            Contents::Buffer(buffer) => gl.write_buffer(buffer.name, &download(Place::of_buffer(buffer), stream)?),
            Contents::Image(image, mipmap) => {
                for (level, array) in mipmap.0.levels.0.iter().enumerate() {
                    gl.write_level(image, level, &download(Place::of_array(array), stream)?);
                }
            }
        }
        Ok(())
    }
}

/// The device's side of a copy.
struct Place {
    kind: CUmemorytype,
    address: u64,
    array: CUarray,
    extent: [usize; 3],
}

impl Place {
    fn of_buffer(buffer: &Buffer) -> Self {
        Self { kind: CU_MEMORYTYPE_DEVICE, address: buffer.address, array: CUarray::NULL, extent: [buffer.size, 1, 1] }
    }

    fn of_array(array: &Array) -> Self {
        let [width, height, depth] = array.level.size.map(|size| size as usize);
        let extent = [width * array.format.texel_size(), height, depth];
        Self { kind: CU_MEMORYTYPE_ARRAY, address: 0, array: array.handle, extent }
    }

    /// With this on both sides.
    fn copy(&self) -> CUDA_MEMCPY3D {
        let Self { kind, address, array, extent: [width, height, depth] } = *self;
        CUDA_MEMCPY3D {
            srcMemoryType: kind,
            srcDevice: address,
            srcArray: array,
            srcPitch: width,
            srcHeight: height,
            dstMemoryType: kind,
            dstDevice: address,
            dstArray: array,
            dstPitch: width,
            dstHeight: height,
            WidthInBytes: width,
            Height: height,
            Depth: depth,
            ..Default::default()
        }
    }
}

fn upload(bytes: &[u8], to: Place, stream: &Stream) -> Result {
    transfer::submit(
        &CUDA_MEMCPY3D { srcMemoryType: CU_MEMORYTYPE_HOST, srcHost: bytes.as_ptr().cast(), ..to.copy() },
        stream,
    )
}

fn download(from: Place, stream: &Stream) -> Result<Vec<u8>> {
    let mut bytes = vec![0u8; from.extent.iter().product()];
    let copy = CUDA_MEMCPY3D { dstMemoryType: CU_MEMORYTYPE_HOST, dstHost: bytes.as_mut_ptr().cast(), ..from.copy() };
    transfer::submit(&copy, stream).map(|()| bytes)
}
