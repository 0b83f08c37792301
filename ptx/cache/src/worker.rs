//! The worker process: it compiles the kernels that its parent sends, and ends when the parent does.

use std::cell::LazyCell;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use backend::{Backend, Location};

use crate::protocol::{self, Output, Product, Refusal, Reply, Request};
use crate::{COMPILER_ID, Kernel, Resources, Source, channel, module};

/// The first argument of the `zluda` command that makes it a worker. The others go to [`serve`].
pub const SUBCOMMAND: &str = "compile-worker";
/// The argument that has it run only on idle cores.
pub(crate) const LOW: &str = "low";

/// A worker holds 100 MB of LLVM, which a long-running program should get back.
const IDLE_LIMIT: Duration = Duration::from_secs(20);
/// LLVM recurses deeply on long kernels.
const STACK_SIZE: usize = 256 << 20;

/// Serves requests on the channel that is standard input. Returns only if it was not started by a [`crate::Service`].
pub fn serve(arguments: &[OsString]) -> io::Result<()> {
    let misuse = || io::Error::other(format!("`{SUBCOMMAND}` is for the library's own use"));
    let [compiler_id, priority, scratch, location @ ..] = arguments else { return Err(misuse()) };
    let (mut incoming, replies) = channel::connect()?;
    let (compiler_id, location) = (compiler_id.clone(), Location::from_arguments(location).ok_or_else(misuse)?);
    let (sender, requests) = mpsc::channel();
    let scratch = PathBuf::from(scratch);
    let (compiler_scratch, is_low) = (scratch.clone(), priority == LOW);
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
        if is_low {
            platform::lower_priority();
        }
        // The message of a panic goes to stderr, which the parent reads once the channel has closed.
        let _ = catch_unwind(AssertUnwindSafe(|| answer_all(&load(&compiler_id, &location), &requests, replies)));
        leave(&compiler_scratch)
    })?;
    // This thread always listens. So a module arrives while LLVM loads, and a compiler that hangs ends with the parent.
    while let Ok(request) = protocol::receive_request(&mut incoming) {
        let _ = sender.send(request);
    }
    leave(&scratch)
}

fn load(compiler_id: &OsStr, location: &Location) -> Result<Backend, String> {
    if compiler_id != COMPILER_ID {
        return Err("the zluda command and the library come from different builds; install both anew".into());
    }
    Backend::load(location).map_err(|error| error.to_string())
}

fn leave(scratch: &Path) -> ! {
    // The parent removes the folder too, unless it has gone.
    let _ = std::fs::remove_dir_all(scratch);
    // `exit` would run LLVM's destructors under a compile that is still going.
    platform::end_at_once()
}

fn answer_all(backend: &Result<Backend, String>, requests: &mpsc::Receiver<Request>, mut replies: impl Write) {
    let mut sources = Some(Vec::new());
    while let Some(present) = sources {
        sources = answer_about(&present, backend, requests, &mut replies);
    }
}

/// Answers until another module comes, and gives that. The module is linked once for all its kernels.
fn answer_about(
    sources: &[Source],
    backend: &Result<Backend, String>,
    requests: &mpsc::Receiver<Request>,
    mut replies: impl Write,
) -> Option<Vec<Source>> {
    let module = LazyCell::new(|| ptx::Module::link(&module::units(sources)));
    loop {
        let reply = match (requests.recv_timeout(IDLE_LIMIT).ok()?, backend) {
            (Request::Module(new), _) => return Some(new),
            (_, Err(reason)) => Err(Refusal::Unavailable(reason.clone())),
            (Request::Compile { kernel, options, output }, Ok(backend)) => {
                let translated = module.as_ref().map_err(Clone::clone).and_then(|module| match output {
                    Output::CodeObject => module.compile_divided(&kernel, &options, || states_needs(backend, &options)),
                    _ => module.compile(&kernel, &options).map(ptx::Divided::Whole),
                });
                translated.map_err(Refusal::BadPtx).and_then(|divided| match divided {
                    ptx::Divided::Whole(compiled) => compile(backend, compiled, &options, output),
                    ptx::Divided::InParts(parts, abi) => Ok(Product::Parts(parts, abi)),
                })
            }
            (Request::Outline { kernel }, _) => {
                let outline = module.as_ref().map_err(Clone::clone).and_then(|module| module.outline(&kernel));
                outline.map(Product::Outline).map_err(Refusal::BadPtx)
            }
            (Request::Translate { llvm, options }, Ok(backend)) => {
                backend.compile(&llvm, &options, backend::Output::Relocatable).map(bytes).map_err(refused)
            }
            (Request::Link { target, objects }, Ok(backend)) => {
                let objects: Vec<_> = objects.iter().map(|object| object.as_slice()).collect();
                backend.link(&target, &objects).map(bytes).map_err(refused)
            }
        };
        protocol::send(&mut replies, &reply).ok()?;
    }
}

fn compile(backend: &Backend, compiled: ptx::Compiled, options: &ptx::Options, output: Output) -> Reply {
    let translate = |output| backend.compile(&compiled.llvm, options, output).map_err(refused);
    match output {
        Output::Assembly => translate(backend::Output::Assembly).map(bytes),
        Output::Relocatable => translate(backend::Output::Relocatable).map(bytes),
        Output::CodeObject => {
            let mut code_object = translate(backend::Output::CodeObject)?;
            crate::stack::make_fixed(&mut code_object);
            let resources =
                Resources::read(&code_object).ok_or(Refusal::Llvm("the code object describes no kernel".into()))?;
            Ok(Product::Kernel(Kernel { code_object, abi: compiled.abi, resources }))
        }
    }
}

/// Older versions of LLVM have not been tried with kernels in parts.
fn states_needs(backend: &Backend, options: &ptx::Options) -> bool {
    let probe = || backend.compile(&ptx::Needs::probe(), options, backend::Output::Relocatable).ok();
    backend.version().is_ok_and(|version| version >= 22)
        && probe().and_then(|object| crate::resources::stated_needs(&object)).is_some_and(ptx::Needs::answers_probe)
}

fn bytes(bytes: Vec<u8>) -> Product {
    Product::Bytes(bytes.into())
}

fn refused(error: backend::Error) -> Refusal {
    match error {
        backend::Error::Refused { log } => Refusal::Llvm(log),
        other => Refusal::Unavailable(other.to_string()),
    }
}
