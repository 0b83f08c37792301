# A limit on the size of files may keep a kernel out of the cache, or from being compiled. It never ends the program.
import ctypes as c
import os
import random
import resource
import signal
import tempfile

signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
cuda = c.CDLL("libcuda.so.1")


def outcome():
    body = "".join(f"st.global.u32 [a+{4 * i}], {random.getrandbits(31)};\n" for i in range(2000))
    text = f".version 7.0\n.target sm_70\n.address_size 64\n.entry k(.param .u64 p) {{ .reg .u64 a; ld.param.u64 a, [p]; {body} }}"
    module, kernel, registers = c.c_void_p(), c.c_void_p(), c.c_int()
    return (
        cuda.cuModuleLoadData(c.byref(module), text.encode())
        or cuda.cuModuleGetFunction(c.byref(kernel), module, b"k")
        or cuda.cuFuncGetAttribute(c.byref(registers), 4, kernel)
    )


with tempfile.TemporaryDirectory() as os.environ["ZLUDA_CACHE_DIR"]:
    context = c.c_void_p()
    assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0 and cuda.cuCtxSetCurrent(context) == 0
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    for limit in 0, 4096, 16384:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, most))
        print(limit, outcome())
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
    assert outcome() == 0
print("PASS")
