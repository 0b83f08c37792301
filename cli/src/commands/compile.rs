//! `zluda compile`

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use cache::{Config, Error, Module, Service};
use config::settings;
use rayon::prelude::*;

/// Compiles the kernels of a PTX file, a fatbin, or a program, library or archive. No GPU is needed.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  zluda compile saxpy.ptx --target gfx1201 -o saxpy.hsaco\n  zluda compile ./my_program --kernel _Z5saxpyifPfS_ --emit asm"
)]
pub struct Arguments {
    file: PathBuf,
    /// The GPU to compile for.
    #[arg(long, default_value = "gfx1100")]
    target: ptx::Target,
    /// Compile only this kernel, named as in the PTX. May be repeated.
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    #[arg(long, value_enum, default_value_t = Emit::Object)]
    emit: Emit,
    /// Where to write; `-` is standard output [default: FILE's name with .hsaco for an object, else -]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// One code object with all the kernels.
    Object,
    /// LLVM IR, one module for each kernel.
    Llvm,
    /// AMDGPU assembly, one listing for each kernel.
    Asm,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let path = &arguments.file;
    let service = Service::new(Config::from_settings(settings::DEVICE.get())?)?;
    let Some(modules) = open_modules(&service, path)? else { return Ok(ExitCode::FAILURE) };
    let kernels = select_kernels(&modules, &arguments.kernel).with_context(|| path.display().to_string())?;

    let options = cache::options_from_settings(arguments.target.clone());
    let is_one_of_many = kernels.len() > 1;
    let build = |&(module, name): &(&Module, &str)| -> Result<Vec<u8>, Error> {
        let translated = module.llvm(name, &options)?;
        match arguments.emit {
            Emit::Llvm => Ok(translated.llvm.into_bytes()),
            Emit::Asm => service.assembly(module, name, &options),
            Emit::Object if is_one_of_many => service.relocatable(module, name, &options),
            Emit::Object => Ok(service.compile(module, name, &options)?.code_object),
        }
    };
    let mut parts = Vec::new();
    for result in kernels.par_iter().map(build).collect::<Vec<_>>() {
        match result {
            Ok(part) => parts.push(part),
            Err(Error::Ptx(error)) => eprintln!("{error}"),
            Err(error) => return Err(error.into()),
        }
    }
    if parts.len() < kernels.len() {
        bail!("{} of {} kernels did not compile, and nothing was written", kernels.len() - parts.len(), kernels.len());
    }

    let is_object = arguments.emit == Emit::Object;
    let result = if is_object && is_one_of_many { service.link(&options.target, parts)? } else { parts.join(&b'\n') };
    let beside = || Path::new(path.file_name().unwrap_or_default()).with_extension("hsaco");
    write(&arguments.output.unwrap_or_else(|| if is_object { beside() } else { "-".into() }), path, &result)?;
    Ok(ExitCode::SUCCESS)
}

/// `None` if a module has errors, which have then been printed.
fn open_modules(service: &Service, path: &Path) -> anyhow::Result<Option<Vec<Module>>> {
    let file = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let name = path.display().to_string();
    let (mut modules, mut without_ptx, mut has_errors) = (Vec::new(), Vec::new(), false);
    for sources in sources::modules_in_file(&name, &file, settings::CC.get().architecture()) {
        match sources.map(|sources| service.open(sources)) {
            Ok(Ok(module)) => modules.push(module),
            Ok(Err(error)) => {
                eprintln!("{error}");
                has_errors = true;
            }
            Err(sources::FileError::NoPtx(error)) => without_ptx.push(error),
            Err(error) => return Err(error).context(name.clone()),
        }
    }
    match without_ptx.first() {
        _ if has_errors => return Ok(None),
        Some(error) if modules.is_empty() => bail!("{name}: {error}"),
        // nvcc adds one such module, which has no kernels, to every program that it links.
        Some(error) if without_ptx.len() > 1 => {
            log::warn!("{name}: skipping {} modules, as {error}", without_ptx.len())
        }
        _ => {}
    }
    Ok(Some(modules))
}

/// A template's instance is in every module that uses it. The first stands for all.
fn select_kernels<'a>(modules: &'a [Module], wanted: &[String]) -> anyhow::Result<Vec<(&'a Module, &'a str)>> {
    let mut names = HashSet::new();
    let mut kernels: Vec<_> = (modules.iter())
        .flat_map(|module| module.info().kernels.iter().map(move |kernel| (module, kernel.name.as_str())))
        .filter(|&(_, name)| names.insert(name))
        .collect();
    if kernels.is_empty() {
        bail!("it holds no CUDA kernel");
    }
    if let Some(missing) = wanted.iter().find(|name| !names.contains(name.as_str())) {
        // A C++ kernel's mangled name holds the plain one.
        kernels.sort_by_key(|(_, name)| !name.contains(missing));
        let some: Vec<_> = kernels.iter().take(5).map(|&(_, name)| name).collect();
        bail!("there is no kernel {missing}; among its {} are {}", kernels.len(), some.join(", "));
    }
    kernels.retain(|(_, name)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name));
    Ok(kernels)
}

fn write(output: &Path, input: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    if output == "-" {
        return std::io::stdout().write_all(bytes).context("cannot write to standard output");
    }
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        bail!("{} is the input, and would be overwritten; name another file with -o", output.display());
    }
    std::fs::write(output, bytes).with_context(|| format!("cannot write {}", output.display()))
}
