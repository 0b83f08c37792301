"""The kernels of tests/kernels, built by clang for HIP, against the results that an H100 gave."""
import argparse
import json

import hip
from blackbox import TESTS, case
from kernels import run as yardstick

KERNELS = TESTS / "kernels"
RENAMED = {"cuMemAlloc_v2": "hipMalloc", "cuCtxSynchronize": "hipDeviceSynchronize", "cuLaunchKernel": "hipModuleLaunchKernel"}


class HipUnderCudaNames:
    def __getattr__(self, name):
        return getattr(hip.load(), RENAMED.get(name, "hip" + name[2:].removesuffix("_v2")))


class Driver(yardstick.Driver):
    def __init__(self, path):
        self.library = HipUnderCudaNames()


yardstick.Driver = Driver


@case(each={kernel["name"]: kernel for kernel in json.loads((KERNELS / "manifest.json").read_text())["kernels"]})
def gives_the_recorded_result(folder, kernel):
    code_object = hip.compile_hip(KERNELS / kernel["source"], "-O3")
    options = argparse.Namespace(size="small", lib=None, data=KERNELS, record=False, repeat=0)
    yardstick.run_kernel({**kernel, "ptx": code_object}, options)
