"""What a program meets before any arithmetic: names, versions, refusals, and the errors of an incomplete machine.

`BLESS=1` rewrites the coverage page.
"""

import os
import re
import sys
import textwrap
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import TESTS, ZLUDA, run, verdict

from .notes import HERE, LIB, LIBRARIES, notes_of, nvidias_exports
from .sgemm import PRODUCT, fetch_rocblas, sgemm

PAGE = TESTS.parent / "docs/reference/libraries-coverage.md"
EACH = {name: name for name in LIBRARIES}


def python(code, **options):
    return run(ZLUDA, "run", "--", sys.executable, "-c", "from ctypes import *\n" + textwrap.dedent(code), **options)


@case(each=EACH)
def every_name_is_exported_with_its_version(folder, name):
    notes = notes_of(name)
    equal(set(notes.exports) | notes.absent, nvidias_exports(name))
    equal(set(notes.limits) - set(notes.exports), set())
    for soname in LIBRARIES[name].sonames:
        one_line(run("readelf", "--dynamic", LIB / soname).stdout, "SONAME", f"[{soname}]")
        symbols = set(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIB / soname).stdout.split())
        version = f"@@{soname}" if LIBRARIES[name].has_versions else ""
        equal({function + version for function in nvidias_exports(name)} - symbols, set())


@case(each={"cuBLAS": ("cuBLAS", 500), "cuFFT": ("cuFFT", 38), "cuSPARSE": ("cuSPARSE", 120)})
def enough_is_implemented(folder, target):
    name, least = target
    assert len(notes_of(name).exports) >= least


@case(each=EACH)
def an_absent_function_is_not_supported_and_says_so_once(folder, name):
    function, library = min(notes_of(name).absent), LIBRARIES[name]
    done = python(f"call = CDLL('{library.sonames[0]}').{function}; print(call(), call())")
    equal(done.stdout.split(), [str(library.not_supported)] * 2)
    one_line(done.stderr, function, "not supported")


@case(each={"13": 13, "12": 12})
def a_program_linked_against_another_cublas_gets_ours(folder, major):
    fetch_rocblas()
    soname, names = f"libcublas.so.{major}", re.findall(r"int (cublas\w+)", (HERE / "sgemm.c").read_text())
    source = "".join(f"int {name}(void) {{ return 99; }}" for name in names)
    run("cc", "-shared", "-x", "c", "-", "-o", folder / soname, f"-Wl,-soname,{soname},--default-symver", input=source)
    done = run(ZLUDA, "run", "--", sgemm(folder / soname))
    equal((done.stdout, done.stderr), (f"cuBLAS {major}: {PRODUCT}\n", ""))


@case(
    each={
        "cuBLAS": ("libcublas.so.13", "cublasCreate_v2(byref(c_void_p()))", 1, "rocblas"),
        "cuBLASLt": ("libcublasLt.so.12", "cublasLtCreate(byref(c_void_p()))", 1, "rocblas"),
        "cuFFT": ("libcufft.so.11", "cufftPlan1d(byref(c_int()), 8, 0x29, 1)", 7, "rocfft"),
        "cuSPARSE": ("libcusparse.so.12", "cusparseCreate(byref(c_void_p()))", 1, "rocsparse"),
        "cuDNN": ("libcudnn.so.9", "cudnnCreate(byref(c_void_p()))", 1001, "miopen-hip"),
        "NCCL": ("libnccl.so.2", "ncclGetUniqueId(create_string_buffer(128))", 2, "rccl"),
    }
)
def a_missing_rocm_library_is_named(folder, call):
    soname, function, status, package = call
    done = python(f"print(CDLL('{soname}').{function})", env={"ZLUDA_ROCM_LIBRARY_DIR": folder})
    equal(int(done.stdout), status)
    one_line(done.stderr, "is not installed", f"zluda setup --library {package}")


@case
def a_damaged_rocm_library_is_named(folder):
    (folder / "librocblas.so.4").write_text("not a library")
    done = run(ZLUDA, "run", "--", sgemm(LIB / "libcublas.so.13"), env={"ZLUDA_ROCM_LIBRARY_DIR": folder})
    equal(done.stdout, "status 1\n")
    one_line(done.stderr, "cannot use", folder / "librocblas.so.4")


@case
def rocblas_without_kernels_for_the_gpu_names_the_target(folder):
    fetch_rocblas()
    (folder / "TensileLibrary_lazy_gfx1030.dat").touch()
    variables = {"ROCBLAS_TENSILE_LIBPATH": folder}
    done = run(ZLUDA, "run", "--", sgemm(LIB / "libcublas.so.13"), env=variables)
    equal(done.stdout, "status 8\n")
    one_line(done.stderr, "rocBLAS has no kernels for gfx1100")


