"""A good argument of each type that the driver's functions take."""

from __future__ import annotations

import ctypes as C
from collections.abc import Callable

from .code import NOP, module, ptx
from .cuda import P
from .images import surface, texture
from .memory import dev, host, physical
from .scenario import Run, do, log
from .streams import callback, event, graph, instantiate, stream
from .structures import Array2D, Array3D

Made = tuple[int, Callable[[], object]]
IMAGES = ".global .texref picture;\n.global .surfref canvas;"


def library() -> int:
    return do.cuLibraryLoadData(P, ptx(NOP), None, None, 0, None, None, 0)


def array() -> int:
    return do.cuArrayCreate(P, Array2D(4, 4, 1, 1))


def nothing() -> int:
    return callback(lambda _: None)


def alone(make: Callable[[], int], destroy: Callable[[int], object]) -> Callable[[], Made]:
    def both() -> Made:
        handle = make()
        return handle, lambda: destroy(handle)

    return both


def inside(make_parent: Callable[[], int], find: Callable[[int], int], destroy: Callable[[int], object]) -> Callable[[], Made]:
    def both() -> Made:
        parent = make_parent()
        return find(parent), lambda: destroy(parent)

    return both


def popped_context() -> int:
    do.cuCtxCreate(P, 0, 0)
    return do.cuCtxPopCurrent(P)


# For each kind of handle, a function that gives a new one and the way to destroy it.
HANDLES = {
    "CUcontext": alone(popped_context, do.cuCtxDestroy),
    "CUstream": alone(stream, do.cuStreamDestroy),
    "CUevent": alone(event, do.cuEventDestroy),
    "CUmodule": alone(lambda: module(NOP), do.cuModuleUnload),
    "CUfunction": inside(lambda: module(NOP), lambda it: do.cuModuleGetFunction(P, it, "nop"), do.cuModuleUnload),
    "CUlibrary": alone(library, do.cuLibraryUnload),
    "CUkernel": inside(library, lambda it: do.cuLibraryGetKernel(P, it, "nop"), do.cuLibraryUnload),
    "CUlinkState": alone(lambda: do.cuLinkCreate(0, None, None, P), do.cuLinkDestroy),
    "CUgraph": alone(graph, do.cuGraphDestroy),
    "CUgraphNode": inside(graph, lambda it: do.cuGraphAddEmptyNode(P, it, None, 0), do.cuGraphDestroy),
    "CUgraphExec": alone(lambda: instantiate(graph()), do.cuGraphExecDestroy),
    "CUuserObject": alone(lambda: do.cuUserObjectCreate(P, 0, nothing(), 1, 1), lambda it: do.cuUserObjectRelease(it, 1)),
    "CUmemoryPool": alone(lambda: do.cuMemPoolCreate(P, host(bytes([1, 0, 0, 0, 0, 0, 0, 0, 1]))), do.cuMemPoolDestroy),
    "CUmemGenericAllocationHandle": alone(physical, do.cuMemRelease),
    "CUasyncCallbackHandle": alone(lambda: do.cuDeviceRegisterAsyncNotification(0, nothing(), 0, P), lambda it: do.cuDeviceUnregisterAsyncNotification(0, it)),
    "CUlogsCallbackHandle": alone(lambda: do.cuLogsRegisterCallback(nothing(), 0, P), do.cuLogsUnregisterCallback),
    "CUarray": alone(array, do.cuArrayDestroy),
    "CUmipmappedArray": alone(lambda: do.cuMipmappedArrayCreate(P, Array3D(4, 4, 0, 1, 1, 0), 2), do.cuMipmappedArrayDestroy),
    "CUtexObject": alone(lambda: texture(array()), do.cuTexObjectDestroy),
    "CUsurfObject": alone(lambda: surface(array()), do.cuSurfObjectDestroy),
    "CUtexref": inside(lambda: module(IMAGES), lambda it: do.cuModuleGetTexRef(P, it, "picture"), do.cuModuleUnload),
    "CUsurfref": inside(lambda: module(IMAGES), lambda it: do.cuModuleGetSurfRef(P, it, "canvas"), do.cuModuleUnload),
}
FUNCTIONS = ("CUhostFn", "CUstreamCallback", "CUasyncCallback", "CUlogsCallback", "CUoccupancyB2DSize")


def good(kind: str, number: int) -> int:
    if kind in HANDLES:
        return HANDLES[kind]()[0]
    if kind in FUNCTIONS:
        return nothing()
    if kind == "CUdeviceptr":
        return dev(b"\1\0\0\0\0\0\0\0" * 32)  # a wait for 0 or 1 ends at once
    return host(1024) if kind.startswith("*") else 0 if kind == "CUdevice" else number


def call(name: str, arguments: list[int]) -> int:
    log("enter", f"{name} with {arguments}", "")
    # An IPC handle is passed by value, in the eight words that follow the arguments in registers.
    return getattr(Run.library, name)(*map(C.c_uint64, arguments + [0] * 14))
