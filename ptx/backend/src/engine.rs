//! The steps that every way to LLVM offers.

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    CodeObject,
    Assembly,
    /// An object file, for linking.
    Relocatable,
}

#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// For example `gfx1100`.
    pub processor: &'a str,
    pub wave64: bool,
    /// LLVM's own, as `llc` takes them. Each may outlast the job, but for where to start and stop.
    pub options: &'a [&'a str],
}

pub trait Engine {
    /// LLVM's major version.
    fn version(&self) -> Result<u32, Error>;
    /// Verifies IR, optimises it, and prints the result.
    fn optimise(&self, job: &Job, llvm: &str) -> Result<String, Error>;
    /// Runs the code generator alone.
    fn translate(&self, job: &Job, llvm: &str, output: Output) -> Result<Vec<u8>, Error>;
    fn link(&self, processor: &str, objects: &[&[u8]]) -> Result<Vec<u8>, Error>;
}
