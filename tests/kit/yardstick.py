"""One checked launch of a kernel that a manifest describes, and its time. `tests/kernels/README.md` has the format."""

from __future__ import annotations

import json
import statistics
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .cuda import Driver, F, I, P, Parameters
from .report import Failure

# Rows of a manifest.
Kernel = dict[str, Any]
Argument = dict[str, Any]

FORMATS = {"f16": "e", "f32": "f", "f64": "d", "i32": "i", "u32": "I"}
PERIOD = 65521
GUARD = b"\xa5" * 256  # follows every buffer and must survive


def noise(seed: int, i: int) -> int:
    h = (seed * 0x9E3779B9 + i) & 0xFFFFFFFF
    h = (h ^ h >> 16) * 0x85EBCA6B & 0xFFFFFFFF
    h = (h ^ h >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
    return h ^ h >> 16


def pattern(arg: Argument) -> bytes:
    """Bytes that, repeated and cut to length, fill the buffer. With h = noise(seed, i % PERIOD), element i is
    uniform: lo + (hi - lo) * h / 2^32, computed in double and rounded to the type
    range:   lo + h % (hi - lo + 1)
    offsets: i * step + h % step
    zero, ones: every byte 0x00, 0xff (a NaN, so that a missing store shows)"""
    rule, count = arg["fill"], arg["count"]
    if rule in ("zero", "ones"):
        return bytes([0 if rule == "zero" else 255]) * 4096
    hashes = [noise(arg["seed"], i) for i in range(min(count, PERIOD))]
    if rule == "uniform":
        values = [arg["lo"] + (arg["hi"] - arg["lo"]) * h / 2**32 for h in hashes]
    elif rule == "range":
        values = [arg["lo"] + h % (arg["hi"] - arg["lo"] + 1) for h in hashes]
    elif rule == "offsets":
        step = arg["step"]
        values = [i * step + hashes[i % PERIOD] % step for i in range(count)]
    else:
        raise Failure(f"unknown fill rule {rule}")
    return struct.pack(f"<{len(values)}{FORMATS[arg['type']]}", *values)


def windows(size: str, count: int) -> list[tuple[int, int]]:
    """(first element, length) of what is compared: all of a small launch, 16 spread runs of 32 of a large one."""
    if size == "small" or count <= 512:
        return [(0, count)]
    return [((count - 32) * i // 15, 32) for i in range(16)]


def upload(cuda: Driver, arg: Argument) -> int:
    size, data = arg["count"] * struct.calcsize(FORMATS[arg["type"]]), pattern(arg)
    data *= max(1, min(size, 32 << 20) // len(data))
    pointer = cuda.cuMemAlloc(P, size + len(GUARD))
    for at in range(0, size, len(data)):
        cuda.cuMemcpyHtoD(pointer + at, data, min(len(data), size - at))
    cuda.cuMemcpyHtoD(pointer + size, GUARD, len(GUARD))
    return pointer


def texture_over(cuda: Driver, address: int, arg: Argument) -> int:
    pitch_2d, of_floats, clamp = 3, 0x20, 1
    width, is_linear = arg["texture"]["width"], arg["texture"]["filter"] == "linear"
    resource = struct.pack("<QQII3Q", pitch_2d, address, of_floats, 1, width, arg["count"] // width, 4 * width).ljust(144, b"\0")
    sampler = struct.pack("<4I", clamp, clamp, clamp, is_linear).ljust(104, b"\0")
    return cuda.cuTexObjectCreate(P, resource, sampler, None)


def compare(arg: Argument, places: Sequence[int], got: Sequence[float], want: Sequence[float]) -> float:
    """Returns the share of the tolerance that was used."""
    if len(got) != len(want):
        raise Failure(f"{arg['name']}: {len(want)} values recorded, {len(got)} wanted by the manifest")
    worst, code = 0.0, FORMATS[arg["type"]]
    want = struct.unpack(f"<{len(want)}{code}", struct.pack(f"<{len(want)}{code}", *want))
    for place, g, w in zip(places, got, want):
        error, limit = abs(g - w), arg["output"]["abs"] + arg["output"]["rel"] * abs(w)
        if not error <= limit:
            raise Failure(f"{arg['name']}[{place}] is {g!r}, recorded {w!r}, tolerance {limit:.3g}")
        worst = max(worst, error and error / limit)
    return worst


def run_kernel(
    cuda: Driver, module_file: Path, kernel: Kernel, data: Path, *, size: str = "small", record: bool = False, repeat: int = 0, textures: bool = False
) -> str:
    """`data` is the folder of the recorded outputs. With `textures`, a buffer that has `texture` is passed as a texture of floats over it."""
    launch = kernel[size]
    cuda.cuInit(0)
    cuda.cuCtxSetCurrent(cuda.cuDevicePrimaryCtxRetain(P, cuda.cuDeviceGet(I, 0)))
    function = cuda.cuModuleGetFunction(P, cuda.cuModuleLoadData(P, module_file.read_bytes() + b"\0"), kernel["entry"])
    buffers = [(arg, upload(cuda, arg)) for arg in launch["args"] if "count" in arg]
    passed = {arg["name"]: texture_over(cuda, pointer, arg) if textures and "texture" in arg else pointer for arg, pointer in buffers}
    parameters = Parameters(
        *(struct.pack("<Q", passed[arg["name"]]) if "count" in arg else struct.pack("<" + FORMATS[arg["type"]], arg["value"]) for arg in launch["args"])
    )

    def go() -> None:
        cuda.cuLaunchKernel(function, *launch["grid"], *launch["block"], 0, None, parameters.table, None)

    go()
    cuda.cuCtxSynchronize()
    path = data / kernel["expected"]
    recorded = json.loads(path.read_text()) if path.exists() else {}
    worst = 0.0
    for arg, pointer in buffers:
        code, key = FORMATS[arg["type"]], f"{size}/{arg['name']}"
        width = struct.calcsize(code)
        if cuda.download(pointer + arg["count"] * width, len(GUARD)) != GUARD:
            raise Failure(f"written past the end of {arg['name']}")
        if "output" not in arg:
            continue
        places: list[int] = []
        got: list[float] = []
        for first, length in windows(size, arg["count"]):
            places += range(first, first + length)
            got += struct.unpack(f"<{length}{code}", cuda.download(pointer + first * width, length * width))
        if record:
            digits = {"e": 5, "f": 9}.get(code, 17)  # enough to give the same bits back
            recorded[key] = [json.loads(f"{v:.{digits}g}") if v - v == 0 else 0 for v in got]
        worst = max(worst, compare(arg, places, got, recorded.get(key, [])))
    if record:
        path.parent.mkdir(exist_ok=True)
        rows = [f'"{key}":{json.dumps(values, separators=(",", ":"))}' for key, values in sorted(recorded.items())]
        path.write_text("{" + ",\n".join(rows) + "}\n")

    times = []
    start, stop = (cuda.cuEventCreate(P, 0) if repeat else 0 for _ in range(2))
    for _ in range(repeat):
        cuda.cuEventRecord(start, None)
        go()
        cuda.cuEventRecord(stop, None)
        cuda.cuEventSynchronize(stop)
        times.append(cuda.cuEventElapsedTime(F, start, stop))
    return (f"{statistics.median(times):9.3f} ms  " if times else "") + f"{worst:4.0%} of tolerance"
