"""Runs the suites on each processor that the software GPU can be, with hazards checked. A hazard fails its suite.
What fails on one processor alone is listed in known_failures_GPU.txt, as PART/CASE.

The first four parts prove the software GPU with code that clang and AMD built. The others then test our compiler on it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kit.programs import BUILT, LIBCUDA, TESTS, ZLUDA
from kit.report import read_list

GPUS = ["gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx90a", "gfx942", "gfx950"]
RESULTS = Path(__file__).with_name("results.json")
PAGE = TESTS.parent / "docs/results/software-gpus.md"


class Part(NamedTuple):
    title: str
    folder: str
    command: list[object]
    sample: list[str]  # The arguments that make it a sample.
    known_failures: str | None = None  # The suite's own list, whose failures do not depend on the processor.
    whole: Sequence[str] = ()  # The arguments that it takes otherwise.


def cases(file: str) -> list[object]:
    return ["../blackbox.py", file]


PROGRAMS = """basic/* cooperative_groups device_printf grid_sync half_bf16 libcu_atomics libcu_barrier_pipeline recursion warp_spin_lock wmma
managed_memory pinned_mapped textures""".split()
PARTS = {
    "random": Part("Random C functions", "sim", cases("random_functions.py"), ["--only=*/[0-3]"]),
    "ocml": Part("AMD's math library", "sim", cases("math_library.py"), ["--only=*/[ps]*"], "known_failures_clang.txt"),
    "native": Part("Kernels built by clang", "sim", cases("native_kernels.py"), ["--only=*/s*"]),
    "rocblas": Part("rocBLAS 7.2", "sim", cases("rocblas.py"), ["--only=*/f16_*"]),
    "ptx": Part("PTX", "ptx", ["check.py", "--lib", LIBCUDA, "--jobs", 2], ["--sample=4"], "known_failures.txt"),
    "litmus": Part("Litmus tests of PTX's memory orders", "sim", cases("litmus.py"), []),
    "differential": Part(
        "Random programs",
        "differential",
        ["check.py", "--lib", LIBCUDA, "--reduce=0", "--wave=32"],  # CDNA has waves of 64 whatever is asked.
        ["--ptx=20"],
        whole=["--first=30000", "--cuda=200", "--ptx=800", f"--cases={BUILT / 'random-programs.xz'}"],
    ),
    "kernels": Part("Kernels", "kernels", ["run.py", "--lib", LIBCUDA, "--size", "small"], []),
    "apps": Part("Programs", "apps", ["check.py", "--wrap", f"'{ZLUDA}' run --"], [f"--only={name}" for name in PROGRAMS]),
    "cublas": Part(
        "cuBLAS over rocBLAS 7.2",
        "libs",
        ["check.py", "--lib-dir", LIBCUDA.parent, "--jobs=2", "--timeout=900", "--fetch", "rocblas", "rocsolver", "hipblaslt"],
        ["--only=cublas/gemm_operations_S", "--only=cublas/gemm_ex_half_as_llama_cpp", "--only=cublas/reductions_S", "--only=cublaslt/half_bias_relu"],
        whole=["--only=cublas*/*"],
    ),
    "llama": Part("llama.cpp", "clients", [*cases("llama.py"), "--only=*/a_long_prompt*"], [], whole=["--only=*/greedy_tokens/Q8_0"]),
}
WITH_ROCBLAS = ("rocblas", "cublas")
# Debian's rocBLAS has no kernels for it.
IMPOSSIBLE = {("gfx950", name) for name in WITH_ROCBLAS}


class Result(NamedTuple):
    passed: int
    known: int
    failed: int
    is_sample: bool


def listed_in(file: Path) -> set[str]:
    return set(read_list(file)) if file.exists() else set()


