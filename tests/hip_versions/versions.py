"""Other versions of HIP than the one that set-up fetches, played by a mock in front of that one."""

import os
import re
import sys
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import LIBCUDA, SOFTWARE_GPU, TESTS, ZLUDA, build, run

MOCK = Path(__file__).with_name("hip7.c")
REAL = Path(os.environ["HSA_PATH"], "lib/libamdhip64.so.6")
CLIENT = """
import ctypes, sys
for library in sys.argv[2:]:
    ctypes.CDLL(library)
cuda, handle = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
out = ctypes.byref(handle)
print(cuda.cuInit(0), cuda.cuCtxCreate_v2(out, 0, 0), cuda.cuMemAllocManaged(out, ctypes.c_size_t(16), 1), cuda.cuMemAlloc_v2(out, ctypes.c_size_t(16)))
print(sorted({line.split("/")[-1].strip()[:16] for line in open("/proc/self/maps") if "libamdhip64" in line}))
"""


def mock(folder, without=()):
    """Builds the mock in the folder, and gives the environment in which the driver finds it."""
    functions = set(re.findall(r"^    (hip\w+)\(", (TESTS.parent / "hip_common/src/sys.rs").read_text(), re.MULTILINE))
    forwarded = functions - set(re.findall(r"^int (hip\w+)\(", MOCK.read_text(), re.MULTILINE)) - set(without)
    (folder / "forwarders.h").write_text("".join(f"FORWARD({name})\n" for name in sorted(forwarded)))
    run("cc", "-shared", "-fPIC", "-I", folder, MOCK, "-ldl", "-Wl,-soname,libamdhip64.so.7", "-o", folder / "libamdhip64.so.7")
    return {"ZLUDA_DEVICE": "amd", "ZLUDA_HIP_DIR": folder, "ZLUDA_COMGR": REAL.with_name("libamd_comgr.so.2"), "MOCK_HIP": REAL, "MOCK_HSA": SOFTWARE_GPU}


@case
def scenarios_pass_on_hip_7(folder):
    names = (
        "memory/alloc_mistakes",
        "launch/struct_arguments",
        "launch/sticky_after_illegal_address",
        "launch/fault_then_primary_reset",
        "stream/query_and_destroy_while_busy",
        "stream/host_functions",
        "graph/diamond_of_node_kinds",
        "ipc/file_descriptor_export",
    )
    done = run(sys.executable, TESTS / "driver/check.py", "--lib", LIBCUDA, *(f"--only={name}" for name in names), env=mock(folder))
    one_line(done.stdout, f"{len(names)} passed, 0 failed")


@case
def a_missing_function_fails_only_its_own_call(folder):
    done = run(sys.executable, "-c", CLIENT, LIBCUDA, env={**mock(folder, without=["hipMallocManaged"]), "ZLUDA_LOG": "info"})
    one_line(done.stdout, "0 0 801 0")
    one_line(done.stderr, "HIP 7.1")
    one_line(done.stderr, "cuMemAllocManaged", "has no hipMallocManaged", "install")


@case
def a_hip_that_is_loaded_already_is_preferred(folder):
    done = run(sys.executable, "-c", CLIENT, LIBCUDA, SOFTWARE_GPU, REAL, env=mock(folder))
    equal(done.stdout.splitlines(), ["0 0 0 0", "['libamdhip64.so.6']"])


@case
def comgr_is_known_by_probing_and_not_by_its_version(folder):
    kernel, source = TESTS / "kernels/saxpy.ptx", MOCK.with_name("misreporting_comgr.c")
    libraries = {3: REAL.with_name("libamd_comgr.so.2")}
    if "HIP_PATH" in os.environ:
        libraries[2] = Path(os.environ["HIP_PATH"], "lib/libamd_comgr.so.3")
    for claimed, real in libraries.items():
        liar = build("cc", "-shared", "-fPIC", f"-DMAJOR={claimed}", source, "-Wl,--no-as-needed", str(real))
        env = {"ZLUDA_COMGR": liar, "LD_LIBRARY_PATH": real.parent, "ZLUDA_CACHE_DIR": folder / str(claimed)}
        run(ZLUDA, "compile", kernel, "--target", "gfx1100", "-o", folder / "saxpy.co", env=env)
        equal((folder / "saxpy.co").read_bytes()[:4], b"\x7fELF")
