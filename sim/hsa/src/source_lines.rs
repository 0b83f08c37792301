//! From an instruction's address to its source lines, by the code object's DWARF.

use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use goblin::elf::Elf;

use crate::executable::Loader;

/// `file:line` for the instruction, then for each place that it was inlined at. Empty without line tables.
pub fn source_lines(loader: &Loader, pc: u64) -> Vec<String> {
    let object = loader.object_at(pc);
    object.and_then(|object| look_up(&object.file, pc - object.range().start)).unwrap_or_default()
}

fn look_up(file: &[u8], address: u64) -> Option<Vec<String>> {
    let elf = Elf::parse(file).ok()?;
    let section = |id: SectionId| {
        let header =
            elf.section_headers.iter().find(|header| elf.shdr_strtab.get_at(header.sh_name) == Some(id.name()));
        let bytes = header.and_then(|header| file.get(header.file_range()?));
        Ok::<_, ()>(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
    };
    let context = addr2line::Context::from_dwarf(Dwarf::load(section).ok()?).ok()?;
    let mut frames = context.find_frames(address).skip_all_loads().ok()?;
    let mut lines = Vec::new();
    while let Some(frame) = frames.next().ok()? {
        if let Some(addr2line::Location { file: Some(file), line: Some(line), .. }) = frame.location {
            lines.push(format!("{}:{line}", file.trim_start_matches("./")));
        }
    }
    Some(lines)
}
