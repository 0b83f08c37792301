//! Edits fetched libraries so that they load into a process that already has an older glibc and libstdc++.
//!
//! They need only a handful of newer symbols, and each has an older twin that does as well. This is for our private
//! copies alone, never for a ROCm that the user installed.

use std::fs;
use std::path::Path;

use goblin::elf::section_header::{SHT_DYNSYM, SHT_GNU_VERNEED, SHT_GNU_VERSYM};
use goblin::elf::{Elf, sym};

use crate::Error;

/// The newest versions that may be needed: those of Ubuntu 22.04.
const BASELINE: [(&str, &[u32]); 3] = [("GLIBC_", &[2, 35]), ("GLIBCXX_", &[3, 4, 30]), ("CXXABI_", &[1, 3, 13])];
/// `__isoc23_strtol` and its kin differ from `strtol` only in accepting a `0b` prefix.
const C23_PREFIX: &str = "__isoc23_";
/// The first marks an exception as caught and calls the second.
const TERMINATE: (&str, &str) = ("__cxa_call_terminate", "_ZSt9terminatev");
/// A marker that is never called, and a part of `std::string` that only Z3 uses, which LLVM links and never runs.
const OPTIONAL: [&str; 2] =
    ["_ZSt21ios_base_library_initv", "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm"];

const UNVERSIONED: u16 = 1;
const SYMBOL_SIZE: usize = 24;

/// Edits every library directly in `dir` that needs it.
pub fn loosen_libraries(dir: &Path) -> Result<(), Error> {
    for entry in fs::read_dir(dir).map_err(Error::at(dir))? {
        let path = entry.map_err(Error::at(dir))?.path();
        if path.is_symlink() || !path.is_file() || !path.to_string_lossy().contains(".so") {
            continue;
        }
        let mut bytes = fs::read(&path).map_err(Error::at(&path))?;
        if !bytes.starts_with(b"\x7fELF") {
            continue;
        }
        let edits = plan(&bytes).map_err(|cause| Error::Library { path: path.clone(), cause })?;
        for (offset, new) in &edits {
            bytes[*offset..][..new.len()].copy_from_slice(new);
        }
        if !edits.is_empty() {
            fs::write(&path, bytes).map_err(Error::at(&path))?;
        }
    }
    Ok(())
}

/// Bytes to write at offsets of the file.
type Edits = Vec<(usize, Vec<u8>)>;

fn plan(file: &[u8]) -> Result<Edits, String> {
    let elf = Elf::parse(file).map_err(|error| error.to_string())?;
    let section = |kind| elf.section_headers.iter().find(|section| section.sh_type == kind);
    let (Some(needs), Some(versions), Some(symbols)) =
        (section(SHT_GNU_VERNEED), section(SHT_GNU_VERSYM), section(SHT_DYNSYM))
    else {
        return Ok(Vec::new());
    };
    let names_offset = elf.section_headers[symbols.sh_link as usize].sh_offset as usize;
    let mut edits = Edits::new();
    let dropped = drop_new_versions(&elf, needs.sh_offset as usize, &mut edits)?;

    let symbol_versions = elf.versym.iter().flat_map(|versions| versions.iter());
    for (index, (symbol, version)) in elf.dynsyms.iter().zip(symbol_versions).enumerate() {
        if !dropped.contains(&version.version()) {
            continue;
        }
        edits.push((versions.sh_offset as usize + 2 * index, UNVERSIONED.to_le_bytes().into()));
        let record = symbols.sh_offset as usize + SYMBOL_SIZE * index;
        let name = elf.dynstrtab.get_at(symbol.st_name).unwrap_or_default();
        if name.starts_with(C23_PREFIX) {
            edits.push((record, ((symbol.st_name + C23_PREFIX.len()) as u32).to_le_bytes().into()));
        } else if name == TERMINATE.0 {
            edits.push((names_offset + symbol.st_name, format!("{}\0", TERMINATE.1).into()));
        } else if OPTIONAL.contains(&name) {
            edits.push((record + 4, vec![sym::STB_WEAK << 4 | symbol.st_type()]));
        }
    }
    Ok(edits)
}

/// Turns each need that is too new into a second copy of an old one on the same library. Gives their indices.
fn drop_new_versions(elf: &Elf, mut offset: usize, edits: &mut Edits) -> Result<Vec<u16>, String> {
    let mut dropped = Vec::new();
    let too_new = |name| elf.dynstrtab.get_at(name).is_some_and(is_too_new);
    for library in elf.verneed.iter().flat_map(|needs| needs.iter()) {
        let mut record = offset + library.vn_aux as usize;
        for need in library.iter() {
            if too_new(need.vna_name) {
                let old = library.iter().find(|other| !too_new(other.vna_name)).ok_or("it needs only new versions")?;
                edits.push((record, old.vna_hash.to_le_bytes().into()));
                edits.push((record + 8, (old.vna_name as u32).to_le_bytes().into()));
                dropped.push(need.vna_other);
            }
            record += need.vna_next as usize;
        }
        offset += library.vn_next as usize;
    }
    Ok(dropped)
}

fn is_too_new(version: &str) -> bool {
    BASELINE.iter().any(|&(prefix, newest)| {
        let numbers = version.strip_prefix(prefix).and_then(|rest| rest.split('.').map(|n| n.parse().ok()).collect());
        numbers.is_some_and(|numbers: Vec<u32>| numbers.as_slice() > newest)
    })
}

#[cfg(test)]
mod tests {
    use super::is_too_new;

    #[test]
    fn versions_compare_by_number() {
        for version in ["GLIBC_2.38", "GLIBCXX_3.4.32", "CXXABI_1.3.15"] {
            assert!(is_too_new(version), "{version}");
        }
        for version in ["GLIBC_2.4", "GLIBC_2.35", "GLIBCXX_3.4.9", "CXXABI_1.3", "GLIBC_PRIVATE", "ROCR_1"] {
            assert!(!is_too_new(version), "{version}");
        }
    }
}
