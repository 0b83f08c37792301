//! Images and samplers. The handle of each is the address of the descriptor that kernels read.

use isa::resource::{Geometry, Image, ImageError};

use super::{In, Out, export, fill};
use crate::runtime::runtime;
use crate::status::{Result, Status};

/// `hsa_ext_image_descriptor_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct Description {
    geometry: u32,
    width: u64,
    height: u64,
    depth: u64,
    layers: u64,
    channel_type: u32,
    channel_order: u32,
}

/// `hsa_ext_sampler_descriptor_t` has one address mode, and `hsa_ext_sampler_descriptor_v2_t` one for each axis.
#[derive(Clone, Copy)]
#[repr(C)]
struct Sampler<const MODES: usize> {
    is_normalized: u32,
    is_linear: u32,
    address_modes: [u32; MODES],
}

impl Description {
    /// A pitch of 0 is the natural one.
    fn image(self, row_pitch: u64) -> Result<Image> {
        let (geometry, depth) = match self.geometry {
            0 => (Geometry::D1, 0),
            1 => (Geometry::D2, 0),
            2 => (Geometry::D3, self.depth),
            3 => (Geometry::D1Array, self.layers),
            4 => (Geometry::D2Array, self.layers),
            5 => (Geometry::Buffer, 0),
            _ => return Err(Status::IMAGE_FORMAT_UNSUPPORTED),
        };
        let narrow = |size: u64| u32::try_from(size).map_err(|_| Status::IMAGE_SIZE_UNSUPPORTED);
        Ok(Image {
            geometry,
            channel_type: self.channel_type,
            channel_order: self.channel_order,
            width: narrow(self.width)?,
            height: narrow(self.height)?,
            depth: narrow(depth)?,
            row_pitch: Some(narrow(row_pitch)?).filter(|&pitch| pitch != 0 && geometry == Geometry::D2),
        })
    }
}

impl<const MODES: usize> Sampler<MODES> {
    /// The hardware's sampler descriptor.
    fn words(self) -> Result<[u32; 4]> {
        let clamp = |axis: usize| match self.address_modes[axis % MODES] {
            0 | 1 => Ok(2), // undefined, and clamp to the edge
            2 => Ok(6),     // clamp to the border
            3 => Ok(0),     // repeat
            4 => Ok(1),     // mirror
            _ => Err(Status::INVALID_ARGUMENT),
        };
        let unnormalized = u32::from(self.is_normalized == 0);
        let filter = u32::from(self.is_linear != 0);
        Ok([clamp(0)? | clamp(1)? << 3 | clamp(2)? << 6 | unnormalized << 15, 0, filter << 20 | filter << 22, 0])
    }
}

impl From<ImageError> for Status {
    fn from(error: ImageError) -> Status {
        match error {
            ImageError::Format => Status::IMAGE_FORMAT_UNSUPPORTED,
            ImageError::Size => Status::IMAGE_SIZE_UNSUPPORTED,
            ImageError::Pitch => Status::IMAGE_PITCH_UNSUPPORTED,
            ImageError::Alignment => Status::INVALID_ARGUMENT,
        }
    }
}

fn publish(descriptor: &[u32]) -> Result<u64> {
    runtime().memory.take_cell(std::array::from_fn(|index| descriptor.get(index).copied().unwrap_or(0)))
}

export! {
    fn hsa_ext_image_data_get_info(_agent: u64, description: In<Description>, _access: u32, size_and_alignment: Out<[u64; 2]>) {
        fill(size_and_alignment, || Ok([description.read()?.image(0)?.data_size()?, Image::ALIGNMENT]))
    }

    fn hsa_ext_image_create(_agent: u64, description: In<Description>, data: u64, _access: u32, image: Out<u64>) {
        fill(image, || publish(&description.read()?.image(0)?.descriptor(runtime().machine.family(), data)?))
    }

    fn hsa_ext_image_create_with_layout(
        _agent: u64,
        description: In<Description>,
        data: u64,
        _access: u32,
        _layout: u32,
        row_pitch: u64,
        _slice_pitch: u64,
        image: Out<u64>,
    ) {
        fill(image, || publish(&description.read()?.image(row_pitch)?.descriptor(runtime().machine.family(), data)?))
    }

    fn hsa_ext_image_destroy(_agent: u64, image: u64) {
        runtime().memory.give_back_cell(image)
    }

    fn hsa_ext_sampler_create(_agent: u64, description: In<Sampler<1>>, sampler: Out<u64>) {
        fill(sampler, || publish(&description.read()?.words()?))
    }

    fn hsa_ext_sampler_create_v2(_agent: u64, description: In<Sampler<3>>, sampler: Out<u64>) {
        fill(sampler, || publish(&description.read()?.words()?))
    }

    fn hsa_ext_sampler_destroy(_agent: u64, sampler: u64) {
        runtime().memory.give_back_cell(sampler)
    }
}
