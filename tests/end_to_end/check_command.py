"""`zluda check` must foretell what a run does."""

import gzip
import re
import shutil
import sys
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import TESTS, ZLUDA, nvcc, run, verdict

from .fixtures import FLAGS, compile_c, environment_with

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
KERNELS = """
.func waits() { .reg .pred p; .reg .b64 a; mbarrier.try_wait.acquire.cluster.shared::cta.b64 p, [a], a; wgmma.fence.sync.aligned; }
.entry fine(.param .u64 out) { ret; }
.entry calls_what_we_lack(.param .u64 out) { call waits; }
.entry only_in_dead_code(.param .u64 out) { ret; call waits; }
.entry too_much_shared(.param .u64 out) { .shared .b8 s[100000]; st.shared.u8 [s], 0; }
"""
MACHINE_CODE = ["-gencode", "arch=compute_86,code=sm_86", *FLAGS[1:]]


def findings(report):
    return [(finding["severity"], finding["kind"], finding["names"]) for finding in report["findings"]]


def linked_to(folder, library, *functions):
    """A program that calls these functions of a library, which is gone by the time that it is checked."""
    stub = compile_c(folder, library, "".join(f"void {name}(void) {{}}" for name in functions), "-shared", "-fPIC", f"-Wl,-soname,{library}")
    source = "".join(f"void {name}(void);" for name in functions) + "int main() {" + "".join(f"{name}();" for name in functions) + "}"
    program = compile_c(folder, "program", source, stub)
    stub.unlink()
    return program


@case
def it_agrees_with_every_oracle_program(folder):
    built = run(sys.executable, "check.py", "--build-only", cwd=TESTS / "apps", timeout=3600).stdout
    failing = {line.split(":")[0] for file in TESTS.glob("apps/known_failures*.txt") for line in file.read_text().splitlines() if line[:1].isalpha()}
    verdicts = {name: verdict(path)["verdict"] for name, path in re.findall(r"^PASS (\S+) (.*)$", built, re.M)}
    assert len(verdicts) > 40
    compiled_at_run_time = {"runtime/nvrtc_driver": "probably"}
    equal({name: said for name, said in verdicts.items() if said != "yes"}, dict.fromkeys(failing, "no") | compiled_at_run_time)


@case(each={"whole": [], "separately compiled": ["-rdc=true"]})
def a_build_without_ptx_cannot_run(folder, flags):
    program = nvcc(*MACHINE_CODE, *flags)
    assert run(ZLUDA, "run", "--", program, status=None).returncode != 0
    [finding] = verdict(program)["findings"]
    equal((finding["severity"], finding["kind"]), ("error", "no-ptx"))
    text = run(ZLUDA, "check", program, status=1).stdout
    one_line(text, "remedy", "-gencode arch=compute_86,code=compute_86")
    one_line(text, "(float const*")
    one_line(text, "Verdict: no")


@case
def the_kernels_that_it_names_are_those_that_fail(folder):
    (folder / "k.ptx").write_text(HEADER + KERNELS)
    refused = {name for finding in verdict(folder / "k.ptx")["findings"] for name in finding["names"]}
    names = re.findall(r"\.entry (\w+)", KERNELS)
    failed = {name for name in names if run(ZLUDA, "compile", folder / "k.ptx", "--kernel", name, "--emit", "llvm", status=None).returncode}
    assert refused == failed >= {"calls_what_we_lack", "too_much_shared"} and "fine" not in refused, (refused, failed)
    one_line(run(ZLUDA, "check", folder / "k.ptx", status=1).stdout, "error", "k.ptx:5")


@case
def it_follows_a_programs_libraries(folder):
    (folder / "lib").mkdir()
    library = shutil.copy(nvcc(*MACHINE_CODE, "-shared", "-Xcompiler=-fPIC", "-Xlinker=-soname=libkernels.so"), folder / "lib/libkernels.so")
    program = compile_c(folder, "program", "int main() {}", "-Wl,--no-as-needed,-rpath,$ORIGIN/lib", library)
    equal([(file["path"], file["findings"][0]["kind"]) for file in verdict(program)["files"]], [(str(library), "no-ptx")])
    library.unlink()
    equal(findings(verdict(program)), [("error", "missing-library", ["libkernels.so"])])


