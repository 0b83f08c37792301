//! NVIDIA's libraries that ours take the place of, beside the driver itself, and the ROCm library behind each.
//! Packaging, the launchers, `zluda check` and `zluda doctor` read this table.

use std::path::{Path, PathBuf};

use crate::{Device, HipVersion, paths, settings};

/// One of NVIDIA's libraries.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Library {
    /// As NVIDIA writes it, such as `cuBLAS`.
    pub name: &'static str,
    /// The crate that builds ours.
    pub built_by: &'static str,
    /// Its sonames on Linux, one for each major version, newest first. The crate is linked with the first.
    pub linux: &'static [&'static str],
    /// Its DLLs on Windows, one for each major version, newest first.
    pub windows: &'static [&'static str],
    /// Whether each export has the soname as its version.
    pub has_symbol_versions: bool,
    /// The ROCm libraries that do its work. It cannot start without the first.
    pub twins: &'static [Twin],
}

/// One of ROCm's libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Twin {
    /// As AMD writes it, such as `rocBLAS`.
    pub name: &'static str,
    /// AMD's package, and the word for it in `zluda setup --library`.
    pub package: &'static str,
    /// Its sonames in ROCm 7 and 6.
    linux: &'static [&'static str],
    windows: &'static [&'static str],
}

pub const ROCBLAS: Twin = Twin {
    name: "rocBLAS",
    package: "rocblas",
    linux: &["librocblas.so.5", "librocblas.so.4"],
    windows: &["rocblas.dll"],
};
/// ROCm 6's has another interface.
pub const HIPBLASLT: Twin =
    Twin { name: "hipBLASLt", package: "hipblaslt", linux: &["libhipblaslt.so.1"], windows: &[] };
pub const ROCSOLVER: Twin =
    Twin { name: "rocSOLVER", package: "rocsolver", linux: &["librocsolver.so.0"], windows: &["rocsolver.dll"] };
pub const ROCFFT: Twin =
    Twin { name: "rocFFT", package: "rocfft", linux: &["librocfft.so.0"], windows: &["rocfft.dll"] };
pub const ROCSPARSE: Twin =
    Twin { name: "rocSPARSE", package: "rocsparse", linux: &["librocsparse.so.1"], windows: &["rocsparse.dll"] };
pub const MIOPEN: Twin =
    Twin { name: "MIOpen", package: "miopen-hip", linux: &["libMIOpen.so.1"], windows: &["MIOpen.dll"] };
pub const RCCL: Twin = Twin { name: "RCCL", package: "rccl", linux: &["librccl.so.1"], windows: &[] };

pub const TWINS: &[Twin] = &[ROCBLAS, HIPBLASLT, ROCSOLVER, ROCFFT, ROCSPARSE, MIOPEN, RCCL];

/// Within the prefix of the fetched MIOpen, the compiler that it runs, and the variable in which it seeks that path.
pub const MIOPEN_COMPILER: &str = "bin/compiler";
pub const MIOPEN_COMPILER_VARIABLE: &str = "MIOPEN_COMPILER";
/// What the fetched MIOpen 7 reads in place of `ROCM_PATH`, to find the headers that its kernels include.
pub const MIOPEN_PREFIX_VARIABLE: &str = "MIOPEN_AT";

