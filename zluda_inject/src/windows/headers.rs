//! The few fields of a PE image's headers that injection needs, alike in a file and in memory.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::memory::Memory;

/// The headers that we read lie within the first page.
const SIZE: usize = 4096;

const MACHINE_I386: u16 = 0x14c;
const MACHINE_AMD64: u16 = 0x8664;
const IS_DLL: u16 = 0x2000;
const OPTIONAL_HEADER_32: u16 = 0x10b;

/// Offsets from the signature.
const MACHINE: usize = 4;
const SECTION_COUNT: usize = 6;
const OPTIONAL_HEADER_SIZE: usize = 20;
const CHARACTERISTICS: usize = 22;
const OPTIONAL_HEADER: usize = 24;

/// The tables that an image's headers point to.
#[derive(Clone, Copy)]
pub enum Table {
    Imports = 1,
    BoundImports = 11,
    ImportAddresses = 12,
    DotNet = 14,
}

/// Where a table is, from the image's base.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    pub offset: u32,
    pub size: u32,
}

pub struct Headers {
    bytes: Vec<u8>,
    signature: usize,
}

impl Headers {
    pub fn of_file(path: &Path) -> io::Result<Headers> {
        let mut bytes = Vec::new();
        File::open(path)?.take(SIZE as u64).read_to_end(&mut bytes)?;
        Headers::parse(bytes)
    }

    pub fn in_memory(memory: Memory, base: usize) -> io::Result<Headers> {
        let mut bytes = vec![0; SIZE];
        memory.read_into(base, &mut bytes)?;
        Headers::parse(bytes)
    }

    fn parse(bytes: Vec<u8>) -> io::Result<Headers> {
        let mut headers = Headers { bytes, signature: 0 };
        headers.signature = headers.at::<u32>(0x3c) as usize;
        let is_image = headers.at::<[u8; 2]>(0) == *b"MZ" && headers.field::<[u8; 4]>(0) == *b"PE\0\0";
        is_image.then_some(headers).ok_or_else(|| io::Error::other("it is not a Windows executable"))
    }

    pub fn is_x86_64(&self) -> bool {
        self.field::<u16>(MACHINE) == MACHINE_AMD64
    }

    /// A .NET program with a 32-bit header may run with 64 bits.
    pub fn is_32_bit_only(&self) -> bool {
        self.field::<u16>(MACHINE) == MACHINE_I386 && self.table(Table::DotNet).offset == 0
    }

    pub fn is_dll(&self) -> bool {
        self.field::<u16>(CHARACTERISTICS) & IS_DLL != 0
    }

    pub fn table(&self, table: Table) -> Extent {
        self.at(self.place_of(table))
    }

    /// Where the headers have the table's extent.
    pub fn place_of(&self, table: Table) -> usize {
        let first = if self.field::<u16>(OPTIONAL_HEADER) == OPTIONAL_HEADER_32 { 96 } else { 112 };
        self.signature + OPTIONAL_HEADER + first + table as usize * size_of::<Extent>()
    }

    /// Where each section is in memory, from the image's base.
    pub fn sections(&self) -> impl Iterator<Item = Range<u32>> {
        let first = OPTIONAL_HEADER + usize::from(self.field::<u16>(OPTIONAL_HEADER_SIZE));
        (0..usize::from(self.field::<u16>(SECTION_COUNT))).map(move |index| {
            let [size, start] = self.field::<[u32; 2]>(first + 40 * index + 8);
            start..start.saturating_add(size)
        })
    }

    fn field<T: Pod>(&self, offset: usize) -> T {
        self.at(self.signature + offset)
    }

    /// Zero, past the end.
    fn at<T: Pod>(&self, offset: usize) -> T {
        self.bytes.get(offset..offset + size_of::<T>()).map_or_else(T::zeroed, bytemuck::pod_read_unaligned)
    }
}
