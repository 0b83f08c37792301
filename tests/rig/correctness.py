"""The parts of the rig that pass or fail. Each gives its counts and its failures."""
import os
import re
import sys

from machine import LIBCUDA, PROGRAMS, TESTS

JOBS = min(16, os.cpu_count())


def read_list(file):
    rows = [line for line in file.read_text().splitlines() if line and not line.startswith("#")]
    return dict(row.split(": ", 1) for row in rows)


def tally(machine, output, *lists):
    """`lists` are the files of known failures. On NVIDIA's GPUs those of the rig come on top."""
    known = {}
    for file in [*lists, *[TESTS / "rig/known_failures.txt"] * machine.is_nvidia]:
        known |= read_list(file)
    counts = re.search(r"^(\d+) passed, (\d+) failed$", output, re.M)
    failures = re.findall(r"^FAIL (.*?): (.*(?:\n .*)*)", output, re.M)
    failures = {case: {"output": why[:1500], "known": known.get(case)} for case, why in failures}
    if not counts:
        return {"error": f"it did not finish: {output[-1000:]}", "failures": failures}
    is_ok = all(failure["known"] for failure in failures.values())
    return {"passed": int(counts[1]), "failed": int(counts[2]), "ok": is_ok, "failures": failures}


def driver(machine, options):
    command = [sys.executable, TESTS / "driver/check.py", "--lib", LIBCUDA, "--jobs", JOBS, "--timeout", 40]
    chosen = ["--area", "device"] if options.quick else []
    return tally(machine, machine.ours(*command, *chosen, *options.only, timeout=options.timeout)[1], TESTS / "driver/known_failures.txt")


def apps(machine, options):
    command = [sys.executable, TESTS / "apps/check.py", "--built", PROGRAMS / "apps", "--jobs", JOBS, "--timeout", 60]
    chosen = ["--group", "basic"] if options.quick else []
    return tally(machine, machine.ours(*command, *chosen, *options.only, timeout=options.timeout)[1], TESTS / "apps/known_failures_language.txt")


def ptx(machine, options):
    command = [sys.executable, TESTS / "ptx/check.py", "--lib", LIBCUDA, "--jobs", JOBS]
    chosen = ["--sample", 2] if options.quick else []
    return tally(machine, machine.ours(*command, *chosen, *options.only, timeout=options.timeout)[1], TESTS / "ptx/known_failures.txt")


def sizes(machine, options):
    if options.quick:
        return {"skipped": "it is not quick"}
    return tally(machine, machine.ours(PROGRAMS / "sizes", timeout=300)[1])


def stress(machine, options):
    seconds = 2 if options.quick else 120
    status, output = machine.ours(PROGRAMS / "stress", "threads", seconds, timeout=seconds + 120)
    return {"seconds": seconds, "ok": status == 0, "output": output[-2000:]}
