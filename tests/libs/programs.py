"""Unmodified programs that call the libraries: CuPy, and one that is linked against NVIDIA's own cuBLAS."""

import os
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import ZLUDA, run

from .notes import HERE
from .sgemm import PRODUCT, fetch_rocblas, sgemm

NVIDIAS = Path(os.environ["NVIDIA_LIBRARIES"], "nvidia/cu13/lib")


@case
def linked_against_nvidias_cublas(folder):
    fetch_rocblas()
    program = sgemm(NVIDIAS / "libcublas.so.13")
    done = run(ZLUDA, "run", "--", program, env={"ZLUDA_DEVICE": None})
    equal(done.stdout, f"cuBLAS 13: {PRODUCT}\n")
    equal(done.stderr, one_line(done.stderr, "software GPU") + "\n")


@case
def cupy(folder):
    """NVIDIA's libraries are in reach, as in a usual installation. CuPy insists on nvJitLink beside cuSPARSE."""
    run(ZLUDA, "setup", "--library", "rocblas", "--library", "rocfft", "--library", "rocsparse")
    python = Path(os.environ["CLIENT_CUPY"], "bin/python")
    variables = {"CUDA_HOME": None, "CUPY_CACHE_DIR": folder, "LD_LIBRARY_PATH": NVIDIAS}
    done = run(ZLUDA, "run", "--", python, HERE / "with_cupy.py", env=variables, timeout=1800)
    equal(done.stdout, "right\n")
    assert "zluda: error" not in done.stderr, done.stderr
