"""A driver API client: steps.py PTX_FILE STEP... Each step is the name of a function here, then its arguments after colons."""

import ctypes as C
import os
import sys
import time
from pathlib import Path

from kit.cuda import I, P, call, open_library
from kit.programs import LIBCUDA

cuda = open_library(LIBCUDA)


def cu(name, *arguments):
    status, outputs = call(getattr(cuda, "cu" + name), arguments)
    assert status == 0, (name, status)
    return outputs[0] if len(outputs) == 1 else outputs


def find(kernel):
    return cu("ModuleGetFunction", P, module, kernel)


def attribute(kernel, number):
    print(cu("FuncGetAttribute", I, int(number), find(kernel)))


def allow_shared(kernel, size):
    cu("FuncSetAttribute", find(kernel), 8, int(size))


def suggest(kernel):
    print(*(suggestion := cu("OccupancyMaxPotentialBlockSize", I, I, find(kernel), 0, 0, 0)))
    return suggestion


def blocks(kernel, threads):
    print(cu("OccupancyMaxActiveBlocksPerMultiprocessor", I, find(kernel), int(threads), 0))


def launch(kernel, threads=1):
    cu("LaunchKernel", find(kernel), 1, 1, 1, int(threads), 1, 1, 0, 0, parameters, 0)
    show_word()


def cooperate(kernel, threads):
    """With the whole grid that is promised."""
    grid = cu("OccupancyMaxActiveBlocksPerMultiprocessor", I, find(kernel), int(threads), 0) * cu("DeviceGetAttribute", I, 16, 0)
    cu("MemsetD32_v2", word.value, 0, 2)
    cu("LaunchCooperativeKernel", find(kernel), grid, 1, 1, int(threads), 1, 1, 0, 0, parameters)
    show_word()


def show_word():
    cu("MemcpyDtoH_v2", C.addressof(value := C.c_uint32()), word.value, 4)
    print(value.value)


def await_entries(count):
    deadline = time.monotonic() + 600
    while sum(not entry.name.startswith("partial") for entry in Path(os.environ["ZLUDA_CACHE_DIR"]).glob("*/*")) < int(count):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def sleep(seconds):
    time.sleep(float(seconds))


cu("Init", 0)
cu("CtxCreate_v2", P, 0, 0)
module, word = cu("ModuleLoadData", P, Path(sys.argv[1]).read_text()), C.c_uint64(cu("MemAlloc_v2", P, 8))
parameters = (C.c_void_p * 1)(C.addressof(word))
for step, *arguments in (step.split(":") for step in sys.argv[2:]):
    globals()[step](*arguments)
