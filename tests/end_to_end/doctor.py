"""`zluda doctor` finds each fault that is planted, and has a remedy of its own for it. And the help that users get."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import DIST, TESTS, ZLUDA, run

from .fixtures import compile_c


def hip_of(folder, source, name="libamdhip64.so.6"):
    compile_c(folder, name, source, "-shared", "-fPIC")
    return {"ZLUDA_HIP_DIR": folder}


def a_file(folder, name):
    (folder / name).write_text("text")
    return folder / name


# The variables; then the exit status, the topic, and words of the remedy.
FAULTS = {
    "no HIP": (lambda folder: {"ZLUDA_DATA_DIR": folder}, 1, "HIP", "zluda setup"),
    "wrong HIP folder": (lambda folder: {"ZLUDA_HIP_DIR": folder}, 1, "HIP", "holds libamdhip64"),
    "damaged HIP": (lambda folder: {"ZLUDA_HIP_DIR": a_file(folder, "libamdhip64.so.6").parent}, 1, "HIP", ""),
    "old HIP": (lambda folder: hip_of(folder, "", "libamdhip64.so.5"), 1, "HIP", ""),
    "HIP crashes": (lambda folder: hip_of(folder, "void abort(void); void hipRuntimeGetVersion(void) { abort(); }"), 1, "HIP", "HSA_OVERRIDE"),
    "no comgr": (lambda folder: {"ZLUDA_COMGR": folder / "absent"}, 1, "compiler", "unset ZLUDA_COMGR"),
    "damaged comgr": (lambda folder: {"ZLUDA_COMGR": a_file(folder, "comgr")}, 1, "compiler", "reinstall"),
    "hidden device": (lambda folder: {"CUDA_VISIBLE_DEVICES": 7}, 1, "test kernel", "unset it"),
    "stale device libraries": (lambda folder: {"HIP_DEVICE_LIB_PATH": folder}, 1, "settings", "comgr has its own"),
    "bad profiles": (lambda folder: {"ZLUDA_PROFILES": a_file(folder, "profiles")}, 1, "profiles", "docs/reference/profiles.md"),
    "unwritable cache": (lambda folder: {"ZLUDA_CACHE_DIR": a_file(folder, "file") / "cache"}, 0, "cache", "ZLUDA_CACHE_DIR"),
    "bad value": (lambda folder: {"ZLUDA_CC": "ampere"}, 0, "settings", "sm_86"),
    "misspelt name": (lambda folder: {"ZLUDA_SANITISE": 1}, 0, "settings", "ZLUDA_SANITIZE"),
}
if Path("/opt/rocm").exists():
    del FAULTS["no HIP"]


def first_complaint(text):
    return re.search(r"^(?:PROBLEM|warning) +(.+?)  .*\n +remedy: (.+)", text, re.M).groups()


@case
def a_sound_installation(folder):
    done = run(ZLUDA, "doctor", env={"ZLUDA_SIM_DEVICES": 2})
    one_line(done.stdout, "HIP", "6.3", os.environ["HSA_PATH"])
    one_line(done.stdout, "libLLVM")
    one_line(done.stdout, "test kernel", "device 1")
    equal((done.stdout.count("gfx1100,"), done.stdout.count("remedy"), done.stderr), (2, 0, ""))


@case(each=FAULTS)
def a_fault(folder, fault):
    variables, status, topic, words = fault
    found, remedy = first_complaint(run(ZLUDA, "doctor", env=variables(folder), status=status).stdout)
    assert found == topic and words in remedy, (found, remedy)


@case
def the_status_holds_when_nobody_reads_and_nothing_is_said_twice(folder):
    closed, output = os.pipe()
    os.close(closed)
    variables = {**os.environ, "ZLUDA_HIP_DIR": str(folder), "ZLUDA_SANITISE": "1"}
    with open(output, "w") as unread:
        done = subprocess.run([ZLUDA, "doctor"], env=variables, stdout=unread, stderr=subprocess.PIPE, text=True)
    equal((done.returncode, done.stderr), (1, ""))


@case
def a_missing_file(folder):
    moved = shutil.copytree(DIST, folder / "dist", symlinks=True)
    (moved / "lib/sim/libhsa-runtime64.so.1").unlink()
    one_line(run(moved / "bin/zluda", "doctor", status=1).stdout, "PROBLEM", "libhsa-runtime64.so.1 is missing")


@case
def every_subcommand_has_help_and_completions(folder):
    overview = run(ZLUDA, "--help").stdout
    assert "Examples:" in overview and re.fullmatch(r"zluda \d+\.\d+\.\d+\n", run(ZLUDA, "--version").stdout)
    names = [name for name in re.findall(r"^  ([a-z]+)  +[A-Z]", overview, re.M) if name != "help"]
    equal([name for name in names if "Example" not in run(ZLUDA, name, "--help").stdout], [])
    script = 'source <("$0" completions bash); COMP_WORDS=(zluda "$1"); COMP_CWORD=1; _zluda zluda "$1" zluda; echo "${COMPREPLY[@]}"'
    equal(run("bash", "-c", script, ZLUDA, "doc").stdout, "doctor\n")
    for shell in "zsh", "fish", "powershell":
        assert all(name in run(ZLUDA, "completions", shell).stdout for name in names), shell


@case
def troubleshooting_quotes_messages_that_exist(folder):
    root = TESTS.parent
    sources = "".join(file.read_text() for pattern in ("*/src/**/*.rs", "*/*/src/**/*.rs", "libs/*/*/src/**/*.rs") for file in root.glob(pattern))
    ours = (root / "docs/guide/troubleshooting.md").read_text().split("## We say")[1].split("\n## ")[0]
    quotes = [quote for row in re.findall(r"^\| (`.*?) \|", ours, re.M) for quote in re.findall("`(.*?)`", row)]
    assert len(quotes) > 20
    equal([quote for quote in quotes if not all(part.strip() in sources for part in quote.split("…"))], [])


@case
def a_hip_on_the_loaders_path_is_found_and_missing_pcie_atomics_are_reported(folder):
    """This HIP has no link without a version. It leaves all to the real one, but for one attribute."""
    real = os.environ["HSA_PATH"] + "/lib"
    source = """#define _GNU_SOURCE
    #include <dlfcn.h>
    int hipDeviceGetAttribute(int *value, int attribute, int device) {
        int (*real)(int *, int, int) = dlsym(RTLD_NEXT, "hipDeviceGetAttribute");
        return attribute == 15 ? *value = 0 : real(value, attribute, device);
    }"""
    (folder / "real.so").symlink_to(f"{real}/libamdhip64.so.6")
    compile_c(folder, "libamdhip64.so.7", source, "-shared", "-fPIC", f"-Wl,--no-as-needed,-rpath,{real}", folder / "real.so")
    variables = {"LD_LIBRARY_PATH": folder, "LD_PRELOAD": DIST / "lib/sim/libhsa-runtime64.so.1"}
    said = run(ZLUDA, "doctor", "--device", "amd", env=variables, status=None).stdout
    one_line(said, "ok", "HIP", folder / "libamdhip64.so.7")
    one_line(said, "warning", "no PCIe atomics")
    assert "PCIe" not in run(ZLUDA, "doctor").stdout
