//! The modules in a file that a user names: PTX, a fatbin, or a program, library or archive that holds fatbins.

use std::borrow::Cow;

use fatbin::{Architecture, Cubin, Format, Found, Kind, NoPtx};

use crate::Source;

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    #[error(transparent)]
    Damaged(#[from] fatbin::Error),
    #[error(transparent)]
    NoPtx(#[from] NoPtx),
}

/// Each module's units of PTX, chosen for `architecture` as the driver chooses them, or why it has none.
/// A module is unpacked only when the iterator reaches it.
pub fn modules_in_file<'a>(
    name: &'a str,
    file: &'a [u8],
    architecture: u32,
) -> Box<dyn Iterator<Item = Result<Vec<Source>, FileError>> + 'a> {
    let only = |module| Box::new(std::iter::once(module));
    if let Some(architecture) = fatbin::cubin_architecture(file) {
        return only(units_in_cubin(name, file, architecture).map_err(Into::into));
    }
    let containers = match fatbin::scan(file) {
        Err(error) => return only(Err(error.into())),
        Ok(host) if host.containers.is_empty() && Format::of(file) == Format::Text => {
            return only(Ok(vec![Source::new(name, decode_text(file.into()))]));
        }
        Ok(host) => host.containers,
    };

    let numbered = containers.into_iter().zip(1..);
    let (relocatable, whole): (Vec<_>, Vec<_>) = numbered.partition(|(found, _)| found.is_relocatable());
    // What the device link made of the relocatable units holds no PTX, and the units stand for it.
    let is_link_result = |found: &Found| !relocatable.is_empty() && found.container.choose_ptx(architecture).is_err();
    let mut modules: Vec<_> =
        whole.into_iter().filter(|(found, _)| !is_link_result(found)).map(|unit| vec![unit]).collect();
    modules.extend((!relocatable.is_empty()).then_some(relocatable));
    Box::new(modules.into_iter().map(move |units| unpack(name, &units, architecture)))
}

/// The PTX that a cubin carries if it was built with `-lineinfo` or `-G`.
pub fn units_in_cubin(name: &str, cubin: &[u8], built_for: Architecture) -> Result<Vec<Source>, NoPtx> {
    let texts = Cubin::parse(cubin).and_then(|cubin| cubin.ptx()).unwrap_or_default();
    if texts.is_empty() {
        return Err(NoPtx { found: vec![(Kind::Cubin, built_for)] });
    }
    Ok(texts.into_iter().zip(1..).map(|(text, number)| Source::new(format!("{name}#{number}"), text)).collect())
}

/// A unit without PTX, like those of NVIDIA's device runtime, matters only if the others turn out to need it.
fn unpack(name: &str, units: &[(Found, usize)], architecture: u32) -> Result<Vec<Source>, FileError> {
    let (mut sources, mut missing) = (Vec::new(), None);
    for (found, number) in units {
        match found.container.choose_ptx(architecture) {
            Ok(entry) => sources.push(Source::new(format!("{name}#{number}"), entry.unpack()?.into_owned())),
            Err(error) => missing = missing.or(Some(error)),
        }
    }
    match missing {
        Some(error) if sources.is_empty() => Err(error.into()),
        _ => Ok(sources),
    }
}

/// Windows' editors and shells save UTF-16, with a byte-order mark. Text saved from memory ends at its first NUL.
pub fn decode_text(file: Cow<[u8]>) -> Vec<u8> {
    let mut text = match encoding_rs::Encoding::for_bom(&file) {
        Some((encoding, _)) => encoding.decode_with_bom_removal(&file).0.into_owned().into_bytes(),
        None => file.into_owned(),
    };
    text.truncate(memchr::memchr(0, &text).unwrap_or(text.len()));
    text
}
