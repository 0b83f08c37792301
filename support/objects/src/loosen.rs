//! Edits to fetched libraries so that they load into a process that already has an older glibc and libstdc++.
//!
//! They need only a handful of newer symbols, and each has an older twin that does as well. This is for our private
//! copies alone, never for a ROCm that the user installed.

use goblin::elf::dynamic::{DT_RELACOUNT, DT_RUNPATH};
use goblin::elf::section_header::{SHT_DYNAMIC, SHT_DYNSYM, SHT_GNU_VERNEED, SHT_GNU_VERSYM};
use goblin::elf::{Elf, sym};

/// The newest versions that may be needed: those of Ubuntu 22.04.
const BASELINE: [(&str, &[u32]); 3] = [("GLIBC_", &[2, 35]), ("GLIBCXX_", &[3, 4, 30]), ("CXXABI_", &[1, 3, 13])];
/// `__isoc23_strtol` and its kin differ from `strtol` only in accepting a `0b` prefix.
const C23_PREFIX: &str = "__isoc23_";
/// Functions that an older one can stand in for. The first only marks an exception as caught before it calls its twin.
/// The others take one more argument, a buffer's size, and check it.
const RENAMED: [(&str, &str); 3] =
    [("__cxa_call_terminate", "_ZSt9terminatev"), ("__inet_ntop_chk", "inet_ntop"), ("__inet_pton_chk", "inet_pton")];
/// What is never called: a marker; a part of `std::string` that only Z3 uses, which LLVM links and never runs; and the
/// same part of `std::wstring`, for Boost's wide paths.
const OPTIONAL: [&str; 3] = [
    "_ZSt21ios_base_library_initv",
    "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm",
    "_ZNSt7__cxx1112basic_stringIwSt11char_traitsIwESaIwEE15_M_replace_coldEPwmPKwmm",
];

/// The hook of a profiler, which the start-up code of every library names.
const SPARE_NAME: &str = "__gmon_start__";

const UNVERSIONED: u16 = 1;
const SYMBOL_SIZE: usize = 24;

/// Bytes to write at offsets of the file.
pub type Edits = Vec<(usize, Vec<u8>)>;

/// Has a library seek what it links in its own folder. There is no room for a new entry or string, so the search path
/// takes the place of a hint to the loader, and its text that of a weak symbol which nothing defines.
pub fn search_own_folder(file: &[u8]) -> Result<Edits, String> {
    let elf = Elf::parse(file).map_err(|error| error.to_string())?;
    let section = elf.section_headers.iter().find(|section| section.sh_type == SHT_DYNAMIC);
    let (section, entries) = section.zip(elf.dynamic.as_ref()).ok_or("it is not a shared library")?;
    let place_of = |tag| entries.dyns.iter().position(|entry| entry.d_tag == tag);
    let place = place_of(DT_RUNPATH).or(place_of(DT_RELACOUNT)).ok_or("it has no spare entry")?;
    let mut names = elf.dynsyms.iter().map(|symbol| symbol.st_name);
    let text = names.find(|&name| elf.dynstrtab.get_at(name) == Some(SPARE_NAME)).ok_or("it has no spare string")?;
    let entry = [DT_RUNPATH.to_le_bytes(), (text as u64).to_le_bytes()].concat();
    Ok(vec![
        (section.sh_offset as usize + entry.len() * place, entry),
        (entries.info.strtab + text, b"$ORIGIN\0".into()),
    ])
}

/// Replaces each copy of a C string by one that is no longer, padded with spaces: code may know its length.
pub fn replace_text(file: &[u8], old: &str, new: &str) -> Edits {
    let padded = format!("{new:width$}", width = old.len());
    memchr::memmem::find_iter(file, &format!("{old}\0")).map(|offset| (offset, padded.clone().into())).collect()
}

/// The edits after which a library needs nothing newer than the baseline.
pub fn to_baseline(file: &[u8]) -> Result<Edits, String> {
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
        } else if let Some((_, twin)) = RENAMED.iter().find(|(new, _)| *new == name) {
            edits.push((names_offset + symbol.st_name, format!("{twin}\0").into()));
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
