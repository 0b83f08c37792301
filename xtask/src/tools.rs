//! The pinned tools that the tasks use, and the variables that name them.
//!
//! They live in the user's data folder, so that every checkout shares them.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use zluda_setup::{Error, Store};

use crate::{clients, dist, shell};

#[derive(Clone, Copy)]
pub enum Registry {
    PyPi,
    PyPiForWindows,
    CondaForge,
    /// Wheels from PyPI, in a virtual environment.
    Venv,
    /// A language model from Hugging Face, as GGUF files. The packages are those that convert it.
    Model(&'static str),
    Debian,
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

const CUDA: Toolkit = Toolkit {
    name: "cuda-13.0",
    registry: Registry::PyPi,
    packages: &[
        "nvidia-cuda-nvcc==13.0.88",
        "nvidia-cuda-crt==13.0.88",
        "nvidia-nvvm==13.0.88",
        "nvidia-cuda-runtime==13.0.96",
        "nvidia-cuda-cccl==13.0.85",
        "nvidia-cuda-nvrtc==13.0.88",
    ],
    // nvcc looks where NVIDIA's installer puts things.
    links: &[("nvidia/cu13/lib64", "lib"), ("nvidia/cu13/lib/libcudart.so", "libcudart.so.13")],
    variables: &[("CUDA_HOME", "nvidia/cu13"), ("NVCC", "nvidia/cu13/bin/nvcc")],
};

const FOR_TESTS: &[Toolkit] = &[
    // AMD's own way to a code object, against which the software GPU is checked.
    Toolkit {
        name: "llvm-19",
        registry: Registry::CondaForge,
        packages: &[
            "clang-19=19.1.7",
            "clang-tools=19.1.7",
            "libclang-cpp19.1=19.1.7",
            "lld=19.1.7",
            "llvm-tools-19=19.1.7",
            "libllvm19=19.1.7",
            "rocm-device-libs=6.4.3",
            "icu=78",
            "libgcc=16",
            "libiconv=1.18",
            "liblzma=5",
            "libstdcxx=16",
            "libxml2-16=2.15",
            "libzlib=1.3",
            "zstd=1.5",
        ],
        links: &[
            ("bin/clang", "clang-19"),
            ("bin/llc", "llc-19"),
            ("bin/llvm-as", "llvm-as-19"),
            ("bin/llvm-mc", "llvm-mc-19"),
            ("bin/llvm-objdump", "llvm-objdump-19"),
            ("bin/llvm-readelf", "llvm-readelf-19"),
        ],
        variables: &[("LLVM_BIN", "bin"), ("CLANG", "bin/clang"), ("HIP_DEVICE_LIB_PATH", "lib/amdgcn/bitcode")],
    },
    // An object file of nvcc 13 cannot be linked with an older runtime.
    Toolkit {
        name: "cuda-12.1",
        registry: Registry::CondaForge,
        packages: &[
            "cuda-nvcc-tools=12.1.105",
            "cuda-nvcc-dev_linux-64=12.1.105",
            "cuda-nvcc-impl=12.1.105",
            "cuda-cudart-dev_linux-64=12.1.105",
            "cuda-cudart-static_linux-64=12.1.105",
            "cuda-cccl_linux-64=12.1.109",
        ],
        links: &[],
        variables: &[("CUDA12_HOME", "")],
    },
    Toolkit {
        name: "cudart",
        registry: Registry::PyPi,
        packages: &["nvidia-cuda-runtime-cu11==11.8.89", "nvidia-cuda-runtime==13.5.76"],
        links: &[],
        variables: &[
            ("CUDART_11", "nvidia/cuda_runtime/lib/libcudart.so.11.0"),
            ("CUDART_13", "nvidia/cu13/lib/libcudart.so.13"),
        ],
    },
    // Its files have the same names as those of version 11.
    Toolkit {
        name: "cudart-12",
        registry: Registry::PyPi,
        packages: &["nvidia-cuda-runtime-cu12==12.9.79"],
        links: &[],
        variables: &[("CUDART_12", "nvidia/cuda_runtime/lib/libcudart.so.12")],
    },
    Toolkit {
        name: "cudart-windows",
        registry: Registry::PyPiForWindows,
        packages: &["nvidia-cuda-runtime-cu11==11.8.89", "nvidia-cuda-runtime==13.5.76"],
        links: &[],
        variables: &[
            ("WINDOWS_CUDART_11", "nvidia/cuda_runtime/bin/cudart64_110.dll"),
            ("WINDOWS_CUDART_13", "nvidia/cu13/bin/x86_64/cudart64_13.dll"),
        ],
    },
    Toolkit {
        name: "cudart-windows-12",
        registry: Registry::PyPiForWindows,
        packages: &["nvidia-cuda-runtime-cu12==12.9.79"],
        links: &[],
        variables: &[("WINDOWS_CUDART_12", "nvidia/cuda_runtime/bin/cudart64_12.dll")],
    },
    Toolkit {
        name: "linters",
        registry: Registry::PyPi,
        packages: &[
            "ruff==0.17.8",
            "mypy==1.18.2",
            "mypy_extensions==1.1.0",
            "pathspec==0.12.1",
            "typing_extensions==4.15.0",
            "tomli==2.2.1",
        ],
        links: &[],
        variables: &[("PYTHON_LINTERS", "")],
    },
];

/// A second generation of ROCm. Only a system with apt can fetch it. Its libraries find each other only with `lib` on
/// `LD_LIBRARY_PATH`.
const HIP_6_4: Toolkit = Toolkit {
    name: "hip-6.4",
    registry: Registry::Debian,
    packages: &[
        "libamdhip64-6=6.4.*",
        "libamdhip64-dev=6.4.*",
        "libamd-comgr3=7.*",
        "libllvm21",
        "libclang-common-21-dev",
        "libedit2",
        "libnuma1",
        "libxml2-16",
        "libz3-4",
    ],
    links: &[],
    variables: &[("HIP_PATH", "")],
};

/// What our libraries are compared with. They are fetched for the suites that name them.
const FOR_LIBRARIES: &[Toolkit] = &[
    Toolkit {
        name: "nvidia-libraries",
        registry: Registry::PyPi,
        packages: &[
            "nvidia-cublas==13.1.0.3",
            "nvidia-cufft==12.0.0.61",
            "nvidia-cusparse==12.6.3.3",
            "nvidia-cudnn-cu13==9.19.0.56",
            "nvidia-nccl-cu13==2.28.9",
            "nvidia-nvml-dev==13.0.87",
            "nvidia-nvjitlink==13.0.88",
        ],
        links: &[],
        variables: &[("NVIDIA_LIBRARIES", "")],
    },
    Toolkit {
        name: "rocm-headers",
        registry: Registry::Debian,
        packages: &[
            "librocblas-dev=6.4.*",
            "librocsolver-dev=6.4.*",
            "librocfft-dev=6.4.*",
            "librocsparse-dev=6.4.*",
            "libmiopen-dev=6.4.*",
            "librccl-dev=5.4.*",
        ],
        links: &[],
        variables: &[("ROCM_HEADERS", "")],
    },
];

/// The tools that are ready, by the variable that names each.
#[derive(Clone)]
pub struct Tools(BTreeMap<&'static str, PathBuf>);

impl Tools {
    /// Fetches HIP and nvcc. Other tools are included if they are there already.
    pub fn essential() -> anyhow::Result<Tools> {
        let store = Store::from_settings()?;
        let mut tools =
            Tools(BTreeMap::from([("ZLUDA_DIST", dist::dir()), ("HSA_PATH", zluda_setup::fetch_hip(&store)?)]));
        tools.add(&CUDA, &CUDA.fetch(&store)?);
        for toolkit in FOR_TESTS.iter().chain([&HIP_6_4]) {
            if let Some(dir) = store.find(toolkit.name, toolkit.packages) {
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
        for toolkit in clients::packages::TOOLKITS
            .iter()
            .chain(FOR_LIBRARIES)
            .filter(|it| it.variables.iter().any(|(name, _)| is_named(name)))
        {
            tools.add(toolkit, &toolkit.fetch(&Store::from_settings()?)?);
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
    fn fetch(&self, store: &Store) -> Result<PathBuf, Error> {
        store.ensure(self.name, self.packages, |dir| {
            match self.registry {
                Registry::PyPi => store.install_wheels(dir, self.packages)?,
                Registry::PyPiForWindows => {
                    store.install_wheels(dir, &[&["--platform=win_amd64"], self.packages].concat())?
                }
                Registry::CondaForge => store.install_conda(dir, self.packages)?,
                Registry::Venv => store.install_environment(dir, self.packages)?,
                Registry::Model(name) => {
                    store.install_environment(dir, self.packages)?;
                    let mut convert = Command::new(dir.join("bin/python"));
                    convert.arg(shell::root().join("tests/clients/to_gguf.py")).arg(name).arg(dir);
                    shell::run(&mut convert).map_err(|_| Error::Step { step: format!("fetching {name}") })?;
                }
                Registry::Debian => {
                    store.install_debs(dir, self.packages)?;
                    zluda_setup::loosen_libraries(&dir.join("lib"))?;
                }
            }
            self.links.iter().try_for_each(|(link, target)| symlink(target, dir.join(link)).map_err(Error::at(dir)))
        })
    }
}
