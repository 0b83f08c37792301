"""Calls into libcuda, and into libraries whose functions return a status in the same way.

An argument P (64 bits), I, U, F, D or S (C string) stands for an output; the call returns the outputs.
Integers travel as 64-bit words, floats as C floats, ctypes structures and arrays by address.
A name gets the suffix that CUDA 12.1 programs link to (cuMemAlloc is cuMemAlloc_v2); a name
with a suffix is taken as written, and `_v1` means the bare symbol.
"""

from __future__ import annotations

import ctypes as C
import os
from collections.abc import Callable, Sequence
from typing import Any

from .report import Failure

V2 = set(
    """DeviceTotalMem CtxCreate ModuleGetGlobal MemGetInfo MemAlloc MemAllocPitch MemFree MemGetAddressRange
MemAllocHost MemHostGetDevicePointer MemcpyHtoD MemcpyDtoH MemcpyDtoD MemcpyDtoA MemcpyAtoD MemcpyHtoA MemcpyAtoH
MemcpyAtoA MemcpyHtoAAsync MemcpyAtoHAsync Memcpy2D Memcpy2DUnaligned Memcpy3D MemcpyHtoDAsync MemcpyDtoHAsync
MemcpyDtoDAsync Memcpy2DAsync Memcpy3DAsync MemsetD8 MemsetD16 MemsetD32 MemsetD2D8 MemsetD2D16 MemsetD2D32
ArrayCreate ArrayGetDescriptor Array3DCreate Array3DGetDescriptor TexRefSetAddress TexRefGetAddress CtxDestroy
CtxPopCurrent CtxPushCurrent StreamDestroy EventDestroy LinkCreate LinkAddData LinkAddFile MemHostRegister
StreamBeginCapture DevicePrimaryCtxRelease DevicePrimaryCtxReset DevicePrimaryCtxSetFlags IpcOpenMemHandle
GraphExecUpdate GetProcAddress GraphAddKernelNode GraphKernelNodeGetParams GraphKernelNodeSetParams
GraphExecKernelNodeSetParams StreamWriteValue32 StreamWaitValue32 StreamWriteValue64 StreamWaitValue64
StreamBatchMemOp StreamGetCaptureInfo""".split()
)


class Out:
    """Marks an output argument. It starts as `poison`, so an output left unwritten is noticed."""

    def __init__(self, ctype: Any, poison: object) -> None:
        self.ctype, self.poison = ctype, poison


P, I, U = Out(C.c_uint64, 0x5A5A5A5A5A5A5A5A), Out(C.c_int32, -0x5A5A5A5A), Out(C.c_uint32, 0x5A5A5A5A)  # noqa: E741
F, D, S = Out(C.c_float, -1.0), Out(C.c_double, -1.0), Out(C.c_char_p, None)
P0 = Out(C.c_uint64, 0)  # an output whose width varies, so it must start at zero


class ByValue:
    def __init__(self, struct: C.Structure) -> None:
        self.struct = struct


def locate(library: str) -> str:
    """A file's absolute path, so that it holds in any folder. Any other name is left to the loader."""
    return os.path.abspath(library) if os.path.exists(library) else library


def open_library(path: str | os.PathLike[str]) -> C.CDLL:
    try:
        return C.CDLL(os.fspath(path))
    except OSError as error:
        raise Failure(str(error)) from None


def symbol_name(name: str) -> str:
    if name.endswith("_v1"):
        return name[:-3]
    return name + ("_v2" if name[2:] in V2 else "_v3" if name == "cuTexRefSetAddress2D" else "")


def call(function: Callable[..., int], args: Sequence[Any], keep: list[Any] | None = None) -> tuple[int, list[Any]]:
    """Gives (status, outputs); the outputs are 0 after a failure. `keep` gets all that the library was handed."""
    outs, passed = [], []
    for arg in args:
        if isinstance(arg, Out):
            outs.append(arg.ctype(arg.poison))
            arg = C.byref(outs[-1])
        elif isinstance(arg, ByValue):
            arg = arg.struct
        elif isinstance(arg, int):
            arg = C.c_uint64(arg)
        elif isinstance(arg, float):
            arg = C.c_float(arg)
        elif isinstance(arg, str):
            arg = arg.encode()
        elif isinstance(arg, (C.Structure, C.Array)):
            arg = C.byref(arg)
        passed.append(arg)
    if keep is not None:
        keep.append((args, passed))
    code = function(*passed)
    values = [0 if code else out.value for out in outs]
    return code, [v.decode() if isinstance(v, bytes) else v for v in values]


def unwrapped(outputs: Sequence[Any]) -> Any:
    """None, the one output, or a tuple of several."""
    return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


class Driver:
    """A libcuda whose functions are methods. Each gives its outputs, and raises `Failure` for any status but 0."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.library = open_library(path)

    def export_name(self, name: str) -> str:
        return symbol_name(name)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        export = self.export_name(name)

        def checked(*args: Any) -> Any:
            if not hasattr(self.library, export):
                raise Failure(f"the library has no {export}")
            status, outputs = call(getattr(self.library, export), args)
            if status:
                raise Failure(f"{export} returned {status}")
            return unwrapped(outputs)

        return checked

    def download(self, address: int, size: int, fill: int = 0) -> bytes:
        """Bytes that the copy leaves unwritten are `fill`."""
        data = C.create_string_buffer(bytes([fill]) * size, size)
        self.cuMemcpyDtoH(data, address, size)
        return data.raw


class HipDriver(Driver):
    """The same calls on HIP's library, which takes code objects for PTX."""

    def export_name(self, name: str) -> str:
        renamed = {"cuMemAlloc": "hipMalloc", "cuMemFree": "hipFree", "cuCtxSynchronize": "hipDeviceSynchronize", "cuLaunchKernel": "hipModuleLaunchKernel"}
        return renamed.get(name, "hip" + name.removeprefix("cu"))


class Parameters:
    """A launch's `kernelParams`, which is `table`, over copies of the values."""

    def __init__(self, *values: bytes) -> None:
        self.cells = [C.create_string_buffer(value, len(value)) for value in values]
        self.table = (C.c_void_p * len(values))(*map(C.addressof, self.cells))
