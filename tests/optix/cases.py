"""Our OptiX, through its function table. The scenarios run under `zluda run`, with programs that nvcc compiles to PTX."""

import functools
import re
import sys
import threading
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import DIST, ZLUDA, nvcc, run, verdict

HERE = Path(__file__).resolve().parent
SCENARIOS = re.findall(r"^def (\w+)\(it: Stage\)", (HERE / "scenarios.py").read_text(), re.M)
# Two processes would compile the same pipeline.
ONE_AT_A_TIME = threading.Lock()


@functools.cache
def modules():
    return [nvcc("--ptx", "-rdc=true", HERE / name) for name in ("rays.cu", "calls.cu")]


def play(name, *arguments, launcher=(), **options):
    with ONE_AT_A_TIME:
        return run(ZLUDA, "run", *launcher, "--", sys.executable, HERE / "scenarios.py", name, *modules(), *arguments, **options)


@case(each={name: name for name in SCENARIOS})
def scenario(folder, name):
    equal(play(name).stderr, "")


@case(each={gpu: gpu for gpu in ("gfx1201", "gfx942")})
def on_another_gpu(folder, gpu):
    equal(play("intersection_programs_report", launcher=["--sim-gpu", gpu]).stderr, "")


@case
def the_sanitizer_finds_only_the_scenarios_own_leaks(folder):
    [line] = play("hit_objects", launcher=["--sanitize"]).stderr.splitlines()
    assert "never freed" in line, line


@case
def a_launch_is_recorded_and_replayed(folder):
    play("closest_hit_and_miss", launcher=["--dump", folder])
    one_line(run(ZLUDA, "replay", *folder.iterdir()).stdout, "3 equal, 0 not compared, 0 different")


FAULTS = {
    "hit": "past the hit groups",
    "miss": "past the miss records",
    "callable": "past the callables",
    "header": "no header",
    "flag": "flag above 0x20",
    "depth": "maxTraceDepth",
}


@case(each={name: name for name in FAULTS})
def a_fault_in_a_launch_is_named(folder, name):
    done = play("fault", name, status=1)
    one_line(done.stderr, "OptiX", FAULTS[name])
    one_line(done.stderr, "cuCtxSynchronize returned 710")


@case
def a_pipeline_is_cached(folder):
    def entries():
        play("bad_launches", env={"ZLUDA_CACHE_DIR": folder})
        return sorted((file, file.stat().st_ino) for file in folder.rglob("*") if file.is_file() and file.stat().st_size > 4096)

    first = entries()
    equal((len(first), entries()), (1, first))


@case
def ours_takes_the_place_of_nvidias(folder):
    decoy = folder / "libnvoptix.so.1"
    run("cc", "-shared", "-x", "c", "-", "-o", decoy, input="int optixQueryFunctionTable() { return 1; }")
    code = f"import ctypes; print(ctypes.CDLL({str(decoy)!r}).optixQueryFunctionTable(105, 0, 0, 0, 0, 0))"
    done = run(ZLUDA, "run", "--", sys.executable, "-c", code)
    equal((run(sys.executable, "-c", code).stdout, done.stdout), ("1\n", "7802\n"))


@case
def check_accepts_a_program_that_uses_it(folder):
    source = "int optixQueryFunctionTable(); int main() { return optixQueryFunctionTable(); }"
    run("cc", "-x", "c", "-", "-x", "none", DIST / "lib/libnvoptix.so.1", "-o", folder / "program", input=source)
    equal(verdict(folder / "program")["findings"], [])
