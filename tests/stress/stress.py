"""Nothing hangs, leaks or goes wrong under hard use. The cases are in stress.c."""

import os
from pathlib import Path

from kit.cases import case, equal
from kit.programs import LIBCUDA, TESTS, build, run

SOURCE = Path(__file__).with_suffix(".c")
ENDINGS = (
    "leave_with_work",
    "leave_with_an_endless_kernel",
    "leave_with_a_blocked_host_function",
    "free_at_exit",
    "start_on_another_thread",
    "exit_on_another_thread",
    "free_at_exit_after_a_start_on_another_thread",
)


def stress(name, amount=0, timeout=120, **env):
    program = build("cc", "-O1", "-pthread", SOURCE, f"-I{os.environ['CUDA_HOME']}/include", str(LIBCUDA))
    done = run(program, name, amount, env={"LD_LIBRARY_PATH": LIBCUDA.parent, **env}, timeout=timeout)
    equal(done.stderr, "")
    print(done.stdout, end="")


@case
def sixteen_threads(folder):
    stress("threads", os.environ["STRESS_SECONDS"], timeout=300)


@case
def resident_memory_stays_level(folder):
    stress("cycles", os.environ["STRESS_CYCLES"], timeout=900)


@case
def allocating_until_memory_runs_out(folder):
    stress("exhaustion", ZLUDA_SIM_MEMORY="512M")


@case
def hot_calls_allocate_nothing(folder):
    program = build("cc", "-O1", SOURCE.with_name("allocations.c"), f"-I{os.environ['CUDA_HOME']}/include", str(LIBCUDA))
    done = run(program, TESTS / "kernels/saxpy.ptx", env={"LD_LIBRARY_PATH": LIBCUDA.parent})
    equal(done.stdout, "an allocation: some\n" + "launches, copies and records: 0\n" * 3)


@case
def a_thousand_streams(folder):
    stress("many_streams")


@case
def fork_before_and_after_init(folder):
    stress("forks")


@case(each={name: name for name in ENDINGS})
def the_process_ends_cleanly(folder, name):
    stress(name)
