"""The parts of the rig that set our time against the baseline's. The two sides take turns, each in its own process."""

import importlib.util
import json
import math
import re
import statistics
import sys

from machine import LIBCUDA, PROGRAMS, TESTS

ROUNDS = 3


class Failed(Exception):
    pass


def succeeded(result):
    status, output = result
    if status != 0:
        raise Failed(f"status {status}: {output[-2000:]}")
    return output


def against(ours, native, limit):
    return {"ours": ours, "native": native, "ratio": round(ours / native, 4), "limit": limit, "ok": ours / native <= limit}


def judged(rows, machine):
    """The software GPU's times mean nothing, so there only results count."""
    return {"ok": all("error" not in row and (row.get("ok", True) or machine.is_software) for row in rows.values()), "rows": rows}


def kernels(machine, options):
    """Milliseconds, with the results checked."""
    native_code = [] if machine.is_nvidia else ["--hip", machine.native_code]
    rows = {}
    for kernel in json.loads((TESTS / "kernels/manifest.json").read_text())["kernels"]:
        command = [sys.executable, TESTS / "kernels/run.py", "--in-process", "--size", "small" if options.quick else "large", "--only", kernel["name"]]
        try:
            ours = succeeded(machine.ours(*command, "--lib", LIBCUDA))
            native = succeeded(machine.native(*command, "--lib", machine.native_library, *native_code))
            rows[kernel["name"]] = against(*(float(re.search(r"(\S+) ms", side)[1]) for side in (ours, native)), 1.25)
        except Failed as failure:
            rows[kernel["name"]] = {"error": str(failure)}
    if ratios := [row["ratio"] for row in rows.values() if "ratio" in row]:
        rows["geometric_mean"] = against(statistics.geometric_mean(ratios), 1, 1.05)
    return judged(rows, machine)


def calls(machine, options):
    """Seconds. A copy's limit is 0.95 of the baseline's bandwidth."""
    divisor, ptx = 1000 if options.quick else 1, TESTS / "kernels/saxpy.ptx"
    baseline = ["cuda", machine.native_library, ptx] if machine.is_nvidia else ["hip", machine.native_library, machine.native_code / "saxpy.hsaco"]
    times = {}
    for _ in range(ROUNDS):
        ours = succeeded(machine.ours(PROGRAMS / "speed", "cuda", LIBCUDA, ptx, divisor))
        native = succeeded(machine.native(PROGRAMS / "speed", *baseline, divisor))
        for side, output in enumerate([ours, native]):
            for name, seconds in re.findall(r"^(\w+) ([\d.]+)$", output, re.M):
                times.setdefault(name, ([], []))[side].append(float(seconds))
    limits = {name: 1.10 if name.startswith("launch") else round(1 / 0.95, 4) for name in times}
    return judged({name: against(*map(statistics.median, sides), limits[name]) for name, sides in times.items()}, machine)


def workload(machine, package):
    """Native HIP cannot run these, so on AMD's GPUs they only check themselves against NumPy."""

    def report(result):
        return json.loads(re.search(r"^\{.*", succeeded(result), re.M)[0])

    command = [sys.executable, TESTS / f"rig/workloads/with_{package}.py"]
    ours = report(machine.launched(*command, timeout=600))
    if not machine.is_nvidia:
        return {"ours": ours["seconds"]}
    native = report(machine.native(*command, timeout=600))
    if not all(math.isclose(*pair, rel_tol=1e-9) for pair in zip(ours["results"], native["results"], strict=True)):
        raise Failed(f"results {ours['results']}, and natively {native['results']}")
    return against(ours["seconds"], native["seconds"], 1.10)


def clients(machine, options):
    """Seconds, once compiled."""
    if options.quick:
        return {"skipped": "it is not quick"}
    rows = {}
    for package in ["cupy", "numba"]:
        try:
            rows[package] = workload(machine, package) if importlib.util.find_spec(package) else {"skipped": "it is not installed"}
        except Failed as failure:
            rows[package] = {"error": str(failure)}
    return judged(rows, machine)
