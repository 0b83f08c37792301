#!/usr/bin/env python3
"""startup.py [large_module] [our_share] [warm_cache]: what the first run of a program costs, and what later ones do.

The real module is the one of llama.cpp's that is nearest 10 MB. It is fetched once, as in tests/kit/real_ptx.py.
"""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple

from common import BENCH
from verdicts import Verdicts

from kit import hip, real_ptx
from kit.programs import ZLUDA, build, driver_program, nvcc, run

ROUNDS = 9
SAMPLED_KERNELS = 12


class Cost(NamedTuple):
    cpu_seconds: float
    peak_bytes: int


def real_module() -> Path:
    folder = real_ptx.WORK / "modules/llama"
    if not any(folder.glob("*.ptx")):
        real_ptx.survey("llama")
    return Path(min(folder.glob("*.ptx"), key=lambda path: abs(path.stat().st_size - 10**7)))


def take_turns(first: Callable[[], float], second: Callable[[], float]) -> tuple[float, str]:
    """The median of the rounds' ratios, and the two median times as text."""
    times = [(first(), second()) for _ in range(ROUNDS)]
    medians = [statistics.median(side) * 1e3 for side in zip(*times)]
    return statistics.median(a / b for a, b in times), f"{medians[0]:.0f} ms against {medians[1]:.0f}"


def with_only_its_shortest_kernel(text: str) -> tuple[str, str]:
    """That kernel's name, and the module without the other kernels and the variables that it does not name."""
    kernels = list(re.finditer(r"^(?:\.visible |\.weak )?\.entry (\w+).*?(?=^\.(?:visible|weak|entry|func) |\Z)", text, re.M | re.S))
    shortest = min(kernels, key=lambda kernel: len(kernel[0]))
    for kernel in reversed(kernels):
        text = text if kernel is shortest else text[: kernel.start()] + text[kernel.end() :]
    variables = r"^\.(?:global|const) .*? ([\w$]+)\[.*\n"
    return shortest[1], re.sub(variables, lambda variable: variable[0] if text.count(variable[1]) > 1 else "", text, flags=re.M)


def large_module(verdicts: Verdicts) -> None:
    """The shortest kernel gives the worst ratio."""
    program, large = driver_program(BENCH / "first_launch.c"), real_module()
    kernel, text = with_only_its_shortest_kernel(large.read_text())

    def launch(module: Path) -> float:
        with tempfile.TemporaryDirectory() as cache:
            return float(run(program, module, kernel, env={"ZLUDA_CACHE_DIR": cache}).stdout)

    with tempfile.TemporaryDirectory() as folder:
        (alone := Path(folder, "alone.ptx")).write_text(text)
        ratio, times = take_turns(lambda: launch(large), lambda: launch(alone))
    verdicts.judge(f"first use of a kernel of {len(text) / 1e3:.0f} kB in {large.stat().st_size / 1e6:.1f} MB, over alone", ratio, 1.5, times)


def cold_compile(module: Path, kernel: str, emit: str) -> Cost:
    with tempfile.TemporaryDirectory() as cache:
        command = [str(ZLUDA), "compile", str(module), "--kernel", kernel, "--emit", emit, "-o", "-"]
        child = subprocess.Popen(command, env={**os.environ, "ZLUDA_CACHE_DIR": cache}, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{kernel} does not compile"
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def our_share(verdicts: Verdicts) -> None:
    """Each kernel is compiled in a process of its own, so each pays for reading and indexing the whole module."""
    module = real_module()
    kernels = random.Random(1).sample(re.findall(r"\.entry (\w+)", module.read_text()), SAMPLED_KERNELS)
    ours, whole = ([cold_compile(module, kernel, emit) for kernel in kernels] for emit in ("llvm", "object"))
    our_seconds, all_seconds = (sum(cost.cpu_seconds for cost in costs) for costs in (ours, whole))
    detail = f"{our_seconds / len(kernels) * 1e3:.0f} ms of {all_seconds / len(kernels) * 1e3:.0f} a kernel"
    verdicts.judge("our share of a cold compile, in percent", 100 * our_seconds / all_seconds, 10, detail)
    peak = max(cost.peak_bytes for cost in ours)
    verdicts.judge("our peak memory, over the size of the PTX", peak / module.stat().st_size, 10, f"{peak / 1e6:.0f} MB")


def warm_cache(verdicts: Verdicts) -> None:
    source = BENCH / "vector_add.cu"
    ours = nvcc("-O2", "-arch=sm_80", source)
    native_object = build(hip.CLANG, *hip.HIP_FLAGS, "-nogpuinc", "-fhip-new-launch-api", "-O2", "-fPIC", "-c", source)
    native = build("c++", native_object, hip.HIP_LIBRARY, "-Wl,--allow-shlib-undefined")

    def whole_process(program: Path) -> float:
        start = time.perf_counter()
        run(ZLUDA, "run", "--", program)
        return time.perf_counter() - start

    whole_process(ours)
    log = run(ZLUDA, "run", "--", ours, env={"ZLUDA_LOG": "debug"}).stderr
    verdicts.judge("warm cache: texts parsed and kernels compiled", len(re.findall("debug: (parsing|compiling) ", log)), 0)
    ratio, times = take_turns(lambda: whole_process(ours), lambda: whole_process(native))
    verdicts.judge("warm cache: a vector addition, over its HIP twin", ratio, 1.15, times)


def main() -> None:
    verdicts = Verdicts()
    for benchmark in (large_module, our_share, warm_cache):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark(verdicts)
    verdicts.exit()


if __name__ == "__main__":
    main()
