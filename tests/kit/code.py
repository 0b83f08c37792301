"""PTX for scenarios, and loading and launching it."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from typing import Any, Union

from .cuda import P
from .memory import host, pack, peek, u32s, u64s
from .scenario import Caller, do
from .structures import LaunchConfig

Size = Union[int, tuple[int, int, int]]


def ptx(*parts: str, version: str = "7.0", target: str = "sm_70") -> str:
    return f".version {version}\n.target {target}\n.address_size 64\n" + "\n".join(parts) + "\n"


def entry(name: str, params: str, body: str, tuning: str = "") -> str:
    """A kernel. A parameter "u32 n" or "ptr p" is loaded into %n or %p; one that starts with a dot is left as written.
    %gid is the thread's index in x, and %p_at is the address of word %gid of the buffer p."""
    registers = [".reg .b32 %r<16>;", ".reg .b64 %rd<8>;", ".reg .f32 %f<16>;", ".reg .pred %p<2>;"]
    declared, code = [], []
    if "%gid" in body or "_at" in body:
        registers.append(".reg .u32 %gid;")
        code.append("mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %gid, %r0, %r1, %r2;")
    for param in filter(None, (p.strip() for p in params.split(","))):
        if param.startswith("."):
            declared.append(".param " + param)
            continue
        kind, word = param.split()
        bits = "u64" if kind == "ptr" else kind
        declared.append(f".param .{bits} {name}_{word}")
        registers.append(f".reg .{bits} %{word};")
        code.append(f"ld.param.{bits} %{word}, [{name}_{word}];")
        if kind == "ptr":
            code.append(f"cvta.to.global.u64 %{word}, %{word};")
        if f"%{word}_at" in body:
            registers.append(f".reg .u64 %{word}_at;")
            code.append(f"mul.wide.u32 %rd0, %gid, 4; add.u64 %{word}_at, %{word}, %rd0;")
    lines = re.sub(r";[ \n]+", ";\n  ", "\n".join(registers + code + [body.strip(), "ret;"]))
    return f".visible .entry {name}({', '.join(declared)}) {tuning}\n{{\n  {lines}\n}}"


NOP = entry("nop", "", "")
STORE = entry("store", "ptr out, u32 value", "st.global.u32 [%out], %value;")
FILL = entry("fill", "ptr out, u32 base", "add.u32 %r0, %gid, %base; st.global.u32 [%out_at], %r0;")
ADD = entry("add_to", "ptr out, ptr from, u32 value", "ld.global.u32 %r0, [%from_at]; add.u32 %r0, %r0, %value; st.global.u32 [%out_at], %r0;")
# Appends a decimal digit to a word, so that the word spells the order in which launches ran.
DIGIT = entry("digit", "ptr out, u32 value", "ld.global.u32 %r0, [%out]; mad.lo.u32 %r0, %r0, 10, %value; st.global.u32 [%out], %r0;")
COUNT = entry("count", "ptr out", "atom.global.add.u32 %r0, [%out], 1;")
# Reverses the block's thread indices through dynamic shared memory, starting `skip` bytes in.
REVERSE = ".extern .shared .align 4 .b8 dynamic[];\n" + entry(
    "reverse",
    "ptr out, u32 skip",
    """
    mov.u32 %r3, dynamic; add.u32 %r3, %r3, %skip; mov.u32 %r4, %tid.x; mad.lo.u32 %r5, %r4, 4, %r3;
    st.shared.u32 [%r5], %gid; bar.sync 0; mov.u32 %r6, %ntid.x; sub.u32 %r6, %r6, %r4; sub.u32 %r6, %r6, 1;
    mad.lo.u32 %r5, %r6, 4, %r3; ld.shared.u32 %r7, [%r5]; st.global.u32 [%out_at], %r7;""",
)
TRAP = entry("fail", "ptr out", "trap;")
BAD_STORE = entry("fail", "ptr out", "mov.u64 %rd1, 16; st.global.u32 [%rd1], 1;")
VPRINTF = ".extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 arguments);"


