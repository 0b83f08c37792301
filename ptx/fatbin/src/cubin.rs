//! What the tables of a cubin tell: its kernels' names, and its PTX if it was built with `-lineinfo` or `-G`.
//! Its machine code is not read.

use goblin::elf::{Elf, sym};

use crate::Error;
use crate::host::{bad_host, slice};

/// A linked cubin has one for each unit, with a number after this.
const PTX_SECTION: &str = ".nv_debug_ptx_txt";
/// The mark of a kernel in a symbol's `st_other`.
const ENTRY: u8 = 0x10;

pub struct Cubin<'a> {
    bytes: &'a [u8],
    elf: Elf<'a>,
}

impl<'a> Cubin<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Ok(Cubin { bytes, elf: Elf::parse(bytes).map_err(bad_host)? })
    }

    pub fn kernels(&self) -> impl Iterator<Item = &'a str> {
        let is_kernel = |it: &sym::Sym| it.is_function() && it.st_other & ENTRY != 0 && it.st_shndx != 0;
        self.elf.syms.iter().filter(is_kernel).filter_map(|symbol| self.elf.strtab.get_at(symbol.st_name))
    }

    /// The text of each unit that it was made from. Most cubins have none.
    pub fn ptx(&self) -> Result<Vec<Vec<u8>>, Error> {
        let is_ptx = |name| self.elf.shdr_strtab.get_at(name).is_some_and(|name| name.starts_with(PTX_SECTION));
        // Each line ends in a NUL.
        let text = |lines: &[u8]| lines.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect();
        (self.elf.section_headers.iter().filter(|section| is_ptx(section.sh_name)))
            .map(|section| slice(self.bytes, section.sh_offset, section.sh_size).map(text))
            .collect()
    }
}
