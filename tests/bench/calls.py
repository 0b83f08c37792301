#!/usr/bin/env python3
"""calls.py [ROW]: what a call of our driver costs its thread in CPU time, against the same call made directly on HIP."""

import collections
import os
import sys
from typing import NamedTuple

from common import BENCH
from verdicts import Verdicts

from kit import twins
from kit.programs import ZLUDA, driver_program, run

# A ratio differs by some hundredths from one process to the next, however many rounds each has.
PROCESSES = 7

# For each row of calls.c: what it is, and the most that it may cost as a multiple of its baseline.
ROWS = {
    "launch": ("cuLaunchKernel", 1.10),
    "launch_as_the_runtime": ("cuLaunchKernel of a CUkernel on the null stream", 1.10),
    "copy_on_device": ("cuMemcpyAsync, device to device", 1.10),
    "copy_from_host": ("cuMemcpyAsync, pinned to device", 1.10),
    "record": ("cuEventRecord", 1.10),
    "launch_graph": ("cuGraphLaunch of 10 kernels", 1.10),
    "allocate_and_free": ("cuMemAlloc with cuMemFree", 0.5),
    "multiply": ("cublasSgemm of 4 by 4, against rocblas_sgemm", 1.10),
    "launch_among_many": ("100,000 allocations against 100: cuLaunchKernel", 2),
    "copy_among_many": ("100,000 allocations against 100: cuMemcpyAsync", 2),
    "allocate_among_many": ("100,000 allocations against 100: cuMemAlloc with cuMemFree", 2),
    "ask_among_many": ("100,000 allocations against 100: cuPointerGetAttribute", 2),
}


class Measurement(NamedTuple):
    ratio: float
    nanoseconds: int
    baseline: int


def main() -> None:
    saxpy = twins.KERNELS["saxpy"]
    kernels = [twins.ptx(saxpy), twins.native_code(saxpy, "gfx1100")]
    if os.environ["ZLUDA_DEVICE"] == "sim":
        run(ZLUDA, "setup", "--library", "rocblas")
    runs: dict[str, list[Measurement]] = collections.defaultdict(list)
    for _ in range(PROCESSES):
        for line in run(driver_program(BENCH / "calls.c"), *kernels, *sys.argv[1:]).stdout.splitlines():
            row, time, baseline, ratio = line.split()
            runs[row].append(Measurement(float(ratio), int(time), int(baseline)))
    verdicts = Verdicts()
    for row, measurements in runs.items():
        (what, limit), median = ROWS[row], sorted(measurements)[PROCESSES // 2]
        spread = f"{min(measurements).ratio:.2f} to {max(measurements).ratio:.2f}"
        verdicts.judge(what, median.ratio, limit, f"{median.nanoseconds} ns against {median.baseline}; the processes gave {spread}")
    verdicts.exit()


if __name__ == "__main__":
    main()
