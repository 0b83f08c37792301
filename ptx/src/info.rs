//! What the driver needs to know of a linked module before any kernel is compiled.

use serde::{Deserialize, Serialize};

/// A linked module, without its code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleInfo {
    /// The newest `.version` among the units, as major and minor.
    pub version: (u32, u32),
    /// The highest `.target` among the units: 86 for `sm_86`.
    pub target: u32,
    /// In source order.
    pub kernels: Vec<KernelInfo>,
    /// The `.global` and `.const` variables at module scope.
    pub variables: Vec<VariableInfo>,
    pub images: Vec<ImageInfo>,
    /// The indices of the kernels whose attributes other kernels may ask for.
    pub asked_about: Vec<usize>,
    /// The memory that the driver allocates for each context. `.const` variables come first.
    pub device: BlockInfo,
    /// The host-visible memory of the `.managed` variables.
    pub managed: BlockInfo,
    /// How many bytes at the start of the device block are `.const`.
    pub constant_size: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelInfo {
    pub name: String,
    /// What a pointer to it holds in the module's kernels.
    pub address: u64,
    pub parameters: Vec<Parameter>,
    /// Where the last parameter ends.
    pub parameter_size: u32,
    /// `.maxntid`
    pub max_threads: Option<[u32; 3]>,
    /// `.reqntid`
    pub required_threads: Option<[u32; 3]>,
    /// The bytes of its body's text.
    pub length: usize,
}

/// A kernel parameter's place in the argument block, which is its place in CUDA's parameter buffer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub offset: u32,
    pub size: u32,
    pub align: u32,
}

/// One of a module's two blocks of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Block {
    Device,
    Managed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariableInfo {
    pub name: String,
    pub block: Block,
    pub offset: u64,
    pub size: u64,
    pub is_constant: bool,
}

/// A texture, surface or sampler reference: 8 bytes of the device block, where the driver puts an object's handle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImageInfo {
    pub name: String,
    pub kind: ImageKind,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageKind {
    Texture,
    Surface,
    Sampler,
}

/// To set a block up: fill it with zeros, copy the chunks in, then apply the relocations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockInfo {
    /// Zero if the module needs no such block.
    pub size: u64,
    pub align: u64,
    /// The initial bytes, in rising order.
    pub chunks: Vec<Chunk>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub offset: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// An initial value that is an address, or some bytes of one. It lies inside a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    /// The address is that of this block, plus `addend`.
    pub target: Block,
    pub addend: i64,
    /// The first byte of the address that is stored, counted from the lowest.
    pub first_byte: u8,
    pub size: u8,
}

impl BlockInfo {
    /// The chunks with the relocations applied, given the addresses of the module's two blocks.
    pub fn relocated(&self, device: u64, managed: u64) -> Vec<Chunk> {
        let mut chunks = self.chunks.clone();
        for relocation in &self.relocations {
            let base = match relocation.target {
                Block::Device => device,
                Block::Managed => managed,
            };
            let address = base.wrapping_add_signed(relocation.addend) >> (8 * relocation.first_byte);
            let index = chunks.partition_point(|chunk| chunk.offset <= relocation.offset) - 1;
            let start = (relocation.offset - chunks[index].offset) as usize;
            let size = usize::from(relocation.size);
            chunks[index].bytes[start..start + size].copy_from_slice(&address.to_le_bytes()[..size]);
        }
        chunks
    }
}
