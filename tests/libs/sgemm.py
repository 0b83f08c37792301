"""The program `sgemm.c`, for the cases of two suites."""

import os

from kit.programs import LIBCUDA, ZLUDA, build, run

from .notes import HERE

PRODUCT = "7 10 15 22"


def sgemm(library):
    """Linked against `library`, and with that library's folder built in, which beats the loader's variables."""
    flags = [f"-I{os.environ['CUDA_HOME']}/include", f"-Wl,--disable-new-dtags,-rpath,{library.parent}", "-Wl,--allow-shlib-undefined"]
    return build("cc", HERE / "sgemm.c", str(library), str(LIBCUDA), *flags)


def fetch_rocblas():
    run(ZLUDA, "setup", "--library", "rocblas")
