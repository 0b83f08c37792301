"""Profiles, ours and the user's, as `zluda run` applies them."""

import sys

from kit.cases import case, equal, one_line
from kit.programs import LIBCUDA, ZLUDA, nvcc, run

from .fixtures import compile_c, environment_with

SHOW = "import os, sys; print(*(os.environ.get(name, '-') for name in sys.argv[1:]))"


def with_profiles(folder, text, *command, env=None, **options):
    (folder / "zluda").mkdir(exist_ok=True)
    (folder / "zluda/profiles.toml").write_text(text)
    return run(ZLUDA, "run", *command, env={"XDG_CONFIG_HOME": folder, **(env or {})}, **options)


@case
def a_package_is_found_through_the_interpreter_a_script_a_wrapper_or_the_active_environment(folder):
    python, script = environment_with(folder, "pycuda"), folder / "script"
    script.write_text(f"#!{python}\n{SHOW}")
    script.chmod(0o755)
    for command, variables in [([python, script], {}), ([script], {}), (["nice", python, script], {}), (["printenv"], {"VIRTUAL_ENV": folder / "env"})]:
        done = run(ZLUDA, "run", "--", *command, "NVCC_APPEND_FLAGS", env=variables)
        equal(done.stdout, "-lineinfo\n")
        one_line(done.stderr, "profile pycuda", "NVCC_APPEND_FLAGS=-lineinfo")


@case
def the_user_has_the_last_word(folder):
    show = [environment_with(folder, "cupy"), "-c", SHOW, "CUPY_COMPILE_WITH_PTX", "NVCC_APPEND_FLAGS"]
    equal(run(ZLUDA, "run", "--", *show).stdout, "1 -\n")
    equal(run(ZLUDA, "run", "--", *show, env={"CUPY_COMPILE_WITH_PTX": 0}).stdout, "0 -\n")
    equal(run(ZLUDA, "run", "--no-profile", "--", *show).stdout, "- -\n")
    equal(run(ZLUDA, "run", "--profile", "pycuda", "--", *show).stdout, "1 -lineinfo\n")
    equal(with_profiles(folder, "[cupy]", "--", *show).stdout, "- -\n")
    one_line(run(ZLUDA, "run", "--profile", "cuppy", "--", *show, status=1).stderr, "cuppy", "blender, cupy, jax, numba-cuda")


@case
def a_harmless_row_holds_quietly_for_every_program(folder):
    done = run(ZLUDA, "run", "--", "printenv", "CUPY_COMPILE_WITH_PTX")
    equal((done.stdout, done.stderr), ("1\n", ""))
    one_line(run(ZLUDA, "run", "--", "true", env={"ZLUDA_LOG": "info"}).stderr, "profile cupy")


@case
def a_users_row_sets_preloads_and_hides(folder):
    (folder / "zluda").mkdir()
    compile_c(folder / "zluda", "libown.so", "int getpid(void) { return 42; }", "-shared", "-fPIC")
    hidden = compile_c(folder, "libhidden.so.2", "void function(void) {}", "-shared", "-fPIC")
    row = '[mine]\nprograms = ["pyth*"]\ncapability = 7.5\nenvironment = { A = "b c", N = 1 }\npreload = ["libown.so"]\nhide = ["libhidden.so.2"]'
    script = f"{SHOW}; import ctypes; print(os.getpid(), hasattr(ctypes.CDLL({str(hidden)!r}), 'function'))"
    done = with_profiles(folder, row, "--", sys.executable, "-c", script, "ZLUDA_CC", "A", "N")
    equal(done.stdout, "7.5 b c 1\n42 False\n")
    one_line(done.stderr, "profile mine", "ZLUDA_CC=7.5", "libown.so", "hides libhidden.so.2")
    equal(with_profiles(folder, row, "--", "true").stderr, "")


@case
def a_row_can_set_the_loaders_variables_and_those_that_the_launcher_reads(folder):
    row = f'[mine]\nalways = true\nenvironment = {{ LD_LIBRARY_PATH = "{folder}", ZLUDA_DEVICE = "amd" }}'
    show, unset = ["--", "printenv", "LD_LIBRARY_PATH", "ZLUDA_DEVICE"], {"LD_LIBRARY_PATH": None, "ZLUDA_DEVICE": None}
    equal(with_profiles(folder, row, *show, env=unset).stdout, f"{LIBCUDA.resolve().parent}:{folder}\namd\n")
    equal(with_profiles(folder, row, "--device", "sim", *show, env=unset).stdout.splitlines()[-1], "sim")


@case
def a_row_can_hide_a_library_that_we_replace(folder):
    script = "import ctypes; print(hasattr(ctypes.CDLL('libcudnn.so.9'), 'cudnnCreate'))"
    equal(with_profiles(folder, '[mine]\nalways = true\nhide = ["libcudnn.so.9"]', "--", sys.executable, "-c", script).stdout, "False\n")


@case
def a_bad_file_stops_the_launch_and_names_its_line(folder):
    one_line(with_profiles(folder, "[mine]\n\nenviroment = {}", "--", "true", status=1).stderr, "profiles.toml:3", "enviroment")
    one_line(run(ZLUDA, "run", "--", "true", env={"ZLUDA_PROFILES": folder / "absent"}, status=1).stderr, folder / "absent")


@case
def a_cubin_with_line_information_runs_as_its_ptx(folder):
    (folder / "k.cu").write_text('__device__ int seven = 7; extern "C" __global__ void k(int *out) { *out = seven; }')
    client = [sys.executable, __file__.replace("profiles.py", "client.py")]
    equal(run(*client, nvcc("-cubin", "-arch=sm_86", "-lineinfo", folder / "k.cu"), "k").stdout, "k 7\n")


@case
def a_row_adds_to_pythons_path(folder):
    row, show = '[mine]\nalways = true\npython_path = ["more"]', ["--", "printenv", "PYTHONPATH"]
    equal(with_profiles(folder, row, *show, env={"PYTHONPATH": None}).stdout, f"{folder}/zluda/more\n")
    equal(with_profiles(folder, row, "--", ZLUDA, "run", *show, env={"PYTHONPATH": "own"}).stdout, f"own:{folder}/zluda/more\n")
    run(ZLUDA, "run", "--profile", "jax", "--", sys.executable, "-B", "-c", "from jax_plugins.zluda import initialize")
