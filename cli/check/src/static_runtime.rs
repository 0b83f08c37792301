//! The functions that a program calls in a CUDA runtime that is linked into it.
//!
//! Such a runtime comes whole, so its symbols tell nothing. What counts is a call to one. A stripped file shows none.

use std::collections::{BTreeSet, HashMap};

use goblin::elf::{Elf, SectionHeader};

/// `call` and `jmp` with a distance of 32 bits from the instruction's end.
const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const INSTRUCTION_SIZE: u64 = 5;

pub fn called_functions(file: &[u8]) -> BTreeSet<String> {
    let Ok(elf) = Elf::parse(file) else { return BTreeSet::new() };
    let is_of_runtime =
        |name: &&str| name.strip_prefix("cuda").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let defined = elf.syms.iter().filter(|symbol| symbol.is_function() && symbol.st_shndx != 0);
    let functions: HashMap<u64, &str> = defined
        .filter_map(|symbol| Some((symbol.st_value, elf.strtab.get_at(symbol.st_name).filter(is_of_runtime)?)))
        .collect();
    if functions.is_empty() {
        return BTreeSet::new();
    }
    let code = elf.section_headers.iter().filter(|section| section.is_executable());
    let targets = code.flat_map(|section| call_targets(file, section));
    targets.filter_map(|address| functions.get(&address)).map(|name| name.to_string()).collect()
}

/// Bytes that only look like a call hardly ever lead to the very start of one of the functions.
fn call_targets<'a>(file: &'a [u8], section: &'a SectionHeader) -> impl Iterator<Item = u64> {
    let code = section.file_range().and_then(|range| file.get(range)).unwrap_or_default();
    memchr::memchr2_iter(CALL, JUMP, code).filter_map(move |at| {
        let distance = i32::from_le_bytes(*code[at + 1..].first_chunk()?);
        Some(section.sh_addr.wrapping_add(at as u64 + INSTRUCTION_SIZE).wrapping_add_signed(distance.into()))
    })
}
