//! The descriptors that kernels read, from a resource and CUDA's sampling state.

use ptx::abi::ChannelKind;
use ptx::abi::{AddressMode, ImageHeader};

use super::format::Format;
use super::resource::Resource;
use crate::gpu::{Gpu, Private};
use crate::prelude::*;

const READ_AS_INTEGER: u32 = CU_TRSF_READ_AS_INTEGER as u32;
pub const KNOWN_FLAGS: u32 = READ_AS_INTEGER
    | CU_TRSF_NORMALIZED_COORDINATES
    | CU_TRSF_SRGB
    | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION
    | CU_TRSF_SEAMLESS_CUBEMAP;
/// The state of a fresh texture reference.
pub const DEFAULT_SAMPLER: CUDA_TEXTURE_DESC = CUDA_TEXTURE_DESC {
    addressMode: [CU_TR_ADDRESS_MODE_CLAMP; 3],
    filterMode: CU_TR_FILTER_MODE_POINT,
    flags: 0,
    maxAnisotropy: 0,
    mipmapFilterMode: CU_TR_FILTER_MODE_POINT,
    mipmapLevelBias: 0.0,
    minMipmapLevelClamp: 0.0,
    maxMipmapLevelClamp: 0.0,
    borderColor: [0.0; 4],
    reserved: [0; 12],
};
/// A surface's integers stay integers.
pub const SURFACE_SAMPLER: CUDA_TEXTURE_DESC = CUDA_TEXTURE_DESC { flags: READ_AS_INTEGER, ..DEFAULT_SAMPLER };

pub fn check_sampler(sampler: &CUDA_TEXTURE_DESC) -> Result {
    require(sampler.addressMode.iter().all(|&mode| mode <= CU_TR_ADDRESS_MODE_BORDER))?;
    require(
        sampler.filterMode.max(sampler.mipmapFilterMode) <= CU_TR_FILTER_MODE_LINEAR
            && sampler.flags & !KNOWN_FLAGS == 0,
    )
}

pub fn encode(resource: &Resource, sampler: &CUDA_TEXTURE_DESC) -> Vec<u8> {
    let has = |flag| sampler.flags & flag != 0;
    let kind = result_kind(resource.format, sampler.flags);
    let is_normalized = has(CU_TRSF_NORMALIZED_COORDINATES) || resource.is_cube || resource.is_mipmapped;
    let is_seamless = resource.is_cube && has(CU_TRSF_SEAMLESS_CUBEMAP);
    let blends = |mode| mode == CU_TR_FILTER_MODE_LINEAR;
    let flags = [
        (ImageHeader::NORMALIZED, is_normalized),
        (ImageHeader::LINEAR, blends(sampler.filterMode)),
        (ImageHeader::LINEAR_LEVELS, blends(sampler.mipmapFilterMode) && resource.is_mipmapped),
        (ImageHeader::SEAMLESS, is_seamless),
    ];
    let last_level = resource.levels.len() as u32 - 1;
    let header = ImageHeader {
        border: border(resource.format, kind, sampler.borderColor),
        kind,
        channel_size: resource.format.channel_size,
        channels: resource.format.channels,
        flags: flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum(),
        address_modes: sampler.addressMode.map(|mode| match mode {
            _ if is_seamless => AddressMode::Clamp,
            CU_TR_ADDRESS_MODE_BORDER => AddressMode::Border,
            CU_TR_ADDRESS_MODE_WRAP if is_normalized => AddressMode::Wrap,
            CU_TR_ADDRESS_MODE_MIRROR if is_normalized => AddressMode::Mirror,
            _ => AddressMode::Clamp,
        }),
        last_level,
        level_bias: sampler.mipmapLevelBias,
        // `max` first, which also turns a NaN into 0.
        level_range: [sampler.minMipmapLevelClamp, sampler.maxMipmapLevelClamp]
            .map(|level| level.max(0.0).min(last_level as f32)),
    };
    header.encode(&resource.levels)
}

/// Its address is the handle.
pub fn upload(device: &'static Gpu, descriptor: &[u8]) -> Result<Private> {
    let memory = Private::new(device, descriptor.len())?;
    memory.write(0, descriptor)?;
    Ok(memory)
}

/// Integers of 8 and 16 bits are read as fractions unless the program says otherwise.
fn result_kind(format: Format, flags: u32) -> ChannelKind {
    let is_promoted = flags & READ_AS_INTEGER == 0 && format.channel_size < 4;
    let kind = match format.kind {
        ChannelKind::Unsigned if is_promoted => ChannelKind::UnsignedFraction,
        ChannelKind::Signed if is_promoted => ChannelKind::SignedFraction,
        kind => kind,
    };
    let is_srgb = flags & CU_TRSF_SRGB != 0 && kind == ChannelKind::UnsignedFraction && format.channel_size == 1;
    if is_srgb { ChannelKind::Srgb } else { kind }
}

/// The colour as a texel of the format would give it. For integer results the program has stored integers' bits.
fn border(format: Format, kind: ChannelKind, colour: [f32; 4]) -> [u32; 4] {
    let quantise = |value: f32, lowest: f32, bits: u32| {
        let steps = ((1 << bits) - 1) as f32;
        // Measured on an H100: halves go down.
        (value.clamp(lowest, 1.0) * steps - 0.5).ceil() / steps + 0.0
    };
    let bits = 8 * format.channel_size;
    let convert = |value: f32| match kind {
        ChannelKind::UnsignedFraction | ChannelKind::Srgb => quantise(value, 0.0, bits),
        ChannelKind::SignedFraction => quantise(value, -1.0, bits - 1),
        ChannelKind::Float if bits == 16 => half::f16::from_f32(value).to_f32(),
        _ => value,
    };
    std::array::from_fn(
        |channel| {
            if channel < format.channels as usize { convert(colour[channel]).to_bits() } else { 0 }
        },
    )
}