def c_string(name: str, value: str) -> str:
    data = value.encode() + b"\0"
    return f".global .align 1 .b8 {name}[{len(data)}] = {{{', '.join(map(str, data))}}};"


def printer(form: str) -> str:
    """A kernel that prints `form` with an argument block that the host has laid out."""
    return "\n".join(
        [
            VPRINTF,
            c_string("form", form),
            entry(
                "say",
                "u64 block, ptr out",
                """
        mov.u64 %rd1, form; cvta.global.u64 %rd1, %rd1;
        { .param .b64 a; .param .b64 b; .param .b32 c; st.param.b64 [a], %rd1; st.param.b64 [b], %block;
          call.uni (c), vprintf, (a, b); ld.param.b32 %r3, [c]; }
        st.global.u32 [%out], %r3;""",
            ),
        ]
    )


def module(*parts: str, **header: Any) -> int:
    return do.cuModuleLoadData(P, ptx(*parts, **header))


def kernel(source: str, name: str | None = None, **header: Any) -> int:
    return do.cuModuleGetFunction(P, module(source, **header), name or re.findall(r"\.entry (\w+)", source)[0])


def params(*values: Any) -> int:
    """A kernelParams array: an int is a little-endian cell, a float a C float, bytes are taken as they are."""
    cells = [v if isinstance(v, bytes) else pack("f" if isinstance(v, float) else "Q", v) for v in values]
    return u64s(*map(host, cells)) if values else 0


def extra(data: bytes, size: int | None = None) -> int:
    return u64s(1, host(data), 2, u64s(len(data) if size is None else size), 0)


def xyz(size: Size) -> tuple[int, int, int]:
    return (size, 1, 1) if isinstance(size, int) else size


def launch(function: int, *values: Any, grid: Size = 1, block: Size = 1, shared: int = 0, stream: int = 0, via: Caller = do) -> Any:
    return via.cuLaunchKernel(function, *xyz(grid), *xyz(block), shared, stream, params(*values), None)


def config(grid: Size = 1, block: Size = 1, shared: int = 0, stream: int = 0, attrs: Sequence[tuple[int, int]] = ()) -> Any:
    """A CUlaunchConfig; attrs are (id, 32-bit value) pairs."""
    table = b"".join(struct.pack("<I4xi60x", *pair) for pair in attrs)
    return LaunchConfig(xyz(grid), xyz(block), shared, stream, host(table) if attrs else 0, len(attrs))


class Jit:
    """JIT options, given as (number, value) pairs, followed by an info log and an error log."""

    def __init__(self, *pairs: tuple[int, int], size: int = 4096) -> None:
        self.info, self.error = host(size + 16), host(size + 16)
        pairs += ((3, self.info), (4, size), (5, self.error), (6, size))
        self.count, self.keys, self.values = len(pairs), u32s(*(p[0] for p in pairs)), u64s(*(p[1] for p in pairs))
        self.args = (self.count, self.keys, self.values)


def add_ptx(state: int, source: str, name: str = "part.ptx", via: Caller = do) -> Any:
    return via.cuLinkAddData(state, 1, source, len(source) + 1, name, 0, None, None)


def link(*sources: str) -> bytes:
    """Links PTX texts and returns a copy of the image."""
    state = do.cuLinkCreate(0, None, None, P)
    for index, source in enumerate(sources):
        add_ptx(state, source, f"part{index}.ptx")
    image = peek(*do.cuLinkComplete(state, P, P))
    do.cuLinkDestroy(state)
    return image


def fatbin(source: str, arch: int = 70) -> bytes:
    """An uncompressed fat binary with one PTX entry."""
    payload = source.encode() + b"\0"
    payload += bytes(-len(payload) % 8)
    header = struct.pack("<HHIQIIHHIIIQ24x", 1, 0x101, 72, len(payload), 0, 64, 0, 7, arch, 0, 0, 0x11)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(header + payload)) + header + payload
