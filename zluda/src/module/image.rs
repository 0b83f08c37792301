//! From an image, in memory or in a file, to the units of PTX in it.

use std::borrow::Cow;
use std::path::Path;

use cache::Source;
use fatbin::{Container, Cubin, Format, Wrapper};

use crate::driver;
use crate::prelude::*;

/// The linker's output is its input: text in which this starts each unit, followed by the unit's name.
const UNIT_MARK: &str = "\n//// zluda link unit: ";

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
                link_available(addresses.enumerate().map(|(index, it)| container_at(it, format!("unit{index}.ptx"))))
            }
        },
        Format::Container => Ok(vec![container_at(image.address(), "module.ptx".into())?]),
        Format::Text => Ok(text(image.cast::<c_char>().text()?.to_bytes().to_vec(), "module.ptx")),
        Format::Elf => {
            let header = bytes.bytes(Cubin::HEADER_SIZE)?;
            let size = fatbin::cubin_architecture(header).and_then(|_| Cubin::size(header).ok());
            in_cubin(bytes.bytes(size.unwrap_or_default().max(header.len()))?, "module.cubin")
        }
        Format::Pe | Format::Archive => Err(not_an_image()),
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
    in_bytes(contents.into(), &name)
}

/// Reads an image whose length is known: PTX, a fatbin, or an object file or archive with fatbins in it.
pub fn in_bytes(image: Cow<[u8]>, name: &str) -> Result<Vec<Source>> {
    match Format::of(&image) {
        Format::Text => Ok(text(cache::decode_text(image), name)),
        Format::Container => Ok(vec![unit_of(&Container::parse(&image)?, name.into())?]),
        Format::Wrapper => Err(not_an_image()),
        Format::Elf | Format::Pe | Format::Archive => {
            let found = fatbin::scan(&image).map(|host| host.containers).unwrap_or_default();
            if found.is_empty() {
                return in_cubin(&image, name);
            }
            link_available(
                found.iter().enumerate().map(|(index, it)| unit_of(&it.container, format!("{name}#{index}"))),
            )
        }
    }
}

/// The image that [`in_memory`] and [`in_bytes`] read back as these units.
pub fn pack(units: &[Source]) -> Vec<u8> {
    let mut image = String::new();
    for unit in units {
        image.extend([UNIT_MARK, &unit.name.replace('\n', " "), "\n", &unit.text]);
    }
    image.push('\0');
    image.into_bytes()
}

pub fn is_packed(image: &[u8]) -> bool {
    image.starts_with(UNIT_MARK.as_bytes())
}

fn text(bytes: Vec<u8>, name: &str) -> Vec<Source> {
    let whole = Source::new(name, bytes);
    let Some(packed) = whole.text.strip_prefix(UNIT_MARK) else { return vec![whole] };
    let units = packed.split(UNIT_MARK).map(|unit| unit.split_once('\n').unwrap_or((unit, "")));
    units.map(|(name, text)| Source { name: name.into(), text: text.into() }).collect()
}

fn container_at(address: u64, name: String) -> Result<Source> {
    // SAFETY: it is the program's argument, or within it.
    let start = unsafe { In::new(address as *const u8) };
    let size = Container::size(start.bytes(Container::HEADER_SIZE)?)?;
    unit_of(&Container::parse(start.bytes(size)?)?, name)
}

fn unit_of(container: &Container, name: String) -> Result<Source> {
    let entry = container.choose_ptx(driver::get()?.capability.architecture())?;
    Ok(Source::new(name, entry.unpack()?.into_owned()))
}

/// The units that have PTX. NVIDIA's own libraries are linked in without any, and most programs use nothing of them;
/// a program that does gets the name of what is missing.
fn link_available(units: impl Iterator<Item = Result<Source>>) -> Result<Vec<Source>> {
    let lacks_ptx = |unit: &Result<Source>| unit.as_ref().is_err_and(|it| it.code() == CUDA_ERROR_NO_BINARY_FOR_GPU);
    let (without, with): (Vec<_>, Vec<_>) = units.partition(lacks_ptx);
    if with.is_empty() { without } else { with }.into_iter().collect()
}

fn in_cubin(image: &[u8], name: &str) -> Result<Vec<Source>> {
    let architecture = fatbin::cubin_architecture(image).ok_or_else(not_an_image)?;
    Ok(cache::units_in_cubin(name, image, architecture)?)
}

fn not_an_image() -> Error {
    Error::new(CUDA_ERROR_INVALID_IMAGE, "the image is neither PTX nor a fatbin")
}
