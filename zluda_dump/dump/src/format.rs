//! The JSON files of a dump. Their names and fields are a promise to users: see `docs/reference/dump-format.md`.

use std::collections::BTreeMap;

use cuda_types::{CUDA_ARRAY3D_DESCRIPTOR, CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC};
use cuda_types::{CUaddress_mode, CUarray_format, CUfilter_mode, CUresourceViewFormat};
use ptx::Element;
use serde::{Deserialize, Serialize};

pub const VERSION: u64 = 1;

pub const MANIFEST: &str = "manifest.json";
pub const CALLS: &str = "calls.jsonl";
pub const INDEX: &str = "launches.jsonl";
pub const LAUNCH: &str = "kernel_launch.json";
/// In place of `post`, one line that says why there is none.
pub const NO_POST: &str = "no_post.txt";
/// What the driver was given, if that was more than PTX.
pub const IMAGE: &str = "module.bin";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    /// The command line.
    pub program: Vec<String>,
    pub process_id: u32,
    /// In seconds since 1970.
    pub started: u64,
    pub driver: DriverInfo,
    /// Empty until `cuInit` has succeeded.
    pub devices: Vec<DeviceInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DriverInfo {
    pub kind: DriverKind,
    pub path: String,
    pub version: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DriverKind {
    Nvidia,
    Zluda,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub name: String,
    pub compute_capability: String,
}

/// A line of the index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexEntry {
    /// Counts from 1, over all launches.
    pub number: u64,
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// Why it has no folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub format_version: u64,
    pub number: u64,
    pub name: String,
    pub driver: DriverKind,
    /// The number in the names of the module's files, or 0 if its loading was not seen.
    pub module: u32,
    pub parameters: Shape,
    /// The context's `CU_LIMIT_STACK_SIZE`.
    pub stack_size: u64,
    pub arguments: Vec<Argument>,
    /// The module's variables, by name, with their addresses.
    pub globals: BTreeMap<String, u64>,
    pub texrefs: BTreeMap<String, Image>,
    pub surfrefs: BTreeMap<String, Image>,
    pub textures: BTreeMap<u64, Image>,
    pub surfaces: BTreeMap<u64, Image>,
    /// By address. An array's address is its handle.
    pub allocations: BTreeMap<u64, Allocation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape {
    pub grid_dim_x: u32,
    pub grid_dim_y: u32,
    pub grid_dim_z: u32,
    pub block_dim_x: u32,
    pub block_dim_y: u32,
    pub block_dim_z: u32,
    pub shared_mem_bytes: u32,
    pub cooperative: bool,
    pub cluster_dim: Option<[u32; 3]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    /// In the kernel's parameter block.
    pub offset: u32,
    pub size: u32,
    pub alignment: u32,
    #[serde(with = "hex")]
    pub value: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// Eight bytes of an argument that point into an allocation, or just past it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pointer {
    /// The place in the argument.
    pub at: u32,
    pub allocation: u64,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Allocation {
    pub size: u64,
    pub kind: MemoryKind,
    /// Counts from 0 in the order in which they were reached, which is the same in two runs of a program.
    pub order: usize,
    #[serde(flatten)]
    pub array: Option<ArrayShape>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemoryKind {
    Device,
    Host,
    Managed,
    /// A module's variable.
    Global,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ArrayShape {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub format: u32,
    pub num_channels: u32,
    pub flags: u32,
}

/// A texture or a surface: an object, or a reference as it was bound.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub address: Resource,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampler: Option<Sampler>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Resource {
    OneD {
        pointer: u64,
        bytes: usize,
        format: u32,
        channels: u32,
    },
    TwoD {
        pointer: u64,
        width: usize,
        height: usize,
        format: u32,
        channels: u32,
        pitch: usize,
    },
    Array {
        pointer: u64,
        flags: u32,
    },
    /// The handles of the levels' arrays.
    MipmappedArray {
        levels: Vec<u64>,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sampler {
    pub address_modes: [u32; 3],
    pub filter_mode: u32,
    pub flags: u32,
    pub max_anisotropy: u32,
    pub mipmap_filter_mode: u32,
    /// The bits of the floats, since JSON has no NaN and an integer texture's colour is no float at all.
    pub mipmap_level_bias: u32,
    pub mipmap_level_clamp: [u32; 2],
    pub border_color: [u32; 4],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct View {
    pub format: u32,
    pub size: [usize; 3],
    pub levels: [u32; 2],
    pub layers: [u32; 2],
}

/// The name of a launch's copy of one of its module's units, counted from 0.
pub fn ptx_name(unit: usize) -> String {
    if unit == 0 { "module.ptx".into() } else { format!("module_{}.ptx", unit + 1) }
}

impl Launch {
    /// The allocations, in the order in which the arguments reach them.
    pub(crate) fn addresses_as_reached(&self) -> Vec<u64> {
        let mut addresses: Vec<_> = self.allocations.keys().copied().collect();
        addresses.sort_by_key(|address| self.allocations[address].order);
        addresses
    }

    pub(crate) fn is_variable(&self, address: u64) -> bool {
        self.globals.values().any(|&variable| variable == address)
    }
}

impl Shape {
    pub fn new(
        [grid_dim_x, grid_dim_y, grid_dim_z]: [u32; 3],
        [block_dim_x, block_dim_y, block_dim_z]: [u32; 3],
        shared_mem_bytes: u32,
    ) -> Shape {
        Shape {
            grid_dim_x,
            grid_dim_y,
            grid_dim_z,
            block_dim_x,
            block_dim_y,
            block_dim_z,
            shared_mem_bytes,
            cooperative: false,
            cluster_dim: None,
        }
    }

    pub fn grid(&self) -> [u32; 3] {
        [self.grid_dim_x, self.grid_dim_y, self.grid_dim_z]
    }

    pub fn block(&self) -> [u32; 3] {
        [self.block_dim_x, self.block_dim_y, self.block_dim_z]
    }
}

macro_rules! shape_from {
    ($($launch:ty),*) => {$(
        impl From<&$launch> for Shape {
            fn from(it: &$launch) -> Shape {
                let (grid, block) = ([it.gridDimX, it.gridDimY, it.gridDimZ], [it.blockDimX, it.blockDimY, it.blockDimZ]);
                Shape::new(grid, block, it.sharedMemBytes)
            }
        }
    )*};
}

shape_from!(cuda_types::CUlaunchConfig, cuda_types::CUDA_LAUNCH_PARAMS, cuda_types::CUDA_KERNEL_NODE_PARAMS);

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ([gx, gy, gz], [bx, by, bz]) = (self.grid(), self.block());
        write!(f, "<<<({gx},{gy},{gz}), ({bx},{by},{bz}), {}>>>", self.shared_mem_bytes)
    }
}

impl ArrayShape {
    /// The type of a channel, or `None` for a format whose texels are not stored one by one.
    pub(crate) fn channel(&self) -> Option<Element> {
        // By `CUarray_format`. The ranges are its normalized formats of 1, 2 and 4 channels.
        Some(match self.format {
            0x01 | 0xc0..=0xc2 => Element::Unsigned(1),
            0x02 | 0xc3..=0xc5 => Element::Unsigned(2),
            0x03 => Element::Unsigned(4),
            0x08 | 0xc6..=0xc8 => Element::Signed(1),
            0x09 | 0xc9..=0xcb => Element::Signed(2),
            0x0a => Element::Signed(4),
            0x10 => Element::F16,
            0x20 => Element::F32,
            _ => return None,
        })
    }

    /// The bytes of a row, the rows and the slices.
    pub fn extent(&self) -> Option<[usize; 3]> {
        let row = self.width.checked_mul(self.channel()?.size() * self.num_channels as usize)?;
        Some([row, self.height.max(1), self.depth.max(1)])
    }

    pub fn size(&self) -> Option<u64> {
        self.extent()?.into_iter().try_fold(1u64, |size, factor| size.checked_mul(factor as u64))
    }
}

impl From<CUDA_ARRAY3D_DESCRIPTOR> for ArrayShape {
    fn from(it: CUDA_ARRAY3D_DESCRIPTOR) -> Self {
        ArrayShape {
            width: it.Width,
            height: it.Height,
            depth: it.Depth,
            format: it.Format.0,
            num_channels: it.NumChannels,
            flags: it.Flags,
        }
    }
}

impl From<ArrayShape> for CUDA_ARRAY3D_DESCRIPTOR {
    fn from(it: ArrayShape) -> Self {
        Self {
            Width: it.width,
            Height: it.height,
            Depth: it.depth,
            Format: CUarray_format(it.format),
            NumChannels: it.num_channels,
            Flags: it.flags,
        }
    }
}

impl From<CUDA_TEXTURE_DESC> for Sampler {
    fn from(it: CUDA_TEXTURE_DESC) -> Self {
        Sampler {
            address_modes: it.addressMode.map(|mode| mode.0),
            filter_mode: it.filterMode.0,
            flags: it.flags,
            max_anisotropy: it.maxAnisotropy,
            mipmap_filter_mode: it.mipmapFilterMode.0,
            mipmap_level_bias: it.mipmapLevelBias.to_bits(),
            mipmap_level_clamp: [it.minMipmapLevelClamp, it.maxMipmapLevelClamp].map(f32::to_bits),
            border_color: it.borderColor.map(f32::to_bits),
        }
    }
}

impl From<Sampler> for CUDA_TEXTURE_DESC {
    fn from(it: Sampler) -> Self {
        Self {
            addressMode: it.address_modes.map(CUaddress_mode),
            filterMode: CUfilter_mode(it.filter_mode),
            flags: it.flags,
            maxAnisotropy: it.max_anisotropy,
            mipmapFilterMode: CUfilter_mode(it.mipmap_filter_mode),
            mipmapLevelBias: f32::from_bits(it.mipmap_level_bias),
            minMipmapLevelClamp: f32::from_bits(it.mipmap_level_clamp[0]),
            maxMipmapLevelClamp: f32::from_bits(it.mipmap_level_clamp[1]),
            borderColor: it.border_color.map(f32::from_bits),
            ..Self::default()
        }
    }
}

impl From<CUDA_RESOURCE_VIEW_DESC> for View {
    fn from(it: CUDA_RESOURCE_VIEW_DESC) -> Self {
        View {
            format: it.format.0,
            size: [it.width, it.height, it.depth],
            levels: [it.firstMipmapLevel, it.lastMipmapLevel],
            layers: [it.firstLayer, it.lastLayer],
        }
    }
}

impl From<View> for CUDA_RESOURCE_VIEW_DESC {
    fn from(View { format, size: [width, height, depth], levels, layers }: View) -> Self {
        Self {
            format: CUresourceViewFormat(format),
            width,
            height,
            depth,
            firstMipmapLevel: levels[0],
            lastMipmapLevel: levels[1],
            firstLayer: layers[0],
            lastLayer: layers[1],
            ..Self::default()
        }
    }
}

impl Resource {
    /// The addresses that the image reads.
    pub fn addresses(&self) -> &[u64] {
        match self {
            Resource::OneD { pointer, .. } | Resource::TwoD { pointer, .. } | Resource::Array { pointer, .. } => {
                std::slice::from_ref(pointer)
            }
            Resource::MipmappedArray { levels } => levels,
        }
    }
}
