"""What a program's own compilers hand over under `zluda run`, and the compute capability that fits its PTX."""

import os
import sys
from pathlib import Path

from kit.cases import case, equal
from kit.programs import LIBCUDA, ZLUDA, nvcc, run

from .fixtures import HEADER, kernel

CLIENT = [sys.executable, Path(__file__).with_name("client.py")]
LIBRARIES = Path(os.environ["CUDA_HOME"], "lib")
SOURCE = 'extern "C" __global__ void k(int *out) { *out = 42; }'
WITH_NVRTC = """
import ctypes as C, sys
nvrtc, program, size = C.CDLL(sys.argv[1]), C.c_void_p(), C.c_size_t()
nvrtc.nvrtcCreateProgram(C.byref(program), sys.argv[2].encode(), None, 0, None, None)
assert nvrtc.nvrtcCompileProgram(program, 1, (C.c_char_p * 1)(b"--gpu-architecture=sm_86")) == 0
nvrtc.nvrtcGetCUBINSize(program, C.byref(size))
nvrtc.nvrtcGetCUBIN(program, cubin := C.create_string_buffer(size.value))
open("k.cubin", "wb").write(cubin)
"""
PROGRAM = """
#include <cstdio>
__global__ void k(int *out) {
#ifdef __CUDA_ARCH__
    *out = __CUDA_ARCH__;
#endif
}
extern "C" int report() {
    int *body, major, minor;
    cudaMallocManaged(&body, 4);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0);
    k<<<1, 1>>>(body);
    int status = cudaGetLastError() ?: cudaDeviceSynchronize();
    printf("%d.%d %d\\n", major, minor, status ?: *body);
    return fflush(stdout);
}
int main() { return report(); }
"""


def runs_only_if_made_under_the_launcher(folder, *command):
    run(*command, cwd=folder, env={"LD_LIBRARY_PATH": LIBRARIES})
    assert "no PTX" in run(*CLIENT, folder / "k.cubin", "k", status=None).stderr
    run(ZLUDA, "run", "--", *command, cwd=folder, env={"LD_LIBRARY_PATH": LIBRARIES})
    equal(run(*CLIENT, folder / "k.cubin", "k").stdout, "k 42\n")


@case
def nvrtc_keeps_the_ptx(folder):
    runs_only_if_made_under_the_launcher(folder, sys.executable, "-c", WITH_NVRTC, LIBRARIES / "libnvrtc.so.13", SOURCE)


@case(each={"plain": [], "told_to_drop_it": ["-lineinfo", "-suppress-debug-info"]})
def ptxas_keeps_the_ptx(folder, options):
    (folder / "k.ptx").write_text(HEADER + kernel("k"))
    runs_only_if_made_under_the_launcher(folder, Path(os.environ["NVCC"]).with_name("ptxas"), *options, "-arch=sm_86", "k.ptx", "-o", "k.cubin")


def built_for(folder, *architectures, options=()):
    (folder / "k.cu").write_text(PROGRAM)
    return nvcc(folder / "k.cu", *(f"-gencode=arch=compute_{it},code=compute_{it}" for it in architectures), *options)


@case(each={"older": ((75,), "8.6 750"), "both": ((80, 120), "8.6 800"), "newer": ((120,), "12.0 1200"), "two_newer": ((90, 120), "9.0 900")})
def the_capability_fits_the_ptx(folder, row):
    equal(run(ZLUDA, "run", "--", built_for(folder, *row[0])).stdout, row[1] + "\n")


@case
def newer_ptx_is_refused_once_the_capability_is_settled(folder):
    library = built_for(folder, 120, options=["-shared", "-Xcompiler=-fPIC"])
    late = f"import ctypes; ctypes.CDLL({str(LIBCUDA)!r}).cuInit(0); ctypes.CDLL({str(library)!r}).report()"
    for command, variables in [([built_for(folder, 120)], {"ZLUDA_CC": "8.6"}), ([sys.executable, "-c", late], {})]:
        done = run(ZLUDA, "run", "--", *command, env=variables)
        equal(done.stdout, "8.6 209\n")
        assert "ZLUDA_CC=12.0" in done.stderr, done.stderr
    equal(run(ZLUDA, "run", "--", sys.executable, "-c", late, env={"ZLUDA_CC": "12.0"}).stdout, "12.0 1200\n")
