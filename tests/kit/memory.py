"""Memory for scenarios. Addresses and handles are plain integers."""

from __future__ import annotations

import contextlib
import ctypes as C
import os
import struct
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from .cuda import P0, I, P
from .scenario import KEEP, do, invoke, see, symbol
from .structures import ARRAY, DEVICE, HOST, UNIFIED, Access, AllocProp, Copy3D


def pack(code: str, *values: Any) -> bytes:
    return struct.pack(f"<{len(values)}{code}", *values)


def ramp(size: int, seed: int = 1) -> bytes:
    return bytes((seed + i) % 251 for i in range(size))


def host(data: bytes | int) -> int:
    """Page-aligned pageable memory that holds `data` (bytes, or a count of zero bytes)."""
    data = bytes(data)
    KEEP.append(C.create_string_buffer(len(data) + 8192))
    return poke((C.addressof(KEEP[-1]) + 4095) & -4096, data)


def poke(address: int, data: bytes) -> int:
    C.memmove(address, data, len(data))
    return address


def peek(address: int, size: int) -> bytes:
    return C.string_at(address, size)


def words(address: int, count: int, code: str = "I") -> list[Any]:
    return list(struct.unpack(f"<{count}{code}", peek(address, count * struct.calcsize("<" + code))))


def text(address: int) -> str:
    return C.string_at(address).decode(errors="replace")


def u64s(*values: Any) -> int:
    return host(pack("Q", *values))


def u32s(*values: Any) -> int:
    return host(pack("I", *values))


def pinned(data: bytes | int, flags: int = 0) -> int:
    return poke(do.cuMemHostAlloc(P, len(bytes(data)), flags), bytes(data))


def dev(data: bytes | int) -> int:
    """Device memory that holds `data`, with the upload complete."""
    data = bytes(data)
    pointer = do.cuMemAlloc(P, len(data))
    do.cuMemcpyHtoD(pointer, data, len(data))
    do.cuStreamSynchronize(0)
    return pointer


def download(pointer: int, size: int) -> bytes:
    buffer = host(b"\xee" * size)
    do.cuMemcpyDtoH(buffer, pointer, size)
    return peek(buffer, size)


def read(pointer: int, count: int = 1, code: str = "I") -> list[Any]:
    return words(host(download(pointer, count * struct.calcsize("<" + code))), count, code)


def dump(pointer: int, size: int) -> str:
    return download(pointer, size).hex()


def result(label: str, pointer: int, count: int = 1, code: str = "I") -> None:
    """Waits for the context and records `count` words of device memory."""
    do.cuCtxSynchronize()
    see(label, read(pointer, count, code))


def ends(source: tuple[int, int], target: tuple[int, int]) -> dict[str, int]:
    """The fields of a 2D or 3D copy for two (memory type, address or array) pairs."""
    field = {HOST: "host", DEVICE: "dev", ARRAY: "array", UNIFIED: "dev"}
    return {"stype": source[0], "s" + field[source[0]]: source[1], "dtype": target[0], "d" + field[target[0]]: target[1]}


def bytes_copy(source: tuple[int, int], target: tuple[int, int], size: int) -> Any:
    return Copy3D(**ends(source, target), w=size, h=1, d=1)


def managed(data: bytes | int) -> int:
    return poke(do.cuMemAllocManaged(P, len(bytes(data)), 1), bytes(data))


def copy_order(order: int = 1) -> bytes:
    """A CUmemcpyAttributes. The source is read in stream order (1), during the call (2) or at any time (3)."""
    return pack("I", order, 0, 0, 0, 0, 0)


def box_in_memory(pointer: int, row: int = 0, height: int = 0) -> bytes:
    """One end of a copy in a 3D batch. Its sizes count elements."""
    return struct.pack("<I4xQQQ8x", 1, pointer, row, height)


def box_in_array(handle: int, x: int = 0, y: int = 0, z: int = 0) -> bytes:
    return struct.pack("<I4xQQQQ", 2, handle, x, y, z)


def box_copy(source: bytes, target: bytes, w: int, h: int = 1, d: int = 1, order: int = 1) -> bytes:
    """A CUDA_MEMCPY3D_BATCH_OP."""
    return source + target + struct.pack("<QQQII", w, h, d, order, 0)


def memory_operations(*operations: Sequence[int]) -> int:
    """CUstreamBatchMemOpParams from (operation, address, value, flags)."""
    return host(b"".join(struct.pack("<I4xQQI20x", *operation) for operation in operations))


def attribute(number: int) -> int:
    return do.cuDeviceGetAttribute(I, number, 0)


def current() -> int:
    return do.cuCtxGetCurrent(P)


def pointer_facts(label: str, pointer: int, size: int, offset: int = 0) -> None:
    """Records what cuPointerGetAttribute says about pointer + offset, relative to the allocation."""
    inside = pointer + offset
    for name, number, base in (
        ("context", 1, current()),
        ("memory type", 2, None),
        ("device pointer", 3, inside),
        ("host pointer", 4, inside),
        ("managed", 8, None),
        ("ordinal", 9, None),
        ("range start", 11, pointer),
        ("range size", 12, size),
        ("mapped", 13, None),
    ):
        code, (value,) = invoke(symbol("cuPointerGetAttribute"), (P0, number, inside))
        see(f"{label}: {name}", code or [0, value if base is None else "same" if value == base else "other" if value else "null"])


def granule() -> int:
    return do.cuMemGetAllocationGranularity(P, AllocProp(1, 0, 1, 0), 0)


def mapped(handles: Sequence[int], flags: int = 3) -> int:
    """Maps one granule of each handle side by side in a new address range."""
    size = granule()
    base = do.cuMemAddressReserve(P, size * len(handles), 0, 0, 0)
    for index, handle in enumerate(handles):
        do.cuMemMap(base + index * size, size, 0, handle, 0)
    do.cuMemSetAccess(base, size * len(handles), Access(1, 0, flags), 1)
    return base


def physical(handle_types: int = 0) -> int:
    return do.cuMemCreate(P, granule(), AllocProp(1, handle_types, 1, 0), 0)


def file_with(data: bytes | str) -> str:
    with tempfile.NamedTemporaryFile(delete=False) as file:
        file.write(data.encode() if isinstance(data, str) else data)
    return file.name


@contextlib.contextmanager
def captured(descriptor: int) -> Iterator[list[str]]:
    """Collects what is written to a file descriptor; the list holds the text after the block."""
    box: list[str] = []
    saved = os.dup(descriptor)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), descriptor)
        try:
            yield box
        finally:
            C.CDLL(None).fflush(None)
            os.dup2(saved, descriptor)
            file.seek(0)
            box.append(file.read().decode(errors="replace"))
