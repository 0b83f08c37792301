//! What our installed libraries offer, as read from their files.

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};

use config::libraries;
use config::paths::Installation;
use zluda_inject::Redirect;

use crate::binary::{self, Binary};
use crate::{Error, nvidia};

const DRIVER: &str = "the CUDA driver";
const DRIVER_FILES: [&str; 2] = ["libcuda.so.1", "nvcuda.dll"];

/// A library's optional export `zluda_absent`: why one of its other exports does not work, or null if it does.
type AskAbsent = unsafe extern "C" fn(function: *const c_char) -> *const c_char;

pub struct Ours(Vec<Library>);

pub struct Library {
    pub name: &'static str,
    /// On Linux and on Windows.
    pub files: Vec<&'static str>,
    pub path: PathBuf,
    exports: HashSet<String>,
    /// Each export's start in lower case, such as `cublas`.
    prefixes: HashSet<String>,
    ask_absent: Option<AskAbsent>,
}

impl Ours {
    pub fn read(installation: &Installation) -> Result<Ours, Error> {
        let driver = installation.driver();
        let mut all = vec![Library::read(DRIVER, DRIVER_FILES.into(), &driver)?];
        for row in libraries::ALL {
            // The versions of a library differ only in their names.
            if let Some(file) = row.files().first() {
                all.push(Library::read(row.name, [row.linux, row.windows].concat(), &driver.with_file_name(file))?);
            }
        }
        Ok(Ours(all))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Library> {
        self.0.iter()
    }

    pub fn driver(&self) -> &Library {
        &self.0[0]
    }

    /// The library that a program gets under the launcher when it asks for this file.
    pub fn replacing(&self, file_name: &str) -> Option<&Library> {
        let covers = |name: &&str| {
            name.eq_ignore_ascii_case(file_name)
                || Redirect::names_of(name).any(|name| Redirect { name, to: Default::default() }.covers(file_name))
        };
        self.iter().find(|library| library.files.iter().any(covers))
    }

    /// The library of ours of which this file is NVIDIA's, in any version, or a part.
    pub fn akin_to(&self, file_name: &str) -> Option<&Library> {
        let stem = nvidia::stem(file_name);
        self.iter().find(|library| library.files.iter().any(|file| nvidia::stem(file) == stem))
    }
}

impl Library {
    fn read(name: &'static str, files: Vec<&'static str>, path: &Path) -> Result<Library, Error> {
        let bytes = binary::map(path)?;
        let exports: HashSet<_> =
            Binary::parse(&bytes).unwrap_or_default().exports.into_iter().map(String::from).collect();
        let prefixes = exports.iter().map(|export| prefix(export).to_owned()).filter(|it| !it.is_empty()).collect();
        let ask_absent = exports.contains("zluda_absent").then(|| {
            let library = Box::leak(Box::new(platform::open_library(path).ok()?));
            // SAFETY: our libraries give the function this type, and this one stays loaded.
            unsafe { library.get::<AskAbsent>("zluda_absent") }.ok().map(|function| *function)
        });
        Ok(Library { name, files, path: path.into(), exports, prefixes, ask_absent: ask_absent.flatten() })
    }

    /// Whether a function is named as this library's are.
    pub fn would_have(&self, function: &str) -> bool {
        let start = prefix(function);
        self.prefixes.contains(start) && function[start.len()..].starts_with(|c: char| c.is_ascii_uppercase())
    }

    pub fn exports(&self, function: &str) -> bool {
        self.exports.contains(function)
    }

    /// Why an export returns only an error.
    pub fn why_absent(&self, function: &str) -> Option<String> {
        let (ask, function) = (self.ask_absent?, CString::new(function).ok()?);
        // SAFETY: it takes a C string, and gives null or a static one.
        unsafe {
            let reason = ask(function.as_ptr());
            (!reason.is_null()).then(|| CStr::from_ptr(reason).to_string_lossy().into_owned())
        }
    }
}

fn prefix(function: &str) -> &str {
    &function[..function.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(function.len())]
}
