//! The walk from a pointer to an image, for callers who have no length. Each kind of image states its own.

use goblin::container::{Ctx, Endian};
use goblin::elf::section_header::{SHT_LOOS, SHT_NOBITS, SHT_NULL};
use goblin::elf::{Elf, SectionHeader};

use crate::host::bad_host;
use crate::{Container, Error, Format, MAX_UNPACKED_SIZE, Wrapper, bytes_at};

const ELF_HEADER_SIZE: usize = 64;

/// What lies at an address that a program gives as a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InMemory<'a> {
    /// A C string, which the caller reads.
    Text,
    Container(&'a [u8]),
    /// Separately compiled code: the container that the device link made, and those that it was made from.
    Linked {
        main: Option<&'a [u8]>,
        units: Vec<&'a [u8]>,
    },
    Elf(&'a [u8]),
    /// A kind of file that states no length.
    Other,
}

impl<'a> InMemory<'a> {
    /// `memory` gives the bytes at an address. It is never asked for null, or for more than the image has stated.
    pub fn at(address: u64, memory: impl Fn(u64, usize) -> &'a [u8]) -> Result<Self, Error> {
        let read = |address, size| Some(address).filter(|&it| it != 0).map(|it| memory(it, size)).ok_or(NULL);
        let container = |address| read(address, Container::size(read(address, Container::HEADER_SIZE)?)?);
        // Text can be shorter than a magic number.
        let mut start = read(address, 1)?;
        while start.len() < 4 && !start.ends_with(&[0]) {
            start = memory(address, start.len() + 1);
        }
        Ok(match Format::of(start) {
            Format::Wrapper => match Wrapper::parse(memory(address, Wrapper::SIZE))? {
                Wrapper::Single { container: address } => Self::Container(container(address)?),
                Wrapper::Linked { linked, units } => {
                    let entry = |index: u64| bytes_at(memory(units + 8 * index, 8), 0).map(u64::from_le_bytes);
                    let listed = (0..).take_while(|_| units != 0).map_while(entry).take_while(|&address| address != 0);
                    Self::Linked {
                        main: container(linked).ok(),
                        units: listed.map(container).collect::<Result<_, _>>()?,
                    }
                }
            },
            Format::Container => Self::Container(container(address)?),
            Format::Elf => Self::Elf(memory(address, elf_size(|size| memory(address, size))?)),
            Format::Text => Self::Text,
            Format::Pe | Format::Archive => Self::Other,
        })
    }
}

const NULL: Error = Error::Truncated { what: "image" };

/// The end of the last table or section. `start` gives as many of the file's first bytes as are known to exist.
fn elf_size<'a>(start: impl Fn(usize) -> &'a [u8]) -> Result<usize, Error> {
    let bounded =
        |end: u64| if end > MAX_UNPACKED_SIZE { Err(Error::BadHeader { what: "ELF file" }) } else { Ok(end as usize) };
    let header = Elf::parse_header(start(ELF_HEADER_SIZE)).map_err(bad_host)?;
    let end = |offset: u64, count: u16, size: u16| offset.saturating_add(u64::from(count) * u64::from(size));
    let sections_end = end(header.e_shoff, header.e_shnum, header.e_shentsize);
    let tables = sections_end.max(end(header.e_phoff, header.e_phnum, header.e_phentsize)).max(ELF_HEADER_SIZE as u64);
    let context = Ctx::new(header.container().map_err(bad_host)?, Endian::Little);
    let sections =
        SectionHeader::parse(start(bounded(tables)?), header.e_shoff as usize, header.e_shnum.into(), context);
    // NVIDIA's own kinds of section may state a size that is not in the file.
    let is_stored = |it: &SectionHeader| ![SHT_NULL, SHT_NOBITS].contains(&it.sh_type) && it.sh_type < SHT_LOOS;
    let stored = sections.map_err(bad_host)?.into_iter().filter(is_stored);
    bounded(stored.map(|section| section.sh_offset.saturating_add(section.sh_size)).fold(tables, u64::max))
}
