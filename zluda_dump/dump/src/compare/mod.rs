//! Comparing what a launch left in its buffers with what it should have left.

mod diff;
mod elements;
mod html;
mod meaning;
mod translation;

use std::fmt;

pub use diff::diff;
pub(crate) use elements::Comparison;
pub use elements::{BufferDifference, Tolerance, parse_element};
pub use html::html;
pub(crate) use meaning::Meaning;
pub(crate) use translation::Translation;

use crate::format::IndexEntry;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub tolerance: Tolerance,
    /// The type of the buffers about which the PTX tells nothing. By default they are compared as bytes.
    pub fallback_type: Option<ptx::Element>,
}

/// The result for one launch.
#[derive(Clone, Debug)]
pub struct Report {
    pub launch: IndexEntry,
    pub verdict: Verdict,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Equal,
    /// The buffers that differ, in the order of the arguments, and what might explain it.
    Different {
        buffers: Vec<BufferDifference>,
        hints: Vec<String>,
    },
    /// It differs in some other way, such as that it does not run.
    Failed(String),
    /// It could not be compared, for this reason.
    Skipped(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    pub equal: usize,
    pub different: usize,
    pub skipped: usize,
}

impl Totals {
    pub fn of(reports: &[Report]) -> Totals {
        let different = reports.iter().filter(|report| report.verdict.is_different()).count();
        let equal = reports.iter().filter(|report| matches!(report.verdict, Verdict::Equal)).count();
        Totals { equal, different, skipped: reports.len() - equal - different }
    }
}

impl Verdict {
    pub fn is_different(&self) -> bool {
        matches!(self, Verdict::Different { .. } | Verdict::Failed(_))
    }

    pub(crate) fn not_recorded(launch: &IndexEntry) -> Verdict {
        Verdict::Skipped(format!("not recorded: {}", launch.left_out.as_deref().unwrap_or_default()))
    }

    pub(crate) fn of(buffers: Vec<BufferDifference>, hints: Vec<String>) -> Verdict {
        if buffers.is_empty() { Verdict::Equal } else { Verdict::Different { buffers, hints } }
    }
}

/// The launch on one line, and each buffer that differs on another. Names cannot steer a terminal.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "launch {}, {}: ", self.launch.number, self.launch.name.escape_debug())?;
        match &self.verdict {
            Verdict::Equal => write!(f, "equal"),
            Verdict::Failed(cause) => write!(f, "differs: {cause}"),
            Verdict::Skipped(reason) => write!(f, "{reason}"),
            Verdict::Different { buffers, hints } => {
                write!(f, "differs")?;
                buffers.iter().try_for_each(|buffer| write!(f, "\n    {buffer}"))?;
                hints.iter().try_for_each(|hint| write!(f, "\n    note: {hint}"))
            }
        }
    }
}
