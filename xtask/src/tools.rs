//! Fetching the tools that the tasks use, and the variables that name them.
//!
//! They live in the user's data folder, so that every checkout shares them.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use config::HipVersion;
use setup::{Error, Store};

use crate::pinned::{CUDA, FOR_LIBRARIES, FOR_TESTS, HIP_6_4, LLVM_20};
use crate::{clients, dist, shell};

#[derive(Clone, Copy)]
pub enum Registry {
    PyPi,
    PyPiForWindows,
    CondaForge,
    /// The packages are added to [`setup::CLANG`].
    CondaForgeWithClang,
    /// These of conda-forge's with all that they depend on, as a user installs them. The packages are wheels to add.
    CondaEnvironment(&'static [&'static str]),
    /// Wheels from PyPI, in a virtual environment.
    Venv,
    /// A language model from Hugging Face, as GGUF files. The packages are those that convert it.
    Model(&'static str),
    Debian,
    /// The packages include Debian's C library, whose loader runs the programs.
    DebianWithLibc,
}

pub struct Toolkit {
    pub name: &'static str,
    pub registry: Registry,
    pub packages: &'static [&'static str],
    /// Symbolic links to add, and what they point to.
    pub links: &'static [(&'static str, &'static str)],
    /// Variables, and the paths within the toolkit that they name.
    pub variables: &'static [(&'static str, &'static str)],
}

/// The tools that are ready, by the variable that names each.
#[derive(Clone)]
pub struct Tools(BTreeMap<&'static str, PathBuf>);

impl Tools {
    /// Fetches HIP, LLVM and nvcc. Other tools are included if they are there already.
    pub fn essential() -> anyhow::Result<Tools> {
        let store = Store::from_settings()?;
        let mut tools = Tools(BTreeMap::from([
            ("ZLUDA_DIST", dist::dir()),
            ("HSA_PATH", setup::fetch_hip(&store, HipVersion::Six)?),
        ]));
        setup::fetch_llvm(&store)?;
        tools.add(&CUDA, &CUDA.fetch(&store)?);
        for toolkit in FOR_TESTS.iter().chain([&HIP_6_4]) {
            if let Some(dir) = store.find(toolkit.name, &toolkit.all_packages()) {
                tools.add(toolkit, &dir);
            }
        }
        Ok(tools)
    }

    pub fn for_tests() -> anyhow::Result<Tools> {
        let store = Store::from_settings()?;
        for toolkit in FOR_TESTS {
            toolkit.fetch(&store)?;
        }
        if let Err(error) = HIP_6_4.fetch(&store) {
            eprintln!("Tests that need HIP 6.4, comgr 3 or HIP's headers will be skipped: {error:#}");
        }
        Tools::essential()
    }

    /// These tools, and the clients and large toolkits whose variables `is_named` picks.
    pub fn with_clients(&self, is_named: impl Fn(&str) -> bool) -> anyhow::Result<Tools> {
        let mut tools = self.clone();
        let on_demand = clients::packages::TOOLKITS.iter().chain(FOR_LIBRARIES).chain([&LLVM_20]);
        for toolkit in on_demand.filter(|it| it.variables.iter().any(|(name, _)| is_named(name))) {
            tools.add(toolkit, &toolkit.fetch(&Store::from_settings()?)?);
        }
        if is_named("HIP7_PATH") {
            tools.0.insert("HIP7_PATH", setup::fetch_hip(&Store::from_settings()?, HipVersion::Seven)?);
        }
        Ok(tools)
    }

    pub fn get(&self, variable: &str) -> Option<&Path> {
        self.0.get(variable).map(PathBuf::as_path)
    }

    pub fn nvcc(&self) -> &Path {
        &self.0["NVCC"]
    }

    pub fn variables(&self) -> &BTreeMap<&'static str, PathBuf> {
        &self.0
    }

    pub fn print_exports(&self) {
        for (variable, path) in &self.0 {
            println!("export {variable}='{}'", path.to_string_lossy().replace('\'', r"'\''"));
        }
    }

    fn add(&mut self, toolkit: &Toolkit, dir: &Path) {
        self.0.extend(
            toolkit.variables.iter().map(|&(variable, path)| (variable, dir.join(path).components().collect())),
        );
    }
}

impl Toolkit {
    fn all_packages(&self) -> Vec<&'static str> {
        let base = match self.registry {
            Registry::CondaForgeWithClang => setup::CLANG,
            Registry::CondaEnvironment(base) => base,
            _ => &[],
        };
        [base, self.packages].concat()
    }

    fn fetch(&self, store: &Store) -> Result<PathBuf, Error> {
        let packages = &self.all_packages()[..];
        store.ensure(self.name, packages, |dir| {
            match self.registry {
                Registry::PyPi => store.install_wheels(dir, packages)?,
                Registry::PyPiForWindows => {
                    store.install_wheels(dir, &[&["--platform=win_amd64"], packages].concat())?
                }
                Registry::CondaForge | Registry::CondaForgeWithClang => store.install_conda(dir, packages)?,
                Registry::CondaEnvironment(base) => {
                    store.install_conda(dir, &[&["--whole", "pip"], base].concat())?;
                    let mut pip = Command::new(dir.join("bin/python"));
                    pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"])
                        .args(self.packages);
                    shell::run(&mut pip).map_err(|_| Error::Step { step: "adding wheels".into() })?;
                }
                Registry::Venv => store.install_environment(dir, packages)?,
                Registry::Model(name) => {
                    store.install_environment(dir, packages)?;
                    let mut convert = Command::new(dir.join("bin/python"));
                    convert.arg(shell::root().join("tests/clients/to_gguf.py")).arg(name).arg(dir);
                    shell::run(&mut convert).map_err(|_| Error::Step { step: format!("fetching {name}") })?;
                }
                Registry::DebianWithLibc => store.install_debs(dir, packages)?,
                Registry::Debian => {
                    store.install_debs(dir, packages)?;
                    setup::loosen_libraries(&dir.join("lib"))?;
                }
            }
            self.links.iter().try_for_each(|(link, target)| symlink(target, dir.join(link)).map_err(Error::at(dir)))
        })
    }
}
