//! The clients' packages, pinned. Each is fetched when a suite that names its variable runs.

use crate::tools::{Registry, Toolkit};

const NUMPY: &str = "numpy==2.2.6";
const SCIPY: &str = "scipy==1.15.3";
const PATHFINDER: &str = "cuda-pathfinder==1.10.2";
const NVRTC: &str = "nvidia-cuda-nvrtc==13.0.88";
const CUDA_CORE: &str = "cuda-core==1.3.1";
const CUDA_BINDINGS: &str = "cuda-bindings==13.5.1";

const fn client(
    name: &'static str,
    variables: &'static [(&'static str, &'static str)],
    registry: Registry,
    packages: &'static [&'static str],
) -> Toolkit {
    Toolkit { name, registry, packages, links: &[], variables }
}

#[rustfmt::skip]
pub const TOOLKITS: &[Toolkit] = &[
    client("client-taichi", &[("CLIENT_TAICHI", "")], Registry::Venv, &[
        "taichi==1.7.4", NUMPY, "colorama==0.4.6", "dill==0.4.1", "rich==15.0.0", "markdown-it-py==4.4.0", "mdurl==0.1.2",
        "pygments==2.21.1",
    ]),
    client("client-drjit", &[("CLIENT_DRJIT", "")], Registry::Venv, &["drjit==1.5.0", NUMPY]),
    client("client-mitsuba", &[("CLIENT_MITSUBA", "")], Registry::Venv, &["mitsuba==3.9.1", "drjit==1.5.0", NUMPY]),
    client("client-warp", &[("CLIENT_WARP", "")], Registry::Venv, &["warp-lang==1.20.1", NUMPY]),
    client("client-cupy", &[("CLIENT_CUPY", "")], Registry::Venv, &[
        "cupy-cuda13x==14.2.0", NUMPY, PATHFINDER, NVRTC, "nvidia-cuda-runtime==13.0.96", "nvidia-cuda-cccl==13.0.85",
        "nvidia-cuda-crt==13.0.88",
    ]),
    client("client-cuda-core", &[("CLIENT_CUDA_CORE", "")], Registry::Venv, &[
        CUDA_CORE, CUDA_BINDINGS, NUMPY, PATHFINDER, NVRTC,
    ]),
    // What `numba-cuda[cu13]` installs, nvJitLink included.
    client("client-numba", &[("CLIENT_NUMBA", "")], Registry::Venv, &[
        "numba-cuda==0.30.4", "numba==0.68.1", "llvmlite==0.50.0", "packaging==26.4", CUDA_CORE, CUDA_BINDINGS, NUMPY,
        PATHFINDER, "nvidia-cuda-cccl==13.3.5.0.6", "nvidia-cuda-nvrtc==13.5.79", "nvidia-cuda-runtime==13.5.76",
        "nvidia-nvjitlink==13.5.79", "nvidia-nvvm==13.5.79",
    ]),
    client("client-pycuda", &[("CLIENT_PYCUDA", "")], Registry::CondaForge, &[
        "pycuda=2025.1.2", "cuda-version=12.9", "libcurand=10.3", "python=3.14", "libpython=3.14", "numpy=2.5",
        "libboost=1.88", "libboost-python=1.88", "appdirs=1.4", "mako=1.4", "markupsafe=3.0", "platformdirs=4",
        "pytools=2026.1", "siphash24=1.8", "typing_extensions=4", "libblas=3", "libcblas=3", "liblapack=3",
        "libopenblas=0.3", "libgfortran5=16", "libgcc=16", "libstdcxx=16", "bzip2=1.0", "libexpat=2", "libffi=3",
        "liblzma=5", "libmpdec=4", "libsqlite=3", "libuuid=2", "libzlib=1.3", "openssl=3", "icu=78", "zstd=1.5",
    ]),
    client("client-torch", &[("CLIENT_TORCH", "")], Registry::CondaEnvironment(&[
        "pytorch=2.10.0[build=cuda129_mkl*]", "python=3.13", "numpy=2", "cuda-cudart-dev=12.9",
    ]), &[
        "transformers==5.27.1", "ctranslate2==4.9.5", "expecttest==0.3.0", "huggingface-hub==2.8.0", "packaging==26.4",
        "pyyaml==6.0.5", "regex==2026.12.32", "safetensors==0.8.0", "tokenizers==0.23.3", "tqdm==4.70.2", "typer==0.31.1",
        "annotated-doc==0.0.7", "click==8.5.1", "hf-xet==1.8.2", "httpx2==2.18.4", "httpcore2==2.18.4", "rich==15.0.0",
        "shellingham==1.5.4", "anyio==4.17.0", "idna==3.22", "markdown-it-py==4.4.0", "pygments==2.21.1",
        "truststore==0.10.5", "h11==0.16.0", "mdurl==0.1.2", "kernels==0.19.3", "pydantic==2.14.4",
        "pydantic-core==2.50.5", "annotated-types==0.9.0", "typing-inspection==0.4.5", "tomlkit==0.15.3",
    ]),
    client("client-blender", &[("CLIENT_BLENDER", "")], Registry::Venv, &["bpy==5.0.1", "numpy==1.26.4"]),
    client("client-openmm", &[("CLIENT_OPENMM", "")], Registry::Venv, &[
        "openmm==8.6.1", "openmm-cuda-13==8.6.1", NUMPY, NVRTC, "nvidia-cuda-runtime==13.0.96",
    ]),
    client("client-gromacs", &[("CLIENT_GROMACS", "")], Registry::CondaForge, &[
        "gromacs=2026.3[build=nompi_cuda*]", "fftw=3.3[build=nompi*]", "libgcc=16", "libgomp=16", "libstdcxx=16",
        "_openmp_mutex=4.5[build=*gnu]",
    ]),
    client("client-faiss", &[("CLIENT_FAISS", "")], Registry::CondaEnvironment(&[
        "faiss=1.10.0[build=*cuda*]", "libfaiss=1.10.0[build=cuda129_openblas*]", "python=3.11", "numpy=2",
    ]), &["packaging==26.4"]),
    client("client-lightgbm", &[("CLIENT_LIGHTGBM", "")], Registry::CondaEnvironment(&[
        "lightgbm=4.4.0[build=cuda*]", "python=3.11", "numpy=1.26",
    ]), &["packaging==26.4"]),
    client("client-xgboost", &[("CLIENT_XGBOOST", "")], Registry::Venv, &["xgboost==3.2.0", NUMPY, SCIPY]),
    // What `jax[cuda13]` installs, less the libraries that ours replace.
    client("client-jax", &[("CLIENT_JAX", "")], Registry::Venv, &[
        "jax==0.10.2", "jaxlib==0.10.2", "jax-cuda13-pjrt==0.10.2", "jax-cuda13-plugin==0.10.2", "ml-dtypes==0.7.0",
        "opt-einsum==3.4.0", NUMPY, SCIPY, "nvidia-cuda-cupti==13.5.76", "nvidia-cuda-nvcc==13.5.79.post1",
        "nvidia-cuda-nvrtc==13.5.79", "nvidia-cuda-runtime==13.5.76", "nvidia-cusolver==12.4.2.4",
        "nvidia-nvjitlink==13.5.79", "nvidia-nvvm==13.5.79",
    ]),
    // NVIDIA's cuBLAS is there, on the programs' RPATH, as it is for users.
    client("client-llama", &[("CLIENT_LLAMA", "")], Registry::CondaForge, &[
        "llama.cpp=7880[build=cuda129*]", "cuda-cudart=12.9", "cuda-cudart_linux-64=12.9", "libcublas=12.9", "libgcc=16",
        "libgomp=16", "libstdcxx=16", "_openmp_mutex=4.5", "openssl=3", "libzlib=1.3",
    ]),
    // Debian's build for HIP, which the benchmark holds ours against.
    client("client-llama-hip", &[("CLIENT_LLAMA_HIP", "")], Registry::DebianWithLibc, &[
        "llama.cpp-examples=1:0.7.0*", "llama.cpp-tools=1:0.7.0*",
        "libllama0=1:0.7.0*", "libggml0=0.27.*", "libggml0-backend-hip=0.27.*",
        "libhipblas2=6.4.*", "libhipblas-dev=6.4.*", "libhipblas-common-dev",
        "libc6", "libgcc-s1", "libgomp1", "libstdc++6", "libssl3t64", "libzstd1", "zlib1g",
    ]),
    client("client-model", &[("CLIENT_MODEL", "")], Registry::Model("HuggingFaceTB/SmolLM2-135M-Instruct"), &[
        "gguf==0.19.0", "huggingface-hub==2.8.0", NUMPY, "anyio==4.16.0", "certifi==2026.10.19.post1", "click==8.5.1",
        "filelock==4.7.0", "fsspec==2026.9.0", "h11==0.16.0", "hf-xet==1.8.2", "httpcore2==2.18.2", "httpx2==2.18.2",
        "idna==3.22", "packaging==26.4", "pyyaml==6.0.5", "tqdm==4.70.2", "truststore==0.10.5",
        "typing-extensions==4.16.0",
    ]),
];
