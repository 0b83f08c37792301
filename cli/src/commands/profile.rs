//! The options for profiles, which `zluda run` and `zluda record` share.

use log::Level;
use profile::{Profiles, Program};
use zluda_inject::Launch;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Apply this profile, although the program does not show that it needs it. May be repeated.
    #[arg(long, value_name = "NAME")]
    profile: Vec<String>,
    /// Apply no profile.
    #[arg(long, conflicts_with = "profile")]
    no_profile: bool,
}

impl Options {
    pub fn apply(&self, launch: &mut Launch) -> anyhow::Result<()> {
        if self.no_profile {
            return Ok(());
        }
        let profiles = Profiles::load()?;
        let selected = profiles.select(&Program::find(&launch.program, &launch.arguments), &self.profile)?;
        let others = profiles.always().filter(|(name, _)| !selected.iter().any(|(other, _)| other == name));
        // Most programs are not the one that such a row is for, so only those who ask hear of it.
        let rows = selected.iter().map(|&row| (row, Level::Warn)).chain(others.map(|row| (row, Level::Info)));
        for ((name, profile), level) in rows {
            let changes = profile.apply(launch);
            if !changes.is_empty() && log::log_enabled!(level) {
                eprintln!("zluda: the profile {name} {}", changes.join(", "));
            }
        }
        Ok(())
    }
}
