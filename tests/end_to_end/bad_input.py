"""What a user is told when something is missing or wrong, and that the program lives on."""

import time
from pathlib import Path

from kit.cases import case, equal, line_of, one_line
from kit.programs import ZLUDA, mock_comgr, nvcc, run

from .fixtures import HEADER, kernel

HERE = Path(__file__).parent


def client(folder, ptx, *kernels, **env):
    (folder / "module.ptx").write_text(ptx)
    return run("python3", HERE / "client.py", folder / "module.ptx", *kernels, env={"ZLUDA_CACHE_DIR": folder / "cache", **env})


def refused_init(folder, *words, **env):
    done = client(folder, "", **env)
    equal(len(done.stderr.splitlines()), 1)
    one_line(done.stderr, *words)
    return int(done.stdout.removeprefix("cuInit"))


@case
def no_hip(folder):
    assert refused_init(folder, "libamdhip64.so", folder, "zluda setup", ZLUDA_HIP_DIR=folder) != 0


@case(each={"by its version": "libamdhip64.so.6", "by its name": "libamdhip64.so.5"})
def a_hip_that_is_too_old(folder, name):
    (folder / "old.c").write_text("int hipRuntimeGetVersion(int *version) { *version = 50731921; return 0; }\nint hipInit(int f) { return 0; }\n")
    run("cc", "-shared", "-fPIC", folder / "old.c", "-o", folder / name)
    assert refused_init(folder, "libamdhip64.so", folder, "HIP 5", "HIP 6", ZLUDA_HIP_DIR=folder) != 0


@case
def no_device(folder):
    hidden = {"ROCR_VISIBLE_DEVICES": ""}  # on a machine that has one
    equal(refused_init(folder, "AMD GPU", "ZLUDA_DEVICE=sim", ZLUDA_DEVICE=None, **hidden), 100)


@case
def a_module_without_ptx(folder):
    source, cubins = HERE / "modules.cu", [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]
    program = nvcc(nvcc_object(folder, "-arch=sm_80", "-DKERNEL=with_ptx", "-DMAIN", source), nvcc_object(folder, *cubins, "-DKERNEL=without_ptx", source))
    done = run(ZLUDA, "run", "--", program)
    equal(done.stdout, "0 0 42\n209 0 0\n0 0 42\n")
    one_line(done.stderr, "sm_80", "sm_90", "-gencode arch=compute_80,code=compute_80")


def nvcc_object(folder, *arguments):
    built = nvcc("-c", *arguments)
    (folder / f"{built.name}.o").symlink_to(built)
    return folder / f"{built.name}.o"


@case(each={"invalid": "add.u64 %a, %a, %nothing;", "unknown": "frobnicate.u64 %a;", "unsupported": "wgmma.fence.sync.aligned;"})
def a_kernel_that_does_not_compile(folder, line):
    ptx = HEADER.replace("sm_80", "sm_90a") + kernel("good") + kernel("broken", line) + kernel("other")
    done = client(folder, ptx, "good", "broken", "other")
    equal(done.stdout, "good 42\nbroken error 218\nother 42\n")
    one_line(done.stderr, "broken", f":{line_of(ptx, line)}:")


FAILURES = {"aborts": "LLVM ERROR: planted", "crashes": "crashed", "exits": "crashed", "hangs": "ZLUDA_COMPILE_TIMEOUT"}


@case(each={name: name for name in FAILURES})
def a_compiler_that(folder, name):
    comgr = mock_comgr(HERE / "faulty_comgr.c")
    ptx, scratch = HEADER + kernel("good") + kernel(name) + kernel("other"), folder / "tmp"
    scratch.mkdir()
    done = client(folder, ptx, "good", name, "other", ZLUDA_COMGR=comgr, ZLUDA_COMPILE_TIMEOUT=10, TMPDIR=scratch)
    equal(done.stdout, f"good 42\n{name} error 218\nother 42\n")
    one_line(done.stderr, name, f":{line_of(ptx, name)}:", FAILURES[name])
    # The last worker removes its folder once it sees that the program has gone.
    deadline = time.monotonic() + 60
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    equal(list(scratch.iterdir()), [])


@case
def no_compiler(folder):
    done = client(folder, HEADER + kernel("good"), "good", ZLUDA_COMGR=HERE / "faulty_comgr.c")
    equal(done.stdout, "good error 221\n")
    one_line(done.stderr, "comgr", HERE / "faulty_comgr.c")


@case
def a_wild_pointer(folder):
    done = run(ZLUDA, "run", "--", nvcc("-arch=sm_80", HERE / "wild_pointer.cu"))
    equal(done.stdout, "0 700 700\n")
    one_line(done.stderr, "cuCtxSynchronize", "stray", "0x1234567000")


@case
def a_function_that_is_not_implemented_says_so_once(folder):
    script = "import ctypes; c = ctypes.CDLL('libcuda.so'); c.cuInit(0); print(c.cuEGLApiInit(), c.cuEGLApiInit())"
    done = run(ZLUDA, "run", "--", "python3", "-c", script)
    equal(done.stdout, "801 801\n")
    one_line(done.stderr, "cuEGLApiInit")
