"""A program's view of OptiX: the function table, and the structures that Dr.Jit and Mitsuba declare, as bytes."""

from __future__ import annotations

import ctypes as C
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kit.cuda import Driver, P, call, unwrapped

SLOTS = """GetErrorName GetErrorString DeviceContextCreate DeviceContextDestroy DeviceContextGetProperty DeviceContextSetLogCallback
DeviceContextSetCacheEnabled DeviceContextSetCacheLocation DeviceContextSetCacheDatabaseSizes DeviceContextGetCacheEnabled
DeviceContextGetCacheLocation DeviceContextGetCacheDatabaseSizes ModuleCreate ModuleCreateWithTasks ModuleGetCompilationState ModuleDestroy
BuiltinISModuleGet TaskExecute ProgramGroupCreate ProgramGroupDestroy ProgramGroupGetStackSize PipelineCreate PipelineDestroy
PipelineSetStackSize AccelComputeMemoryUsage AccelBuild AccelGetRelocationInfo AccelCheckRelocationCompatibility AccelRelocate AccelCompact
AccelEmitProperty ConvertPointerToTraversableHandle OpacityMicromapArrayComputeMemoryUsage OpacityMicromapArrayBuild
OpacityMicromapArrayGetRelocationInfo OpacityMicromapArrayRelocate DisplacementMicromapArrayComputeMemoryUsage DisplacementMicromapArrayBuild
SbtRecordPackHeader Launch DenoiserCreate DenoiserDestroy DenoiserComputeMemoryResources DenoiserSetup DenoiserInvoke DenoiserComputeIntensity
DenoiserComputeAverageColor DenoiserCreateWithUserModel""".split()
RAYGEN, MISS, EXCEPTION, HIT, CALLABLES = range(0x2421, 0x2426)
BUILD, UPDATE = 0x2161, 0x2162
BSPLINE, LINEAR, CATMULL_ROM = 0x2502, 0x2503, 0x2504
RECORD_SIZE = 48
IDENTITY = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0)


class Refusal(Exception):
    """Its one argument is the status."""


class Ray(NamedTuple):
    """It starts at z = 0, and runs along z."""

    x: float = 0.25
    y: float = 0.5
    tmin: float = 0
    tmax: float = 100
    time: float = 0
    mask: int = 255
    flags: int = 0
    offset: int = 0
    stride: int = 1
    miss: int = 0


class Result(NamedTuple):
    tag: int
    t: float = 0
    primitive: int = 0
    instance: int = 0
    kind: int = 0
    u: float = 0
    v: float = 0
    any_hits: int = 0


# A group, and the two words of its data.
Record = tuple[int, int, int]
KEPT: list[Any] = []


def host(data: bytes) -> int:
    """The address of a copy that stays."""
    KEPT.append(C.create_string_buffer(data))
    return C.addressof(KEPT[-1])


def packed(layout: str, *values: Any) -> int:
    return host(struct.pack(layout, *values))


def array(letter: str, values: Sequence[float]) -> bytes:
    return struct.pack(f"{len(values)}{letter}", *values)


def build_input(kind: int, layout: str, *values: Any) -> bytes:
    return struct.pack(f"I4x{layout}", kind, *values).ljust(1032, b"\0")


