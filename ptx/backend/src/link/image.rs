//! A code object's sections and segments. What is loaded lies exactly as lld puts it, which is what AMD's loader is used to.

use goblin::container::{Container, Ctx, Endian};
use goblin::elf::dynamic::{DT_GNU_HASH, DT_HASH, DT_NULL, DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB};
use goblin::elf::header::ET_DYN;
use goblin::elf::program_header::{
    PF_R, PF_W, PF_X, PT_DYNAMIC, PT_GNU_RELRO, PT_GNU_STACK, PT_LOAD, PT_NOTE, PT_PHDR,
};
use goblin::elf::section_header::{
    SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, SHN_ABS, SHT_DYNAMIC, SHT_DYNSYM, SHT_GNU_HASH, SHT_HASH, SHT_NOBITS,
    SHT_NOTE, SHT_NULL, SHT_PROGBITS, SHT_STRTAB, SHT_SYMTAB,
};
use goblin::elf::sym::{STB_LOCAL, STV_DEFAULT, STV_PROTECTED};
use goblin::elf::{Header, ProgramHeader, SectionHeader, Sym};
use scroll::Pwrite;
use scroll::ctx::IntoCtx;

use super::exports::Exports;

const ELF: Ctx = Ctx { container: Container::Big, le: Endian::Little };
const PAGE: u64 = 0x1000;
const SEGMENTS: u64 = 8;
const HEADER_SIZE: u64 = 64;
const SEGMENT_SIZE: u64 = 56;
const SECTION_SIZE: u64 = 64;
const SYMBOL_SIZE: u64 = 24;

const NOTE: usize = 1;
const DYNSYM: usize = 2;
const GNU_HASH: usize = 3;
const HASH: usize = 4;
const DYNSTR: usize = 5;
const RODATA: usize = 6;
const TEXT: usize = 7;
const DYNAMIC: usize = 8;
const PADDING: usize = 9;
const SYMTAB: usize = 10;
const STRTAB: usize = 11;
const SHSTRTAB: usize = 12;

