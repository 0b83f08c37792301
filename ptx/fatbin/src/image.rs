//! Tells the kinds of module image apart by their first bytes.

use crate::{Architecture, Container, Suffix, Wrapper, bytes_at};

const EM_CUDA: u16 = 190;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Wrapper,
    Container,
    /// A cubin or a host file: see [`cubin_architecture`].
    Elf,
    Pe,
    Archive,
    /// Anything else, which can only be PTX.
    Text,
}

impl Format {
    /// Looks at the first four bytes at most. No magic number holds a NUL, so C strings may be cut at theirs.
    pub fn of(start: &[u8]) -> Format {
        match bytes_at(start, 0) {
            Some(magic) if magic == Wrapper::MAGIC.to_le_bytes() => Format::Wrapper,
            Some(magic) if magic == Container::MAGIC.to_le_bytes() => Format::Container,
            Some([0x7f, b'E', b'L', b'F']) => Format::Elf,
            Some([b'!', b'<', b'a', b'r']) => Format::Archive,
            _ if start.starts_with(b"MZ") => Format::Pe,
            _ => Format::Text,
        }
    }
}

/// The GPU that a cubin is for, from the 64 bytes of its ELF header, or `None` for any other file.
pub fn cubin_architecture(elf_header: &[u8]) -> Option<Architecture> {
    if Format::of(elf_header) != Format::Elf || bytes_at(elf_header, 18) != Some(EM_CUDA.to_le_bytes()) {
        return None;
    }
    let flags: [u8; 4] = bytes_at(elf_header, 48)?;
    // CUDA 13, which writes ABI version 8, moved the number up by a byte.
    let number = if elf_header[8] < 8 { flags[0] } else { flags[1] };
    Some(Architecture { number: number.into(), suffix: Suffix::None })
}
