//! Adding DLLs to a suspended process, ahead of its own imports.
//!
//! The loader binds a program's imports before it runs any code that we could inject. So the program's headers are
//! pointed at a new table of imports, in a block that also tells the redirector what was done:
//!
//! | Part | Holds |
//! | --- | --- |
//! | [`Note`] | A mark, and what the headers said before |
//! | Names | The DLLs' paths, each ended by a NUL |
//! | Thunks | For each DLL, a list with ordinal 1, and the list in which the loader answers |
//! | Descriptors | Ours, then the program's, then a null one |

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle};

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use windows_sys::Win32::System::SystemServices::IMAGE_ORDINAL_FLAG64;
use windows_sys::Win32::System::Threading::{IsWow64Process, QueueUserAPC};

use super::headers::{Extent, Headers, Table};
use super::memory::Memory;
use super::{Obstacle, check};

const MARK: [u8; 16] = *b"zluda imports 1\0";
const CHANGED_TABLES: [Table; 3] = [Table::Imports, Table::BoundImports, Table::ImportAddresses];
/// Real programs import from a few hundred DLLs at most.
const MAX_IMPORTS: usize = 1 << 16;
/// In the flags of .NET's header, at this offset: the image has no machine code.
const IS_IL_ONLY: u32 = 1;
const DOT_NET_FLAGS: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Note {
    mark: [u8; 16],
    before: [Extent; CHANGED_TABLES.len()],
    names_size: u64,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Descriptor {
    lookups: u32,
    binding: [u32; 2],
    name: u32,
    addresses: u32,
}

/// The image of a process's program.
struct Image<'a> {
    memory: Memory<'a>,
    base: usize,
    headers: Headers,
}

/// Has a process that has not run yet load these DLLs first. Their paths are ASCII.
pub fn add(process: BorrowedHandle, thread: BorrowedHandle, paths: &[String]) -> Result<(), Obstacle> {
    let mut is_32_bit = 0;
    // SAFETY: the handle is open, and the output is valid.
    check(unsafe { IsWow64Process(process.as_raw_handle(), &mut is_32_bit) })
        .map_err(Obstacle::during("asking for its kind"))?;
    if is_32_bit != 0 {
        return Err(Obstacle::Is32Bit);
    }
    let image = Image::of(Memory(process)).map_err(Obstacle::during("reading its headers"))?;
    let is_il_only = image.is_il_only();
    if !is_il_only && !image.headers.is_x86_64() {
        return Err(Obstacle::Foreign);
    }
    let block = image.write_block(paths).map_err(Obstacle::during("writing to its memory"))?;
    if is_il_only {
        // The loader ignores such a program's imports, and it cannot ask for a DLL before its first thread runs.
        queue_loads(thread, &block.names).map_err(Obstacle::during("queueing work for its thread"))
    } else {
        image.point_to(block.descriptors).map_err(Obstacle::during("changing its imports"))
    }
}

/// The paths that were added to this process. Its headers are put back as they were, for programs that read them.
pub fn take_own() -> Option<Vec<String>> {
    let image = Image::of(Memory::own()).ok()?;
    let note_at = |block| image.memory.read::<Note>(block).ok().filter(|note| note.mark == MARK);
    let notes: Vec<_> = image.memory.allocations_near(image.base).filter_map(|it| Some((it, note_at(it)?))).collect();
    // A launcher under a launcher adds a second block, which lies higher, and whose libraries were loaded first.
    let ((_, first), (block, last)) = (notes.first()?, notes.last()?);
    for (table, extent) in CHANGED_TABLES.into_iter().zip(first.before) {
        image.set(table, extent).ok()?;
    }
    let mut names = vec![0; last.names_size as usize];
    image.memory.read_into(block + size_of::<Note>(), &mut names).ok()?;
    Some(str::from_utf8(&names).ok()?.split_terminator('\0').map(Into::into).collect())
}

struct Block {
    /// The address of each path.
    names: Vec<usize>,
    descriptors: Extent,
}

impl<'a> Image<'a> {
    fn of(memory: Memory<'a>) -> io::Result<Self> {
        let base = memory.image_base()?;
        Ok(Image { memory, base, headers: Headers::in_memory(memory, base)? })
    }

