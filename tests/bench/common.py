"""What the benchmarks share: the black-box suites' helpers."""
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT / "tests/bench"
sys.path += [str(ROOT / "tests" / folder) for folder in ("kernels", "ptx")]
os.environ.setdefault("ZLUDA_DEVICE", "sim")

import both  # noqa: E402
import clients  # noqa: E402
import hip  # noqa: E402
from blackbox import LIBCUDA, ZLUDA, build, nvcc, run  # noqa: E402

__all__ = ["BENCH", "ZLUDA", "both", "build", "clients", "driver_program", "hip", "nvcc", "run"]


def driver_program(source: Path) -> Path:
    """A C program on the driver API, linked with our library."""
    return Path(build("cc", "-O2", source, f"-I{os.environ['CUDA_HOME']}/include", str(LIBCUDA), f"-Wl,-rpath,{LIBCUDA.parent}"))