def run_part(gpu: str, name: str, is_sample: bool) -> Result:
    part = PARTS[name]
    own = {case.removeprefix(f"{name}/") for case in listed_in(RESULTS.with_name(f"known_failures_{gpu}.txt")) if case.startswith(f"{name}/")}
    known = own | listed_in(TESTS / part.folder / (part.known_failures or "no list"))
    with tempfile.NamedTemporaryFile("r") as reports:
        settings = {"ZLUDA_SIM_GPU": gpu, "ZLUDA_SIM_HAZARDS": "1", "ZLUDA_SIM_REPORTS": reports.name} | (
            {"ZLUDA_SIM_HIP": "7"} if name in WITH_ROCBLAS else {}
        )
        command = [sys.executable, *map(str, part.command), *(part.sample if is_sample else part.whole)]
        done = subprocess.run(command, cwd=TESTS / part.folder, env=os.environ | settings, capture_output=True, text=True, check=False)
        hazards = {report["kernel"]: report["message"] for report in map(json.loads, reports) if report.get("is_hazard")}

    failures = dict(re.findall(r"^FAIL (.*?): (.*)", done.stdout, re.MULTILINE))
    counts = re.search(r"^(\d+) passed, (\d+) failed$", done.stdout, re.MULTILINE)
    if not counts or counts[1] == "0" or int(counts[2]) != len(failures):
        failures["whole"] = f"it ended with {(done.stdout + done.stderr)[-400:]!r}"
    failures |= {f"hazard/{kernel}": message for kernel, message in hazards.items()}
    failures |= {f"{case}/mended": "it is listed as failing, and passes" for case in own - set(failures) if not is_sample}
    new = [case for case in failures if case not in known]
    for case in new:
        print(f"FAIL {gpu}/{name}/{case}: {failures[case]}", flush=True)
    return Result(int(counts[1]) if counts else 0, len(failures) - len(new), len(new), is_sample)


def page(results: dict[str, dict[str, Result]]) -> str:
    def cell(result: Result | None) -> str:
        if result is None:
            return "not run"
        return f"{result.passed} of {result.passed + result.known + result.failed}{' (sample)' * result.is_sample}"

    rows = [[part.title, *(cell(results.get(gpu, {}).get(name)) for gpu in GPUS)] for name, part in PARTS.items()]
    table = "".join(f"| {' | '.join(row)} |\n" for row in [["Suite", *GPUS], ["---"] * (len(GPUS) + 1), *rows])
    return f"""# Results on each software GPU

<!-- Generated by `python3 tests/sim/processors.py --record`. -->

Each cell gives how many cases passed in the last recorded run, with `ZLUDA_SIM_HAZARDS=1`. A kernel that drew a report of
a hazard counts as a failed case. The first four suites run code that clang and AMD built, so they test the software GPU
itself. The others run code from our compiler. None of this ran on an AMD card.

{table}
The lists of known failures in `tests/sim` and `tests/ptx` give the reason for each failure. Debian's rocBLAS
has no kernels for gfx950. Code for any other processor has only been compiled, and has never been executed.
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="append", choices=GPUS, help="only this processor; may be repeated")
    parser.add_argument("--part", action="append", choices=PARTS, help="only this suite; may be repeated")
    parser.add_argument("--sample", action="store_true", help="run only a few cases of each suite")
    parser.add_argument("--record", action="store_true", help=f"put the counts into {PAGE.name}")
    options = parser.parse_args()
    passed = failed = 0
    for gpu, name in ((gpu, name) for gpu in options.gpu or GPUS for name in options.part or PARTS if (gpu, name) not in IMPOSSIBLE):
        result = run_part(gpu, name, options.sample and bool(PARTS[name].sample))
        print(f"{gpu} {name}: {result.passed} ok, {result.failed} not, {result.known} known to fail", flush=True)
        passed, failed = passed + result.passed, failed + result.failed
        if options.record:
            stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
            stored.setdefault(gpu, {})[name] = result._asdict()
            RESULTS.write_text(json.dumps(stored, indent=1, sort_keys=True) + "\n")
            PAGE.write_text(page({key: {part: Result(**counts) for part, counts in row.items()} for key, row in stored.items()}))
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
