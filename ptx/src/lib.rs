//! The PTX compiler: text in; LLVM IR text, kernel descriptions and diagnostics out.
//!
//! A module is a list of [`Unit`]s linked together. [`index`] describes it without reading function bodies,
//! [`verify`] checks all of it, and [`compile`] translates one kernel and what it calls.
//! This crate knows nothing of HIP, files or the environment. See `docs/compiler.md`.

#![forbid(unsafe_code)]

pub mod abi;
mod diagnostic;
mod info;
mod options;

pub use diagnostic::{Diagnostic, Error, Kind, Location};
pub use info::{
    Block, BlockInfo, Chunk, ImageInfo, ImageKind, KernelInfo, ModuleInfo, Parameter, Relocation,
    VariableInfo,
};
pub use options::{Options, Target, UnknownTarget, WaveSize};

/// One PTX text. Convert other bytes with [`String::from_utf8_lossy`]: only comments can hold them.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    /// Stands for the file in diagnostics and line tables.
    pub name: &'a str,
    pub text: &'a str,
}

/// One kernel as LLVM IR.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// A whole LLVM module. Its one kernel has the PTX kernel's name.
    pub llvm: String,
    pub abi: abi::KernelAbi,
    pub warnings: Vec<Diagnostic>,
    /// Whether the text names a function of ROCm's device libraries.
    pub needs_device_libraries: bool,
}

/// Describes a linked module. Errors inside function bodies go unnoticed.
pub fn index(units: &[Unit]) -> Result<ModuleInfo, Error> {
    Err(pending(units))
}

/// Checks every function of a linked module, and returns the warnings. Valid PTX that [`compile`] refuses passes.
pub fn verify(units: &[Unit]) -> Result<Vec<Diagnostic>, Error> {
    Err(pending(units))
}

/// Checks one unit that is yet to be linked: as [`verify`], but `.extern` names may stay undefined.
pub fn verify_unlinked(unit: Unit) -> Result<Vec<Diagnostic>, Error> {
    Err(pending(&[unit]))
}

/// Translates one kernel and what it calls.
pub fn compile(units: &[Unit], _kernel: &str, _options: &Options) -> Result<Compiled, Error> {
    Err(pending(units))
}

fn pending(_: &[Unit]) -> Error {
    Diagnostic::new(Kind::Unsupported, "the compiler is not built yet").into()
}
