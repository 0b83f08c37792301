//! Keeps HIP from choosing the size of a kernel's stack.
//!
//! LLVM marks a kernel that recurses as having a dynamic stack, and HIP 6 gives such a kernel 16 KiB at most. Ours have
//! all the room that they may need in their fixed size.

use goblin::elf::Elf;

/// Of `USES_DYNAMIC_STACK` in a kernel's descriptor.
const FLAG_BYTE: u64 = 57;
const FLAG: u8 = 1 << 3;

pub(crate) fn make_fixed(code_object: &mut [u8]) {
    if let Some(byte) = place_of_flag(code_object).and_then(|place| code_object.get_mut(place)) {
        *byte &= !FLAG;
    }
}

fn place_of_flag(code_object: &[u8]) -> Option<usize> {
    let elf = Elf::parse(code_object).ok()?;
    let is_descriptor = |name| elf.dynstrtab.get_at(name).is_some_and(|name| name.ends_with(".kd"));
    let symbol = elf.dynsyms.iter().find(|symbol| is_descriptor(symbol.st_name))?;
    let section = elf.section_headers.get(symbol.st_shndx)?;
    usize::try_from(section.sh_offset + symbol.st_value.checked_sub(section.sh_addr)? + FLAG_BYTE).ok()
}
