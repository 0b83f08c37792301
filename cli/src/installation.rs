//! Where the subcommands find our other files.

use anyhow::Context;
use config::paths::Installation;

pub fn installation() -> anyhow::Result<Installation> {
    Installation::find()
        .context("this command is not in the bin/ of an installed folder; `cargo xtask dist` makes one in target/dist")
}
