"""Every export, with one bad argument at a time and with nothing but zeros. The calls come from the table of functions.

None may crash or hang, and one that gets a stale, foreign or made-up handle must fail."""

import ctypes as C
import json
import pathlib

from kit.code import NOP, module, ptx
from kit.cuda import P
from kit.images import surface, texture
from kit.memory import dev, host, physical
from kit.scenario import Run, do, family, log
from kit.streams import callback, event, graph, instantiate, stream
from kit.structures import Array2D, Array3D

FOLDER = pathlib.Path(__file__).resolve().parents[1]
EXPORTS = list(json.loads((FOLDER / "signatures.json").read_text()).items())
PARTS = 4
IMAGES = ".global .texref picture;\n.global .surfref canvas;"


def library():
    return do.cuLibraryLoadData(P, ptx(NOP), None, None, 0, None, None, 0)


def array():
    return do.cuArrayCreate(P, Array2D(4, 4, 1, 1))


def nothing():
    return callback(lambda _: None)


def alone(make, destroy):
    def both():
        handle = make()
        return handle, lambda: destroy(handle)

    return both


def inside(make_parent, find, destroy):
    def both():
        parent = make_parent()
        return find(parent), lambda: destroy(parent)

    return both


def popped_context():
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


def good(kind, number):
    if kind in HANDLES:
        return HANDLES[kind]()[0]
    if kind in FUNCTIONS:
        return nothing()
    if kind == "CUdeviceptr":
        return dev(b"\1\0\0\0\0\0\0\0" * 32)  # a wait for 0 or 1 ends at once
    return host(1024) if kind.startswith("*") else 0 if kind == "CUdevice" else number


def stale(kind):
    handle, destroy = HANDLES[kind]()
    destroy()
    return handle


def call(name, arguments, what):
    log("enter", f"{name} with {what}", "")
    # An IPC handle is passed by value, in the eight words that follow the arguments in registers.
    return getattr(Run.library, name)(*map(C.c_uint64, arguments + [0] * 14))


def sweep(part):
    assert len(EXPORTS) == len((FOLDER / "symbols.txt").read_text().split())
    accepted = []
    for name, kinds in EXPORTS[part::PARTS]:
        attempts = [(None, "all zeros", 0)] + [
            (index, "null", 0) for index, kind in enumerate(kinds) if kind[0] == "*" or kind in (*HANDLES, *FUNCTIONS, "CUdeviceptr")
        ]
        attempts += [(index, what, 1) for index, kind in enumerate(kinds) if kind in HANDLES for what in ("stale", "foreign", "made-up")]
        for index, what, must_fail in attempts:
            for number in (0, 1):
                context = do.cuCtxCreate(P, 0, 0)
                arguments = [0] * len(kinds) if index is None else [good(kind, number) for kind in kinds]
                if index is not None:
                    kind = kinds[index]
                    other = "CUevent" if kind == "CUgraph" else "CUgraph"
                    arguments[index] = stale(kind) if what == "stale" else good(other, 0) if what == "foreign" else 0x123450 if must_fail else 0
                if call(name, arguments, f"{what} at {index}") == 0 and must_fail:
                    accepted.append(f"{name}: {what} at {index}")
                Run.library.cuCtxDestroy_v2(C.c_uint64(context))
    assert not accepted, sorted(set(accepted))


# The primary context keeps the device's caches warm from one call's context to the next.
family(sweep, **{f"part_{part}": (part,) for part in range(PARTS)})
