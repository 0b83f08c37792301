"""A driver API client: client.py PTX_FILE KERNEL...

It runs each kernel with the address of one word, and prints the first error, or else the word."""

import ctypes as C
import signal
import sys
from pathlib import Path

from kit.cuda import open_library
from kit.programs import LIBCUDA

# As in a C program that wants no zombies.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)

cuda = open_library(LIBCUDA)
context, library, kernel, word, value = C.c_void_p(), C.c_void_p(), C.c_void_p(), C.c_uint64(), C.c_uint32()
if status := cuda.cuInit(0):
    sys.exit(print("cuInit", status))
assert cuda.cuCtxCreate_v2(C.byref(context), 0, 0) == 0 and cuda.cuMemAlloc_v2(C.byref(word), 4) == 0
assert cuda.cuLibraryLoadData(C.byref(library), Path(sys.argv[1]).read_bytes(), None, None, 0, None, None, 0) == 0
for name in sys.argv[2:]:
    status = cuda.cuLibraryGetKernel(C.byref(kernel), library, name.encode())
    status = status or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, (C.c_void_p * 1)(C.addressof(word)), None)
    status = status or cuda.cuMemcpyDtoH_v2(C.byref(value), word, 4)
    print(name, f"error {status}" if status else value.value)
