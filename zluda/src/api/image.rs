//! The program's images of code, in memory or in files, and the names in them.

use std::path::Path;

use cache::Source;
use fatbin::{Container, Format, InMemory};

use crate::objects::module::sources;
use crate::prelude::*;

/// Reads an image whose length is in the image. Names do not depend on addresses, since they are part of cache keys.
pub fn in_memory(image: In<c_void>) -> Result<Vec<Source>> {
    // Of another ELF file, only the header is read.
    if format_of(image)? == Format::Elf && fatbin::cubin_architecture(image.cast::<u8>().bytes(64)?).is_none() {
        return Err(sources::not_an_image());
    }
    // SAFETY: the walk asks only for the parts of the program's image.
    let memory = |address, size| unsafe { std::slice::from_raw_parts(address as *const u8, size) };
    let unit = |container, name| sources::unit_of(&Container::parse(container)?, name);
    match InMemory::at(image.address(), memory)? {
        InMemory::Container(container) => Ok(vec![unit(container, "module.ptx".into())?]),
        InMemory::Linked { units, .. } => sources::link_available(
            units.into_iter().enumerate().map(|(index, it)| unit(it, format!("unit{index}.ptx"))),
        ),
        InMemory::Text => Ok(sources::in_text(image.cast::<c_char>().text()?.to_bytes().to_vec(), "module.ptx")),
        InMemory::Elf(cubin) => sources::in_cubin(cubin, "module.cubin"),
        InMemory::Other => Err(sources::not_an_image()),
    }
}

pub fn format_of(image: In<c_void>) -> Result<Format> {
    image.check()?;
    // Text can be shorter than a magic number.
    let start: Vec<u8> =
        (0..4).map_while(|index| image.cast().at(index).optional().filter(|&byte| byte != 0)).collect();
    Ok(Format::of(&start))
}

/// A file's contents, and its name without its folder.
pub fn read_file(path: In<c_char>) -> Result<(Vec<u8>, String)> {
    let path = platform::path(path.text()?);
    let contents = std::fs::read(&path)
        .map_err(|error| Error::quiet(CUDA_ERROR_FILE_NOT_FOUND, format!("cannot read {}: {error}", path.display())))?;
    Ok((contents, Path::new(path.file_name().unwrap_or_default()).display().to_string()))
}

pub fn in_file(path: In<c_char>) -> Result<Vec<Source>> {
    let (contents, name) = read_file(path)?;
    sources::in_bytes(contents.into(), &name)
}

/// The name of a kernel or variable. One that is not UTF-8 names nothing.
pub fn symbol(name: &In<c_char>) -> Result<&str> {
    let name = name.text()?;
    require(!name.is_empty())?;
    name.to_str().map_err(|_| CUDA_ERROR_NOT_FOUND.into())
}
