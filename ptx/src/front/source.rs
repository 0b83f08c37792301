//! A unit's text and header, and places in it as lines and columns.

use std::sync::OnceLock;

use parser::ast::Item;
use rustc_hash::FxHashMap;

use super::flaw::Flaw;
use crate::{Diagnostic, Kind, Location, Unit};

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
    /// Whether it has `.pragma "zluda_may_flush"`, and so leaves the denormal mode to the other units.
    pub may_flush: bool,
    /// What `.file` declares.
    pub files: FxHashMap<u64, &'a str>,
    line_starts: OnceLock<Vec<u32>>,
}

impl<'a> Source<'a> {
    pub fn new(unit: Unit<'a>, is_runtime: bool) -> Self {
        Self {
            unit,
            is_runtime,
            version: (0, 0),
            target: 0,
            address_size: 64,
            may_flush: false,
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
            Item::Pragma(ref texts) => self.may_flush |= texts.contains(&"zluda_may_flush"),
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
