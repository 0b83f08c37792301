"""One source built twice, through nvcc for our driver and through clang for HIP, and run on the software GPU.

    both.py NAME ours|native RESULTS     launches once; native records its outputs in the folder RESULTS, and ours must match
"""
import argparse
import ctypes as C
import json
import re
import struct
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parent / "sim")]

import hip  # noqa: E402
import run as yardstick  # noqa: E402
from blackbox import BUILT, LIBCUDA, build, nvcc, run  # noqa: E402


def load_kernels():
    """By name, each kernel with its source and one launch. The yardstick's have their PTX too."""
    kernels = {}
    for folder in (HERE, HERE / "twins"):
        for kernel in json.loads((folder / "manifest.json").read_text())["kernels"]:
            entry = kernel.get("entry", kernel["name"])
            kernels[kernel["name"]] = {"entry": entry, "small": kernel, **kernel, "source": folder / f"{entry}.cu"}
    return kernels


KERNELS = load_kernels()


def ptx(kernel):
    return HERE / kernel["ptx"] if "ptx" in kernel else nvcc("-arch=sm_80", "-ptx", *kernel.get("nvcc", []), kernel["source"])


def native_code(kernel, target, *flags):
    return hip.compile_hip(kernel["source"], "-O3", *kernel.get("clang", []), *flags, target=target)


def runnable_native_code(kernel):
    """The software GPU has no sampler. So each `image_sample` becomes another one instruction, and its results mean nothing."""
    if not any("texture" in argument for argument in kernel["small"]["args"]):
        return native_code(kernel, "gfx1100")
    listing = BUILT / f"{kernel['name']}.s"
    listing.write_text(re.sub(r"image_sample.*", "v_nop", native_code(kernel, "gfx1100", "-S").read_text()))
    return build(hip.CLANG, "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-mcode-object-version=5", listing)


class WithTextures(yardstick.Driver):
    """A buffer that has `texture` is passed as a texture of floats over it."""

    def __init__(self, path):
        super().__init__(path)
        # run.py looks for each buffer's guard behind what `upload` gave.
        self.guards = {}

    def upload(self, arg):
        address = super().upload(arg)
        if "texture" not in arg:
            return address
        pitch_2d, of_floats, clamp = 3, 0x20, 1
        width, is_linear, handle = arg["texture"]["width"], arg["texture"]["filter"] == "linear", C.c_uint64()
        resource = struct.pack("<QQII3Q", pitch_2d, address, of_floats, 1, width, arg["count"] // width, 4 * width).ljust(144, b"\0")
        sampler = struct.pack("<4I", clamp, clamp, clamp, is_linear).ljust(104, b"\0")
        self.cuTexObjectCreate(C.byref(handle), resource, sampler, None)
        self.guards[handle.value + arg["count"] * 4] = address + arg["count"] * 4
        return handle.value

    def download(self, address, size):
        return super().download(self.guards.get(address, address), size)


def launch(name, side, results):
    kernel, is_native = KERNELS[name], side == "native"
    driver = yardstick.HipDriver(hip.library_path()) if is_native else WithTextures(str(LIBCUDA))
    code = runnable_native_code(kernel) if is_native else ptx(kernel)
    options = argparse.Namespace(size="small", data=Path(results), record=is_native, repeat=0)
    yardstick.run_kernel(driver, code, {**kernel, "expected": f"{name}.json"}, options)


def executed_instructions(name, side, folder):
    """Launches in a process of its own. The native side must go first."""
    statistics = folder / f"{name}.{side}.jsonl"
    run(sys.executable, __file__, name, side, folder, env={"ZLUDA_SIM_STATS": statistics, "ZLUDA_SIM_THREADS": 1})
    dispatches = map(json.loads, statistics.read_text().splitlines())
    return sum(dispatch["wave_instructions"] for dispatch in dispatches if dispatch["kernel"] == KERNELS[name]["entry"])


if __name__ == "__main__":
    launch(*sys.argv[1:])
