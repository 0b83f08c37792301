"""Fills the rig's bundle, whose `dist` is there already: bundle.py BUNDLE. `cargo xtask rig` runs it."""

import concurrent.futures
import json
import os
import re
import shutil
import sys
from pathlib import Path

from kit import hip
from kit.programs import TESTS, build, nvcc, run

HERE = TESTS / "rig"
CUDA = Path(os.environ["CUDA_HOME"])
SUITES = ["apps", "driver", "kernels", "kit", "ptx", "rig"]
# The GPUs for which native code is brought along, as the baseline.
TARGETS = "gfx1030 gfx1031 gfx1032 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201 gfx90a gfx942".split()


def place(file, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, destination)


def compile_c(source, *options):
    return build("cc", "-O2", "-Wall", "-Werror", "-pthread", f"-I{CUDA}/include", source, *options)


def add_nvidia(folder):
    place(compile_c(HERE / "nvidia/hip.c", "-shared", "-fPIC"), folder / "libamdhip64.so.7")
    place(compile_c(HERE / "nvidia/comgr.c", "-shared", "-fPIC"), folder / "libamd_comgr.so.3")
    place(HERE / "nvidia/nvptx.py", folder / "nvptx.py")
    shutil.copytree(Path(os.environ["LLVMLITE"], "llvmlite"), folder / "llvmlite", ignore=shutil.ignore_patterns("tests"))


def add_programs(folder, libcuda):
    place(compile_c(HERE / "speed.c", "-ldl"), folder / "speed")
    place(compile_c(TESTS / "stress/stress.c", str(libcuda)), folder / "stress")
    place(nvcc("-arch=compute_75", HERE / "sizes.cu"), folder / "sizes")
    built = run(sys.executable, TESTS / "apps/check.py", "--build-only", timeout=3600).stdout
    for name, file in re.findall(r"^PASS (\S+) (.*)", built, re.M):
        place(file, folder / "apps" / name)
    for pattern in ["libcudart.so.13", "libnvrtc.so.13", "libnvrtc-builtins.so.13*"]:
        for library in (CUDA / "lib").glob(pattern):
            place(library, folder / "lib" / library.name)


def add_native_code(folder, target):
    for kernel in json.loads((TESTS / "kernels/manifest.json").read_text())["kernels"]:
        code = hip.compile_hip(TESTS / f"kernels/{kernel['name']}.cu", "-O3", target=target)
        place(code, folder / target / f"{kernel['name']}.hsaco")


def main(bundle):
    for suite in SUITES:
        shutil.copytree(TESTS / suite, bundle / "tests" / suite, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", "target"))
    (bundle / "run").symlink_to("tests/rig/run.py")
    add_nvidia(bundle / "nvidia")
    add_programs(bundle / "programs", bundle / "dist/lib/libcuda.so.1")
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda target: add_native_code(bundle / "programs", target), TARGETS))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
