//! What an ELF or PE file says to the system's loader.

use std::ops::Deref;
use std::path::Path;

use fatbin::Format;
use goblin::elf::{Elf, header, sym};
use goblin::pe::PE;
use platform::Mmap;

use crate::Error;

#[derive(Default)]
pub struct Binary<'a> {
    pub is_executable: bool,
    pub is_for_windows: bool,
    pub libraries: Vec<&'a str>,
    /// The symbols that it cannot do without.
    pub imports: Vec<String>,
    pub exports: Vec<&'a str>,
    /// Searched first, also for its libraries' libraries.
    pub rpaths: Vec<&'a str>,
    /// Searched after `LD_LIBRARY_PATH`, for its own libraries only.
    pub runpaths: Vec<&'a str>,
}

impl<'a> Binary<'a> {
    /// `None` for anything but a sound program or library for x86-64.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        match Format::of(bytes) {
            Format::Elf => {
                Elf::parse(bytes).ok().filter(|elf| elf.header.e_machine == header::EM_X86_64).map(Self::of_elf)
            }
            Format::Pe => PE::parse(bytes).ok().filter(|pe| pe.is_64).map(Self::of_pe),
            _ => None,
        }
    }

    fn of_elf(elf: Elf<'a>) -> Self {
        let (imports, exports): (Vec<_>, Vec<_>) = elf.dynsyms.iter().partition(|symbol| symbol.st_shndx == 0);
        let name = |symbol: &sym::Sym| elf.dynstrtab.get_at(symbol.st_name);
        let is_required = |symbol: &&sym::Sym| symbol.st_bind() == sym::STB_GLOBAL;
        Binary {
            is_executable: elf.header.e_type == header::ET_EXEC || (elf.interpreter.is_some() && elf.soname.is_none()),
            is_for_windows: false,
            imports: imports.iter().filter(is_required).filter_map(name).map(String::from).collect(),
            exports: exports.iter().filter_map(name).collect(),
            rpaths: if elf.runpaths.is_empty() { elf.rpaths } else { Vec::new() },
            runpaths: elf.runpaths,
            libraries: elf.libraries,
        }
    }

    fn of_pe(pe: PE<'a>) -> Self {
        Binary {
            is_executable: !pe.is_lib,
            is_for_windows: true,
            imports: pe.imports.iter().map(|import| import.name.to_string()).collect(),
            exports: pe.exports.iter().filter_map(|export| export.name).collect(),
            libraries: pe.libraries,
            ..Binary::default()
        }
    }
}

pub fn map(path: &Path) -> Result<Mmap, Error> {
    platform::map_installed_file(path).map_err(|cause| Error::Unreadable { path: path.into(), cause })
}

/// A file's contents, unpacked if the whole file is compressed.
pub fn read(path: &Path) -> Result<Box<dyn Deref<Target = [u8]>>, Error> {
    let file = map(path)?;
    Ok(match sources::decompress(&file) {
        Some(contents) => Box::new(contents.map_err(|cause| Error::Unreadable { path: path.into(), cause })?),
        None => Box::new(file),
    })
}
