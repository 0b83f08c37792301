//! Gives a copy of one of our libraries the identity of another major version, which saves linking each twice.

use goblin::elf::Elf;

/// Replaces the soname, which is also the version of every export, by one of the same length.
pub fn rename(library: &mut [u8], new: &str) -> Result<(), String> {
    let elf = Elf::parse(library).map_err(|error| error.to_string())?;
    let dynamic = &elf.dynamic.as_ref().ok_or("it is not a shared library")?.info;
    if elf.soname.is_none_or(|old| old.len() != new.len()) {
        return Err(format!("{new} is not as long as {:?}", elf.soname));
    }
    let name = dynamic.strtab + dynamic.soname;

    // Each definition of a version has a hash of its name, 8 bytes in.
    let (mut hashes, mut definition) = (Vec::new(), dynamic.verdef as usize);
    for version in elf.verdef.iter().flat_map(|versions| versions.iter()) {
        hashes.push(definition + 8);
        definition += version.vd_next as usize;
    }
    library[name..][..new.len()].copy_from_slice(new.as_bytes());
    for place in hashes {
        library[place..][..4].copy_from_slice(&hash(new).to_le_bytes());
    }
    Ok(())
}

/// The hash function of System V's ELF.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash, byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        let top = hash & 0xf000_0000;
        (hash ^ (top >> 24)) & !top
    })
}