pub const ALL: &[Library] = &[
    Library {
        name: "cuBLAS",
        built_by: "zluda_cublas",
        linux: &["libcublas.so.13", "libcublas.so.12"],
        windows: &["cublas64_13.dll", "cublas64_12.dll"],
        has_symbol_versions: true,
        twins: &[ROCBLAS, ROCSOLVER],
    },
    Library {
        name: "cuBLASLt",
        built_by: "zluda_cublaslt",
        linux: &["libcublasLt.so.13", "libcublasLt.so.12"],
        windows: &["cublasLt64_13.dll", "cublasLt64_12.dll"],
        has_symbol_versions: true,
        twins: &[ROCBLAS, HIPBLASLT],
    },
    Library {
        name: "cuFFT",
        built_by: "zluda_cufft",
        linux: &["libcufft.so.12", "libcufft.so.11"],
        windows: &["cufft64_12.dll", "cufft64_11.dll"],
        has_symbol_versions: true,
        twins: &[ROCFFT],
    },
    Library {
        name: "cuSPARSE",
        built_by: "zluda_cusparse",
        linux: &["libcusparse.so.12"],
        windows: &["cusparse64_12.dll"],
        has_symbol_versions: true,
        twins: &[ROCSPARSE],
    },
    Library {
        name: "cuDNN",
        built_by: "zluda_cudnn",
        linux: &["libcudnn.so.9"],
        windows: &["cudnn64_9.dll"],
        has_symbol_versions: true,
        twins: &[MIOPEN, ROCBLAS],
    },
    Library {
        name: "NCCL",
        built_by: "zluda_nccl",
        linux: &["libnccl.so.2"],
        windows: &[],
        has_symbol_versions: false,
        twins: &[RCCL],
    },
    Library {
        name: "NVML",
        built_by: "zluda_nvml",
        linux: &["libnvidia-ml.so.1"],
        windows: &["nvml.dll"],
        has_symbol_versions: false,
        twins: &[],
    },
    Library {
        name: "OptiX",
        built_by: "zluda_optix",
        linux: &["libnvoptix.so.1"],
        windows: &["nvoptix.dll"],
        has_symbol_versions: false,
        twins: &[],
    },
];

impl Library {
    /// Its file names on this system.
    pub fn files(&self) -> &'static [&'static str] {
        if cfg!(windows) { self.windows } else { self.linux }
    }
}

impl Twin {
    /// Its file names on this system.
    pub fn files(&self) -> &'static [&'static str] {
        if cfg!(windows) { self.windows } else { self.linux }
    }

    /// The name of the folder, within the data folder, that set-up fetches it into.
    pub fn fetched_name(&self, version: HipVersion) -> String {
        match version {
            HipVersion::Six => format!("{}-sim", self.package),
            HipVersion::Seven => format!("{}-7-sim", self.package),
        }
    }

    /// The folders in which it is sought, best first: those of HIP, and for the software GPU the fetched copy.
    fn dirs(&self, device: Device) -> Vec<PathBuf> {
        if let Some(dir) = settings::ROCM_LIBRARY_DIR.get() {
            return vec![dir];
        }
        let fetched = paths::data_dir().map(|dir| dir.join(self.fetched_name(paths::sim_hip())).join("lib"));
        fetched.filter(|_| device == Device::Sim).into_iter().chain(paths::hip_dirs(device)).collect()
    }

    /// Every copy in the folders where it is sought, best first.
    pub fn copies(&self, device: Device) -> Vec<PathBuf> {
        let in_dir = |dir: PathBuf| self.files().iter().map(move |name| dir.join(name));
        self.dirs(device).into_iter().flat_map(in_dir).filter(|path| path.is_file()).collect()
    }

    /// What a user does to get it.
    pub fn remedy(&self, device: Device) -> String {
        let install = format!("install ROCm's package {}", self.package);
        let option = if paths::sim_hip() == HipVersion::Seven || *self == HIPBLASLT { " --hip 7" } else { "" };
        let fetch = format!("run `zluda setup{option} --library {}`", self.package);
        match device {
            Device::Sim if cfg!(unix) => fetch,
            Device::Auto if cfg!(unix) => format!("{install}, or for the software GPU {fetch}"),
            _ => install,
        }
    }

    /// The variable that can name the folder of its matrix kernels, if it keeps them in files of their own.
    pub fn kernel_variable(&self) -> Option<String> {
        matches!(*self, ROCBLAS | HIPBLASLT).then(|| format!("{}_TENSILE_LIBPATH", self.package.to_uppercase()))
    }

    /// The names of the files in which the copy at `library` seeks those kernels.
    pub fn kernel_files(&self, library: &Path) -> Option<Vec<String>> {
        let beside = platform::real_path(library).unwrap_or_else(|_| library.into()).with_file_name(self.package);
        let dirs = match std::env::var_os(self.kernel_variable()?) {
            Some(named) => vec![named.into()],
            // Debian puts a folder for the version in between.
            None => platform::children(&beside).iter().chain([&beside]).map(|dir| dir.join("library")).collect(),
        };
        let files = dirs.iter().flat_map(|dir: &PathBuf| platform::children(dir));
        Some(files.filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned())).collect())
    }
}
