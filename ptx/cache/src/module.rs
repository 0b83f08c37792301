//! A module's text, with what the index found in it.

use sources::Source;

use crate::key::Key;

/// Whether units are small enough to be checked when they are loaded, as NVIDIA's driver checks all.
pub fn are_small(units: &[Source]) -> bool {
    const LIMIT: usize = 256 << 10;
    units.iter().map(|unit| unit.text.len()).sum::<usize>() < LIMIT
}

/// The key of the units' text. Their names change no code.
pub(crate) fn key_of(sources: &[Source]) -> Key {
    Key::of(&sources.iter().map(|source| &source.text).collect::<Vec<_>>())
}

pub(crate) fn names(sources: &[Source]) -> Vec<String> {
    sources.iter().map(|source| source.name.clone()).collect()
}

pub(crate) fn units(sources: &[Source]) -> Vec<ptx::Unit<'_>> {
    sources.iter().map(Source::as_unit).collect()
}

/// Units of PTX, linked together and indexed.
#[derive(Debug)]
pub struct Module {
    pub(crate) sources: Vec<Source>,
    /// Of the text.
    pub(crate) key: Key,
    pub(crate) info: ptx::ModuleInfo,
}

impl Module {
    #[inline]
    pub fn info(&self) -> &ptx::ModuleInfo {
        &self.info
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// A key of the text and the names.
    pub(crate) fn named_key(&self) -> Key {
        Key::of(&(self.key, names(&self.sources)))
    }

    /// One kernel as the LLVM IR that is given to comgr.
    pub fn llvm(&self, kernel: &str, options: &ptx::Options) -> Result<ptx::Compiled, ptx::Error> {
        ptx::compile(&units(&self.sources), kernel, options)
    }

    /// An error that belongs to a kernel as a whole, placed at the line that declares it.
    pub(crate) fn error_at_kernel(&self, kernel: &str, message: String) -> ptx::Error {
        let location = self.sources.iter().find_map(|source| {
            let (index, text) = source.text.lines().enumerate().find(|(_, line)| declares(line, kernel))?;
            let excerpt = text.chars().take(160).collect();
            Some(ptx::Location { file: source.name.clone(), line: index as u32 + 1, column: 1, excerpt, caret: 0 })
        });
        ptx::Diagnostic { kind: ptx::Kind::Internal, message, location }.into()
    }
}

fn declares(line: &str, kernel: &str) -> bool {
    line.split_once(".entry")
        .is_some_and(|(_, rest)| rest.trim_start().split([' ', '\t', '(', '{']).next() == Some(kernel))
}
