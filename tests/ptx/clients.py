#!/usr/bin/env python3
"""All the PTX in real programs parses and verifies, and a seeded sample of its kernels compiles."""

import argparse
import random
import subprocess
import sys

from kit.programs import ZLUDA
from kit.real_ptx import survey
from kit.report import Report, side_by_side

TARGETS = "gfx1100", "gfx942"


def compile_kernel(module: str, kernel: str, target: str) -> str:
    """The compiler's complaints."""
    command = [str(ZLUDA), "compile", module, "--kernel", kernel, "--target", target, "-o", "-"]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return done.stderr or f"exit status {done.returncode}" if done.returncode else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=300, help="how many kernels to compile")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    report = Report()
    kernels = []
    for client in "ffmpeg", "warp", "cupy", "llama":
        found, complaint = survey(client)
        print(f"{client}: {len(found)} kernels")
        report.add(f"verify/{client}", complaint[:2000])
        kernels += found
    sample = random.Random(args.seed).sample(kernels, min(args.sample, len(kernels)))
    jobs = [(module, kernel, target) for module, kernel in sample for target in TARGETS]
    for (_, kernel, target), complaint in side_by_side(lambda job: compile_kernel(*job), jobs):
        report.add(f"{target}/{kernel}", complaint[:2000])
    return report.close()


if __name__ == "__main__":
    sys.exit(main())
