"""CUDA's constants and structures."""

from __future__ import annotations

import ctypes as C
import re
from typing import Any

from .scenario import KEEP

KIB, MIB = 1 << 10, 1 << 20
LEGACY, PER_THREAD, NON_BLOCKING = 1, 2, 1
HOST, DEVICE, ARRAY, UNIFIED = 1, 2, 3, 4
NOT_READY = 600


def layout(spec: str) -> Any:
    """A C structure from "name name:u name:f*4". The default type is a 64-bit word."""
    types: dict[str, Any] = {"": C.c_uint64, "u": C.c_uint32, "i": C.c_int32, "f": C.c_float, "b": C.c_uint8}
    fields = []
    for name, kind, count in re.findall(r"(\w+):?(\w?)\*?(\d*)", spec):
        fields.append((name, types[kind] * int(count) if count else types[kind]))

    class Layout(C.Structure):
        _fields_ = fields

        def __init__(self, *args: Any, **named: Any) -> None:
            assert set(named) <= set(dict(fields)), named
            super().__init__(*args, **named)
            KEEP.append(self)

        def pick(self, names: str) -> list[Any]:
            values = [getattr(self, name) for name in names.split()]
            return [list(v) if isinstance(v, C.Array) else v for v in values]

    return Layout


Copy2D = layout("sx sy stype:u shost sdev sarray spitch dx dy dtype:u dhost ddev darray dpitch w h")
Copy3D = layout("sx sy sz slod stype:u shost sdev sarray sctx spitch sheight dx dy dz dlod dtype:u dhost ddev darray dctx dpitch dheight w h d")
Array2D = layout("w h format:u channels:u")
Array3D = layout("w h d format:u channels:u flags:u")
Resource = layout("type:u handle format:u channels:u w h pitch pad:u*22 flags:u")
Sampler = layout("address:u*3 filter:u flags:u anisotropy:u mip_filter:u bias:f min_level:f max_level:f border:f*4 pad:u*12")
View = layout("format:u w h d first_level:u last_level:u first_layer:u last_layer:u pad:u*16")
KernelNode = layout("func grid:u*3 block:u*3 shared:u params extra kernel ctx")
MemsetNode = layout("dst pitch value:u element:u w h")
HostNode = layout("function data")
LaunchConfig = layout("grid:u*3 block:u*3 shared:u stream attrs count:u")
Location = layout("type:u id:i")
Access = layout("type:u id:i flags:u")
AllocProp = layout("type:u handles:u location:u id:i win32 flags")
PoolProp = layout("type:u handles:u location:u id:i win32 max_size pad:b*56")
AllocNode = layout("type:u handles:u location:u id:i win32 max_size pad:b*56 access count size pointer")
UpdateInfo = layout("result:u node from_node")
BatchNode = layout("ctx count:u operations flags:u")
IpcHandle = layout("data:b*64")
HostFunction = C.CFUNCTYPE(None, C.c_uint64)
StreamCallback = C.CFUNCTYPE(None, C.c_uint64, C.c_int, C.c_uint64)
