//! Loading a code object: its segments, relocations and symbols. Nothing in the file is trusted.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use goblin::elf::program_header::PT_LOAD;
use goblin::elf::{Elf, ProgramHeader, Reloc, header, sym};
use gpu::{Access, MemoryKind};
use isa::Machine;

use crate::memory::{Exposure, Mapping, Memory, PAGE, host_allocation};
use crate::status::{Result, Status};

/// Far above the largest real code object, with its zero-filled variables.
const MAX_IMAGE_SIZE: u64 = 16 << 30;
const DESCRIPTOR_SIZE: usize = 64;

pub struct CodeObject {
    _segments: Vec<Exposure>,
    mapping: Mapping,
    pub symbols: Vec<Symbol>,
    /// The ELF file, for its line tables.
    pub file: Arc<Vec<u8>>,
}

#[derive(Clone)]
pub struct Symbol {
    /// A kernel's ends in `.kd`.
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub is_constant: bool,
    /// A kernel's descriptor.
    pub descriptor: Option<[u8; DESCRIPTOR_SIZE]>,
}

impl CodeObject {
    /// `variables` gives the addresses of names that the file does not define.
    pub fn load(
        memory: &Memory,
        machine: &Machine,
        file: Arc<Vec<u8>>,
        variables: &HashMap<String, u64>,
    ) -> Result<CodeObject> {
        let elf = Elf::parse(&file).map_err(|error| malformed(&error.to_string()))?;
        if elf.header.e_machine != header::EM_AMDGPU || elf.header.e_type != header::ET_DYN {
            return Err(malformed("it is not a linked AMDGPU file"));
        }
        if !machine.elf_machines.contains(&(elf.header.e_flags & 0xff)) {
            log::error!("the software GPU is a {}, and was given a code object for another GPU", machine.name);
            return Err(Status::INCOMPATIBLE_ARGUMENTS);
        }
        let segments: Vec<_> =
            elf.program_headers.iter().filter(|segment| segment.p_type == PT_LOAD && segment.p_memsz > 0).collect();
        let size = segments.iter().map(|segment| segment.p_vaddr.saturating_add(segment.p_memsz)).max();
        let size = size
            .filter(|&size| size <= MAX_IMAGE_SIZE)
            .ok_or_else(|| malformed("its segments are missing or too large"))?;

        let mapping = Mapping::new(size)?;
        let base = mapping.address();
        // SAFETY: the mapping is new, writable and this large, and kernels see it only once this borrow has ended.
        let image = unsafe { std::slice::from_raw_parts_mut(base as *mut u8, size as usize) };
        for segment in &segments {
            let stored =
                part(&file, segment.p_offset, segment.p_filesz).filter(|_| segment.p_filesz <= segment.p_memsz);
            let stored = stored.ok_or_else(|| malformed("a segment lies outside the file"))?;
            image[segment.p_vaddr as usize..][..stored.len()].copy_from_slice(stored);
        }
        for relocation in &elf.dynrelas {
            relocate(image, &relocation, symbol_value(&elf, relocation.r_sym, base, variables)?)?;
        }
        let symbols = read_symbols(&elf, image, &segments)?;

        let expose = |segment: &&ProgramHeader| {
            let access = match (segment.is_executable(), segment.is_write()) {
                (true, _) => Access::ReadExecute,
                (_, true) => Access::ReadWrite,
                _ => Access::Read,
            };
            let start = segment.p_vaddr - segment.p_vaddr % PAGE;
            let size = segment.p_vaddr + segment.p_memsz - start;
            // SAFETY: the pages lie in the mapping, and the code object drops its segments first.
            let exposure =
                unsafe { memory.expose(host_allocation(base + start, size, MemoryKind::CodeObject, access)) };
            exposure.map_err(|_| malformed("two segments share a page"))
        };
        let exposed = segments.iter().map(expose).collect::<Result<_>>()?;
        Ok(CodeObject { _segments: exposed, mapping, symbols, file })
    }

    pub fn range(&self) -> Range<u64> {
        self.mapping.range()
    }
}

fn symbol_value(elf: &Elf, index: usize, base: u64, variables: &HashMap<String, u64>) -> Result<u64> {
    let symbol = elf.dynsyms.get(index).ok_or_else(|| malformed("a relocation names no symbol"))?;
    if index == 0 || symbol.st_shndx != 0 {
        return Ok(base.wrapping_add(symbol.st_value));
    }
    let name = elf.dynstrtab.get_at(symbol.st_name).unwrap_or_default();
    variables.get(name).copied().or((symbol.st_bind() == sym::STB_WEAK).then_some(0)).ok_or_else(|| {
        log::error!("the software GPU was given a code object in which {name} is undefined");
        Status::VARIABLE_UNDEFINED
    })
}

fn relocate(image: &mut [u8], relocation: &Reloc, symbol: u64) -> Result {
    let value = symbol.wrapping_add_signed(relocation.r_addend.unwrap_or(0)).to_le_bytes();
    let bytes = match relocation.r_type {
        0 => &[][..],         // R_AMDGPU_NONE
        1 | 6 => &value[..4], // ABS32_LO, ABS32
        2 => &value[4..],     // ABS32_HI
        3 | 13 => &value,     // ABS64; RELATIVE64, whose symbol is the base
        other => return Err(malformed(&format!("it has a relocation of type {other}"))),
    };
    let place = image.get_mut(relocation.r_offset as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
    place.ok_or_else(|| malformed("a relocation lies outside the segments"))?.copy_from_slice(bytes);
    Ok(())
}

fn read_symbols(elf: &Elf, image: &[u8], segments: &[&ProgramHeader]) -> Result<Vec<Symbol>> {
    let mut symbols = Vec::new();
    for symbol in elf.dynsyms.iter().filter(|symbol| symbol.st_type() == sym::STT_OBJECT && symbol.st_shndx != 0) {
        let name = elf.dynstrtab.get_at(symbol.st_name).ok_or_else(|| malformed("a symbol has no name"))?;
        let bytes = part(image, symbol.st_value, symbol.st_size)
            .ok_or_else(|| malformed("a symbol lies outside the segments"))?;
        let descriptor = name.ends_with(".kd").then(|| bytes.try_into()).transpose();
        let is_writable =
            |segment: &&ProgramHeader| segment.is_write() && segment.vm_range().contains(&(symbol.st_value as usize));
        symbols.push(Symbol {
            name: name.into(),
            address: bytes.as_ptr() as u64,
            size: symbol.st_size,
            is_constant: !segments.iter().any(is_writable),
            descriptor: descriptor.map_err(|_| malformed("a kernel descriptor has the wrong size"))?,
        });
    }
    Ok(symbols)
}

fn part(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(offset as usize..)?.get(..size as usize)
}

fn malformed(cause: &str) -> Status {
    log::error!("the software GPU was given a malformed code object: {cause}");
    Status::INVALID_CODE_OBJECT
}
