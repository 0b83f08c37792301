#!/usr/bin/env python3
"""1,000 cases of PyTorch's own operator database, forward and backward, against its CPU path: those whose names have the lowest SHA-256.

An interrupted run goes on where it stopped: what has passed on the same build is not run again.
"""

import argparse
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from kit.journal import build_id, read
from kit.programs import ZLUDA
from kit.report import Report, is_selected, side_by_side

TORCH = Path(os.environ["CLIENT_TORCH"])
WORKER = [TORCH / "bin/python", Path(__file__).with_name("programs") / "torch_operator.py"]
WORK = ZLUDA.parents[2] / "clients/torch-operators"
COUNT = 1000
CASES_OF_A_PROCESS = 100


def run_all(names, journal, launcher):
    variables = {**os.environ, "PYTORCH_KERNEL_CACHE_PATH": str(WORK)}
    while names:
        start = journal.stat().st_size
        with journal.with_suffix(".log").open("a") as log:
            subprocess.run([*launcher, *WORKER, journal, *names], env=variables, stdout=log, stderr=log)
        begun = read(journal, "case", start)
        if names[0] not in begun:
            sys.exit(f"PyTorch does not start; see {log.name}")
        names = [name for name in names if name not in begun]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", metavar="GLOB", help="matches OPERATOR/TYPE (may be repeated)")
    parser.add_argument("--journal", help="keep the passes of this earlier run (default: that of this build)")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--native", action="store_true", help="run on NVIDIA's driver, to test the comparison itself")
    options = parser.parse_args()
    if not options.native:
        libraries = [f"--library={name}" for name in ("rocblas", "rocsolver", "rocfft", "rocsparse", "miopen-hip")]
        subprocess.run([ZLUDA, "setup", f"--hip={os.environ.get('ZLUDA_SIM_HIP', 6)}", *libraries], stdout=sys.stderr, check=True)

    launcher = [] if options.native else [ZLUDA, "run", "--"]
    every = subprocess.run([*launcher, *WORKER], stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    sample = sorted(every, key=lambda name: hashlib.sha256(name.encode()).digest())[:COUNT]
    names = sorted(name for name in sample if is_selected(options.only, name))
    WORK.mkdir(parents=True, exist_ok=True)
    journal = WORK / f"{options.journal or build_id()}.jsonl"
    journal.touch()
    records = read(journal, "case")
    waiting = [name for name in names if name not in records or records[name]["failure"]]
    size = max(1, min(CASES_OF_A_PROCESS, -(-len(waiting) // options.jobs)))
    list(side_by_side(lambda part: run_all(part, journal, launcher), [waiting[at : at + size] for at in range(0, len(waiting), size)], options.jobs))

    report, records = Report(), read(journal, "case")
    for name in names:
        report.add(name, records[name]["failure"])
    return report.close()


if __name__ == "__main__":
    sys.exit(main())