class OptiX:
    """A device context. The table's functions are methods, which give their outputs or raise `Refusal`."""

    def __init__(self) -> None:
        self.cuda, self.library, self.table = Driver("libcuda.so.1"), C.CDLL("libnvoptix.so.1"), (C.c_void_p * len(SLOTS))()
        self.cuda.cuInit(0)
        self.cuda.cuCtxSetCurrent(self.cuda.cuDevicePrimaryCtxRetain(P, 0))
        self.query(87, C.sizeof(self.table))
        self.context = self.DeviceContextCreate(0, 0, P)
        # Motion blur, 8 words of payload, 2 of attributes, and every primitive.
        self.options = packed("5IPII", 1, 0, 8, 2, 0, host(b"params"), 1 << 31 | 0x1D, 0)

    @staticmethod
    def checked(function: Callable[..., int], *arguments: Any) -> Any:
        status, outputs = call(function, arguments)
        if status:
            raise Refusal(status)
        return unwrapped(outputs)

    def query(self, abi: int, size: int) -> None:
        self.checked(self.library.optixQueryFunctionTable, abi, 0, 0, 0, self.table, size)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = C.CFUNCTYPE(C.c_int)(self.table[SLOTS.index(name)])
        return lambda *arguments: self.checked(function, *arguments)

    def device(self, data: bytes) -> int:
        address: int = self.cuda.cuMemAlloc(P, len(data))
        self.cuda.cuMemcpyHtoD(address, data, len(data))
        return address

    def module(self, text: str, log: Any = 0, log_size: Any = 0) -> Any:
        return self.ModuleCreate(self.context, host(bytes(40)), self.options, text, len(text.encode()), log, log_size, P)

    def group(self, kind: int, *entries: tuple[int, str | None]) -> Any:
        words = [word for module, name in entries for word in (module, host(name.encode()) if name else 0)]
        return self.ProgramGroupCreate(self.context, packed("II6P", kind, 0, *words, *[0] * (6 - len(words))), 1, host(bytes(8)), 0, 0, P)

    def pipeline(self, groups: Sequence[int], depth: int = 1) -> Any:
        return self.PipelineCreate(self.context, self.options, packed("I", depth), host(array("Q", groups)), len(groups), 0, 0, P)

    def records(self, records: Sequence[Record]) -> int:
        data = b""
        for group, tag, action in records:
            self.SbtRecordPackHeader(group, header := C.create_string_buffer(32))
            data += header.raw + struct.pack("II8x", tag, action)
        return self.device(data) if data else 0

    def binding_table(self, raygen: Record, misses: Sequence[Record] = (), hits: Sequence[Record] = (), callables: Sequence[Record] = ()) -> int:
        parts = [word for part in (misses, hits, callables) for word in (self.records(part), RECORD_SIZE, len(part))]
        return packed("PPPIIPIIPII", self.records([raygen]), 0, *parts)

    def parameters(self, scene: int, rays: Sequence[Ray], results: int) -> int:
        data = b"".join(struct.pack("9f5I", ray.x, ray.y, 0, 0, 0, 1, *ray[2:]) for ray in rays)
        return self.device(struct.pack("3P", scene, self.device(data) if data else 0, results))

    def start(self, pipeline: int, table: int, scene: int, rays: Sequence[Ray], size: Sequence[int], count: int, stream: int = 0) -> int:
        """Gives the address of room for `count` results."""
        results = self.device(b"\xee" * 32 * count)
        self.Launch(pipeline, stream, self.parameters(scene, rays, results), 24, table, *size)
        return results

    def results(self, address: int, count: int) -> list[Result]:
        self.cuda.cuCtxSynchronize()
        rows = struct.iter_unpack("IfIiIffI", self.cuda.download(address, 32 * count))
        return [Result(*(round(field, 4) for field in row)) for row in rows]

    def binding(self, flags: Sequence[int], indices: Sequence[int], first: int) -> tuple[int, ...]:
        return host(array("I", flags)), len(flags), self.device(array("H", indices)) if indices else 0, 2, 0, first

    def triangles(self, *keys: Sequence[float] | int, count: int = 0, flags: Sequence[int] = (0,), records: Sequence[int] = (), first: int = 0) -> bytes:
        """Each key is the depths of some triangles, or the address of the vertices of `count`. They have a stride of 16 bytes."""
        count = count if isinstance(keys[0], int) else len(keys[0])
        vertices = [key if isinstance(key, int) else self.device(sheets(key)) for key in keys]
        indices, binding = self.device(array("I", range(3 * count))), self.binding(flags, records, first)
        return build_input(0x2141, "PIIIPIIIPPIPIII", host(array("Q", vertices)), 3 * count, 0x2121, 16, indices, count, 0x2103, 0, 0, *binding)

    def boxes(self, box: Sequence[float], flags: int = 0, first: int = 0) -> bytes:
        return build_input(0x2142, "PIIPIPIII", packed("P", self.device(array("f", box))), 1, 0, *self.binding([flags], [], first))

    def curve(self, kind: int, points: Sequence[Sequence[float]], end_caps: int = 0) -> bytes:
        """One segment. Each point has its radius last."""
        vertices = self.device(array("f", [number for point in points for number in point]))
        buffers = packed("P", vertices), len(points), 16, packed("P", vertices + 12), 16, 0, 0, self.device(bytes(4)), 4
        return build_input(0x2145, "IIPIIPIPIPIIII", kind, 1, *buffers, 1, 0, end_caps)

    def instances(self, *instances: bytes) -> bytes:
        return build_input(0x2143, "PII", self.device(b"".join(instances)) if instances else 0, len(instances), 0)

    def build(self, *inputs: bytes, keys: int = 0, stream: int = 0, update: int = 0, size: int | None = None, emit: int = 0) -> Any:
        """`update` is a structure to refit, and `emit` the address for the compacted size."""
        request = packed("IIHHff", 3, UPDATE if update else BUILD, keys, 3, 0, 1), host(b"".join(inputs)), len(inputs)
        self.AccelComputeMemoryUsage(self.context, *request, sizes := (C.c_size_t * 3)())
        self.last_size, temporary = sizes[0], self.cuda.cuMemAlloc(P, sizes[1])
        output = update or self.cuda.cuMemAlloc(P, sizes[0]), sizes[0] if size is None else size
        return self.AccelBuild(self.context, stream, *request, temporary, sizes[1], *output, P, packed("PI", emit, 0x2181), int(emit != 0))


def sheets(depths: Sequence[float]) -> bytes:
    """A triangle at each depth, in which a ray's x and y are its barycentrics. Rays meet its back."""
    return array("f", [number for z in depths for x, y in ((0, 0), (1, 0), (0, 1)) for number in (x, y, z, 0)])


def instance(child: int, transform: Sequence[float] = IDENTITY, id: int = 0, offset: int = 0, mask: int = 255, flags: int = 0) -> bytes:
    return struct.pack("12f4IQ8x", *transform, id, offset, mask, flags, child)
