//! What a command stands for, as far as the files show.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};

use platform::children;
use zluda_inject::find_program;

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The file that would run.
    pub file: Option<PathBuf>,
    /// The Python interpreter that the command or its script names.
    pub python: Option<PathBuf>,
    /// Where that Python finds packages, or else where the active environment's does.
    pub package_dirs: Vec<PathBuf>,
    /// The program's file name, with and without its extension.
    pub(crate) names: Vec<String>,
}

impl Program {
    /// `arguments` matter when the program is a wrapper, as in `timeout 60 python3 train.py`.
    pub fn find(program: &OsStr, arguments: &[OsString]) -> Program {
        let file = find_program(program);
        let script_words = file.as_deref().map(interpreter_line).unwrap_or_default();
        let words = [program].into_iter().chain(script_words.iter().chain(arguments).map(OsString::as_os_str));
        let python = words.filter(|word| is_python(word)).find_map(find_program);
        let prefixes = python.as_deref().map_or_else(active_environment, prefixes_of);
        let named = std::env::var_os("PYTHONPATH").filter(|dirs| python.is_some() && !dirs.is_empty());
        let path = Path::new(program);
        Program {
            package_dirs: (named.iter().flat_map(std::env::split_paths))
                .chain(prefixes.iter().flat_map(|prefix| package_dirs(prefix)))
                .collect(),
            names: [path.file_name(), path.file_stem()].iter().flatten().map(|it| it.display().to_string()).collect(),
            file,
            python,
        }
    }

    /// A folder that is a Python environment, or that holds packages.
    pub fn in_folder(folder: &Path) -> Program {
        Program { package_dirs: [package_dirs(folder), vec![folder.into()]].concat(), ..Program::default() }
    }

    pub(crate) fn has_package(&self, name: &str) -> bool {
        self.package_dirs.iter().any(|dir| dir.join(name).is_dir() || dir.join(format!("{name}.py")).is_file())
    }
}

/// The folders of packages under an installation of Python, a virtual environment or a conda environment.
fn package_dirs(prefix: &Path) -> Vec<PathBuf> {
    let versions = ["lib", "lib64", "local/lib"].iter().flat_map(|lib| children(&prefix.join(lib)));
    let roots = versions.filter(|dir| is_python(dir.as_os_str())).chain([prefix.join("Lib")]);
    let dirs = roots.flat_map(|root| [root.join("site-packages"), root.join("dist-packages")]);
    dirs.filter(|dir| dir.is_dir()).collect()
}

/// The words after a script's `#!`.
fn interpreter_line(file: &Path) -> Vec<OsString> {
    let mut start = Vec::new();
    // A file that cannot be read is no script.
    let _ = std::fs::File::open(file).and_then(|file| file.take(1024).read_to_end(&mut start));
    let text = String::from_utf8_lossy(&start);
    let line = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
    line.unwrap_or_default().split_whitespace().map(OsString::from).collect()
}

/// Whether a path ends in a name like `python`, `python3.13t` or `python.exe`.
fn is_python(path: &OsStr) -> bool {
    let name = Path::new(path).file_name().and_then(OsStr::to_str).unwrap_or_default();
    let version = name.trim_end_matches(".exe").strip_prefix("python");
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || ".tw".contains(c)))
}

fn prefixes_of(python: &Path) -> Vec<PathBuf> {
    let python = std::path::absolute(python).unwrap_or_default();
    let (Some(dir), Some(prefix)) = (python.parent(), python.ancestors().nth(2)) else { return Vec::new() };
    if prefix.join("pyvenv.cfg").is_file() {
        return vec![prefix.into()];
    }
    // Which version one of pyenv's shims stands for shows only when it runs.
    let mut prefixes = if dir.ends_with("shims") { children(&prefix.join("versions")) } else { Vec::new() };
    let real = platform::real_path(&python).unwrap_or_default();
    // On Windows the interpreter lies in the prefix itself.
    prefixes.extend(real.ancestors().nth(if cfg!(windows) { 1 } else { 2 }).map(PathBuf::from));
    prefixes.extend(std::env::home_dir().map(|home| home.join(".local")));
    prefixes
}

fn active_environment() -> Vec<PathBuf> {
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(std::env::var_os);
    named.filter(|prefix| !prefix.is_empty()).take(1).map(PathBuf::from).collect()
}
