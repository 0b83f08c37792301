//! `docs/results/compatibility.md`: the text of `tests/clients/page.md`, with the results in its gaps.

use std::collections::BTreeMap;
use std::fs;

use anyhow::ensure;

use super::Outcome;
use crate::shell;
use crate::suite::Suite;

const HEADER: &str = "<!-- Generated from tests/clients/page.md by `cargo xtask clients`. -->";

/// `{NAME}` stands for a client's count, and `{failures}` and `{too big}` for tables.
pub fn write(suites: &[(&str, &Suite)], results: &BTreeMap<String, Outcome>) -> anyhow::Result<String> {
    let dir = shell::root().join("tests/clients");
    let mut page = fs::read_to_string(dir.join("page.md"))?.replace("{header}", HEADER);
    let mut failures = Vec::new();
    for (name, suite) in suites {
        let (Outcome { passed, failed }, known, gap) =
            (&results[*name], suite.known_failures()?, format!("{{{name}}}"));
        ensure!(page.contains(&gap), "tests/clients/page.md has no {gap}");
        page = page.replace(&gap, &format!("{passed} of {}", passed + failed.len()));
        let cause = |case: &str| rows(&known).find(|(listed, _)| *listed == case).map(|(_, cause)| cause);
        failures.extend(failed.iter().map(|case| row(&format!("{name}: {case}"), cause(case).unwrap_or("Not known"))));
    }
    let too_big: Vec<_> =
        rows(&fs::read_to_string(dir.join("warp_too_big.txt"))?).map(|(case, size)| row(case, size)).collect();
    Ok(page.replace("{failures}", &table("Cause", &failures)).replace("{too big}", &table("Size", &too_big)))
}

fn rows(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "))
}

fn row(case: &str, text: &str) -> String {
    format!("| `{case}` | {} |", text.replace('|', "\\|").replace('<', "&lt;"))
}

fn table(heading: &str, rows: &[String]) -> String {
    if rows.is_empty() { "None.".into() } else { format!("| Test | {heading} |\n| --- | --- |\n{}", rows.join("\n")) }
}
