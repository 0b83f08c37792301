"""`zluda run --sanitize` finds a planted fault of each kind, at its PTX line and its CUDA line."""

import functools
import re
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import ZLUDA, nvcc, run

SOURCE = Path(__file__).with_name("planted_faults.cu")
FLAGS = ["-arch=sm_80", "-lineinfo", "--compress-mode=none"]
# What the report must say, and the PTX instruction that it must point to.
FAULTS = {
    "global_write": (["out-of-bounds 1-byte write of global", "0 bytes past the end of the device allocation of 1001 bytes"], "st.global"),
    "global_read": (["out-of-bounds 1-byte read of global", "0 bytes past the end of the device allocation of 1001 bytes"], "ld.global"),
    "global_before": (["out-of-bounds 1-byte write of global", "1 bytes before the device allocation of 1001 bytes"], "st.global"),
    "after_free": (["after its allocation was freed", "3 bytes into the device allocation of 1001 bytes"], "st.global"),
    "misaligned": (["misaligned 4-byte write of global"], "st.global"),
    "shared_bounds": (["out-of-bounds 1-byte write of shared"], "st.volatile.shared"),
    "dynamic_shared_bounds": (["out-of-bounds 1-byte write of shared"], "st.volatile.shared"),
    "local_bounds": (["out-of-bounds 1-byte read of local"], "ld."),
    "never_written": (["4-byte read of shared", "never written"], "ld.volatile.shared"),
    "global_never_written": (["1-byte read of global", "never written"], "ld."),
    "missed_barrier": (["a barrier was not reached by all", "the barrier is at"], "st.global"),
    "read_past_a_page": (["out-of-bounds 1-byte read of global", "0 bytes past the end of the device allocation of 4096 bytes"], "ld."),
    "shared_neighbor": (["out-of-bounds 1-byte write of shared"], "st.volatile.shared"),
    "global_race": (["of global memory", "races with", "the other access is at"], ".global"),
    "race": (["of shared memory", "races with", "the other access is at"], ".volatile.shared"),
}


@functools.cache
def program():
    return nvcc(*FLAGS, SOURCE)


def embedded_ptx():
    """The lines of the PTX as the driver gets it, which has other blank lines than the output of `nvcc -ptx`."""
    return max(re.findall(rb"\0([\n/]*\.version \d[^\0]*)", program().read_bytes()), key=len).decode().split("\n")


@case(each={name: name for name in FAULTS})
def finds(folder, name):
    phrases, instruction = FAULTS[name]
    done = run(ZLUDA, "run", "--sanitize", "--", program(), name, env={"ZLUDA_SIM_THREADS": 1}, status=1)
    report = one_line(done.stderr, f"in kernel {name}, block (1,0,0), thread (", *phrases)
    assert "(5,0,0)" in report or (name == "race" and "[5, 0, 0]" in report), report
    ptx_line, cuda_line = map(int, re.search(r", at \S+:(\d+), from \S*planted_faults\.cu:(\d+)", report).groups())
    assert instruction in embedded_ptx()[ptx_line - 1], (report, embedded_ptx()[ptx_line - 1])
    assert SOURCE.read_text().splitlines()[cuda_line - 1].endswith(f"// {name}"), report


@case
def names_the_ptx_line_without_line_information(folder):
    done = run(ZLUDA, "run", "--sanitize", "--", nvcc("-arch=sm_80", SOURCE), "global_write", status=1)
    assert re.search(r", at \S+ptx:\d+;", one_line(done.stderr, "out-of-bounds")), done.stderr


@case
def warns_of_leaks(folder):
    done = run(ZLUDA, "run", "--sanitize", "--", program(), "leak")
    one_line(done.stderr, "5097 bytes in 2 allocations were never freed", "the oldest: 1001 bytes at")


@case
def sees_child_processes(folder):
    run(ZLUDA, "run", "--sanitize", "--", "sh", "-c", '"$0" race; true', program(), status=1)


@case
def is_silent_on_a_correct_kernel_and_when_off(folder):
    for name in ("clean", "last_block_sums"):
        equal(run(ZLUDA, "run", "--sanitize", "--", program(), name).stderr, "")
    for name in ("global_write", "read_past_a_page"):
        equal(run(ZLUDA, "run", "--", program(), name).stderr, "")
