//! What a compiled kernel takes of the GPU, from its code object's metadata.

use goblin::elf::Elf;
use serde::{Deserialize, Serialize};

const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers for each lane.
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    /// How many values are kept in scratch for lack of vector registers.
    #[serde(rename = ".vgpr_spill_count", default)]
    pub spilled_vgprs: u32,
    /// Bytes of scratch for each work-item, without what recursion adds.
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch: u32,
    /// Bytes of LDS for each workgroup, without the dynamic part.
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds: u32,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
    /// The most work-items that a workgroup may have.
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub uses_dynamic_stack: bool,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Resources>,
}

impl Resources {
    /// Those of a code object's first kernel.
    pub fn read(code_object: &[u8]) -> Option<Self> {
        let elf = Elf::parse(code_object).ok()?;
        let note =
            elf.iter_note_headers(code_object)?.map_while(Result::ok).find(|note| note.n_type == NT_AMDGPU_METADATA)?;
        rmp_serde::from_slice::<Metadata>(note.desc).ok()?.kernels.first().copied()
    }
}

/// What the object file of a part of a kernel says of itself.
pub(crate) fn stated_needs(object: &[u8]) -> Option<ptx::Needs> {
    let elf = Elf::parse(object).ok()?;
    let section =
        elf.section_headers.iter().find(|it| elf.shdr_strtab.get_at(it.sh_name) == Some(ptx::Needs::SECTION))?;
    ptx::Needs::read(object.get(section.file_range()?)?)
}