/// The name, type, flags and alignment of those sections, the size of an entry, and the section that it refers to.
const STANDARD: [(&str, u32, u32, u64, u64, usize); 13] = [
    ("", SHT_NULL, 0, 0, 0, 0),
    (".note", SHT_NOTE, SHF_ALLOC, 4, 0, 0),
    (".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, SYMBOL_SIZE, DYNSTR),
    (".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, 8, 0, DYNSYM),
    (".hash", SHT_HASH, SHF_ALLOC, 4, 4, DYNSYM),
    (".dynstr", SHT_STRTAB, SHF_ALLOC, 1, 0, 0),
    (".rodata", SHT_PROGBITS, SHF_ALLOC, 1, 0, 0),
    (".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 1, 0, 0),
    (".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, 16, DYNSTR),
    (".relro_padding", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 1, 0, 0),
    (".symtab", SHT_SYMTAB, 0, 8, SYMBOL_SIZE, STRTAB),
    (".strtab", SHT_STRTAB, 0, 1, 0, 0),
    (".shstrtab", SHT_STRTAB, 0, 1, 0, 0),
];

/// Its value counts from the start of its section, which is one of the image's.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub sym: Sym,
}

impl Symbol<'_> {
    pub fn named_in(self, names: &mut Strings) -> Self {
        Self { sym: Sym { st_name: names.add(self.name), ..self.sym }, ..self }
    }

    fn is_exported(&self) -> bool {
        self.sym.st_bind() != STB_LOCAL && [STV_DEFAULT, STV_PROTECTED].contains(&self.sym.st_visibility())
    }
}

pub struct Strings(Vec<u8>);

impl Default for Strings {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Strings {
    fn add(&mut self, name: &str) -> usize {
        let start = self.0.len();
        self.0.extend(name.bytes().chain([0]));
        start
    }
}

struct Section {
    name: String,
    header: SectionHeader,
    bytes: Vec<u8>,
}

pub struct Image {
    header: Header,
    sections: Vec<Section>,
}

impl Image {
    /// `header` is that of an object file, which names the GPU.
    pub fn new(header: Header) -> Self {
        let section = |(name, sh_type, flags, sh_addralign, sh_entsize, link): (&str, _, u32, _, _, usize)| {
            let (sh_flags, sh_link) = (flags.into(), link as u32);
            let header = SectionHeader { sh_type, sh_flags, sh_addralign, sh_entsize, sh_link, ..Default::default() };
            Section { name: name.into(), header, bytes: Vec::new() }
        };
        Self { header, sections: STANDARD.map(section).into() }
    }

    /// The section that takes an object file's section of this name.
    pub fn section_for(&mut self, name: &str) -> Option<usize> {
        if name.starts_with(".debug_") || name == ".comment" {
            return self.sections.iter().position(|it| it.name == name).or_else(|| {
                let header = SectionHeader { sh_type: SHT_PROGBITS, sh_addralign: 1, ..Default::default() };
                self.sections.push(Section { name: name.into(), header, bytes: Vec::new() });
                Some(self.sections.len() - 1)
            });
        }
        let rest = |section: usize| name.strip_prefix(STANDARD[section].0);
        let is_part = |section: &usize| rest(*section).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        [RODATA, TEXT].into_iter().find(is_part).or((name == ".note").then_some(NOTE))
    }

    /// Gives the offset that the bytes have in the section.
    pub fn append(&mut self, section: usize, more: &[u8], alignment: u64) -> u64 {
        let Section { header, bytes, .. } = &mut self.sections[section];
        header.sh_addralign = header.sh_addralign.max(alignment);
        let start = bytes.len().next_multiple_of(alignment.max(1) as usize);
        bytes.resize(start, 0);
        bytes.extend(more);
        start as u64
    }

    pub fn is_loaded(section: usize) -> bool {
        section <= PADDING
    }

    pub fn address(&self, section: usize) -> u64 {
        self.sections[section].header.sh_addr
    }

    pub fn value(&self, sym: &Sym) -> u64 {
        sym.st_value + if sym.st_shndx == SHN_ABS as usize { 0 } else { self.address(sym.st_shndx) }
    }

    pub fn patch(&mut self, section: usize, offset: u64, bytes: &[u8]) -> Option<()> {
        self.sections[section].bytes.get_mut(offset as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }

    /// Writes the tables of symbols, and gives each section its address.
    pub fn lay_out(&mut self, symbols: &[Symbol]) {
        let exports = Exports::new(symbols.iter().copied().filter(Symbol::is_exported));
        let (mut names, mut section_names) = (Strings::default(), Strings::default());
        let (globals, mut all): (Vec<_>, Vec<_>) =
            symbols.iter().map(|symbol| symbol.named_in(&mut names)).partition(Symbol::is_exported);
        all.iter_mut().for_each(|symbol| symbol.sym.st_info = symbol.sym.st_type());
        (self.sections[DYNSYM].header.sh_info, self.sections[SYMTAB].header.sh_info) = (1, all.len() as u32 + 1);
        all.extend(globals);
        self.sections[1..].iter_mut().for_each(|it| it.header.sh_name = section_names.add(&it.name));
        self.sections[GNU_HASH].bytes = exports.gnu_hash_table();
        self.sections[HASH].bytes = exports.hash_table();
        self.sections[DYNSTR].bytes = exports.names.0;
        (self.sections[STRTAB].bytes, self.sections[SHSTRTAB].bytes) = (names.0, section_names.0);
        // These tables hold addresses, and their sizes decide addresses.
        let fill = |image: &mut Self| {
            image.sections[DYNSYM].bytes = image.table(&exports.symbols);
            image.sections[SYMTAB].bytes = image.table(&all);
            image.sections[DYNAMIC].bytes = image.dynamic_table();
        };
        fill(self);
        self.place_sections();
        fill(self);
    }

    fn table(&self, symbols: &[Symbol]) -> Vec<u8> {
        let mut bytes = vec![0; (symbols.len() + 1) * SYMBOL_SIZE as usize];
        for (entry, Symbol { sym, .. }) in bytes.chunks_mut(SYMBOL_SIZE as usize).skip(1).zip(symbols) {
            Sym { st_value: self.value(sym), ..*sym }.into_ctx(entry, ELF);
        }
        bytes
    }

    fn dynamic_table(&self) -> Vec<u8> {
        let entries = [
            [DT_SYMTAB, self.address(DYNSYM)],
            [DT_SYMENT, SYMBOL_SIZE],
            [DT_STRTAB, self.address(DYNSTR)],
            [DT_STRSZ, self.sections[DYNSTR].bytes.len() as u64],
            [DT_GNU_HASH, self.address(GNU_HASH)],
            [DT_HASH, self.address(HASH)],
            [DT_NULL, 0],
        ];
        entries.into_iter().flatten().flat_map(u64::to_le_bytes).collect()
    }

    /// A segment goes on in the file where the last one ended, and in memory at the same place of the next page.
    fn place_sections(&mut self) {
        let mut offset = HEADER_SIZE + SEGMENTS * SEGMENT_SIZE;
        let mut gap = 0;
        for (index, Section { header, bytes, .. }) in self.sections.iter_mut().enumerate().skip(1) {
            if matches!(index, TEXT | DYNAMIC) && !offset.is_multiple_of(PAGE) {
                gap += PAGE;
            }
            header.sh_offset = offset.next_multiple_of(header.sh_addralign);
            header.sh_addr = if Self::is_loaded(index) { header.sh_offset + gap } else { 0 };
            header.sh_size = if index == PADDING { offset.next_multiple_of(PAGE) - offset } else { bytes.len() as u64 };
            offset = header.sh_offset + bytes.len() as u64;
        }
    }

    fn segments(&self) -> [ProgramHeader; SEGMENTS as usize] {
        let span = |p_type, p_flags, p_align, first: usize, last: usize| {
            let (start, end) = (&self.sections[first].header, &self.sections[last]);
            let (p_offset, p_vaddr, p_paddr) = (start.sh_offset, start.sh_addr, start.sh_addr);
            let before = end.header.sh_offset - p_offset;
            let (p_filesz, p_memsz) = (before + end.bytes.len() as u64, before + end.header.sh_size);
            ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align }
        };
        let (at, size) = (HEADER_SIZE, SEGMENTS * SEGMENT_SIZE);
        let table = span(PT_PHDR, PF_R, 8, 0, 0);
        [
            ProgramHeader { p_offset: at, p_vaddr: at, p_paddr: at, p_filesz: size, p_memsz: size, ..table },
            span(PT_LOAD, PF_R, PAGE, 0, RODATA),
            span(PT_LOAD, PF_R | PF_X, PAGE, TEXT, TEXT),
            span(PT_LOAD, PF_R | PF_W, PAGE, DYNAMIC, PADDING),
            span(PT_DYNAMIC, PF_R | PF_W, 8, DYNAMIC, DYNAMIC),
            span(PT_GNU_RELRO, PF_R, 1, DYNAMIC, PADDING),
            span(PT_GNU_STACK, PF_R | PF_W, 0, 0, 0),
            span(PT_NOTE, PF_R, 4, NOTE, NOTE),
        ]
    }

    pub fn into_file(self) -> Vec<u8> {
        let mut file = Vec::new();
        for section in &self.sections {
            file.resize(section.header.sh_offset as usize, 0);
            file.extend(&section.bytes);
        }
        let header = Header {
            e_type: ET_DYN,
            e_phoff: HEADER_SIZE,
            e_phentsize: SEGMENT_SIZE as u16,
            e_phnum: SEGMENTS as u16,
            e_shoff: file.len().next_multiple_of(8) as u64,
            e_shnum: self.sections.len() as u16,
            e_shstrndx: SHSTRTAB as u16,
            ..self.header
        };
        file.resize(header.e_shoff as usize + self.sections.len() * SECTION_SIZE as usize, 0);
        header.into_ctx(&mut file, ELF);
        for (entry, segment) in file[HEADER_SIZE as usize..].chunks_mut(SEGMENT_SIZE as usize).zip(self.segments()) {
            entry.pwrite_with(segment, 0, ELF).expect("the entry has a segment's size");
        }
        for (entry, section) in file[header.e_shoff as usize..].chunks_mut(SECTION_SIZE as usize).zip(self.sections) {
            section.header.into_ctx(entry, ELF);
        }
        file
    }
}
