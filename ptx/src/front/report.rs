//! Collects the errors that the front end finds.

use std::collections::BTreeMap;

use parser::MAX_ERRORS;

use super::flaw::Flaw;
use super::source::Source;
use crate::{Diagnostic, Error, Kind};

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
