//! From the bytes of an image to the units of PTX in it.

use std::borrow::Cow;

use fatbin::{Container, Format};
use sources::{Source, decode_text, units_in_cubin};

use crate::gpu::{capability, driver};
use crate::prelude::*;

/// The linker's output is its input: text in which this starts each unit, followed by the unit's name.
const UNIT_MARK: &str = "\n//// zluda link unit: ";

/// Reads an image whose length is known: PTX, a fatbin, or an object file or archive with fatbins in it.
pub fn in_bytes(image: Cow<[u8]>, name: &str) -> Result<Vec<Source>> {
    match Format::of(&image) {
        Format::Text => Ok(in_text(decode_text(image), name)),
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

/// The image that [`in_bytes`] reads back as these units.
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

pub fn in_text(bytes: Vec<u8>, name: &str) -> Vec<Source> {
    let whole = Source::new(name, bytes);
    let Some(packed) = whole.text.strip_prefix(UNIT_MARK) else { return vec![whole] };
    let units = packed.split(UNIT_MARK).map(|unit| unit.split_once('\n').unwrap_or((unit, "")));
    units.map(|(name, text)| Source { name: name.into(), text: text.into() }).collect()
}

pub fn unit_of(container: &Container, name: String) -> Result<Source> {
    let entry = capability::admitted(container, driver::get()?.capability)?;
    Ok(Source::new(name, entry.unpack()?.into_owned()))
}

/// The units that have PTX. NVIDIA's own libraries are linked in without any, and most programs use nothing of them;
/// a program that does gets the name of what is missing.
pub fn link_available(units: impl Iterator<Item = Result<Source>>) -> Result<Vec<Source>> {
    let lacks_ptx = |unit: &Result<Source>| unit.as_ref().is_err_and(|it| it.code() == CUDA_ERROR_NO_BINARY_FOR_GPU);
    let (without, with): (Vec<_>, Vec<_>) = units.partition(lacks_ptx);
    if with.is_empty() { without } else { with }.into_iter().collect()
}

pub fn in_cubin(image: &[u8], name: &str) -> Result<Vec<Source>> {
    let architecture = fatbin::cubin_architecture(image).ok_or_else(not_an_image)?;
    units_in_cubin(name, image, architecture).map_err(|error| match super::beside::advice(architecture.number) {
        Some(remedy) => Error::new(CUDA_ERROR_NO_BINARY_FOR_GPU, format!("{}; {remedy}", error.cause())),
        None => error.into(),
    })
}

pub fn not_an_image() -> Error {
    Error::quiet(CUDA_ERROR_INVALID_IMAGE, "the image is neither PTX nor a fatbin")
}
