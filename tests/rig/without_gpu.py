"""The bundle builds, its half for AMD runs on the software GPU, and its half for NVIDIA makes PTX that ptxas takes."""

import functools
import json
import os
import threading
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import TESTS, ZLUDA, run
from kit.report import tally

LOCK = threading.Lock()


@functools.cache
def make():
    return Path(run("cargo", "xtask", "rig", cwd=TESTS.parent, timeout=3600).stdout.splitlines()[-1].removesuffix(".tar.gz"))


def bundle():
    with LOCK:
        return make()


@case
def every_part_runs_on_the_software_gpu(folder):
    run(bundle() / "run", "--device", "sim", "--quick", "--out", folder / "results.json")
    results = json.loads((folder / "results.json").read_text())
    assert all(results[part]["passed"] for part in ["driver", "apps", "ptx"])
    equal(sum("ratio" in row for part in ["kernels", "calls"] for row in results[part]["rows"].values()), 13 + 8)


@case
def a_new_failure_and_a_listed_case_that_passes_both_fail(folder):
    def is_ok(output):
        return tally(output, {"may": "a reason", "must": "another"}, must_fail={"must"})["ok"]

    assert is_ok("FAIL must: wrong\n2 passed, 1 failed")
    assert is_ok("FAIL must: wrong\nFAIL may: wrong\n1 passed, 2 failed")
    assert not is_ok("FAIL must: wrong\nFAIL other: wrong\n1 passed, 2 failed")
    assert not is_ok("FAIL must: wrong\n1 passed, 2 failed")
    assert not is_ok("3 passed, 0 failed")


@case
def the_stand_in_has_every_function_that_the_driver_calls(folder):
    called = set(json.loads(run("cargo", "run", "--quiet", "--release", "-p", "hip_common", "--example", "functions", cwd=TESTS.parent).stdout))
    exported = set(run("nm", "--dynamic", "--just-symbols", bundle() / "nvidia/libamdhip64.so.7").stdout.split())
    assert called
    equal(called - exported, set())


@case(each={name: name for name in ["attention", "reduce", "q4_dot"]})
def the_nvptx_target_makes_valid_ptx(folder, name):
    command = ["compile", TESTS / f"kernels/{name}.ptx", "--kernel", name, "--target", "sm_90", "-o", folder / "code"]
    run(bundle() / "dist/bin/zluda", *command, env={"ZLUDA_COMGR": bundle() / "nvidia/libamd_comgr.so.3"})
    code = (folder / "code").read_bytes()
    (folder / "new.ptx").write_bytes(code[int.from_bytes(code[24:32], "little") : -1])
    run(Path(os.environ["NVCC"]).with_name("ptxas"), "-arch=sm_90", folder / "new.ptx", "-o", folder / "cubin")
    one_line(run(ZLUDA, *command, status=None).stderr, "sm_90 is not supported")
