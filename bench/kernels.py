#!/usr/bin/env python3
"""The code that we make of each kernel's PTX, against clang's for the same source on HIP, with the same LLVM.

It counts the instructions that the software GPU executes, and reads registers and scratch from the code objects.
"""
import argparse
import concurrent.futures
import fnmatch
import os
import re
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import chart
from common import ZLUDA, Verdicts, both, run

MEAN_LIMIT, KERNEL_LIMIT, TENSOR_LIMIT = 1.00, 1.20, 2.0


class Simd(NamedTuple):
    vgprs: int
    granule: int
    most_waves: int


TARGETS = {"gfx1100": Simd(1536, 24, 16), "gfx1201": Simd(1536, 24, 16), "gfx942": Simd(512, 8, 8)}


class Resources(NamedTuple):
    vgprs: int
    scratch: int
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
        return TENSOR_LIMIT if both.KERNELS[self.name].get("tensor") else KERNEL_LIMIT


def read_resources(code_object: Path, simd: Simd) -> Resources:
    notes = run(os.environ["LLVM_BIN"] + "/llvm-readelf", "--notes", code_object).stdout
    vgprs, scratch = (int(re.findall(rf"\.{field}: +(\d+)", notes)[0]) for field in ("vgpr_count", "private_segment_fixed_size"))
    granules = max(1, -(-vgprs // simd.granule))
    return Resources(vgprs, scratch, min(simd.most_waves, simd.vgprs // (granules * simd.granule)))


def measure(name: str, targets: list[str]) -> Result:
    kernel, resources = both.KERNELS[name], {}
    with tempfile.TemporaryDirectory() as folder:
        native, ours = (both.executed_instructions(name, side, Path(folder)) for side in ("native", "ours"))
        for target in (target for target in targets if target not in kernel.get("not_for", [])):
            code_object = Path(folder, "ours.hsaco")
            run(ZLUDA, "compile", both.ptx(kernel), "--target", target, "-o", code_object)
            resources[target] = read_resources(code_object, TARGETS[target]), read_resources(both.native_code(kernel, target), TARGETS[target])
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
    verdicts.exit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", help="glob on the kernel's name; repeatable")
    parser.add_argument("--target", action="append", choices=TARGETS, help="read resources only for this one; repeatable")
    parser.add_argument("--chart", type=Path, help="also draw the ratios in this SVG file")
    options = parser.parse_args()
    names = [name for name in both.KERNELS if any(fnmatch.fnmatch(name, glob) for glob in options.only or ["*"])]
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
