"""A Rust program on the cudarc crate, which opens the driver and NVRTC at run time."""

import os
from pathlib import Path

from kit.cases import case, equal
from kit.programs import BUILT, ZLUDA, run, verdict


@case
def results_and_check(folder):
    run("cargo", "build", "--locked", "--target-dir", BUILT / "cudarc", cwd=Path(__file__).with_name("programs") / "cudarc")
    program = BUILT / "cudarc/debug/with_cudarc"
    equal(run(ZLUDA, "run", "--", program, env={"LD_LIBRARY_PATH": os.environ["CUDA_HOME"] + "/lib"}).stdout, "right\n")
    equal(verdict(program)["verdict"], "probably")  # No file shows the kernels that it compiles.