@case(each={"plain": [], "compressed": ["--compress"]})
def a_library_built_for_other_gpus_names_the_target(folder, options):
    """The stand-in for rocSPARSE has nothing but a bundle. The fetched HIP is too old for a family's code."""
    for processor, status in (("gfx1100", 0), ("gfx1101", 4), ("gfx11-generic", 4)):
        targets, bundle = f"host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--{processor}", folder / "bundle"
        run(
            Path(os.environ["LLVM_BIN"], "clang-offload-bundler"),
            "--type=bc",
            f"--targets={targets}",
            "--input=/dev/null",
            f"--input={__file__}",
            f"--output={bundle}",
            *options,
        )
        run(
            "cc",
            "-shared",
            "-x",
            "assembler",
            "-",
            "-x",
            "none",
            "-Wl,--no-as-needed,-z,noexecstack",
            f"{os.environ['HSA_PATH']}/lib/libamdhip64.so.6",
            "-o",
            folder / "librocsparse.so.1",
            input=f'.section .hip_fatbin, "a"\n.incbin "{bundle}"\n',
        )
        done = python("print(CDLL('libcusparse.so.12').cusparseCreate(byref(c_void_p())))", env={"ZLUDA_ROCM_LIBRARY_DIR": folder})
        equal((int(done.stdout), "rocSPARSE has no kernels for gfx1100" in done.stderr), (status, status != 0))


@case
def nvml_leaves_the_driver_unstarted_and_sees_hidden_gpus(folder):
    done = python(
        """
        nvml, count = CDLL("libnvidia-ml.so.1"), c_uint()
        print(nvml.nvmlInit_v2(), nvml.nvmlDeviceGetCount_v2(byref(count)), count.value, "libamdhip64" in open("/proc/self/maps").read())
    """,
        env={"CUDA_VISIBLE_DEVICES": "", "ZLUDA_SIM_DEVICES": 2},
    )
    equal(done.stdout, "0 0 2 False\n")


@case
def nvml_works_while_a_program_is_recorded(folder):
    done = run(ZLUDA, "run", "--dump", folder, "--", sys.executable, "-c", "import ctypes; print(ctypes.CDLL('libnvidia-ml.so.1').nvmlInit_v2())")
    equal((done.stdout, done.stderr, list(folder.iterdir())), ("0\n", "", []))


@case
def cufft_makes_the_cache_for_its_owner_alone(folder):
    python("CDLL('libcufft.so.12').cufftPlan1d(byref(c_int()), 8, 0x29, 1)", env={"ZLUDA_CACHE_DIR": folder / "cache", "ZLUDA_ROCM_LIBRARY_DIR": folder})
    equal((folder / "cache").stat().st_mode & 0o77, 0)


@case
def check_and_doctor_name_a_missing_rocm_library(folder):
    fetch_rocblas()
    program, bare = sgemm(LIB / "libcublas.so.13"), {"ZLUDA_ROCM_LIBRARY_DIR": folder}
    equal(verdict(program)["verdict"], "yes")
    assert "zluda setup --library rocblas" in run(ZLUDA, "check", program, env=bare, status=1).stdout
    one_line(run(ZLUDA, "doctor").stdout, "ok", "rocBLAS", "librocblas.so")
    one_line(run(ZLUDA, "doctor", env=bare).stdout, "absent", "rocBLAS", "cuBLAS", "zluda setup --library rocblas")


@case
def check_names_an_absent_function(folder):
    run(
        "cc",
        "-x",
        "c",
        "-",
        "-x",
        "none",
        LIB / "libcublas.so.13",
        "-o",
        folder / "program",
        input="int cublasXtCreate(); int main() { return cublasXtCreate(); }",
    )
    assert "cublasXtCreate" in run(ZLUDA, "check", folder / "program", status=1).stdout


INTRODUCTION = """\
# Coverage of the libraries

This page is generated from the built libraries: `BLESS=1 cargo xtask test libs-surface`. Each function has one of four states.

| State | Meaning |
| --- | --- |
| Implemented | It does its work. |
| Partial | It does its work within the limit that is given with it. |
| No effect | It succeeds, and only checks or keeps its arguments. |
| Absent | It returns its library's "not supported", and names itself on stderr once. |

A function can have one of the first three states only if a passing test has called it with success.
`cargo xtask test --full libs` checks that. † marks a function whose `_64` form is in the same state."""


def coverage_page():
    def entries(names):
        """A function and its form with 64-bit sizes share an entry."""
        return ", ".join(f"`{name}`" + "†" * (f"{name}_64" in names) for name in sorted(names) if not (name.endswith("_64") and name[:-3] in names))

    counts, sections = ["| Library | Implemented | Partial | No effect | Absent |", "| --- | --- | --- | --- | --- |"], []
    for name in LIBRARIES:
        notes = notes_of(name)
        whole, states = set(notes.exports) - set(notes.limits), [state for state, _ in notes.limits.values()]
        counts.append(f"| {name} | {len(whole)} | {states.count('partial')} | {states.count('no effect')} | {len(notes.absent)} |")
        rows = ["| Functions | State | Limit |", "| --- | --- | --- |"]
        for limit in sorted(set(notes.limits.values()), reverse=True):
            rows.append(f"| {entries({function for function, its in notes.limits.items() if its == limit})} | {limit[0]} | {limit[1]} |")
        sections += [f"## {name}", "### Implemented", textwrap.fill(entries(whole), 120), "### Partial, or with no effect", "\n".join(rows)]
        sections += ["### Absent", textwrap.fill(entries(notes.absent), 120)]
    return "\n\n".join([INTRODUCTION, "\n".join(counts), *sections]) + "\n"


@case
def the_coverage_page_is_current(folder):
    if os.environ.get("BLESS"):
        PAGE.write_text(coverage_page())
    assert PAGE.read_text() == coverage_page(), "run again with BLESS=1"
