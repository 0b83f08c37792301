//! Profiles: what a program needs in order to hand over PTX or to run, as rows of data.
//!
//! [`Profiles::load`] reads the built-in rows and the user's. [`Program`] finds out, without running anything, which
//! file and which Python packages a command stands for.

#![forbid(unsafe_code)]

mod profile;
mod program;
mod table;

pub use profile::Profile;
pub use program::Program;
pub use table::{Error, Profiles};
