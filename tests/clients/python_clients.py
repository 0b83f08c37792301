"""The clients that are Python packages. $CLIENT is an environment with one of them, and programs/ has a script for each."""

import os
from pathlib import Path

from kit.cases import case, equal
from kit.programs import ZLUDA, run, verdict

# The profiles that each gets.
CLIENTS = {
    "taichi": [],
    "drjit": [],
    "warp": [],
    "cupy": ["cupy"],
    "numba": [],
    "cuda_core": [],
    "pycuda": ["pycuda"],
    "xgboost": [],
    "jax": ["jax"],
    "openmm": [],
    "faiss": [],
    "lightgbm": [],
}
# The libraries of ROCm's that each needs.
LIBRARIES = {"jax": ["miopen-hip", "rocblas"], "openmm": ["rocfft"], "faiss": ["rocblas"]}
CACHES = "WARP_CACHE_PATH", "CUPY_CACHE_DIR", "PYCUDA_CACHE_DIR", "TI_OFFLINE_CACHE_FILE_PATH", "DRJIT_CACHE_DIR", "OPENMM_CACHE_DIR"


@case(each={name: name for name in CLIENTS})
def results(folder, name):
    variables = {"TI_SKIP_VERSION_CHECK": "ON", "CUDA_HOME": None, **dict.fromkeys(CACHES, folder)}
    for library in LIBRARIES.get(name, []):
        run(ZLUDA, "setup", "--library", library, timeout=3600)
    if name == "openmm":
        # NVRTC 13.0 does not look beside itself for its second file.
        [variables["LD_LIBRARY_PATH"]] = Path(os.environ["CLIENT"]).glob("lib/python*/site-packages/nvidia/cu13/lib")
    if name == "pycuda":
        variables["PATH"] = f"{Path(os.environ['NVCC']).parent}:{os.environ['PATH']}"
    script = Path(__file__).with_name("programs") / f"with_{name}.py"
    done = run(ZLUDA, "run", "--", Path(os.environ["CLIENT"], "bin/python"), script, env=variables, cwd=folder)
    equal(done.stdout.splitlines()[-1], "right")
    ours = [line.split()[:4] for line in done.stderr.splitlines() if line.startswith("zluda:")]
    equal(ours, [["zluda:", "the", "profile", profile] for profile in CLIENTS[name]])


@case(each={name: name for name in CLIENTS})
def check_agrees(folder, name):
    report = verdict(os.environ["CLIENT"])
    assert report["verdict"] in ("yes", "probably"), report["findings"]
    equal(report["profiles"], CLIENTS[name])
