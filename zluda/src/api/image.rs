//! The program's images of code, in memory or in files, and the names in them.

use std::path::Path;

use cache::Source;
use fatbin::{Container, Cubin, Format, Wrapper};

use crate::objects::module::sources;
use crate::prelude::*;

/// Reads an image whose length is in the image. Names do not depend on addresses, since they are part of cache keys.
pub fn in_memory(image: In<c_void>) -> Result<Vec<Source>> {
    let bytes = image.cast::<u8>();
    match format_of(image)? {
        Format::Wrapper => match Wrapper::parse(bytes.bytes(Wrapper::SIZE)?)? {
            Wrapper::Single { container } => Ok(vec![container_at(container, "module.ptx".into())?]),
            Wrapper::Linked { units, .. } => {
                // SAFETY: it is within the program's argument.
                let list = unsafe { In::new(units as *const u64) };
                let addresses = (0..).map_while(|index| list.at(index).optional().filter(|&address| address != 0));
                sources::link_available(
                    addresses.enumerate().map(|(index, it)| container_at(it, format!("unit{index}.ptx"))),
                )
            }
        },
        Format::Container => Ok(vec![container_at(image.address(), "module.ptx".into())?]),
        Format::Text => Ok(sources::in_text(image.cast::<c_char>().text()?.to_bytes().to_vec(), "module.ptx")),
        Format::Elf => {
            let header = bytes.bytes(Cubin::HEADER_SIZE)?;
            let size = fatbin::cubin_architecture(header).and_then(|_| Cubin::size(header).ok());
            sources::in_cubin(bytes.bytes(size.unwrap_or_default().max(header.len()))?, "module.cubin")
        }
        Format::Pe | Format::Archive => Err(sources::not_an_image()),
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
        .map_err(|error| Error::new(CUDA_ERROR_FILE_NOT_FOUND, format!("cannot read {}: {error}", path.display())))?;
    Ok((contents, Path::new(path.file_name().unwrap_or_default()).display().to_string()))
}

pub fn in_file(path: In<c_char>) -> Result<Vec<Source>> {
    let (contents, name) = read_file(path)?;
    sources::in_bytes(contents.into(), &name)
}

fn container_at(address: u64, name: String) -> Result<Source> {
    // SAFETY: it is the program's argument, or within it.
    let start = unsafe { In::new(address as *const u8) };
    let size = Container::size(start.bytes(Container::HEADER_SIZE)?)?;
    sources::unit_of(&Container::parse(start.bytes(size)?)?, name)
}

/// The name of a kernel or variable. One that is not UTF-8 names nothing.
pub fn symbol(name: &In<c_char>) -> Result<&str> {
    let name = name.text()?;
    require(!name.is_empty())?;
    name.to_str().map_err(|_| CUDA_ERROR_NOT_FOUND.into())
}
