#!/usr/bin/env python3
"""What real programs spend on compiling in their first run, against the same with the release.

Each program runs with an empty kernel cache and then again. The difference in CPU time is the cost of compiling: that of the
program and of all its workers, with kernels that were compiled ahead and never launched. A short program does that five
times, and the run with the median cost counts: the difference of two runs strays by half a second.
"""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import release
from llama import SENTENCES
from verdicts import Verdicts

from kit.programs import DIST, TESTS, run

PROGRAMS = TESTS / "clients/programs"
CPU_LIMIT, FIRST_PIXEL_LIMIT = 1 / 3, 1 / 5
CORES = 2
ROUNDS = 5
PR_SET_CHILD_SUBREAPER = 36


class Row(NamedTuple):
    # It is given a folder to write in.
    command: Callable[[Path], list[object]]
    capability: str | None = None
    # Whether the wait is judged, and not the CPU time.
    by_clock: bool = False


class Cost(NamedTuple):
    cold_cpu: float
    cold_wall: float
    warm_cpu: float

    @property
    def compiling(self) -> float:
        return self.cold_cpu - self.warm_cpu


def torch(job: str) -> Row:
    return Row(lambda _: [Path(os.environ["CLIENT_TORCH"], "bin/python"), PROGRAMS / "first_use_of_torch.py", job])


def llama(_: Path) -> list[object]:
    """A prompt of 128 tokens, and two more. One layer on the GPU launches the kernels that all would."""
    model = ["-m", Path(os.environ["CLIENT_MODEL"], "Q8_0.gguf"), "-ngl", 2, "--no-op-offload", "-fit", "off", "-fa", "on", "-c", 256, "-t", 1]
    return [Path(os.environ["CLIENT_LLAMA"], "bin/llama-completion"), *model, "--no-warmup", "-no-cnv", "-n", 2, "-p", " ".join([SENTENCES] * 4)]


def cycles(folder: Path) -> list[object]:
    return [Path(os.environ["CLIENT_BLENDER"], "bin/python"), PROGRAMS / "first_use_of_cycles.py", folder]


ROWS = {"reductions": torch("reductions"), "attention": torch("attention"), "llama": Row(llama), "cycles": Row(cycles, capability="8.0", by_clock=True)}


def cpu_seconds() -> float:
    """Of all descendants, once they have ended."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cold_and_warm(dist: Path, row: Row) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        variables = {"ZLUDA_CACHE_DIR": Path(folder, "cache"), "ZLUDA_CC": row.capability, "ZLUDA_SIM_THREADS": 1, "BLENDER_USER_RESOURCES": folder}

        def once() -> tuple[float, float]:
            cpu, start = cpu_seconds(), time.monotonic()
            run(dist / "bin/zluda", "run", "--device", "sim", "--", *row.command(Path(folder)), env=variables, timeout=7200)
            wall = time.monotonic() - start
            return cpu_seconds() - cpu, wall

        return Cost(*once(), warm_cpu=once()[0])


def measure(dist: Path, row: Row) -> Cost:
    costs = sorted((cold_and_warm(dist, row) for _ in range(1 if row.by_clock else ROUNDS)), key=lambda cost: cost.compiling)
    return costs[len(costs) // 2]


def baseline(name: str, may_reuse: bool) -> Cost:
    kept = DIST.parent / f"first-run-{release.COMMIT}-{name}.json"
    if not (may_reuse and kept.exists()):
        kept.write_text(json.dumps(measure(release.dist(), ROWS[name])))
    return Cost(*json.loads(kept.read_text()))


def compare(name: str, may_reuse: bool, verdicts: Verdicts) -> None:
    ours, theirs = measure(DIST, ROWS[name]), baseline(name, may_reuse)
    detail = f"{ours.compiling:.1f} s of CPU against {theirs.compiling:.1f}"
    if ROWS[name].by_clock:
        # The release does one thing at a time, so what the clock shows beyond its CPU time is other work on the machine.
        wait = min(theirs.cold_wall, theirs.cold_cpu)
        verdicts.judge(
            f"{name}: the wait for the first picture", ours.cold_wall / wait, FIRST_PIXEL_LIMIT, f"{ours.cold_wall:.0f} s against {wait:.0f}; {detail}"
        )
    else:
        verdicts.judge(f"{name}: the CPU time of compiling", ours.compiling / theirs.compiling, CPU_LIMIT, detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=ROWS, help="repeatable")
    parser.add_argument("--reuse", action="store_true", help="take the release's figures from an earlier run in this checkout")
    options, verdicts = parser.parse_args(), Verdicts()
    # Workers outlive their program by a moment, and would go uncounted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    for name in options.only or ROWS:
        compare(name, options.reuse, verdicts)
    verdicts.exit()


if __name__ == "__main__":
    main()
