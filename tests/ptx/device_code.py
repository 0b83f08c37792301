"""Waits, faults, the heap and LLVM's known miscompiles, in optimised and debug builds and at both wave sizes."""

from pathlib import Path

from kit.cases import case, equal
from kit.programs import ZLUDA, nvcc, run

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
    "uniform_power": [0, 4],
    "reduction_for_one_lane": [0, *(sum(range(start, start + 32)) for start in (0, 32, 64))],
    "matrix_product_for_one_lane": [0, 16 * 2 * 3 + 1],
    "heap_is_reused_whole": [0, 2**23 // 100032, 1],
    "aligned_allocations": [0, 192 * 40],
}
BUILDS = {"optimised": ("-O3", 32), "wave64": ("-O3", 64), "debug": ("-G", 32)}


@case(each={f"{name}/{build}": (name, *BUILDS[build]) for name in OUTCOMES for build in BUILDS})
def runs(folder, subject):
    name, flag, wave = subject
    program = nvcc("-arch=compute_80", flag, Path(__file__).with_suffix(".cu"))
    done = run(ZLUDA, "run", "--", program, name, env={"ZLUDA_WAVE": wave}, timeout=120)
    equal([int(word) for word in done.stdout.splitlines()[-1].split()][: len(OUTCOMES[name])], OUTCOMES[name])
    assert "warning" not in done.stderr, done.stderr


@case
def a_local_array_stays_out_of_shared_memory(folder):
    """LLVM would move it there in a small block, even if its generic address is later cast back to a local one."""
    (folder / "k.ptx").write_text(""".version 7.0 .target sm_70 .address_size 64
        .entry k(.param .u64 lock, .param .u32 rounds) .maxntid 8, 1, 1 {
            .local .align 4 .b8 own[64];
            .reg .b32 left, held, value;
            .reg .b64 words, generic, local, offset;
            .reg .pred p;
            ld.param.u64 words, [lock]; ld.param.u32 left, [rounds];
        again:
            ld.global.u32 value, [words + 4]; setp.eq.u32 p, value, 1; @p bra wait;
            cvta.local.u64 generic, own;
        wait:
            atom.global.exch.b32 held, [words], 1; setp.eq.u32 p, held, 1; @p bra wait;
            mad.wide.u32 offset, left, 4, generic; cvta.to.local.u64 local, offset; st.local.u32 [local], left;
            cvta.to.local.u64 local, generic; ld.local.u32 value, [local + 4]; st.global.u32 [words + 8], value;
            atom.global.exch.b32 held, [words], 0;
            sub.u32 left, left, 1; setp.ne.u32 p, left, 0; @p bra again;
        }""")
    assert ".group_segment_fixed_size: 0\n" in run(ZLUDA, "compile", folder / "k.ptx", "--emit", "asm").stdout
