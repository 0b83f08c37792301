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


@case
def a_local_array_stays_out_of_shared_memory(folder):
    """LLVM would move it there in a small block, even if its generic address is later cast back to a local one."""
    (folder / "k.ptx").write_text(""".version 7.0 .target sm_70 .address_size 64
        .entry k(.param .u32 first, .param .u32 second, .param .u64 out) .maxntid 32, 1, 1 {
            .local .align 4 .b8 own[128];
            .reg .b32 index, value;
            .reg .b64 base, at;
            mov.u64 base, own;
            ld.param.u32 index, [first]; mad.wide.u32 at, index, 4, base; st.local.u32 [at], index;
            ld.param.u32 index, [second]; mad.wide.u32 at, index, 4, base; ld.local.u32 value, [at];
            ld.param.u64 at, [out]; st.global.u32 [at], value;
        }""")
    assert ".group_segment_fixed_size: 0\n" in run(ZLUDA, "compile", folder / "k.ptx", "--emit", "asm").stdout
