"""How the driver finds, binds and tells apart the versions of HIP and comgr."""

import os
import sys
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import LIBCUDA, SOFTWARE_GPU, TESTS, ZLUDA, build, run

HIP_7 = Path(os.environ["HIP7_PATH"], "lib/libamdhip64.so.7")
HIP_6 = Path(os.environ["HSA_PATH"], "lib/libamdhip64.so.6")
CLIENT = """
import ctypes, sys
for library in sys.argv[2:]:
    ctypes.CDLL(library)
cuda, handle = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
out = ctypes.byref(handle)
print(cuda.cuInit(0), cuda.cuCtxCreate_v2(out, 0, 0), cuda.cuMemAllocManaged(out, ctypes.c_size_t(16), 1), cuda.cuMemAlloc_v2(out, ctypes.c_size_t(16)))
print(sorted({line.split("/")[-1].strip()[:16] for line in open("/proc/self/maps") if "libamdhip64" in line}))
"""


@case
def the_setting_picks_the_version(folder):
    for version in "67":
        done = run(sys.executable, "-c", CLIENT, LIBCUDA, env={"ZLUDA_SIM_HIP": version})
        equal(done.stdout.splitlines(), ["0 0 0 0", f"['libamdhip64.so.{version}']"])


@case
def a_missing_function_fails_only_its_own_call(folder):
    (folder / HIP_7.name).write_bytes(HIP_7.read_bytes().replace(b"\0hipMallocManaged\0", b"\0hipMallocRenamed\0"))
    env = {"ZLUDA_SIM_HIP": "7", "ZLUDA_HIP_DIR": folder, "ZLUDA_LOG": "info"}
    done = run(sys.executable, "-c", CLIENT, LIBCUDA, HIP_7.with_name("libamd_comgr.so.3"), env=env)
    one_line(done.stdout, "0 0 801 0")
    one_line(done.stderr, "HIP 7.2")
    one_line(done.stderr, "cuMemAllocManaged", "has no hipMallocManaged", "install")


@case
def a_hip_that_is_loaded_already_is_preferred(folder):
    done = run(sys.executable, "-c", CLIENT, LIBCUDA, SOFTWARE_GPU, HIP_6, env={"ZLUDA_SIM_HIP": "7"})
    equal(done.stdout.splitlines(), ["0 0 0 0", "['libamdhip64.so.6']"])


@case
def comgr_is_known_by_probing_and_not_by_its_version(folder):
    kernel, source = TESTS / "kernels/saxpy.ptx", Path(__file__).with_name("misreporting_comgr.c")
    libraries = {3: HIP_6.with_name("libamd_comgr.so.2")}
    if "HIP_PATH" in os.environ:
        libraries[2] = Path(os.environ["HIP_PATH"], "lib/libamd_comgr.so.3")
    for claimed, real in libraries.items():
        liar = build("cc", "-shared", "-fPIC", f"-DMAJOR={claimed}", source, "-Wl,--no-as-needed", str(real))
        env = {"ZLUDA_COMGR": liar, "LD_LIBRARY_PATH": real.parent, "ZLUDA_CACHE_DIR": folder / str(claimed)}
        run(ZLUDA, "compile", kernel, "--target", "gfx1100", "-o", folder / "saxpy.co", env=env)
        equal((folder / "saxpy.co").read_bytes()[:4], b"\x7fELF")
