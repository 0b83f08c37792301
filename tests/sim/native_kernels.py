"""The kernels of tests/kernels, built by clang for HIP, against the results that an H100 gave."""

import json

from kit import hip
from kit.cases import case
from kit.programs import TESTS
from kit.yardstick import run_kernel

KERNELS = TESTS / "kernels"


@case(each={kernel["name"]: kernel for kernel in json.loads((KERNELS / "manifest.json").read_text())["kernels"]})
def gives_the_recorded_result(folder, kernel):
    code_object = hip.compile_hip(KERNELS / kernel["source"], "-O3")
    run_kernel(hip.load(), code_object, kernel, KERNELS)
