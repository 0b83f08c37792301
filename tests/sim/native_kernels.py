"""The kernels of tests/kernels, built by clang for HIP, against the results that an H100 gave."""
import argparse
import json

import hip
from blackbox import TESTS, case
from kernels import run as yardstick

KERNELS = TESTS / "kernels"
yardstick.Driver = hip.under_cuda_names(yardstick.Driver)


@case(each={kernel["name"]: kernel for kernel in json.loads((KERNELS / "manifest.json").read_text())["kernels"]})
def gives_the_recorded_result(folder, kernel):
    code_object = hip.compile_hip(KERNELS / kernel["source"], "-O3")
    options = argparse.Namespace(size="small", lib=None, data=KERNELS, record=False, repeat=0)
    yardstick.run_kernel({**kernel, "ptx": code_object}, options)
