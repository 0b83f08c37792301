#!/usr/bin/env python3
"""Runs our driver's suites and benchmarks on this machine's GPU, and writes the results as JSON.

The baseline is NVIDIA's driver on its GPUs, and native HIP on AMD's.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import correctness
import times
from machine import Machine

PARTS = [correctness.driver, correctness.apps, correctness.ptx, correctness.sizes, correctness.stress, times.kernels, times.calls, times.clients]


def summary(result):
    lines = [f"  {key}: {result[key]}" for key in ["passed", "failed", "mended", "skipped", "error", "output"] if result.get(key)]
    new = {case: failure["output"].partition("\n")[0] for case, failure in result.get("failures", {}).items() if not failure["known"]}
    lines += [f"  {case}: {why}" for case, why in new.items()][:20]
    return lines + [f"  {name}: {row}" for name, row in result.get("rows", {}).items()]


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these of: {', '.join(parts)}")
    parser.add_argument("--out", type=Path, default="results.json", help="default: %(default)s")
    parser.add_argument("--device", choices=["auto", "amd", "sim"], default="auto", help="auto prefers an NVIDIA GPU")
    parser.add_argument("--quick", action="store_true", help="small sizes and a sample of each suite")
    parser.add_argument("--only", action="append", default=[], metavar="GLOB", help="the cases of driver, apps or ptx to run")
    parser.add_argument("--timeout", type=float, default=3600, help="seconds for each of those (default: %(default)s)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")

    failed = 0
    with tempfile.TemporaryDirectory() as work:
        machine = Machine(options.device, Path(work))
        results = {"machine": machine.describe(), "quick": options.quick}
        print(results["machine"])
        for name in options.parts or parts:
            start = time.monotonic()
            try:
                results[name] = parts[name](machine, options)
            except times.Failed as failure:
                results[name] = {"error": str(failure)}
            is_ok = results[name].get("ok", "skipped" in results[name])
            failed += not is_ok
            print(f"{'PASS' if is_ok else 'FAIL'} {name}: {time.monotonic() - start:.0f} s", *summary(results[name]), sep="\n", flush=True)
            options.out.write_text(json.dumps(results, indent=1) + "\n")
    print(f"{len(options.parts or parts) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
