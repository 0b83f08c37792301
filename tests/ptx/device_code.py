"""Waits, faults, the heap and LLVM's known miscompiles, in optimised and debug builds and at both wave sizes."""
from pathlib import Path

from blackbox import ZLUDA, case, equal, nvcc, run

# The status, then the first results.
OUTCOMES = {
    "lock_in_functions": [0, 384],
    "lock_with_work_inside": [0, 192],
    "ticket_lock_then_shuffle": [0, sum(range(96)), 32],
    "library_semaphore": [0, 192],
    "lane_waits_for_the_other_branch": [0, 7],
    "fault_while_others_wait": [710],
    "fault_before_a_counted_barrier": [719],
    "call_through_a_bad_pointer": [718],
    "alloca_too_much": [714],
    "miscompiled_arithmetic": [0, (2**32 - 5) // 3, (2**64 - 5) // 7, 0x8000, 0],
    "heap_is_reused_whole": [0, 2**23 // 100032, 1],
    "aligned_allocations": [0, 192 * 40],
}
BUILDS = {"optimised": ("-O3", 32), "wave64": ("-O3", 64), "debug": ("-G", 32)}


@case(each={f"{name}/{build}": (name, *BUILDS[build]) for name in OUTCOMES for build in BUILDS})
def runs(folder, subject):
    name, flag, wave = subject
    program = nvcc("-arch=compute_80", flag, Path(__file__).with_suffix(".cu"))
    done = run(ZLUDA, "run", "--", program, name, env={"ZLUDA_WAVE": wave}, timeout=120)
    equal([int(word) for word in done.stdout.splitlines()[-1].split()][:len(OUTCOMES[name])], OUTCOMES[name])
    assert "warning" not in done.stderr, done.stderr
