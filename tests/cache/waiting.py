"""What a program waits for in its first run: questions, kernels that are compiled ahead, and the line on a terminal."""

import contextlib
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

from kit.cases import case, equal
from kit.programs import TESTS, mock_comgr, run

from .client import module, settings, work_in

STEPS = [sys.executable, Path(__file__).with_name("steps.py")]
MAX_THREADS, SHARED_SIZE, NUM_REGS = 0, 1, 4
# A module's index and its verdict.
OTHER_ENTRIES = 2
# Nothing is compiled ahead on one core.
WITH_SPARE_CORE = {"with_a_spare_core": None} if len(os.sched_getaffinity(0)) > 1 else {}


def steps(folder, path, *words, **env):
    """The numbers that were printed, and the debug log."""
    done = run(*STEPS, path, *words, env=settings(folder, ZLUDA_LOG="debug", **env))
    return list(map(int, done.stdout.split())), done.stderr


def faulty():
    return {"ZLUDA_COMGR": mock_comgr(TESTS / "end_to_end/faulty_comgr.c")}


def heavy(path, bound=""):
    """Each thread keeps 200 words while the blocks wait for each other. It stores 7 if they come back whole."""
    words = range(200)
    path.write_text(f""".version 8.0\n.target sm_80\n.address_size 64
    .visible .entry heavy(.param .u64 p) {bound} {{
        .reg .u64 a; .reg .u32 x, n, t, seen, w<200>; .reg .pred c; .shared .align 4 .b8 tile[1000];
        ld.param.u64 a, [p]; mov.u32 t, %tid.x; mov.u32 n, %nctaid.x; st.shared.u32 [tile], n;
        {"".join(f"ld.volatile.shared.u32 w{it}, [tile];" for it in words)}
        setp.ne.u32 c, t, 0; @c bra MET;
        red.global.add.u32 [a+4], 1;
        WAIT: ld.volatile.global.u32 seen, [a+4]; setp.lt.u32 c, seen, n; @c bra WAIT;
        MET: bar.sync 0; mov.u32 x, 7;
        {"".join(f"ld.volatile.shared.u32 n, [tile]; xor.b32 n, n, w{it}; add.u32 x, x, n;" for it in words)}
        {"add.u32 t, t, 1; " * 12000}
        st.global.u32 [a], x;
    }}""")
    return path


@case
def most_attributes_need_no_code(folder):
    path = module(folder / "module.ptx", 1)
    numbers, log = steps(folder, path, f"attribute:gives_1:{MAX_THREADS}", f"attribute:gives_1:{SHARED_SIZE}", "allow_shared:gives_1:60000")
    equal((numbers, work_in(log)[1]), ([1024, 0], 0))
    equal(work_in(steps(folder, path, f"attribute:gives_1:{NUM_REGS}")[1])[1], 1)


@case(each={f"{gpu}_{name}": (gpu, bound) for gpu in ("gfx1030", "gfx1100", "gfx942") for name, bound in (("unbounded", ""), ("bounded", ".maxntid 384"))})
def a_heavy_kernel_keeps_the_promises_made_without_its_code(folder, pair):
    path, gpu = heavy(folder / "module.ptx", pair[1]), {"ZLUDA_SIM_GPU": pair[0]}
    questions = "suggest:heavy", "blocks:heavy:64", "blocks:heavy:256", f"attribute:heavy:{SHARED_SIZE}"
    answers, log = steps(folder, path, *questions, **gpu)
    equal((answers[-1], work_in(log)[1]), (1000, 0))
    equal(steps(folder, path, *(f"cooperate:heavy:{threads}" for threads in (answers[1], 64, 256)), *questions, **gpu)[0], [7, 7, 7, *answers])


@case
def a_long_kernel_is_compiled_only_for_the_blocks_that_it_gets(folder):
    path = heavy(folder / "module.ptx")
    for threads, compiles in (128, 1), (512, 0), (1024, 1):
        numbers, log = steps(folder, path, f"launch:heavy:{threads}")
        equal((numbers, work_in(log)[1]), ([7], compiles))


@case(each=WITH_SPARE_CORE)
def a_few_named_kernels_are_compiled_ahead(folder, _):
    path, names = module(folder / "module.ptx", *range(100, 400)), [f"find:gives_{number}" for number in range(200, 400)]
    numbers, log = steps(folder, path, *names, "launch:gives_399", f"await_entries:{OTHER_ENTRIES + 1 + 8}", "sleep:1", "launch:gives_200")
    equal((numbers, work_in(log)[1]), ([399, 200], 1))
    equal(sorted(re.findall(r"ahead: compiling gives_(\d+)", log)), [str(number) for number in range(200, 208)])
    assert "ahead" not in steps(folder, path, *names, "launch:gives_399", "sleep:1")[1]


@case(each=WITH_SPARE_CORE)
def a_sweep_of_questions_is_foreseen(folder, _):
    path, questions = module(folder / "module.ptx", *range(8)), [f"suggest:gives_{number}" for number in range(8)]
    equal(work_in(steps(folder, path, *questions[:3], f"await_entries:{OTHER_ENTRIES + 2 * 8}", *questions[3:])[1])[1], 3)


@case
def kernels_that_are_launched_in_turn_are_no_sweep(folder):
    words = [f"{step}:gives_{number}" for number in range(4) for step in ("suggest", "launch")]
    assert "ahead" not in steps(folder, module(folder / "module.ptx", *range(8)), *words, "sleep:1")[1]


@case(each={prefix: prefix for prefix in ("hangs", "crashes", "starves") if WITH_SPARE_CORE})
def trouble_ahead_delays_neither_a_kernel_nor_the_end(folder, prefix):
    path = module(folder / "module.ptx", 1, 2, 3)
    path.write_text(path.read_text().replace("gives_2", prefix))
    last = ["launch:starves"] * (prefix == "starves")
    numbers, log = steps(folder, path, f"find:{prefix}", "launch:gives_1", "sleep:2", "launch:gives_3", *last, ZLUDA_COMPILE_TIMEOUT=100_000, **faulty())
    equal(numbers, [1, 3] + [2] * len(last))
    assert "error" not in log and "warning: the" not in log, log


def on_terminal(folder, **env):
    path, (screen, terminal), shown = module(folder / "module.ptx", 1, prefix="hangs"), pty.openpty(), b""
    variables = settings(folder, ZLUDA_COMPILE_TIMEOUT=3, **faulty(), **env)
    with subprocess.Popen([*STEPS, path, "launch:hangs_1"], env={**os.environ, **{name: str(it) for name, it in variables.items()}}, stderr=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as output:
            while chunk := output.read(4096):
                shown += chunk
    return shown.decode()


@case
def a_terminal_shows_progress_and_is_cleared(folder):
    shown = on_terminal(folder, TERM="xterm")
    assert re.search("zluda: compiling kernel 1, [0-9]+ s so far: hangs_1", shown) and "\x1b8\x1b[Kzluda: error" in shown, shown


@case(each={"dumb": {"TERM": "dumb"}, "silenced": {"TERM": "xterm", "ZLUDA_LOG": "error"}})
def no_progress_shows_on_a_terminal_that_is(folder, env):
    shown = on_terminal(folder, **env)
    assert "did not finish" in shown and "\x1b" not in shown, shown
