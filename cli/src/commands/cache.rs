//! `zluda cache`

use std::process::ExitCode;

use anyhow::Context;
use cache::DiskCache;

pub const NO_CACHE: &str = "there is no home folder and so no cache; set ZLUDA_CACHE_DIR";

/// Shows or clears the cache of compiled kernels.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zluda cache\n  zluda cache clear")]
pub struct Arguments {
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Show,
    Clear,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let cache = DiskCache::from_settings().context(NO_CACHE)?;
    if arguments.action == Action::Clear {
        cache.clear().with_context(|| format!("cannot clear {}", cache.dir().display()))?;
    }
    println!("{}", doctor::describe_cache(&cache));
    Ok(ExitCode::SUCCESS)
}
