"""`zluda run` must be invisible to the program, apart from the libraries."""

import shutil
import signal
import subprocess
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import DIST, LIBCUDA, ZLUDA, nvcc, run

from .fixtures import EXPECTED, FLAGS

MODES = {"plain": [], "sanitized": ["--sanitize"]}


@case(each=MODES)
def arguments_streams_and_status_pass_through(folder, mode):
    arguments = ["a b", "", "--device", "$HOME", "é'\\"]
    script = 'printf "[%s]" "$@"; cat; echo "$GIVEN" >&2; pwd >&2; exit 7'
    done = run(ZLUDA, "run", *mode, "--", "sh", "-c", script, "sh", *arguments, input="typed", env={"GIVEN": "kept"}, cwd=folder, status=7)
    equal((done.stdout, done.stderr), ("".join(f"[{word}]" for word in arguments) + "typed", f"kept\n{folder}\n"))


@case(each=MODES)
def signals_pass_both_ways(folder, mode):
    run(ZLUDA, "run", *mode, "--", "sh", "-c", "kill -SEGV $$", cwd=folder, status=-signal.SIGSEGV)
    script = "trap 'exit 9' TERM; sleep 0.3; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([ZLUDA, "run", *mode, "--", "sh", "-c", script], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.terminate()
        equal(child.wait(60), 9)


@case(each=MODES)
def a_program_that_cannot_start_is_named(folder, mode):
    one_line(run(ZLUDA, "run", *mode, "--", folder / "absent", status=127).stderr, folder / "absent")
    one_line(run(ZLUDA, "run", *mode, "--", __file__, status=126).stderr, __file__)


@case
def the_users_own_preloads_and_path_are_kept(folder):
    done = run(ZLUDA, "run", "--", "sh", "-c", 'echo "$LD_PRELOAD"; echo "$LD_LIBRARY_PATH"', env={"LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": folder})
    preloads, path = (line.split(":") for line in done.stdout.splitlines())
    equal((preloads[-1], path), ("libm.so.6", [str(LIBCUDA.resolve().parent), str(folder)]))


@case
def falling_back_to_the_software_gpu_is_said_once(folder):
    nested = [ZLUDA, "run", "--", ZLUDA, "run", "--", "true"]
    equal(run(*nested, env={"ZLUDA_DEVICE": None}).stderr.count("software GPU"), 0 if Path("/dev/kfd").exists() else 1)
    equal(run(*nested).stderr, "")


@case
def bad_settings_are_pointed_out(folder):
    done = run(ZLUDA, "run", "--", nvcc(*FLAGS), env={"ZLUDA_DEVCIE": "sim", "ZLUDA_CC": "ampere"})
    equal(done.stdout, EXPECTED)
    one_line(done.stderr, "ZLUDA_DEVCIE")
    one_line(done.stderr, "ZLUDA_CC", "ampere", "8.6")


@case
def the_installation_can_move_to_an_awkward_path(folder):
    moved = shutil.copytree(DIST, folder / "my programs é")
    (folder / "zluda").symlink_to(moved / "bin/zluda")
    done = run(folder / "zluda", "run", "--", nvcc(*FLAGS), env={"ZLUDA_CACHE_DIR": folder / "cache"})
    equal((done.stdout, done.stderr), (EXPECTED, ""))
    (moved / "lib/libcuda.so.1").unlink()
    one_line(run(folder / "zluda", "run", "--", "true", status=126).stderr, moved / "lib/libcuda.so.1")
