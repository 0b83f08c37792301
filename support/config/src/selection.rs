//! Settings that choose among names or numbers.

use std::ffi::OsStr;
use std::ops::RangeInclusive;

use wildmatch::WildMatch;

use crate::Value;

/// Names, in which `*` stands for any text and `?` for any one character.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patterns(Vec<String>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges(Vec<RangeInclusive<u64>>);

impl Patterns {
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| WildMatch::new(pattern).matches(name))
    }
}

impl From<Vec<String>> for Patterns {
    fn from(patterns: Vec<String>) -> Self {
        Patterns(patterns)
    }
}

impl Ranges {
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }
}

impl Value for Patterns {
    const EXPECTED: &'static str = "names such as saxpy,*gemm*";

    fn parse(text: &OsStr) -> Option<Self> {
        Some(Patterns(text.to_str()?.split(',').map(|pattern| pattern.trim().into()).collect()))
    }
}

impl Value for Ranges {
    const EXPECTED: &'static str = "numbers and ranges such as 3,10-20,50-";

    fn parse(text: &OsStr) -> Option<Self> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let last = if last.trim().is_empty() { u64::MAX } else { last.trim().parse().ok()? };
            Some(first.trim().parse().ok()?..=last).filter(|range| !range.is_empty())
        };
        text.to_str()?.split(',').map(range).collect::<Option<_>>().map(Ranges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_whole_name() {
        let patterns = Patterns::parse("saxpy, *gemm*nn,ab*ba".as_ref()).unwrap();
        let names = ["saxpy", "saxpy2", "sgemm_nn", "sgemm_nn_2", "abba", "aba"];
        assert_eq!(names.map(|name| patterns.matches(name)), [true, false, true, false, true, false]);
    }

    #[test]
    fn ranges_may_be_open_but_not_empty() {
        let ranges = Ranges::parse("3, 5-6,9-".as_ref()).unwrap();
        assert_eq!((1..=10).filter(|&number| ranges.contains(number)).collect::<Vec<_>>(), [3, 5, 6, 9, 10]);
        for text in ["5-3", "-3", "1,,2", "first"] {
            assert_eq!(Ranges::parse(text.as_ref()), None, "{text}");
        }
    }
}
