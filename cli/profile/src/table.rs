//! The rows: ours, and the user's in place of or beside them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use config::{paths, settings};

use crate::{Profile, Program};

const BUILT_IN: &str = include_str!("profiles.toml");

/// The user's rows come first.
pub struct Profiles(Vec<(String, Profile)>);

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read the profiles in {}: {cause}; they must be TOML in UTF-8", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: bad profile: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
    #[error("there is no profile {name}; there are {known}")]
    Unknown { name: String, known: String },
}

impl Profiles {
    /// The user's file need not exist, unless `ZLUDA_PROFILES` names it.
    pub fn load() -> Result<Profiles, Error> {
        let path = paths::profiles_file().filter(|path| path.exists() || settings::PROFILES.get().is_some());
        let Some(path) = path else { return Profiles::with_users("", Path::new("")) };
        let text = std::fs::read_to_string(&path).map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;
        Profiles::with_users(&text, &path)
    }

    fn with_users(text: &str, path: &Path) -> Result<Profiles, Error> {
        let our_files = paths::Installation::find().map(|tree| tree.profile_files()).unwrap_or_default();
        let (users, mut ours) = (parse(text, path)?, parse(BUILT_IN, &our_files.join("profiles.toml"))?);
        ours.retain(|name, _| !users.contains_key(name));
        Ok(Profiles(users.into_iter().chain(ours).collect()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Profile)> {
        self.0.iter().map(|(name, profile)| (name.as_str(), profile))
    }

    /// The rows that are for this program, and those that are `named`.
    pub fn select(&self, program: &Program, named: &[String]) -> Result<Vec<(&str, &Profile)>, Error> {
        let names: Vec<_> = self.iter().map(|(name, _)| name).collect();
        if let Some(name) = named.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::Unknown { name: name.clone(), known: names.join(", ") });
        }
        Ok(self.iter().filter(|(name, row)| row.matches(program) || named.iter().any(|it| it == name)).collect())
    }

    /// The rows that hold for every program.
    pub fn always(&self) -> impl Iterator<Item = (&str, &Profile)> {
        self.iter().filter(|(_, profile)| profile.always)
    }
}

fn parse(text: &str, path: &Path) -> Result<BTreeMap<String, Profile>, Error> {
    let mut rows: BTreeMap<String, Profile> = toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        Error::Invalid { path: path.into(), line, message: error.message().into() }
    })?;
    let file = std::path::absolute(path).unwrap_or_default();
    for path in rows.values_mut().flat_map(|row| row.preload.iter_mut().chain(&mut row.python_path)) {
        *path = file.with_file_name(&path);
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_row_takes_the_place_of_ours() {
        let profiles = Profiles::with_users("[cupy]\n[mine]\nalways = true\ncapability = 8.0", "p".as_ref()).unwrap();
        assert_eq!(profiles.always().map(|(name, _)| name).collect::<Vec<_>>(), ["mine"]);
        assert!(profiles.iter().any(|(name, _)| name == "pycuda"));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, word) in [("[a]\nprogram = []", "`programs`"), ("[a]\ncapability = 'new'", "8.6"), ("\n[a", "`]`")] {
            let message = Profiles::with_users(text, "p".as_ref()).err().unwrap().to_string();
            assert!(message.starts_with("p:2: ") && message.contains(word), "{message}");
        }
    }
}
