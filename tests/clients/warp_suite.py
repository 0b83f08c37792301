#!/usr/bin/env python3
"""The CUDA tests in 25 modules of the suite inside Warp's wheel: those whose file names have the lowest SHA-256.

A CUDA test is one that is named for a CUDA device or launches a kernel. An interrupted run goes on where it stopped:
what has passed on the same build is not run again.
"""

import argparse
import collections
import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from kit.journal import build_id, read

HERE = Path(__file__).resolve().parent
DIST, WARP = Path(os.environ["ZLUDA_DIST"]), Path(os.environ["CLIENT_WARP"])
WORK = DIST.parent / "clients/warp-suite"
MODULE_COUNT = 25
TOO_BIG = [line.split(": ")[0] for line in (HERE / "warp_too_big.txt").read_text().splitlines() if line and not line.startswith("#")]


def modules():
    [tests] = WARP.glob("lib/python*/site-packages/warp/tests")
    files = sorted(tests.rglob("test_*.py"), key=lambda file: hashlib.sha256(file.name.encode()).digest())
    return [".".join(file.relative_to(tests).with_suffix("").parts) for file in files[:MODULE_COUNT]]


def run_module(module, folder, cpu_seconds):
    journal, log = folder / f"{module}.jsonl", folder / f"{module}.log"
    kept = [record for record in read(journal, "test").values() if record["outcome"] not in ("failed", "crashed")]
    journal.write_text("".join(json.dumps(record) + "\n" for record in kept))
    variables = {
        **os.environ,
        "CPU_SECONDS": str(cpu_seconds),
        "WARP_CACHE_PATH": str(WORK / "kernels"),
        "ZLUDA_SIM_STATS": str(folder / f"{module}.dispatches"),
    }
    while True:
        before = read(journal, "test")
        command = [DIST / "bin/zluda", "run", "--", WARP / "bin/python", HERE / "warp_module.py", f"warp.tests.{module}", journal, *before, *TOO_BIG]
        with log.open("a") as output:
            status = subprocess.run(command, env=variables, cwd=folder, stdout=output, stderr=output).returncode
        records = read(journal, "test")
        if status == 0:
            return records.values()
        if len(records) == len(before):
            return [*records.values(), {"test": module, "outcome": "crashed"}]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="regular expression to search for in a module's name")
    parser.add_argument("--journal", default=build_id(), help="keep the passes of this earlier run (default: that of this build)")
    parser.add_argument("--cpu-seconds", type=int, default=600, help="the most for one test")
    args = parser.parse_args()
    folder = WORK / args.journal
    folder.mkdir(parents=True, exist_ok=True)
    counts = collections.Counter()
    for module in filter(re.compile(args.only).search, modules()):
        for record in run_module(module, folder, args.cpu_seconds):
            counts[record["outcome"]] += 1
            if record["outcome"] == "passed":
                print("PASS", record["test"], flush=True)
            elif record["outcome"] in ("failed", "crashed"):
                why = record.get("why", f"it crashed or ran out of time; see {folder / module}.log")
                print(f"FAIL {record['test']}:", why.replace("\n", "\n    "), flush=True)
    failed = counts["failed"] + counts["crashed"]
    print(f"Not counted: {counts['skipped']} that Warp skips, {counts['no CUDA test']} that use no GPU, and {len(TOO_BIG)} too big for a CPU")
    print(f"{counts['passed']} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
