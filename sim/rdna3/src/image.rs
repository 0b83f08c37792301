//! Image descriptors. Images are always stored row by row, never tiled.

/// An image, in the terms of HSA's `hsa_ext_image_descriptor_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub geometry: Geometry,
    /// A value of `hsa_ext_image_channel_type_t`.
    pub channel_type: u32,
    /// A value of `hsa_ext_image_channel_order_t`.
    pub channel_order: u32,
    pub width: u32,
    /// 0 counts as 1.
    pub height: u32,
    /// The depth of a 3D image, or the layers of an array. 0 counts as 1.
    pub depth: u32,
    /// Bytes from row to row, for a 2D image over existing memory. `None` takes the natural pitch.
    pub row_pitch: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    D1,
    D2,
    D3,
    D1Array,
    D2Array,
    /// HSA's 1DB: a 1D image over a buffer.
    Buffer,
}

/// Why an image cannot be described.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    #[error("the channel type and order are not supported")]
    Format,
    #[error("the image is too large")]
    Size,
    #[error("the row pitch does not suit the image")]
    Pitch,
    #[error("the image's address is not a multiple of 256")]
    Alignment,
}

impl Image {
    /// The alignment of an image's data, in bytes.
    pub const ALIGNMENT: u64 = 256;

    /// The bytes that the image's data take.
    pub fn data_size(&self) -> Result<u64, ImageError> {
        Err(ImageError::Format)
    }

    /// The 48 bytes that an HSA image handle points to, for data at `address`.
    pub fn descriptor(&self, _address: u64) -> Result<[u32; 12], ImageError> {
        Err(ImageError::Format)
    }
}
