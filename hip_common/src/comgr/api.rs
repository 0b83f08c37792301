//! comgr's C interface, and the numbers that differ between its generations.

use std::ffi::c_char;
use std::ops::Deref;
use std::path::Path;

use libloading::Library;

use super::Error;

/// Every comgr object is a structure of one 64-bit word, which is passed as that word is.
pub(super) type Handle = u64;

#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum DataKind {
    Source = 1,
    Log = 5,
    Bitcode = 6,
    Relocatable = 7,
    Executable = 8,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    LinkBitcode,
    CompileToExecutable,
    LinkToExecutable,
}

#[derive(Clone, Copy)]
enum Generation {
    Two,
    Three,
}

pub(super) struct Api {
    functions: Functions,
    generation: Generation,
    _library: Library,
}

pub(super) type Functions = Table<Error>;

impl Deref for Api {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.functions
    }
}

impl ffi::CallError<u32> for Error {
    fn missing(function: &'static str) -> Self {
        Error::Missing { function }
    }

    fn check(function: &'static str, status: u32) -> Result<(), Self> {
        if status == 0 { Ok(()) } else { Err(Error::Call { function, status }) }
    }
}

ffi::bind! {
    pub(super) struct Table: extern "C" -> u32, prefix "amd_comgr_";

    create_data(kind: DataKind, data: *mut Handle);
    release_data(data: Handle);
    set_data(data: Handle, size: usize, bytes: *const u8);
    set_data_name(data: Handle, name: *const c_char);
    get_data(data: Handle, size: *mut usize, bytes: *mut u8);
    create_data_set(set: *mut Handle);
    destroy_data_set(set: Handle);
    data_set_add(set: Handle, data: Handle);
    action_data_get_data(set: Handle, kind: DataKind, index: usize, data: *mut Handle);
    create_action_info(info: *mut Handle);
    destroy_action_info(info: Handle);
    action_info_set_isa_name(info: Handle, name: *const c_char);
    action_info_set_language(info: Handle, language: u32);
    action_info_set_option_list(info: Handle, options: *const *const c_char, count: usize);
    action_info_set_logging(info: Handle, logging: bool);
    do_action(action: u32, info: Handle, input: Handle, output: Handle);
}

impl Api {
    pub(super) fn load(path: &Path) -> Result<Self, Error> {
        let failed = |error| Error::Load { path: path.into(), cause: platform::load_failure(&error) };
        let library = platform::open_library(path).map_err(failed)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: this function has the same signature in every version, and gets two valid outputs.
        unsafe {
            let get_version = library.get::<unsafe extern "C" fn(*mut usize, *mut usize)>("amd_comgr_get_version");
            get_version.map_err(failed)?(&mut major, &mut minor);
        }
        if !matches!((major, minor), (2, 8..) | (3, _)) {
            return Err(Error::Version { path: path.into(), major, minor });
        }
        // SAFETY: the signatures are those of amd_comgr.h, and the library lives as long as the table.
        let functions = unsafe { Functions::bind(&library) };
        let mut api = Api { functions, generation: Generation::Two, _library: library };
        // One of AMD's drivers for Windows reports version 2 for a comgr that has the numbers of 3.
        if !api.knows_language(api.language_llvm_ir())? {
            api.generation = Generation::Three;
        }
        Ok(api)
    }

    /// LLVM IR is the last language in both generations, so the later one refuses the earlier one's number for it.
    fn knows_language(&self, language: u32) -> Result<bool, Error> {
        let mut info = 0;
        // SAFETY: the handle is live from its creation to its destruction.
        unsafe {
            self.create_action_info(&mut info)?;
            let is_known = self.action_info_set_language(info, language).is_ok();
            self.destroy_action_info(info).map(|()| is_known)
        }
    }

    pub(super) fn language_llvm_ir(&self) -> u32 {
        match self.generation {
            Generation::Two => 5,
            Generation::Three => 4,
        }
    }

    pub(super) fn action_number(&self, action: Action) -> u32 {
        match (action, self.generation) {
            (Action::LinkBitcode, Generation::Two) => 4,
            (Action::LinkBitcode, Generation::Three) => 3,
            (Action::CompileToExecutable, Generation::Two) => 0x11,
            (Action::CompileToExecutable, Generation::Three) => 0xe,
            (Action::LinkToExecutable, Generation::Two) => 9,
            (Action::LinkToExecutable, Generation::Three) => 7,
        }
    }
}
