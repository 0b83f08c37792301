//! Fetches pinned packages into the user's data folder: once, without root, and with progress on stderr.
//!
//! Packages come by name through the registries' own clients, pip and rattler, so the user's mirrors, proxies and
//! certificates apply. Python 3.10 with pip is all that must be there.

mod debian;
mod edit;
mod error;
mod hip;
mod llvm;
mod python;
mod rocm;
mod store;

pub use edit::loosen_libraries;
pub use error::Error;
pub use hip::{CLANG, fetch_hip};
pub use llvm::{LLVM, fetch_llvm};
pub use rocm::fetch_twin;
pub use store::Store;
