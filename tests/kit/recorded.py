"""Runs scenarios, each in a process of its own, and compares what they see with the results recorded on NVIDIA's libraries."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from . import cuda
from .report import Report, is_selected, side_by_side
from .scenario import Run, Stop, begin, load_area, log

# Variables that change what the driver answers.
CLEARED = ("CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING", "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_FORCE_PTX_JIT")
# NCCL opens sockets even for one rank. These keep it on loopback, with no plug-in and no monitoring port.
LOOPBACK = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_NET_PLUGIN": "none", "NCCL_RAS_ENABLE": "0"}


class Job(NamedTuple):
    path: Path
    name: str
    env: dict[str, str]

    @property
    def area(self) -> str:
        return self.path.stem


class Outcome(NamedTuple):
    seen: dict[str, Any]
    # The source line of each label.
    lines: dict[str, str]
    problem: str | None
    # The functions that returned 0.
    succeeded: set[str]


def child(lib: str, path: str, log_file: str, name: str, args: str | None = None) -> NoReturn:
    """Runs one scenario or, with `args`, one function for `in_process`."""
    Run.log = open(log_file, "w")  # noqa: SIM115
    Run.command = [sys.executable, "-S", sys.argv[0], "--child", lib, path]
    try:
        module, scenarios = load_area(Path(path))
        log("enter", "loading the library", "")
        Run.library = cuda.open_library(lib)
        if args is None:
            begin(scenarios[name].start)
            scenarios[name].function()
        else:
            getattr(module, name)(*json.loads(args))
        log("enter", "process exit", "")
        log("done")
    except Stop:
        os._exit(0)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        log("problem", f"{type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno})")
        os._exit(0)
    ctypes.CDLL(None).exit(0)  # runs the library's exit handlers, as a C program would
    raise AssertionError("exit returned")


def run(lib: str, job: Job, timeout: float) -> Outcome:
    env = {**{k: v for k, v in os.environ.items() if k not in CLEARED}, "CUDA_CACHE_DISABLE": "1", **job.env}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        log_file = Path(folder, "log")
        log_file.touch()
        process = subprocess.Popen(
            [sys.executable, "-S", os.path.abspath(sys.argv[0]), "--child", lib, str(job.path), str(log_file), job.name],
            env={**env, "TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            status = None
        entries = [json.loads(line) for line in log_file.read_text().splitlines(True) if line.endswith("\n")]
        output.seek(0)
        last_words = output.read().decode(errors="replace").strip()[-300:]
    problem = next((e[1] for e in entries if e[0] == "problem"), None)
    if problem is None and (status != 0 or ["done"] not in entries):
        how = f"timed out after {timeout:g} s" if status is None else f"killed by signal {-status}" if status < 0 else f"exited with status {status}"
        last = next((e for e in reversed(entries) if e[0] == "enter"), ["", "start-up", ""])
        problem = f"{how} in or after <{last[1]}> {last[2]} {last_words}".strip()
    succeeded = {e[1] for e in entries if e[0] == "succeeded"}
    seen = [e for e in entries if e[0] == "see"]
    return Outcome({e[1]: e[2] for e in seen}, {e[1]: e[3] for e in seen}, problem, succeeded)


def same(want: Any, got: Any) -> bool:
    if isinstance(want, dict) and "near" in want:
        values = got.get("near") if isinstance(got, dict) else None
        return (
            values is not None
            and len(values) == len(want["near"])
            and all(a == b if isinstance(a, str) or isinstance(b, str) else abs(a - b) <= want["tolerance"] for a, b in zip(want["near"], values))
        )
    return json.dumps(want) == json.dumps(got)


def difference(expected: dict[str, Any] | None, outcome: Outcome) -> str | None:
    """The first thing that is wrong, or None."""
    seen, lines, problem, _ = outcome
    if not expected:
        return "no recorded result"
    for label, want in expected.items():
        if label not in seen:
            return problem or f"<{label}> was never observed"
        if not same(want, seen[label]):
            return f"<{label}> {lines[label]}\n expected {json.dumps(want)}\n got      {json.dumps(seen[label])}"
    extra = [label for label in seen if label not in expected]
    return problem or (f"<{extra[0]}> has no recorded result" if extra else None)


def write_expected(path: Path, results: dict[str, dict[str, Any]]) -> None:
    blocks = [
        f" {json.dumps(name)}: {{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in seen.items()) + "\n }" for name, seen in results.items()
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def claimed_by(page: Path, of_interop: bool = False) -> set[str]:
    """The functions that a coverage page says do their work. Those of graphics interop have a suite of their own."""
    claimed = set(re.findall(r"^\| `(\w+)` \| (?:implemented|partial|no effect) ", page.read_text(), re.MULTILINE))
    assert claimed, f"{page} lists nothing"
    return {name for name in claimed if bool(re.match(r"cu(GL|Graphics|\w*External)", name)) == of_interop}


def arguments(description: str | None, data: Path, timeout: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=data, help="folder with scenarios/ and expected/")
    parser.add_argument("--area", action="append", help="run this area only (may be repeated)")
    parser.add_argument("--only", action="append", metavar="GLOB", help="matches NAME or AREA/NAME (may be repeated)")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=timeout, help="seconds per scenario")
    parser.add_argument("--record", action="store_true", help="run each scenario twice and store it if both runs agree")
    parser.add_argument("--own", action="store_true", help="add the scenarios in own/, which check themselves and need the software GPU")
    return parser


def check(lib: str, options: argparse.Namespace, claimed: set[str] | None = None) -> int:
    """Runs what the options of `arguments` select. A passing scenario must get a 0 from each function in `claimed`."""
    data = options.data.resolve()
    own = sorted(data.glob("own/*.py")) if options.own and not options.record else []
    jobs, expected, declared = [], {}, {}
    for path in sorted(data.glob("scenarios/*.py")) + own:
        area, stored = path.stem, data / "expected" / f"{path.stem}.json"
        if options.area and area not in options.area:
            continue
        expected[area] = json.loads(stored.read_text()) if stored.exists() else {}
        declared[area] = load_area(path)[1]
        orphans = sorted(set(expected[area]) - set(declared[area]))
        if orphans and not options.record:
            sys.exit(f"{stored} has results without a scenario: {', '.join(orphans)}")
        jobs += [Job(path, name, it.env) for name, it in declared[area].items() if is_selected(options.only, name, f"{area}/{name}")]
    if not jobs or set(options.area or ()) - set(declared):
        sys.exit("no such area or scenario")

    reached: set[str] = set()

    def judge(job: Job) -> str | None:
        first = run(lib, job, options.timeout)
        if options.record:
            verdict = first.problem or difference(first.seen, run(lib, job, options.timeout))
            if verdict is None:
                expected[job.area][job.name] = first.seen
            return verdict
        verdict = first.problem if job.path in own else difference(expected[job.area].get(job.name), first)
        if verdict is None and job.area != "sweep":  # the sweep checks no result
            reached.update(first.succeeded)
        return verdict

    report = Report(grouped_by="area")
    for job, verdict in side_by_side(judge, jobs, options.jobs):
        report.add(f"{job.area}/{job.name}", verdict, job.area)
    if claimed is not None:
        missing = " ".join(sorted(claimed - reached))
        report.add("coverage/reached", missing and f"no passing scenario succeeds in {missing}", "coverage")
    for area in {job.area for job in jobs} if options.record else ():
        write_expected(data / "expected" / f"{area}.json", {name: expected[area][name] for name in declared[area] if name in expected[area]})
    return report.close()


def start(main: Callable[[], int]) -> NoReturn:
    """The entry of a suite's script, which is also the script of its scenarios' processes."""
    sys.exit(child(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main())
