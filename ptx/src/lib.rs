//! The PTX compiler: text in; LLVM IR text, kernel descriptions and diagnostics out.
//!
//! A module is a list of [`Unit`]s linked together. [`index`] describes it without reading function bodies,
//! [`verify`] checks all of it, and [`compile`] translates one kernel and what it calls.
//! This crate knows nothing of HIP, files or the environment. See `docs/internals/compiler.md`.

#![forbid(unsafe_code)]

pub mod abi;
mod analysis;
mod diagnostic;
mod emit;
#[cfg(test)]
mod filetests;
mod front;
mod info;
mod ir;
mod isa;
mod limits;
mod llvm;
mod options;
mod parts;
mod passes;
mod processor;
mod runtime;
mod target;
mod unit;
mod usage;

use std::panic::{AssertUnwindSafe, catch_unwind};

use front::{Linked, Report};
use passes::Program;

pub use diagnostic::{Diagnostic, Error, Kind, Location};
pub use info::{
    Block, BlockInfo, Chunk, ImageInfo, ImageKind, KernelInfo, ModuleInfo, Parameter, Relocation, VariableInfo,
};
pub use isa::instruction_page;
pub use options::Options;
pub use parts::{Part, Parts};
pub use passes::{Familiar, Outline};
pub use processor::{Target, UnknownTarget, WaveSize};
pub use target::linkage::Needs;
pub use unit::Unit;
pub use usage::{Element, Origin, Usage};

/// One kernel as LLVM IR.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// A whole LLVM module. Its one kernel has the PTX kernel's name.
    pub llvm: String,
    pub abi: abi::KernelAbi,
}

/// One kernel as LLVM IR, in the form that compiles fastest.
#[derive(Clone, Debug)]
pub enum Divided {
    Whole(Compiled),
    InParts(Parts, abi::KernelAbi),
}

/// Units that are indexed and linked, from which any number of kernels can be compiled.
pub struct Module<'a> {
    linked: Linked<'a>,
}

impl<'a> Module<'a> {
    /// Reads all but function bodies, so errors inside those go unnoticed.
    pub fn link(units: &[Unit<'a>]) -> Result<Self, Error> {
        guarded(|| {
            let mut report = Report::default();
            let linked = Linked::new(units, &mut report)?;
            report.finish().map(|()| Self { linked })
        })
    }

    pub fn info(&self) -> &ModuleInfo {
        &self.linked.info
    }

    /// What one kernel does with its arguments, as far as that shows without running it.
    pub fn usage(&self, kernel: &str) -> Option<Usage> {
        guarded(|| Ok(self.linked.kernel(kernel).map(|kernel| Usage::of(&self.linked, kernel)))).ok()?
    }

    /// The kernels that [`Module::compile`] would refuse, and why. This is much quicker than compiling them all.
    /// With `familiar` it is quicker still, and less thorough.
    pub fn refusals(&self, options: &Options, familiar: Option<&Familiar>) -> Result<Vec<(&str, Error)>, Error> {
        if guarded(|| Ok(familiar.is_some_and(|it| it.accepts(&self.linked, emit::image_refusal))))? {
            return Ok(Vec::new());
        }
        let in_doubt = guarded(|| Ok(passes::kernels_in_doubt(&self.linked, emit::image_refusal)))?;
        Ok(in_doubt.into_iter().filter_map(|kernel| Some((kernel, self.compile(kernel, options).err()?))).collect())
    }

    /// Checks one kernel and what it calls, in a small part of the time that [`Module::compile`] and LLVM take.
    pub fn outline(&self, kernel: &str) -> Result<Outline, Error> {
        guarded(|| Outline::of(&self.linked, self.kernel(kernel)?, |all| emit::check_images(&self.linked, all)))
    }

    fn kernel(&self, name: &str) -> Result<ir::FunctionId, Error> {
        let missing = || Diagnostic::new(Kind::NoSuchKernel, format!("the module has no kernel `{name}`")).into();
        self.linked.kernel(name).ok_or_else(missing)
    }

    /// Translates one kernel and what it calls.
    pub fn compile(&self, kernel: &str, options: &Options) -> Result<Compiled, Error> {
        guarded(|| self.whole(&self.program(kernel, options)?, options))
    }

    /// The same, but a large kernel comes in parts, which the module's other kernels may have too.
    /// Only for such a kernel, `can_link` is asked whether the back end states [`Needs`].
    pub fn compile_divided(
        &self,
        kernel: &str,
        options: &Options,
        can_link: impl FnOnce() -> bool,
    ) -> Result<Divided, Error> {
        guarded(|| {
            let program = self.program(kernel, options)?;
            if !emit::parts::is_worthwhile(&self.linked, &program, options) || !can_link() {
                return self.whole(&program, options).map(Divided::Whole);
            }
            emit::parts::emit(&self.linked, &program, options).map(|(parts, abi)| Divided::InParts(parts, abi))
        })
    }

    fn program(&self, kernel: &str, options: &Options) -> Result<Program, Error> {
        let program = Program::new(&self.linked, self.kernel(kernel)?, options)?;
        emit::check_images(&self.linked, &program.functions).map(|()| program)
    }

    fn whole(&self, program: &Program, options: &Options) -> Result<Compiled, Error> {
        emit::emit(&self.linked, program, options).map(|(llvm, abi)| Compiled { llvm, abi })
    }
}

/// Describes a linked module. Errors inside function bodies go unnoticed.
pub fn index(units: &[Unit]) -> Result<ModuleInfo, Error> {
    Module::link(units).map(|module| module.linked.info)
}

/// Translates one kernel and what it calls.
pub fn compile(units: &[Unit], kernel: &str, options: &Options) -> Result<Compiled, Error> {
    Module::link(units)?.compile(kernel, options)
}

/// Checks every function of a linked module. Valid PTX that [`compile`] would refuse passes, with a warning.
pub fn verify(units: &[Unit]) -> Result<Vec<Diagnostic>, Error> {
    check(units)?.finish_leniently()
}

/// Checks one unit that is yet to be linked: as [`verify`], but `.extern` names may stay undefined.
pub fn verify_unlinked(unit: Unit) -> Result<Vec<Diagnostic>, Error> {
    let mut report = check(&[unit])?;
    report.ignore(Kind::Link);
    report.finish_leniently()
}

fn check(units: &[Unit]) -> Result<Report, Error> {
    guarded(|| {
        let mut report = Report::default();
        let linked = Linked::new(units, &mut report)?;
        for function in linked.function_ids().filter(|function| linked.is_users(*function)) {
            front::resolve(&linked, function, &mut report);
        }
        Ok(report)
    })
}

/// Turns a panic, which is our bug, into an error.
fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Diagnostic::new(Kind::Internal, format!("compiler bug: {}", reason.unwrap_or("a panic"))).into())
    })
}
