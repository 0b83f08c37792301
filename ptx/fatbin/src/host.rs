//! Finds containers in files: executables, libraries and object files in ELF or PE, archives of them, and `.fatbin`s.
//!
//! The containers' sections are walked rather than the wrappers, whose addresses a relocation fills in at load time.

use goblin::container::{Container as Width, Ctx, Endian};
use goblin::elf::{Elf, SectionHeader, section_header};
use goblin::pe::header::CoffHeader;

use crate::{Container, Error, Format, Wrapper, bytes_at};

/// PE cuts section names to eight characters.
const CONTAINER_SECTIONS: [&str; 2] = [".nv_fatbin", ".nv_fatb"];
const RELOCATABLE_SECTIONS: [&str; 2] = ["__nv_relfatbin", "__nv_rel"];
const WRAPPER_SECTIONS: [&str; 2] = [".nvFatBinSegment", ".nvFatBi"];

/// What a file holds.
#[derive(Clone, Debug, Default)]
pub struct HostFile<'a> {
    /// In file order.
    pub containers: Vec<Found<'a>>,
    pub wrappers: Vec<Wrapper>,
}

/// A container and its place.
#[derive(Clone, Debug)]
pub struct Found<'a> {
    /// The archive member, if the file is an archive.
    pub member: Option<String>,
    /// Empty for a bare `.fatbin`.
    pub section: &'static str,
    pub container: Container<'a>,
}

impl Found<'_> {
    /// Whether this is a unit of separately compiled code (`-rdc`), which needs linking with the file's others.
    pub fn is_relocatable(&self) -> bool {
        RELOCATABLE_SECTIONS.contains(&self.section)
    }
}

/// Reads all of a file's containers. A file of another kind, or one without device code, has none.
pub fn scan(file: &[u8]) -> Result<HostFile<'_>, Error> {
    let mut host = HostFile::default();
    match Format::of(file) {
        Format::Container => host.add_containers(None, "", file)?,
        Format::Archive => {
            let archive = goblin::archive::Archive::parse(file).map_err(bad_host)?;
            for member in (0..archive.len()).filter_map(|index| archive.get_at(index)) {
                let bytes = slice(file, member.offset, member.size() as u64)?;
                host.add_object(Some(member.extended_name()), bytes)?;
            }
        }
        _ => host.add_object(None, file)?,
    }
    Ok(host)
}

impl<'a> HostFile<'a> {
    fn add_object(&mut self, member: Option<&str>, file: &'a [u8]) -> Result<(), Error> {
        let is_coff = bytes_at(file, 0) == Some(goblin::pe::header::COFF_MACHINE_X86_64.to_le_bytes());
        let sections = match Format::of(file) {
            Format::Elf => elf_sections(file)?,
            Format::Pe => pe_sections(file)?,
            _ if is_coff => coff_sections(file, 0)?,
            _ => Vec::new(),
        };
        for Section { name, bytes } in sections {
            if WRAPPER_SECTIONS.contains(&name) {
                // Padding, which PE has between wrappers, does not parse.
                let starts = (0..bytes.len()).step_by(8);
                self.wrappers.extend(starts.filter_map(|start| Wrapper::parse(&bytes[start..]).ok()));
            } else {
                self.add_containers(member, name, bytes)?;
            }
        }
        Ok(())
    }

    fn add_containers(&mut self, member: Option<&str>, section: &'static str, mut rest: &'a [u8]) -> Result<(), Error> {
        // Zeros pad the containers apart.
        while let Some(start) = rest.iter().position(|&byte| byte != 0) {
            let container = Container::parse(&rest[start..])?;
            rest = &rest[start + container.bytes().len()..];
            self.containers.push(Found { member: member.map(str::to_owned), section, container });
        }
        Ok(())
    }
}

/// One of the sections that matter here.
struct Section<'a> {
    name: &'static str,
    bytes: &'a [u8],
}

/// Collects the sections that matter. No real file has two that overlap, and refusing those bounds the work by the
/// file's size.
fn collect_sections<'a, 'n>(
    file: &'a [u8],
    table: impl Iterator<Item = (&'n [u8], u64, u64)>,
) -> Result<Vec<Section<'a>>, Error> {
    let (mut sections, mut total) = (Vec::new(), 0);
    for (name, offset, size) in table {
        let mut known = CONTAINER_SECTIONS.iter().chain(&RELOCATABLE_SECTIONS).chain(&WRAPPER_SECTIONS);
        let is_named =
            |known: &&&str| name.strip_prefix(known.as_bytes()).is_some_and(|end| end.first().is_none_or(|&b| b == 0));
        if let Some(name) = known.find(is_named) {
            let bytes = slice(file, offset, size)?;
            total += bytes.len();
            if total > file.len() {
                return Err(bad_host("its sections overlap"));
            }
            sections.push(Section { name, bytes });
        }
    }
    Ok(sections)
}

/// Reads the section table alone: a library's symbols and relocations can take far longer.
fn elf_sections(file: &[u8]) -> Result<Vec<Section<'_>>, Error> {
    let header = Elf::parse_header(file).map_err(bad_host)?;
    if header.container().map_err(bad_host)? != Width::Big || header.e_shoff == 0 {
        return Ok(Vec::new());
    }
    let context = Ctx::new(Width::Big, Endian::Little);
    let table =
        SectionHeader::parse(file, header.e_shoff as usize, header.e_shnum.into(), context).map_err(bad_host)?;
    let names_index = match u32::from(header.e_shstrndx) {
        section_header::SHN_XINDEX => table.first().map_or(0, |first| first.sh_link),
        index => index,
    };
    let names = table.get(names_index as usize).ok_or_else(|| bad_host("it has no section names"))?;
    let names = slice(file, names.sh_offset, names.sh_size)?;
    let stored = table.iter().filter(|section| section.sh_type != section_header::SHT_NOBITS);
    collect_sections(file, stored.filter_map(|s| Some((names.get(s.sh_name..)?, s.sh_offset, s.sh_size))))
}

fn pe_sections(file: &[u8]) -> Result<Vec<Section<'_>>, Error> {
    let signature = goblin::pe::header::DosHeader::parse(file).map_err(bad_host)?.pe_pointer;
    coff_sections(file, signature as usize + goblin::pe::header::SIZEOF_PE_MAGIC)
}

fn coff_sections(file: &[u8], mut offset: usize) -> Result<Vec<Section<'_>>, Error> {
    let header = CoffHeader::parse(file, &mut offset).map_err(bad_host)?;
    offset += usize::from(header.size_of_optional_header);
    let table = header.sections(file, &mut offset).map_err(bad_host)?;
    let rows = table.iter().filter_map(|section| {
        // An image pads its sections on disk. An object file gives no other size.
        let size = match section.virtual_size {
            0 => section.size_of_raw_data,
            size => size.min(section.size_of_raw_data),
        };
        Some((section.name().ok()?.as_bytes(), section.pointer_to_raw_data.into(), size.into()))
    });
    collect_sections(file, rows)
}

pub(crate) fn slice(file: &[u8], offset: u64, size: u64) -> Result<&[u8], Error> {
    let range = || Some(usize::try_from(offset).ok()?..usize::try_from(offset.checked_add(size)?).ok()?);
    range().and_then(|range| file.get(range)).ok_or(Error::Truncated { what: "host file" })
}

pub(crate) fn bad_host(cause: impl ToString) -> Error {
    Error::BadHost { cause: cause.to_string() }
}
