"""AMD's HIP over the software GPU, with no part of our driver or compiler in between."""

from __future__ import annotations

import ctypes as C
import os
import struct
from pathlib import Path

from .cuda import HipDriver, P, Parameters, open_library
from .programs import SOFTWARE_GPU, build

TARGET = os.environ.get("ZLUDA_SIM_GPU") or "gfx1100"
IS_CDNA = TARGET.startswith("gfx9")
# Clang 19 and HIP 6 do not know gfx950.
CLANG = os.environ["CLANG_22" if TARGET == "gfx950" else "CLANG"]
IS_HIP_7 = TARGET == "gfx950" or os.environ.get("ZLUDA_SIM_HIP") == "7"
HIP_LIBRARY = os.environ["HIP7_PATH"] + "/lib/libamdhip64.so.7" if IS_HIP_7 else os.environ["HSA_PATH"] + "/lib/libamdhip64.so.6"
HIP_FLAGS = ["-x", "hip", f"--offload-arch={TARGET}", "-std=c++17", "-mcode-object-version=5", "--rocm-device-lib-path=" + os.environ["HIP_DEVICE_LIB_PATH"]]


def compile_hip(source: Path, *flags: object, target: str = TARGET) -> Path:
    return build(CLANG, *(flag.replace(TARGET, target) for flag in HIP_FLAGS), "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", *flags, source)


def compile_c(source: Path, *flags: object) -> Path:
    return build(CLANG, "-target", "amdgcn-amd-amdhsa", f"-mcpu={TARGET}", "-nogpulib", "-mcode-object-version=5", *flags, source)


def load() -> HipDriver:
    open_library(SOFTWARE_GPU)
    hip, name = HipDriver(HIP_LIBRARY), C.create_string_buffer(64)
    hip.cuDeviceGetName(name, 64, 0)
    assert name.value.startswith(b"Software GPU"), name.value
    return hip


class Module:
    def __init__(self, path: Path) -> None:
        self.hip = load()
        self.handle = self.hip.cuModuleLoadData(P, path.read_bytes())

    def run(self, name: str, threads: int, data: bytes, output_size: int, block: int = 64) -> bytes:
        """Runs a kernel that takes (input, output), and gives the output."""
        hip = self.hip
        function = hip.cuModuleGetFunction(P, self.handle, name)
        source, target = hip.cuMemAlloc(P, len(data)), hip.cuMemAlloc(P, output_size)
        hip.cuMemcpyHtoD(source, data, len(data))
        parameters = Parameters(struct.pack("<Q", source), struct.pack("<Q", target))
        hip.cuLaunchKernel(function, threads // block, 1, 1, block, 1, 1, 0, None, parameters.table, None)
        output = hip.download(target, output_size)
        hip.cuMemFree(source)
        hip.cuMemFree(target)
        return output
