"""The kernels of tests/kernels, built by clang for HIP, against the results that an H100 gave."""
import argparse
import json

import hip
from blackbox import TESTS, case
from kernels import run as yardstick

KERNELS = TESTS / "kernels"


@case(each={kernel["name"]: kernel for kernel in json.loads((KERNELS / "manifest.json").read_text())["kernels"]})
def gives_the_recorded_result(folder, kernel):
    code_object = hip.compile_hip(KERNELS / kernel["source"], "-O3")
    options = argparse.Namespace(size="small", data=KERNELS, record=False, repeat=0)
    yardstick.run_kernel(yardstick.HipDriver(hip.library_path()), code_object, kernel, options)
