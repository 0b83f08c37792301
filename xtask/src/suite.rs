//! Black-box suites: the rows of each `tests/*/suite.toml`, judged against their lists of known failures.
//! `docs/internals/testing.md` gives the format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use crate::shell;
use crate::test::Tally;
use crate::tools::Tools;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    suite: Vec<Suite>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    pub name: String,
    #[serde(default)]
    pub full: bool,
    /// Whether it tests the build for Windows.
    #[serde(default)]
    windows: bool,
    /// Whether it tests the archive for Linux.
    #[serde(default)]
    archive: bool,
    command: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    known_failures: Option<PathBuf>,
    /// Programs on PATH without which the suite is skipped.
    #[serde(default)]
    needs: Vec<String>,
    #[serde(skip)]
    dir: PathBuf,
}

pub fn discover() -> anyhow::Result<Vec<Suite>> {
    let mut suites = Vec::new();
    for dir in fs::read_dir(shell::root().join("tests"))? {
        let dir = dir?.path();
        let path = dir.join("suite.toml");
        if path.exists() {
            let file: SuiteFile =
                toml::from_str(&fs::read_to_string(&path)?).with_context(|| path.display().to_string())?;
            suites.extend(file.suite.into_iter().map(|suite| Suite { dir: dir.clone(), ..suite }));
        }
    }
    suites.sort_by(|a, b| (a.full, &a.name).cmp(&(b.full, &b.name)));
    Ok(suites)
}

impl Suite {
    /// What the suite needs and this machine lacks.
    pub fn lacks(&self, tools: &Tools) -> Option<&str> {
        if self.names("HIP_PATH") && tools.get("HIP_PATH").is_none() {
            return Some("Debian's HIP 6.4");
        }
        self.needs.iter().map(String::as_str).find(|program| !shell::exists(program))
    }

    fn names(&self, variable: &str) -> bool {
        self.command.iter().chain(self.env.values()).any(|word| word.contains(&format!("{{{variable}}}")))
    }

    /// The text of its list.
    pub fn known_failures(&self) -> std::io::Result<String> {
        self.known_failures.as_ref().map_or(Ok(String::new()), |path| fs::read_to_string(self.dir.join(path)))
    }

    pub fn run(&self, tools: &Tools, prepare: impl Fn(&mut Command)) -> anyhow::Result<Tally> {
        self.run_observed(tools, prepare, |_| {})
    }

    /// `observe` gets each line of the output.
    pub fn run_observed(
        &self,
        tools: &Tools,
        prepare: impl Fn(&mut Command),
        mut observe: impl FnMut(&str),
    ) -> anyhow::Result<Tally> {
        let tools = tools.with_clients(|variable| self.names(variable))?;
        if self.archive {
            crate::dist::archive()?;
        }
        if self.windows {
            crate::windows::dist()?;
        }
        let expand = |word: &String| {
            let word = word.replace("{dist}", "{ZLUDA_DIST}");
            tools
                .variables()
                .iter()
                .fold(word, |word, (name, path)| word.replace(&format!("{{{name}}}"), &path.to_string_lossy()))
        };
        let (program, arguments) = self.command.split_first().context("the command is empty")?;
        let mut command = Command::new(expand(program));
        prepare(command.args(arguments.iter().map(expand)).current_dir(&self.dir));
        command.envs(self.env.iter().map(|(name, value)| (name, expand(value))));

        let list = self.known_failures()?;
        let mut report = Report::new(&list)?;
        let status = shell::each_line(&mut command, |line| {
            observe(line);
            if report.read(line) {
                println!("{line}");
            }
        })?;
        let tally = report.tally()?;
        ensure!(status.success() || tally.failed + tally.known > 0, "it reported no failure, and ended with {status}");
        Ok(tally)
    }
}

/// A suite's output so far.
struct Report<'a> {
    known: BTreeSet<&'a str>,
    known_seen: BTreeSet<&'a str>,
    /// Whether the last case was a known failure, whose indented details follow it.
    in_known_failure: bool,
    counts: Option<(usize, usize)>,
}

impl<'a> Report<'a> {
    fn new(list: &'a str) -> anyhow::Result<Self> {
        let rows = list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let known = rows
            .map(|row| {
                row.split_once(": ")
                    .map(|(case, _)| case)
                    .with_context(|| format!("the known failure `{row}` has no reason"))
            })
            .collect::<anyhow::Result<_>>()?;
        Ok(Report { known, known_seen: BTreeSet::new(), in_known_failure: false, counts: None })
    }

    /// Takes in a line, and tells whether it is worth showing.
    fn read(&mut self, line: &str) -> bool {
        if line.starts_with(' ') {
            return !self.in_known_failure;
        }
        let case = line.strip_prefix("FAIL ").map(|rest| rest.split_once(": ").map_or(rest, |(case, _)| case));
        let known = case.and_then(|case| self.known.get(case));
        self.known_seen.extend(known);
        self.in_known_failure = known.is_some();
        let counts = closing_line(line);
        self.counts = counts.or(self.counts);
        known.is_none() && counts.is_none() && !line.starts_with("PASS ")
    }

    fn tally(&self) -> anyhow::Result<Tally> {
        let Some((passed, failed)) = self.counts.filter(|&counts| counts != (0, 0)) else {
            bail!("it ran no case, or did not end with `N passed, M failed`");
        };
        let mended: Vec<_> = self.known.difference(&self.known_seen).collect();
        for case in &mended {
            println!("FAIL {case}: it is listed as a known failure and did not fail; remove it from the list");
        }
        let known = self.known_seen.len();
        let new = failed.checked_sub(known).context("it counted fewer failures than it printed")?;
        Ok(Tally { passed, failed: new + mended.len(), known, skipped: 0 })
    }
}

fn closing_line(line: &str) -> Option<(usize, usize)> {
    let (passed, failed) = line.strip_suffix(" failed")?.split_once(" passed, ")?;
    Some((passed.parse().ok()?, failed.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(list: &str, output: &str) -> anyhow::Result<(usize, usize)> {
        let mut report = Report::new(list)?;
        for line in output.lines() {
            report.read(line);
        }
        report.tally().map(|tally| (tally.failed, tally.known))
    }

    #[test]
    fn a_new_failure_and_a_listed_case_that_passes_both_fail() {
        let list = "# comment\nld.L2::64B: not modelled\n";
        assert_eq!(judge(list, "FAIL ld.L2::64B: wrong\n3 passed, 1 failed").unwrap(), (0, 1));
        assert_eq!(judge(list, "FAIL ld.L2::64B: wrong\nFAIL st: wrong\n2 passed, 2 failed").unwrap(), (1, 1));
        assert_eq!(judge(list, "4 passed, 0 failed").unwrap(), (1, 0));
    }

    #[test]
    fn a_suite_must_finish_and_a_listed_case_needs_a_reason() {
        assert!(judge("", "PASS a").is_err());
        assert!(judge("", "0 passed, 0 failed").is_err());
        assert!(judge("a", "1 passed, 0 failed").is_err());
    }
}
