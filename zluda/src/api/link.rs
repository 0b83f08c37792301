//! The linker. It checks that units of PTX fit together, and its output is those units in one image.

use cache::{Source, are_small};
use ffi::{Object, Table};

use super::current;
use super::image;
use super::jit::{Jit, LinkerJit};
use crate::gpu::driver;
use crate::objects::module::sources;
use crate::prelude::*;

struct Linker {
    handle: CUlinkState,
    jit: LinkerJit,
    units: Mutex<Vec<Source>>,
    /// The program reads it until the linker is destroyed.
    output: Mutex<Vec<u8>>,
}

static LINKERS: Table<Linker> = Table::new();

impl Object for Linker {
    type Handle = CUlinkState;
    type Error = Error;
}

impl Linker {
    /// To a linker, a name that is undefined or defined twice is no error of the PTX.
    fn judge<T>(&self, result: std::result::Result<T, ptx::Error>) -> Result<T> {
        let is_linking = result.as_ref().is_err_and(|error| error.kind() == ptx::Kind::Link);
        self.jit
            .0
            .judge(result)
            .map_err(|error| if is_linking { error.with_code(CUDA_ERROR_INVALID_SOURCE) } else { error })
    }

    fn add(&self, kind: CUjitInputType, contents: &[u8], name: &str) -> Result {
        require(kind < CU_JIT_NUM_INPUT_TYPES && !contents.is_empty())?;
        let is_text = fatbin::Format::of(contents) == fatbin::Format::Text;
        if kind == CU_JIT_INPUT_NVVM {
            return Err(Error::unsupported("linking NVVM's intermediate code"));
        }
        if is_text && kind != CU_JIT_INPUT_PTX && !sources::is_packed(contents) {
            return Err(CUDA_ERROR_INVALID_IMAGE.into());
        }
        let added = match sources::in_bytes(contents.into(), name) {
            // A library gives only what is needed of it, and `cuLinkComplete` names what is missing.
            Err(error) if kind == CU_JIT_INPUT_LIBRARY && error.code() == CUDA_ERROR_NO_BINARY_FOR_GPU => {
                return Ok(());
            }
            other => other?,
        };
        let compiler = driver::get()?.compiler()?;
        for unit in added.iter().filter(|unit| are_small(std::slice::from_ref(unit))) {
            self.judge(compiler.verify_unlinked(unit))?;
        }
        let mut units = self.units.lock();
        let together = [units.as_slice(), &added].concat();
        if together.len() > 1 && are_small(&together) {
            self.judge(duplicates(compiler.open(together.clone()).err()))?;
        }
        *units = together;
        Ok(())
    }
}

/// A name that is defined twice is wrong at once. One that is undefined may still come.
fn duplicates(error: Option<ptx::Error>) -> std::result::Result<(), ptx::Error> {
    let mut diagnostics = error.map_or(Vec::new(), |error| error.diagnostics);
    diagnostics.retain(|it| it.kind == ptx::Kind::Link && it.message.contains("twice"));
    if diagnostics.is_empty() { Ok(()) } else { Err(ptx::Error { diagnostics }) }
}

pub fn cuLinkCreate_v2(
    count: u32,
    options: Out<CUjit_option>,
    values: Out<*mut c_void>,
    out: Out<CUlinkState>,
) -> Result {
    current::context()?;
    out.check()?;
    let jit = LinkerJit(Jit::read(count, options, values)?);
    out.write(
        LINKERS.insert(|handle| Linker { handle, jit, units: Mutex::default(), output: Mutex::default() })?.handle,
    )
}

pub fn cuLinkAddData_v2(
    handle: CUlinkState,
    kind: CUjitInputType,
    data: Out<c_void>,
    size: usize,
    name: In<c_char>,
    count: u32,
    options: Out<CUjit_option>,
    values: Out<*mut c_void>,
) -> Result {
    let linker = LINKERS.get(handle)?;
    Jit::read(count, options, values)?;
    linker.add(kind, data.cast::<u8>().bytes(size)?, &name.text().unwrap_or(c"input.ptx").to_string_lossy())
}

pub fn cuLinkAddFile_v2(
    handle: CUlinkState,
    kind: CUjitInputType,
    path: In<c_char>,
    count: u32,
    options: Out<CUjit_option>,
    values: Out<*mut c_void>,
) -> Result {
    let linker = LINKERS.get(handle)?;
    Jit::read(count, options, values)?;
    let (contents, name) = image::read_file(path)?;
    linker.add(kind, &contents, &name)
}

pub use {cuLinkAddData_v2 as cuLinkAddData, cuLinkAddFile_v2 as cuLinkAddFile, cuLinkCreate_v2 as cuLinkCreate};

pub fn cuLinkComplete(handle: CUlinkState, image: Out<*mut c_void>, size: Out<usize>) -> Result {
    let (linker, compiler) = (LINKERS.get(handle)?, driver::get()?.compiler()?);
    let units = linker.units.lock().clone();
    require(!units.is_empty())?;
    let linked = linker.judge(compiler.open(units))?;
    let warnings = if are_small(linked.sources()) { linker.judge(compiler.verify(&linked))? } else { Vec::new() };
    linker.jit.0.succeed(&warnings);
    let mut output = linker.output.lock();
    *output = sources::pack(linked.sources());
    size.offer(output.len());
    image.write(output.as_mut_ptr().cast())
}

pub fn cuLinkDestroy(handle: CUlinkState) -> Result {
    LINKERS.remove(handle)
}
