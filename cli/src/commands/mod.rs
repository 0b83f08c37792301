//! One module for each subcommand.

pub mod cache;
pub mod check;
pub mod compare;
pub mod compile;
pub mod doctor;
pub mod precompile;
pub mod profile;
pub mod record;
pub mod run;
pub mod setup;
pub mod show;
