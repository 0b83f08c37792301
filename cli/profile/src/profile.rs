//! One row: whom it is for, and what it changes.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use config::{ComputeCapability, Patterns, Value, settings};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use zluda_inject::Launch;

use crate::Program;

const PYTHON_PATH: &str = "PYTHONPATH";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// File names, in which `*` stands for any text.
    programs: Vec<String>,
    /// Python packages, by the name under which they are imported.
    packages: Vec<String>,
    /// It is harmless to others, so it also holds where its program cannot be seen, as behind a script.
    pub(crate) always: bool,

    #[serde(deserialize_with = "variables")]
    environment: BTreeMap<String, String>,
    #[serde(deserialize_with = "capability")]
    capability: Option<ComputeCapability>,
    pub(crate) preload: Vec<PathBuf>,
    /// Folders in which Python looks for modules, after the user's.
    pub(crate) python_path: Vec<PathBuf>,
    /// Libraries in which the program must find no function.
    hide: Vec<String>,
}

impl Profile {
    pub fn matches(&self, program: &Program) -> bool {
        let programs = Patterns::from(self.programs.clone());
        program.names.iter().any(|name| programs.matches(name))
            || self.packages.iter().any(|package| program.has_package(package))
    }

    /// Whether it changes anything on this system.
    pub fn has_effect(&self) -> bool {
        let sets_variables = !self.environment.is_empty() || self.capability.is_some() || !self.python_path.is_empty();
        sets_variables || !self.preload.is_empty() || self.hidden_here().next().is_some()
    }

    fn hidden_here(&self) -> impl Iterator<Item = &String> {
        self.hide.iter().filter(|name| name.ends_with(".dll") == cfg!(windows))
    }

    /// Gives the changes that it made, in words. A variable that the user or an earlier profile has set is left alone.
    pub fn apply(&self, launch: &mut Launch) -> Vec<String> {
        let mut changes = Vec::new();
        let capability = self.capability.map(|it| (settings::CC.name.to_owned(), it.to_string()));
        for (name, value) in self.environment.clone().into_iter().chain(capability) {
            if launch.variable(&name).is_none() {
                changes.push(format!("sets {name}={value}"));
                launch.set_variable(name, value);
            }
        }
        for library in &self.preload {
            changes.push(format!("preloads {}", library.display()));
            launch.libraries.push(library.clone());
        }
        for dir in &self.python_path {
            let known = launch.variable(PYTHON_PATH).filter(|known| !known.is_empty());
            let mut dirs: Vec<_> = known.iter().flat_map(env::split_paths).filter(|known| known != dir).collect();
            dirs.push(dir.clone());
            match env::join_paths(dirs) {
                Ok(joined) => {
                    changes.push(format!("adds {} to {PYTHON_PATH}", dir.display()));
                    launch.set_variable(PYTHON_PATH, joined);
                }
                Err(error) => changes.push(format!("cannot add {} to {PYTHON_PATH}: {error}", dir.display())),
            }
        }
        for name in self.hidden_here() {
            changes.push(format!("hides {name}"));
            launch.hide(name);
        }
        changes
    }
}

/// People write `1` and `8.6` without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a number")]
enum Scalar {
    Text(String),
    Whole(i64),
    Fraction(f64),
}

impl From<Scalar> for String {
    fn from(scalar: Scalar) -> String {
        match scalar {
            Scalar::Text(text) => text,
            Scalar::Whole(number) => number.to_string(),
            Scalar::Fraction(number) => format!("{number:?}"),
        }
    }
}

fn variables<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    let variables = BTreeMap::<String, Scalar>::deserialize(input)?;
    match variables.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        Some(name) => Err(D::Error::custom(format!("{name:?} cannot name a variable"))),
        None => Ok(variables.into_iter().map(|(name, value)| (name, value.into())).collect()),
    }
}

fn capability<'de, D: Deserializer<'de>>(input: D) -> Result<Option<ComputeCapability>, D::Error> {
    let text = String::from(Scalar::deserialize(input)?);
    Value::parse(text.as_ref()).ok_or_else(|| D::Error::custom(format!("expected {}", ComputeCapability::EXPECTED)))
}