@case
def functions_that_we_lack(folder):
    program = linked_to(folder, "libcuda.so.1", "cuInit", "cuGraphicsEGLRegisterImage", "cuNotInventedYet")
    equal(sorted(findings(verdict(program))), [("error", "absent-function", [name]) for name in ("cuGraphicsEGLRegisterImage", "cuNotInventedYet")])
    program = linked_to(folder, "libcudart.so.13", "cudaMemcpy2D", "cudaDeviceGetNvSciSyncAttributes")
    assert ("error", "absent-function", ["cudaDeviceGetNvSciSyncAttributes"]) in findings(verdict(program))
    one_line(run(ZLUDA, "check", program, status=1).stdout, "VDPAU and NvSci")


@case
def libraries_that_we_lack(folder):
    equal(findings(verdict(linked_to(folder, "libnvidia-encode.so.1", "NvEncodeAPICreateInstance"))), [("error", "absent-library", ["libnvidia-encode.so"])])
    program = compile_c(folder, "decoder", 'void *dlopen(const char *, int); int main() { dlopen("libnvcuvid.so.1", 1); }')
    equal((verdict(program)["verdict"], findings(verdict(program))), ("probably", [("warning", "absent-library", ["libnvcuvid.so"])]))


@case(each={"plain": lambda text: text, "gzip": gzip.compress})
def ptx_in_a_string(folder, pack):
    numbers = ",".join(map(str, pack((HEADER + KERNELS).encode())))
    program = compile_c(folder, "program", f'const char *driver = "libcuda.so.1", ptx[] = {{{numbers}, 0}}; int main() {{}}')
    report = verdict(program)
    equal((report["verdict"], report["files"][0]["kernels"]), ("probably", 4))


@case
def a_python_environment(folder):
    python = environment_with(folder, "cupy")
    [package] = folder.glob("env/lib/python*/site-packages/cupy")
    without_ptx = nvcc(*MACHINE_CODE, "-shared", "-Xcompiler=-fPIC", "-Xlinker=-soname=libkernels.so")
    for library, expected in [("libnvrtc.so.13", "yes"), ("libcusolver.so.12", "probably"), ("libcuda_kernels.so", "no")]:
        shutil.copy(without_ptx, package / library)
        for path in folder / "env", python:
            equal((verdict(path)["verdict"], verdict(path)["profiles"]), (expected, ["cupy"]))


@case
def what_is_no_cuda_program(folder):
    equal(verdict("true")["verdict"], "no-cuda")
    (folder / "notes.txt").write_text("hello")
    (folder / "empty").touch()
    for name in "notes.txt", "empty", "absent":
        one_line(run(ZLUDA, "check", folder / name, status=2).stderr, folder / name)
    (folder / "cut").write_bytes(Path(nvcc(*FLAGS)).read_bytes()[:5000])
    equal(findings(verdict(folder / "cut")), [("error", "bad-module", [])])


@case
def a_call_through_a_static_runtime(folder):
    (folder / "main.cu").write_text("int main() { return cudaDeviceGetNvSciSyncAttributes(0, 0, 0); }")
    equal(findings(verdict(nvcc(folder / "main.cu"))), [("error", "absent-function", ["cudaDeviceGetNvSciSyncAttributes"])])


@case
def a_plug_in_that_the_program_names(folder):
    for name in ("libnamed.so", "libother.so"):
        shutil.copy(nvcc(*MACHINE_CODE, "-shared", "-Xcompiler=-fPIC", "-Xlinker=-soname=libkernels.so"), folder / name)
    report = verdict(compile_c(folder, "program", 'void *dlopen(const char *, int); int main() { dlopen("./libnamed.so", 1); }'))
    equal(
        (report["verdict"], [(file["path"], file["findings"][0]["kind"]) for file in report["files"]]), ("probably", [(str(folder / "libnamed.so"), "no-ptx")])
    )


@case
def kernels_that_are_compiled_at_run_time_leave_it_open(folder):
    report = verdict(compile_c(folder, "program", 'const char *wanted = "nvrtcCompileProgram"; int main() {}'))
    equal((report["verdict"], report["findings"]), ("probably", []))
