"""Arrays, textures and surfaces for scenarios, and kernels that probe them."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from typing import Any

from .code import entry, launch, module
from .cuda import P
from .memory import dev, ends, host, pack, peek, read
from .scenario import do, near, see
from .structures import ARRAY, DEVICE, HOST, Array3D, Copy2D, Copy3D, Resource, Sampler

FORMATS = {"u8": (1, "B"), "u16": (2, "H"), "u32": (3, "I"), "s8": (8, "b"), "s16": (9, "h"), "s32": (10, "i"), "f16": (16, "e"), "f32": (32, "f")}
LAYERED, SURFACE, CUBEMAP, GATHER = 1, 2, 4, 8
WRAP, CLAMP, MIRROR, BORDER = range(4)
POINT, LINEAR = 0, 1
AS_INTEGER, NORMALISED, SRGB = 1, 2, 16
# Filter weights have 8 fraction bits; float texels span 15.0 and normalised ones at most 2.0.
EXACT, FILTERED, FILTERED_UNIT = 1e-5, 0.07, 0.008


def texel_size(form: str, channels: int) -> int:
    return struct.calcsize(FORMATS[form][1]) * channels


def texels(form: str, count: int, seed: int = 0) -> bytes:
    code, steps = FORMATS[form][1], [(i * 37 + seed * 11 + 5) % 61 for i in range(count)]
    if form[0] == "f":
        return pack(code, *(step / 4 - 5 for step in steps))
    top = (1 << int(form[1:])) - 1
    return pack(code, *(step * top // 60 - (top // 2 + 1 if form[0] == "s" else 0) for step in steps))


def array_copy(handle: int, data: bytes | None = None) -> bytes:
    """Writes all of an array, or reads all of it."""
    about = Array3D()
    do.cuArray3DGetDescriptor(about, handle)
    form = {number: name for name, (number, _) in FORMATS.items()}.get(about.format, "u8")
    row, h, d = about.w * texel_size(form, about.channels), about.h or 1, about.d or 1
    buffer = host(row * h * d if data is None else data)
    if data is None:
        do.cuMemcpy3D(Copy3D(**ends((ARRAY, handle), (HOST, buffer)), dpitch=row, dheight=h, w=row, h=h, d=d))
    else:
        do.cuMemcpy3D(Copy3D(**ends((HOST, buffer), (ARRAY, handle)), spitch=row, sheight=h, w=row, h=h, d=d))
    return peek(buffer, row * h * d)


def array(form: str, channels: int, w: int, h: int = 0, d: int = 0, flags: int = 0, seed: int = 0) -> int:
    """An array filled with texels()."""
    handle = do.cuArray3DCreate(P, Array3D(w, h, d, FORMATS[form][0], channels, flags))
    array_copy(handle, texels(form, channels * w * (h or 1) * (d or 1), seed))
    return handle


def mipmap(form: str, channels: int, levels: int, w: int, h: int = 0, d: int = 0, flags: int = 0) -> int:
    handle = do.cuMipmappedArrayCreate(P, Array3D(w, h, d, FORMATS[form][0], channels, flags), levels)
    for level in range(levels):
        depth = d if flags & (LAYERED | CUBEMAP) else d >> level
        count = channels * max(w >> level, 1) * max(h >> level, 1) * max(depth, 1)
        array_copy(do.cuMipmappedArrayGetLevel(P, handle, level), texels(form, count, level + 1))
    return handle


def pitched(form: str, channels: int, w: int, h: int) -> Any:
    row = w * texel_size(form, channels)
    pointer, pitch = do.cuMemAllocPitch(P, P, row, h, 16)
    do.cuMemcpy2D(Copy2D(**ends((HOST, host(texels(form, channels * w * h))), (DEVICE, pointer)), spitch=row, dpitch=pitch, w=row, h=h))
    return Resource(3, pointer, FORMATS[form][0], channels, w, h, pitch)


def linear(form: str, channels: int, w: int) -> Any:
    return Resource(2, dev(texels(form, channels * w)), FORMATS[form][0], channels, w * texel_size(form, channels))


def texture(resource: Any, address: int | Sequence[int] = CLAMP, filter: int = POINT, flags: int = 0, view: Any = None, **more: Any) -> int:
    resource = Resource(0, resource) if isinstance(resource, int) else resource
    address = (address,) * 3 if isinstance(address, int) else address
    return do.cuTexObjectCreate(P, resource, Sampler(address, filter, flags, **more), view)


def surface(handle: int) -> int:
    return do.cuSurfObjectCreate(P, Resource(0, handle))


class Probe:
    """A kernel in which thread n runs `code` on row n of a table. A row's ints are in %r4, %r5... and its floats in
    %f4, %f5... by position; %image is the object; OUT is four result registers, %f12-%f15 or %r12-%r15."""

    def __init__(self, code: str, kind: str = "f32", declare: str = "", **header: Any) -> None:
        self.kind, bank = kind, "f" if kind == "f32" else "r"
        code = code.replace("OUT", "{" + ", ".join(f"%{bank}{n}" for n in range(12, 16)) + "}")
        loads = "".join(
            f"ld.global.{'f32' if b == 'f' else 'b32'} %{b}{n}, [%rd1+{4 * (n - 4)}]; " for b in "fr" for n in range(4, 12) if re.search(rf"%{b}{n}\b", code)
        )
        clear = "".join(f"mov.b32 %{bank}{n}, 0; " for n in range(12, 16))
        self.module = module(
            declare,
            entry(
                "probe",
                "ptr out, ptr rows, u64 image",
                f"""
            .reg .b16 %h<4>; mul.wide.u32 %rd1, %gid, 32; add.u64 %rd1, %rd1, %rows; {loads} {clear} {code}
            mul.wide.u32 %rd2, %gid, 16; add.u64 %rd2, %rd2, %out;
            st.global.v4.{"f32" if bank == "f" else "b32"} [%rd2], {{%{bank}12, %{bank}13, %{bank}14, %{bank}15}};""",
            ),
            **header,
        )
        self.function = do.cuModuleGetFunction(P, self.module, "probe")

    def run(self, rows: Sequence[Any], image: int = 0) -> list[Any]:
        rows = [row if isinstance(row, tuple) else (row,) for row in rows]
        table = b"".join(b"".join(pack("f", v) if isinstance(v, float) else pack("I", v & 0xFFFFFFFF) for v in row).ljust(32, b"\0") for row in rows)
        out = dev(b"\xee" * 16 * len(rows))
        launch(self.function, out, dev(table), image, block=len(rows))
        return read(out, 4 * len(rows), {"f32": "f", "u32": "I", "s32": "i"}[self.kind])

    def show(self, label: str, rows: Sequence[Any], image: int = 0, channels: int = 4, tolerance: float = EXACT) -> None:
        values = [v for i, v in enumerate(self.run(rows, image)) if i % 4 < channels]
        near(label, values, tolerance) if self.kind == "f32" else see(label, values)


def operands(geometry: str, bank: str) -> str:
    """The coordinate vector of a texture or surface instruction; a layer index comes first in the row."""
    spelled = {"1d": "4", "2d": "45", "3d": "4566", "cube": "4566", "a1d": "L5", "a2d": "L566", "acube": "L567"}[geometry]
    return "{" + ", ".join("%r4" if c == "L" else f"%{bank}{c}" for c in spelled) + "}"


def tex(geometry: str, kind: str = "f32", coords: str = "f32", name: str = "%image", op: str = "tex", tail: str = "") -> Probe:
    code = f"{op}.{geometry}.v4.{kind}.{coords} OUT, [{name}, {operands(geometry, 'f' if coords == 'f32' else 'r')}]{tail};"
    return Probe(code, kind, "" if name == "%image" else f".global .texref {name};")


def suld(geometry: str, data: str = "b32", mode: str = "trap", name: str = "%image") -> Probe:
    count = int(data[1]) if data[0] == "v" else 1
    if data.endswith("b64"):
        target, unpack = ["%rd4", "%rd5"][:count], "".join(f"mov.b64 {{%r{12 + 2 * n}, %r{13 + 2 * n}}}, %rd{4 + n}; " for n in range(count))
    elif data.endswith("b32"):
        target, unpack = [f"%r{12 + n}" for n in range(count)], ""
    else:
        mask = 255 if data.endswith("b8") else 65535
        target = [f"%h{n}" for n in range(count)]
        unpack = "".join(f"cvt.u32.u16 %r{12 + n}, %h{n}; and.b32 %r{12 + n}, %r{12 + n}, {mask}; " for n in range(count))
    return Probe(
        f"suld.b.{geometry}.{data}.{mode} {{{', '.join(target)}}}, [{name}, {operands(geometry, 'r')}]; {unpack}",
        "u32",
        "" if name == "%image" else f".global .surfref {name};",
    )


def sust(geometry: str, data: str = "b32", mode: str = "trap", name: str = "%image") -> Probe:
    """Thread n stores 0xA1B2C3D0 + 16 * n + k, cut to size, in element k."""
    count = int(data[1]) if data[0] == "v" else 1
    code = "".join(f"mad.lo.u32 %r{12 + k}, %gid, 16, {0xA1B2C3D0 + k}; cvt.u16.u32 %h{k}, %r{12 + k}; " for k in range(4))
    code += "mov.b64 %rd4, {%r12, %r13}; mov.b64 %rd5, {%r14, %r15}; "
    source = [f"%rd{4 + k}" if data.endswith("b64") else f"%r{12 + k}" if data.endswith("b32") else f"%h{k}" for k in range(count)]
    return Probe(
        f"{code} sust.b.{geometry}.{data}.{mode} [{name}, {operands(geometry, 'r')}], {{{', '.join(source)}}};",
        "u32",
        "" if name == "%image" else f".global .surfref {name};",
    )
