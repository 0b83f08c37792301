"""The parts of the rig that pass or fail. Each gives its counts and its failures."""

import os
import sys

from machine import LIBCUDA, PROGRAMS, TESTS

from kit.report import read_list, tally

JOBS = min(16, os.cpu_count())


def suite(machine, options, name, *arguments, sample):
    """Runs `check.py` in the folder of that name. `sample` is the arguments that make it quick."""
    selection = [*(sample if options.quick else []), *(f"--only={pattern}" for pattern in options.only)]
    command = [sys.executable, TESTS / name / "check.py", "--jobs", JOBS, *arguments, *selection]
    output = machine.ours(*command, timeout=options.timeout)[1]

    own_list = TESTS / name / "known_failures.txt"
    on_software = read_list(own_list) if own_list.exists() else {}
    rig_list = TESTS / f"rig/nvidia/known_failures_{name}.txt"
    from_stand_ins = read_list(rig_list) if machine.is_nvidia and rig_list.exists() else {}
    listed_for_this_gpu = on_software if machine.is_software else from_stand_ins
    return tally(output, on_software | from_stand_ins, must_fail=set() if selection else set(listed_for_this_gpu))


def driver(machine, options):
    return suite(machine, options, "driver", "--lib", LIBCUDA, "--timeout", 40, sample=["--area", "device"])


def apps(machine, options):
    arguments = ["--built", PROGRAMS / "apps", "--timeout", 60]
    return suite(machine, options, "apps", *arguments, sample=["--group", "basic"])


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
