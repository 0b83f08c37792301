//! Clang's offload bundles, in which a library of ROCm's keeps one code object for each GPU.

use std::io::Read;

use goblin::elf::Elf;
use goblin::pe::PE;

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// The header of a compressed bundle has had three sizes, all below this.
const LONGEST_COMPRESSED_HEADER: usize = 40;
/// Room for the list of several hundred entries.
const LONGEST_HEADER: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Of the code object, from the bundle's start.
    pub offset: u64,
    pub size: u64,
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub id: String,
}

impl Entry {
    /// Such as `gfx90a` or `gfx11-generic`. The host's entry has none.
    pub fn processor(&self) -> Option<&str> {
        self.id[self.id.find("gfx")?..].split(':').next()
    }
}

/// The entries of the bundle that `bytes` begin with.
pub fn entries(bytes: &[u8]) -> Option<Vec<Entry>> {
    fn number(bytes: &mut &[u8]) -> Option<u64> {
        Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
    }
    let rest = &mut bytes.strip_prefix(MAGIC)?;
    let count = number(rest)?;
    let entry = |_| {
        let (offset, size, length) = (number(rest)?, number(rest)?, number(rest)?);
        Some(Entry { offset, size, id: std::str::from_utf8(rest.split_off(..length.try_into().ok()?)?).ok()?.into() })
    };
    (0..count).map(entry).collect()
}

/// What a bundle with these entries begins with.
pub fn header(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    for Entry { offset, size, id } in entries {
        bytes.extend([*offset, *size, id.len() as u64].map(u64::to_le_bytes).as_flattened());
        bytes.extend(id.as_bytes());
    }
    bytes
}

/// The processors that a library is built for, going by its first bundle. `None` if it has none that can be read.
pub fn processors(library: &[u8]) -> Option<Vec<String>> {
    let bundle = library.get(first_bundle(library)?..)?;
    let entries =
        if bundle.starts_with(COMPRESSED_MAGIC) { entries(&unpack_header(bundle)?) } else { entries(bundle) }?;
    Some(entries.iter().filter_map(Entry::processor).map(String::from).collect())
}

/// Whether code for the family `generic` runs on a processor. A family's name is its processors' common start.
pub fn is_family_of(generic: &str, processor: &str) -> bool {
    let Some(family) = generic.strip_suffix("-generic") else { return false };
    match family {
        "gfx9" => ["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"].contains(&processor),
        "gfx9-4" => ["gfx942", "gfx950"].contains(&processor),
        _ => processor.starts_with(&family.replace('-', "")),
    }
}

fn first_bundle(library: &[u8]) -> Option<usize> {
    if let Ok(elf) = Elf::parse(library) {
        let is_wanted = |name| elf.shdr_strtab.get_at(name) == Some(".hip_fatbin");
        return Some(elf.section_headers.iter().find(|section| is_wanted(section.sh_name))?.sh_offset as usize);
    }
    let sections = PE::parse(library).ok()?.sections;
    Some(sections.iter().find(|section| section.name == *b".hip_fat")?.pointer_to_raw_data as usize)
}

fn unpack_header(bundle: &[u8]) -> Option<Vec<u8>> {
    let start =
        bundle.windows(ZSTD_MAGIC.len()).take(LONGEST_COMPRESSED_HEADER).position(|bytes| bytes == ZSTD_MAGIC)?;
    let mut header = Vec::new();
    ruzstd::decoding::StreamingDecoder::new(&bundle[start..])
        .ok()?
        .take(LONGEST_HEADER)
        .read_to_end(&mut header)
        .ok()?;
    Some(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_read_back_and_a_cut_one_is_refused() {
        let ids = ["host-x86_64-unknown-linux-gnu-", "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"];
        let given = ids.map(|id| Entry { offset: 4096, size: 7, id: id.into() });
        let bytes = header(&given);
        assert_eq!(entries(&bytes).unwrap(), given);
        assert_eq!(given.each_ref().map(Entry::processor), [None, Some("gfx90a")]);
        assert!((0..bytes.len()).all(|length| entries(&bytes[..length]).is_none()));
    }

    #[test]
    fn a_family_has_only_its_own_processors() {
        for (family, member, stranger) in
            [("gfx11", "gfx1151", "gfx1201"), ("gfx10-3", "gfx1031", "gfx1010"), ("gfx9", "gfx906", "gfx90a")]
        {
            let generic = format!("{family}-generic");
            assert!(is_family_of(&generic, member) && !is_family_of(&generic, stranger), "{family}");
        }
        assert!(!is_family_of("gfx1100", "gfx1100"));
    }
}
