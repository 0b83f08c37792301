"""Wrong machine code and damaged code objects are reported. After a fault, a native program ends as it does under ROCr."""

import random
import signal
import sys

from kit import hip
from kit.cases import case, equal, one_line
from kit.programs import TESTS, run

PRELUDE = """
extern "C" __attribute__((global)) void good(const unsigned *in, unsigned *out) { *out = *in + 1; }
__attribute__((device)) unsigned data[64] = {1, 2, 3};
extern "C" __attribute__((global)) void bad(void (*in)(), unsigned *out) {
"""
KERNELS = {
    "jump into a buffer": ("in();", "not code"),
    "jump into a variable": ("((void (*)())data)();", "not code"),
    "jump to nowhere": ("((void (*)())0x1000)();", "not code"),
    "illegal word": ('asm volatile(".long 0xffffffff");', "illegal instruction"),
    "graphics instruction": ('asm volatile("exp mrt0 v0, v0, v0, v0");', "exp"),
    "write to code": ("*(volatile unsigned *)__builtin_amdgcn_s_getpc() = 0;", "read-only"),
}
SCRIPT = """
import sys, pathlib
from kit import hip
module = hip.Module(pathlib.Path(sys.argv[1]))
print(module.run("good", 64, bytes([41, 0, 0, 0]), 4)[0], flush=True)
module.run("bad", 64, bytes(256), 4)
print("it went on")
"""
# Straight to the HSA runtime, since HIP and comgr have their own ways with a damaged file.
LOADER = """
import ctypes as C, sys, pathlib
from kit import cuda, programs
hsa = cuda.open_library(programs.SOFTWARE_GPU)
assert hsa.hsa_init() == 0
for path in sys.argv[1:]:
    file, reader, executable = pathlib.Path(path).read_bytes(), C.c_uint64(), C.c_uint64()
    assert hsa.hsa_code_object_reader_create_from_memory(file, C.c_size_t(len(file)), C.byref(reader)) == 0
    assert hsa.hsa_executable_create_alt(0, 0, None, C.byref(executable)) == 0
    print(hex(hsa.hsa_executable_load_agent_code_object(executable, C.c_uint64(2), reader, None, None)))
    assert hsa.hsa_executable_destroy(executable) == 0
"""


def python(script, *arguments, status=0):
    return run(sys.executable, "-c", script, *arguments, cwd=TESTS, status=status)


def compiled(folder, body):
    (folder / "kernels.hip").write_text(PRELUDE + body + "}")
    return hip.compile_hip(folder / "kernels.hip", "-O2")


@case(each=KERNELS)
def is_a_fault(folder, kernel):
    done = python(SCRIPT, compiled(folder, kernel[0]), status=-signal.SIGABRT)
    one_line(done.stderr, "in kernel bad", kernel[1])
    equal(done.stdout, "42\n")


@case
def a_damaged_code_object_is_refused_or_loaded(folder):
    whole, rng = compiled(folder, "*out = data[*out];").read_bytes(), random.Random(1)
    files = [whole, b"", b"text", whole[:2000]]
    for _ in range(3000):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            # The tables are near the two ends.
            damaged[rng.choice([rng.randrange(600), rng.randrange(4000), -rng.randrange(1, 1200)])] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        files.append(damaged)
    for index, file in enumerate(files):
        (folder / str(index)).write_bytes(file)
    done = python(LOADER, *(folder / str(index) for index in range(len(files))))
    statuses = done.stdout.split()
    equal(statuses[:4], ["0x0", "0x1010", "0x1010", "0x1010"])
    equal(len(done.stderr.splitlines()), sum(status != "0x0" for status in statuses))
    assert "panicked" not in done.stderr and len(statuses) == len(files)
