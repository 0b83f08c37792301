"""The parts of the rig that pass or fail. Each gives its counts and its failures."""
import os
import re
import sys

from machine import LIBCUDA, PROGRAMS, TESTS

JOBS = min(16, os.cpu_count())


def read_list(file):
    """The reason for each known failure, by case."""
    rows = [line for line in file.read_text().splitlines() if line and not line.startswith("#")]
    return dict(row.split(": ", 1) for row in rows)


def tally(output, known, must_fail):
    """Judges a suite's output. The cases in `known` may fail, and those in `must_fail` may not pass."""
    printed = re.findall(r"^FAIL (.*?): (.*(?:\n .*)*)", output, re.M)
    failures = {case: {"output": why[:1500], "known": known.get(case)} for case, why in printed}
    counts = re.search(r"^(\d+) passed, (\d+) failed$", output, re.M)
    if not counts:
        return {"error": f"it did not finish: {output[-1000:]}", "failures": failures}
    passed, failed = map(int, counts.groups())
    mended = sorted(must_fail - failures.keys())
    is_ok = passed + failed > 0 and failed == sum(case in known for case in failures) and not mended
    return {"passed": passed, "failed": failed, "ok": is_ok, "failures": failures, "mended": mended}


def suite(machine, options, name, *arguments, sample, own_list="known_failures.txt"):
    """Runs `check.py` in the folder of that name. `sample` is the arguments that make it quick."""
    selection = [*(sample if options.quick else []), *(f"--only={pattern}" for pattern in options.only)]
    command = [sys.executable, TESTS / name / "check.py", "--jobs", JOBS, *arguments, *selection]
    output = machine.ours(*command, timeout=options.timeout)[1]

    on_software = read_list(TESTS / name / own_list)
    rig_list = TESTS / f"rig/nvidia/known_failures_{name}.txt"
    from_stand_ins = read_list(rig_list) if machine.is_nvidia and rig_list.exists() else {}
    listed_for_this_gpu = on_software if machine.is_software else from_stand_ins
    return tally(output, on_software | from_stand_ins, must_fail=set() if selection else set(listed_for_this_gpu))


def driver(machine, options):
    return suite(machine, options, "driver", "--lib", LIBCUDA, "--timeout", 40, sample=["--area", "device"])


def apps(machine, options):
    arguments = ["--built", PROGRAMS / "apps", "--timeout", 60]
    return suite(machine, options, "apps", *arguments, sample=["--group", "basic"], own_list="known_failures_language.txt")


def ptx(machine, options):
    return suite(machine, options, "ptx", "--lib", LIBCUDA, sample=["--sample", 2])


def sizes(machine, options):
    if options.quick:
        return {"skipped": "it is not quick"}
    return tally(machine.ours(PROGRAMS / "sizes", timeout=300)[1], known={}, must_fail=set())


def stress(machine, options):
    seconds = 2 if options.quick else 120
    status, output = machine.ours(PROGRAMS / "stress", "threads", seconds, timeout=seconds + 120)
    return {"seconds": seconds, "ok": status == 0, "output": output[-2000:]}
