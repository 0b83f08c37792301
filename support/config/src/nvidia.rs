//! NVIDIA's libraries that we do not replace, known by the start of their file names on Linux and Windows.

/// A part of NVIDIA's driver, which works with NVIDIA's hardware only.
pub struct Absent {
    pub name: &'static str,
    pub linux: &'static str,
    pub windows: &'static str,
    pub remedy: &'static str,
}

pub const ABSENT: &[Absent] = &[
    Absent {
        name: "NVENC",
        linux: "libnvidia-encode.so",
        windows: "nvEncodeAPI64.dll",
        remedy: "choose another video encoder, such as VA-API, AMF or one in software",
    },
    Absent {
        name: "NVDEC",
        linux: "libnvcuvid.so",
        windows: "nvcuvid.dll",
        remedy: "choose another video decoder, such as VA-API or one in software",
    },
    Absent {
        name: "NvFBC",
        linux: "libnvidia-fbc.so",
        windows: "NvFBC64.dll",
        remedy: "choose another way to capture the screen",
    },
    Absent {
        name: "Optical Flow",
        linux: "libnvidia-opticalflow.so",
        windows: "nvofapi64.dll",
        remedy: "choose an optical flow that runs in kernels or on the CPU",
    },
];

/// Compilers, which work as they are. The PTX in them is only pieces.
const COMPILERS: &[&str] = &["nvrtc", "nvvm", "nvjitlink", "nvfatbin"];

/// Libraries with kernels of their own. Package managers install them whether or not a program needs them.
const WITH_KERNELS: &[&str] = &[
    "cudss",
    "cufftw",
    "cufile",
    "cupti",
    "curand",
    "cusolver",
    "cusparselt",
    "cutensor",
    "npp",
    "nvblas",
    "nvinfer",
    "nvjpeg",
    "nvperf",
    "nvshmem",
];

impl Absent {
    pub fn is_named(&self, file_name: &str) -> bool {
        file_name.starts_with(self.linux) || file_name.eq_ignore_ascii_case(self.windows)
    }
}

pub fn absent(file_name: &str) -> Option<&'static Absent> {
    ABSENT.iter().find(|library| library.is_named(file_name))
}

/// The runtime works as it is, too.
pub fn is_runtime_or_compiler(file_name: &str) -> bool {
    stem(file_name) == "cudart" || is_among(file_name, COMPILERS)
}

pub fn has_kernels(file_name: &str) -> bool {
    is_among(file_name, WITH_KERNELS)
}

fn is_among(file_name: &str, stems: &[&str]) -> bool {
    let stem = stem(file_name);
    stems.iter().any(|start| stem.starts_with(start))
}

/// `cublas` of `libcublas.so.12` and of `cublas64_12.dll`. Empty for a file that is named as no library is.
pub fn stem(file_name: &str) -> String {
    let name = file_name.to_ascii_lowercase();
    let library = name.strip_prefix("lib").or(name.strip_suffix(".dll")).unwrap_or_default();
    let stem = library.split(|c: char| c == '.' || c.is_ascii_digit()).next().unwrap_or_default();
    // cuDNN comes in parts, such as `libcudnn_ops.so.9`.
    if stem.starts_with("cudnn_") { "cudnn" } else { stem }.into()
}