    fn is_il_only(&self) -> bool {
        let header = self.headers.table(Table::DotNet).offset as usize;
        header != 0
            && self.memory.read::<u32>(self.base + header + DOT_NET_FLAGS).is_ok_and(|flags| flags & IS_IL_ONLY != 0)
    }

    fn descriptors(&self) -> io::Result<Vec<Descriptor>> {
        let first = self.headers.table(Table::Imports).offset as usize;
        let count = if first == 0 { 0 } else { MAX_IMPORTS };
        let all =
            (0..count).map(|index| self.memory.read::<Descriptor>(self.base + first + index * size_of::<Descriptor>()));
        all.take_while(|read| !read.as_ref().is_ok_and(|it| it.name == 0 || it.addresses == 0)).collect()
    }

    fn write_block(&self, paths: &[String]) -> io::Result<Block> {
        let names: Vec<u8> = paths.iter().flat_map(|path| path.bytes().chain([0])).collect();
        let before = CHANGED_TABLES.map(|table| self.headers.table(table));
        let mut bytes = [bytes_of(&Note { mark: MARK, before, names_size: names.len() as u64 }), &names].concat();
        bytes.resize(bytes.len().next_multiple_of(size_of::<u64>()), 0);

        let (theirs, list) = (self.descriptors()?, [IMAGE_ORDINAL_FLAG64 | 1, 0]);
        let table_size = (paths.len() + theirs.len() + 1) * size_of::<Descriptor>();
        let size = bytes.len() + paths.len() * 2 * size_of_val(&list) + table_size;
        let start = self.memory.allocate_near(self.base, size)?;
        let from_base = |offset: usize| (start + offset - self.base) as u32;

        let (mut ours, mut name) = (Vec::new(), size_of::<Note>());
        for path in paths {
            let (lookups, addresses) = (from_base(bytes.len()), from_base(bytes.len() + size_of_val(&list)));
            ours.push(Descriptor { lookups, addresses, name: from_base(name), ..Descriptor::default() });
            bytes.extend(cast_slice(&[list, list]));
            name += path.len() + 1;
        }
        let descriptors = Extent { offset: from_base(bytes.len()), size: table_size as u32 };
        bytes.extend(cast_slice(&[ours.as_slice(), &theirs, &[Descriptor::default()]].concat()));
        // SAFETY: the block is new.
        unsafe { self.memory.write(start, &bytes) }?;
        Ok(Block { names: ours.iter().map(|it| self.base + it.name as usize).collect(), descriptors })
    }

    fn point_to(&self, descriptors: Extent) -> io::Result<()> {
        // Without this table the loader makes writable the section of the imports, which ours are in none of.
        if self.headers.table(Table::ImportAddresses).offset == 0 {
            let imports = self.headers.table(Table::Imports).offset;
            if let Some(section) = self.headers.sections().find(|section| section.contains(&imports)) {
                self.set(Table::ImportAddresses, Extent { offset: section.start, size: section.len() as u32 })?;
            }
        }
        self.set(Table::BoundImports, Extent::default())?;
        self.set(Table::Imports, descriptors)
    }

    fn set(&self, table: Table, extent: Extent) -> io::Result<()> {
        // SAFETY: headers hold no code, and are not Rust's.
        unsafe { self.memory.write(self.base + self.headers.place_of(table), bytes_of(&extent)) }
    }
}

/// The system's libraries are at the same addresses in every process.
fn queue_loads(thread: BorrowedHandle, names: &[usize]) -> io::Result<()> {
    let kernel = platform::resident_library("kernel32.dll").ok_or(io::ErrorKind::NotFound)?;
    // SAFETY: `LoadLibraryA` takes one pointer, as a queued call does, and the handle is open.
    unsafe {
        let load = *kernel.get::<unsafe extern "system" fn(usize)>("LoadLibraryA").map_err(io::Error::other)?;
        names.iter().try_for_each(|&name| check(QueueUserAPC(Some(load), thread.as_raw_handle(), name) as i32))
    }
}
