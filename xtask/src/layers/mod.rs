//! Holds the crates, and the modules within some of them, to the table of allowed edges in `xtask/layers.toml`.
//!
//! A module counts as one with all that is inside it: a parent and its own children may use each other, while its
//! children may not form a circle among themselves. The crate's root is the exception, since everything is inside it.
//! What it defines counts as one more top module, `crate`, and what it only re-exports counts where that is defined.

mod modules;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use self::modules::{Crate, Use};
use crate::shell;

const TABLE: &str = "xtask/layers.toml";
const ROOT: &str = "crate";

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    crates: BTreeMap<String, BTreeSet<String>>,
    layers: BTreeMap<String, Vec<Vec<String>>>,
}

/// Prints each edge that the table does not allow.
pub fn lint() -> anyhow::Result<()> {
    let faults = faults(shell::root())?;
    faults.iter().for_each(|fault| println!("{fault}"));
    ensure!(faults.is_empty(), "the code breaks {TABLE} in {} places", faults.len());
    Ok(())
}

fn faults(checkout: &Path) -> anyhow::Result<Vec<String>> {
    let table: Table = read_toml(&checkout.join(TABLE))?;
    let members = members(checkout)?;
    let mut faults = Vec::new();
    for name in table.crates.keys().chain(table.layers.keys()).filter(|name| !members.contains_key(*name)) {
        faults.push(format!("{TABLE} names the crate {name}, which the workspace lacks"));
    }
    for (name, member) in &members {
        let Some(allowed) = table.crates.get(name) else {
            faults.push(format!("{TABLE} has no row for the crate {name}"));
            continue;
        };
        let forbidden = member.dependencies.difference(allowed).filter(|other| members.contains_key(*other));
        faults.extend(forbidden.map(|other| format!("the crate {name} may not depend on {other}")));
        if let Some(layers) = table.layers.get(name) {
            let source = Crate::read(checkout, &Path::new(&member.folder).join("src/lib.rs"))?;
            let uses = source.uses();
            faults.extend(upward_uses(name, layers, &source.top_modules(), &uses));
            faults.extend(circles(name, &uses));
        }
    }
    Ok(faults)
}

struct Member {
    folder: String,
    dependencies: BTreeSet<String>,
}

fn members(checkout: &Path) -> anyhow::Result<BTreeMap<String, Member>> {
    let workspace: toml::Table = read_toml(&checkout.join("Cargo.toml"))?;
    let folders: Vec<String> = workspace["workspace"]["members"].clone().try_into()?;
    let read = |folder: String| {
        let manifest: toml::Value = read_toml(&checkout.join(&folder).join("Cargo.toml"))?;
        let name = manifest["package"]["name"].as_str().context("a package has no name")?.to_owned();
        let by_target = manifest.get("target").and_then(toml::Value::as_table).into_iter().flat_map(|all| all.values());
        let dependencies = (by_target.chain([&manifest]))
            .flat_map(|section| ["dependencies", "build-dependencies"].map(|kind| section.get(kind)))
            .filter_map(|list| list?.as_table())
            .flatten()
            .map(|(key, entry)| entry.get("package").and_then(toml::Value::as_str).unwrap_or(key).to_owned())
            .collect();
        Ok((name, Member { folder, dependencies }))
    };
    folders.into_iter().map(read).collect()
}

fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).with_context(|| format!("cannot understand {}", path.display()))
}

/// The top module that holds a module.
fn top(module: &[String]) -> &str {
    module.first().map_or(ROOT, String::as_str)
}

fn upward_uses(name: &str, layers: &[Vec<String>], top_modules: &[&str], uses: &[Use]) -> BTreeSet<String> {
    let height = |module: &str| layers.iter().position(|layer| layer.iter().any(|listed| listed == module));
    let mut faults = BTreeSet::new();
    let in_use = uses.iter().flat_map(|found| [top(&found.from), top(&found.to)]);
    for module in top_modules.iter().copied().chain(in_use).filter(|module| height(module).is_none()) {
        faults.insert(format!("{TABLE} has no layer for `{module}` of the crate {name}"));
    }
    for listed in layers.iter().flatten().filter(|listed| *listed != ROOT && !top_modules.contains(&listed.as_str())) {
        faults.insert(format!("{TABLE} names the module `{listed}`, which the crate {name} lacks"));
    }
    for found in uses {
        let (from, to) = (top(&found.from), top(&found.to));
        if height(from).zip(height(to)).is_some_and(|(user, used)| user < used) {
            faults.insert(format!("{}: `{from}` may not use `{to}`, which is in a higher layer", found.place));
        }
    }
    faults
}

fn circles(name: &str, uses: &[Use]) -> Vec<String> {
    // For each parent, which of its children use which, with the first place that does.
    let mut families: BTreeMap<&[String], DiGraphMap<&str, &str>> = BTreeMap::new();
    for found in uses {
        let depth = found.from.iter().zip(&found.to).take_while(|(a, b)| a == b).count();
        let (from, to) = (&found.from[depth..], &found.to[depth..]);
        let is_within_one_module = (from.is_empty() || to.is_empty()) && (depth > 0 || from == to);
        let children = families.entry(&found.from[..depth]).or_default();
        if !is_within_one_module && !children.contains_edge(top(from), top(to)) {
            children.add_edge(top(from), top(to), &found.place);
        }
    }
    let mut faults = Vec::new();
    for (parent, children) in &families {
        for mut circle in tarjan_scc(children).into_iter().filter(|component| component.len() > 1) {
            circle.sort_unstable();
            let parent = parent.iter().fold(name.to_owned(), |path, module| path + "::" + module);
            let mut fault = format!("in {parent}, these modules form a circle: {}", circle.join(", "));
            for (from, to, place) in children.all_edges() {
                if circle.contains(&from) && circle.contains(&to) {
                    fault += &format!("\n    {place}: {from} uses {to}");
                }
            }
            faults.push(fault);
        }
    }
    faults
}
