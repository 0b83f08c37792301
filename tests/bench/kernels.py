#!/usr/bin/env python3
"""The code that we make of each kernel's PTX, against clang's for the same source on HIP with LLVM 19.

It counts the instructions that the software GPU executes, and reads registers and scratch from the code objects.
"""

import argparse
import concurrent.futures
import math
import os
import re
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import chart
from verdicts import Verdicts

from kit import twins
from kit.programs import ZLUDA, run
from kit.report import is_selected

MEAN_LIMIT, KERNEL_LIMIT, TENSOR_LIMIT = 0.90, 1.25, 2.0


class Simd(NamedTuple):
    lanes: int
    vgprs: int
    granule: int
    most_waves: int
    # Of the four SIMDs that a block runs on.
    shared_bytes: int


RDNA = Simd(lanes=32, vgprs=1536, granule=24, most_waves=16, shared_bytes=128 << 10)
TARGETS = {"gfx1100": RDNA, "gfx1201": RDNA, "gfx942": Simd(lanes=64, vgprs=512, granule=8, most_waves=8, shared_bytes=64 << 10)}


class Resources(NamedTuple):
    vgprs: int
    scratch: int
    waves_by_registers: int
    # Shared memory may leave room for fewer.
    waves: int


class Result(NamedTuple):
    name: str
    ours: int
    native: int
    # For each target, ours and the native ones.
    resources: dict[str, tuple[Resources, Resources]]

    @property
    def ratio(self) -> float:
        return self.ours / self.native

    @property
    def limit(self) -> float:
        return TENSOR_LIMIT if twins.KERNELS[self.name].get("tensor") else KERNEL_LIMIT


def read_resources(code_object: Path, simd: Simd, threads: int) -> Resources:
    notes = run(os.environ["LLVM_BIN"] + "/llvm-readelf", "--notes", code_object).stdout
    fields = "vgpr_count", "private_segment_fixed_size", "group_segment_fixed_size"
    vgprs, scratch, shared = (int(re.findall(rf"\.{field}: +(\d+)", notes)[0]) for field in fields)
    granules = max(1, math.ceil(vgprs / simd.granule))
    by_registers = min(simd.most_waves, simd.vgprs // (granules * simd.granule))
    blocks = simd.shared_bytes // max(shared, 1)
    return Resources(vgprs, scratch, by_registers, min(by_registers, math.ceil(blocks * math.ceil(threads / simd.lanes) / 4)))


def measure(name: str, targets: list[str]) -> Result:
    kernel, resources = twins.KERNELS[name], {}
    threads = math.prod(kernel["small"]["block"])
    with tempfile.TemporaryDirectory() as folder:
        native, ours = (twins.executed_instructions(name, side, Path(folder)) for side in ("native", "ours"))
        for target in (target for target in targets if target not in kernel.get("not_for", [])):
            code_object = Path(folder, "ours.hsaco")
            run(ZLUDA, "compile", twins.ptx(kernel), "--target", target, "-o", code_object)
            simd = TARGETS[target]
            resources[target] = read_resources(code_object, simd, threads), read_resources(twins.native_code(kernel, target), simd, threads)
    return Result(name, ours, native, resources)


def show(result: Result) -> None:
    columns = (f"{ours.vgprs:3}/{native.vgprs:<3} {ours.scratch:4}/{native.scratch:<4}" for ours, native in result.resources.values())
    print(f"{result.name:18}{result.ours:8}{result.native:8}{result.ratio:7.2f}   " + "   ".join(columns), flush=True)


def judge(results: list[Result]) -> None:
    verdicts = Verdicts()
    verdicts.judge(f"geometric mean of {len(results)} kernels", statistics.geometric_mean(result.ratio for result in results), MEAN_LIMIT)
    for limit in sorted({result.limit for result in results}):
        worst = max((result for result in results if result.limit == limit), key=lambda result: result.ratio)
        verdicts.judge("the worst with tensor cores" if limit == TENSOR_LIMIT else "the worst kernel", worst.ratio, limit, worst.name)
    pairs = [(f"{result.name} on {target}", *pair) for result in results for target, pair in result.resources.items()]
    spilling = [name for name, ours, native in pairs if ours.scratch and not native.scratch]
    crowded = [f"{name} ({ours.waves} against {native.waves})" for name, ours, native in pairs if ours.waves < native.waves]
    verdicts.judge("kernels with scratch where native has none", len(spilling), 0, ", ".join(spilling))
    verdicts.judge("kernels with fewer waves a SIMD than native", len(crowded), 0, ", ".join(crowded))
    for name, ours, native in pairs:
        if ours.waves_by_registers < native.waves_by_registers and ours.waves >= native.waves:
            print(f"{name}: registers alone would allow {ours.waves_by_registers} waves against {native.waves_by_registers}; shared memory allows {ours.waves}")
    verdicts.exit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", help="glob on the kernel's name; repeatable")
    parser.add_argument("--target", action="append", choices=TARGETS, help="read resources only for this one; repeatable")
    parser.add_argument("--chart", type=Path, help="also draw the ratios in this SVG file")
    options = parser.parse_args()
    names = [name for name in twins.KERNELS if is_selected(options.only, name)]
    targets, results = options.target or list(TARGETS), []
    print(f"{'':18}{'ours':>8}{'native':>8}{'ratio':>7}   VGPRs and scratch bytes, ours/native, on {', '.join(targets)}")
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(lambda name: measure(name, targets), names):
            show(result)
            results.append(result)
    if options.chart:
        options.chart.write_text(chart.ratios({result.name: result.ratio for result in results}))
    judge(results)


if __name__ == "__main__":
    main()
