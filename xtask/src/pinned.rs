//! The tools that the tasks use, each at a fixed version.

use crate::tools::{Registry, Toolkit};

pub const CUDA: Toolkit = Toolkit {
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

pub const FOR_TESTS: &[Toolkit] = &[
    // AMD's own way to a code object, against which the software GPU is checked.
    Toolkit {
        name: "llvm-19",
        registry: Registry::CondaForgeWithClang,
        packages: &["llvm-tools-19=19.1.7"],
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
pub const HIP_6_4: Toolkit = Toolkit {
    name: "hip-6.4",
    registry: Registry::Debian,
    packages: &[
        "libamdhip64-6=6.4.*",
        "libamdhip64-dev=6.4.*",
        "libamd-comgr3=7.0.*",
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

/// The one version of LLVM that we accept and that none of the comgrs here has.
pub const LLVM_20: Toolkit = Toolkit {
    name: "compiler-20",
    registry: Registry::CondaForge,
    packages: &[
        "libllvm20=20.1.8",
        "icu=78",
        "libgcc=16",
        "libiconv=1.18",
        "liblzma=5",
        "libstdcxx=16",
        "libxml2-16=2.15",
        "libzlib=1.3",
        "zstd=1.5",
    ],
    links: &[],
    variables: &[("LLVM_20", "")],
};

/// What our libraries and the newest software GPU are compared with. They are fetched for the suites that name them.
pub const FOR_LIBRARIES: &[Toolkit] = &[
    // Clang 19 does not know gfx950.
    Toolkit {
        name: "clang-22",
        registry: Registry::CondaForge,
        packages: &[
            "clang-22=22.1.5",
            "libclang-cpp22.1=22.1.5",
            "lld=22.1.6",
            "libllvm22=22.1.6",
            "llvm-tools-22=22.1.6",
            "icu=78",
            "libgcc=16",
            "libiconv=1.18",
            "liblzma=5",
            "libstdcxx=16",
            "libxml2-16=2.15",
            "libzlib=1.3",
            "zstd=1.5",
        ],
        links: &[],
        variables: &[("CLANG_22", "bin/clang-22"), ("LLVM_MC_22", "bin/llvm-mc-22")],
    },
    Toolkit {
        name: "nvidia-kept",
        registry: Registry::PyPi,
        packages: &[
            "nvidia-curand==10.4.0.35",
            "nvidia-cusolver==12.0.4.66",
            "nvidia-npp==13.2.0.93",
            "nvidia-nvjitlink==13.0.88",
        ],
        links: &[],
        variables: &[("NVIDIA_KEPT", "")],
    },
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
            "libhipblaslt-dev=7.2.*",
            "libhipblas-common-dev",
        ],
        links: &[],
        variables: &[("ROCM_HEADERS", "")],
    },
];
