//! A unit's text and header, and the collecting of diagnostics against it.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use ptx_parser::ast::Item;
use ptx_parser::{MAX_ERRORS, SyntaxError};
use rustc_hash::FxHashMap;

use crate::{Diagnostic, Error, Kind, Location, Unit};

/// That of CUDA 13.5, which the driver reports as its version.
const NEWEST_VERSION: (u32, u32) = (9, 5);
/// The first version of PTX that has each generation of targets.
#[rustfmt::skip]
const FIRST_VERSIONS: [(u32, (u32, u32)); 11] = [
    (20, (2, 0)), (30, (3, 0)), (50, (4, 0)), (60, (5, 0)), (70, (6, 0)), (75, (6, 3)),
    (80, (7, 0)), (86, (7, 1)), (89, (7, 8)), (100, (8, 6)), (120, (8, 7)),
];
/// How many bytes of a long line are shown on each side of an error.
const EXCERPT: usize = 100;

pub struct Source<'a> {
    pub unit: Unit<'a>,
    /// Whether this is one of our own units of support routines.
    pub is_runtime: bool,
    pub version: (u32, u32),
    pub target: u32,
    pub address_size: u64,
    /// What `.file` declares.
    pub files: FxHashMap<u64, &'a str>,
    line_starts: OnceLock<Vec<u32>>,
}

/// An error at a byte offset, before it is given its line.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub kind: Kind,
    pub at: usize,
    pub message: String,
}

impl Flaw {
    pub fn invalid(at: usize, message: impl Into<String>) -> Self {
        Self { kind: Kind::Invalid, at, message: message.into() }
    }
}

impl From<SyntaxError> for Flaw {
    fn from(error: SyntaxError) -> Self {
        Self::invalid(error.at, error.message)
    }
}

impl<'a> Source<'a> {
    pub fn new(unit: Unit<'a>, is_runtime: bool) -> Self {
        Self {
            unit,
            is_runtime,
            version: (0, 0),
            target: 0,
            address_size: 64,
            files: FxHashMap::default(),
            line_starts: OnceLock::new(),
        }
    }

    /// Notes what a header directive says.
    pub fn read_header(&mut self, item: &Item<'a>) -> Result<(), Flaw> {
        match *item {
            Item::Version { at, number } => {
                let parts =
                    number.split_once('.').and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
                self.version = parts.ok_or_else(|| Flaw::invalid(at, "a version is two numbers, as in 8.5"))?;
                if self.version > NEWEST_VERSION {
                    let (major, minor) = NEWEST_VERSION;
                    let message = format!(
                        "PTX {number} is newer than {major}.{minor}, the newest known; build with an older CUDA toolkit"
                    );
                    return Err(Flaw { kind: Kind::Version, at, message });
                }
            }
            Item::Target { at, ref words } => {
                let number = |word: &str| {
                    word.strip_prefix("sm_")
                        .or(word.strip_prefix("compute_"))?
                        .trim_end_matches(['a', 'f'])
                        .parse()
                        .ok()
                };
                let known = |word: &&str| {
                    number(word).is_some()
                        || matches!(*word, "debug" | "map_f64_to_f32" | "texmode_unified" | "texmode_independent")
                };
                self.target = words.iter().find_map(|word| number(word)).unwrap_or(self.target.max(1));
                if let Some(word) = words.iter().find(|word| !known(word)) {
                    return Err(Flaw::invalid(at, format!("`{word}` is not a target")));
                }
                if let Some((_, (major, minor))) =
                    FIRST_VERSIONS.iter().rfind(|(target, first)| *target <= self.target && *first > self.version)
                {
                    return Err(Flaw::invalid(at, format!("sm_{} needs PTX {major}.{minor} or newer", self.target)));
                }
            }
            Item::AddressSize { bits: bits @ (32 | 64), .. } => self.address_size = bits,
            Item::AddressSize { at, .. } => {
                return Err(Flaw::invalid(at, "the address size is 32 or 64"));
            }
            Item::File { index, name } => drop(self.files.insert(index, name)),
            Item::Alias { .. } | Item::Variables(_) | Item::Function(_) => {}
        }
        Ok(())
    }

    /// The number of the line that holds an offset, and where that line starts.
    pub fn line(&self, at: usize) -> (u32, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let text = self.unit.text.as_bytes();
            let breaks = memchr::memchr2_iter(b'\r', b'\n', text).filter(|at| !text[*at..].starts_with(b"\r\n"));
            let after_breaks = breaks.map(|at| at as u32 + 1);
            let first = if self.unit.text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
            [first as u32].into_iter().chain(after_breaks).collect()
        });
        let number = starts.partition_point(|start| *start as usize <= at).max(1);
        (number as u32, (starts[number - 1] as usize).min(at))
    }

    pub fn diagnose(&self, flaw: Flaw) -> Diagnostic {
        let text = self.unit.text;
        let at = text.floor_char_boundary(flaw.at);
        let (line, line_start) = self.line(at);
        let start = text.ceil_char_boundary(line_start.max(at.saturating_sub(EXCERPT)));
        let before = &text[start..at];
        let after = text[at..text.floor_char_boundary(at + EXCERPT)].split(['\r', '\n']).next().unwrap_or_default();
        let excerpt = format!("{}{}", before.trim_start(), after.trim_end());
        let location = Location {
            file: self.unit.name.to_owned(),
            line,
            column: (start - line_start + before.chars().count() + 1) as u32,
            excerpt: excerpt.replace(char::is_control, " "),
            caret: before.trim_start().chars().count() as u32,
        };
        Diagnostic { kind: flaw.kind, message: flaw.message, location: Some(location) }
    }
}

/// The diagnostics of one call: up to [`MAX_ERRORS`] of each kind.
#[derive(Default)]
pub struct Report {
    by_kind: BTreeMap<Kind, Vec<Diagnostic>>,
}

impl Report {
    pub fn add(&mut self, source: &Source, flaw: Flaw) {
        let diagnostics = self.by_kind.entry(flaw.kind).or_default();
        if diagnostics.len() < MAX_ERRORS {
            diagnostics.push(source.diagnose(flaw));
        }
    }

    /// Drops the diagnostics of a kind that does not concern the caller.
    pub fn ignore(&mut self, kind: Kind) {
        self.by_kind.remove(&kind);
    }

    /// Fails if anything was reported.
    pub fn finish(self) -> Result<(), Error> {
        let mut diagnostics: Vec<_> = self.by_kind.into_values().flatten().collect();
        diagnostics.sort_by_cached_key(|diagnostic| {
            diagnostic.location.as_ref().map(|at| (at.file.clone(), at.line, at.column))
        });
        if diagnostics.is_empty() { Ok(()) } else { Err(Error { diagnostics }) }
    }

    /// The same, but what is valid and unsupported is only warned of.
    pub fn finish_leniently(mut self) -> Result<Vec<Diagnostic>, Error> {
        let unsupported = self.by_kind.remove(&Kind::Unsupported).unwrap_or_default();
        self.finish()?;
        Ok(unsupported.into_iter().map(|diagnostic| Diagnostic { kind: Kind::Warning, ..diagnostic }).collect())
    }
}
