"""One source built twice, through nvcc for our driver and through clang for HIP, and run on the software GPU.

python3 -m kit.twins NAME ours|native RESULTS     launches once; native records its outputs in the folder RESULTS, and ours must match
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from . import hip
from .cuda import Driver
from .programs import LIBCUDA, TESTS, nvcc, run
from .yardstick import Kernel, run_kernel

FOLDER = TESTS / "kernels"


def load_kernels() -> dict[str, Kernel]:
    """By name, each kernel with its source and one launch. The yardstick's have their PTX too."""
    kernels = {}
    for folder in (FOLDER, FOLDER / "twins"):
        for kernel in json.loads((folder / "manifest.json").read_text())["kernels"]:
            entry = kernel.get("entry", kernel["name"])
            kernels[kernel["name"]] = {"entry": entry, "small": kernel, **kernel, "source": folder / f"{entry}.cu"}
    return kernels


KERNELS = load_kernels()


def ptx(kernel: Kernel) -> Path:
    return FOLDER / kernel["ptx"] if "ptx" in kernel else nvcc("-arch=sm_80", "-ptx", *kernel.get("nvcc", []), kernel["source"])


def native_code(kernel: Kernel, target: str, *flags: str) -> Path:
    return hip.compile_hip(kernel["source"], "-O3", *kernel.get("clang", []), *flags, target=target)


def launch(name: str, side: str, results: str) -> None:
    kernel, is_native = KERNELS[name], side == "native"
    driver = hip.load() if is_native else Driver(LIBCUDA)
    code = native_code(kernel, "gfx1100") if is_native else ptx(kernel)
    run_kernel(driver, code, {**kernel, "expected": f"{name}.json"}, Path(results), record=is_native, textures=True)


def executed_instructions(name: str, side: str, folder: Path) -> int:
    """Launches in a process of its own. The native side must go first."""
    statistics = folder / f"{name}.{side}.jsonl"
    run(sys.executable, "-m", "kit.twins", name, side, folder, cwd=TESTS, env={"ZLUDA_SIM_STATS": statistics, "ZLUDA_SIM_THREADS": 1})
    dispatches = map(json.loads, statistics.read_text().splitlines())
    return sum(dispatch["wave_instructions"] for dispatch in dispatches if dispatch["kernel"] == KERNELS[name]["entry"])


if __name__ == "__main__":
    launch(*sys.argv[1:])
