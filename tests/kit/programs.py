"""The build under test, and running and compiling programs. The tools come from the variables that `cargo xtask env` prints."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .cases import equal

TESTS = Path(__file__).resolve().parents[1]
DIST = Path(os.environ["ZLUDA_DIST"])
ZLUDA = DIST / "bin/zluda"
LIBCUDA = DIST / "lib/libcuda.so.1"
SOFTWARE_GPU = DIST / "lib/sim/libhsa-runtime64.so.1"
BUILT = DIST.parent / "test-programs"


def run(
    *command: object, env: Mapping[str, object] | None = None, status: int | None = 0, timeout: float = 900, keep_delays: bool = False, **options: Any
) -> subprocess.CompletedProcess[Any]:
    """Runs a command and checks its exit status, unless that is None. A variable whose value is None is removed.
    Notices of slow compiles depend on the machine's load, and are dropped unless `keep_delays` is set."""
    variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    words = [str(word) for word in command]
    options = {"text": True, "errors": "replace", "input": "", **options}
    done = subprocess.run(words, env=variables, capture_output=True, timeout=timeout, **options)
    if options["text"] and not keep_delays:
        done.stderr = re.sub(r".*waiting for the compiler: .*\n", "", done.stderr)
    assert status is None or done.returncode == status, f"{shlex.join(words)} ended with {done.returncode}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
    return done


def build(*command: object) -> Path:
    """Runs a compiler with `-o` added, and gives the output's path. Paths in the command are files, and together
    with the headers beside them they decide whether an earlier result is still good."""
    digest = hashlib.sha256()
    for word in command:
        digest.update(repr(word.name if isinstance(word, Path) else word).encode())
        for path in [word, *sorted(word.parent.glob("*.h"))] if isinstance(word, Path) else []:
            digest.update(path.read_bytes())
    output = BUILT / digest.hexdigest()[:24]
    if not output.exists():
        BUILT.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILT) as work:
            run(*command, "-o", Path(work, "output"))
            Path(work, "output").replace(output)
    return output


def nvcc(*arguments: object) -> Path:
    return build(os.environ["NVCC"], "-std=c++17", *arguments)


def mock_comgr(source: Path) -> Path:
    """Builds a comgr that leaves to the real one all that `source` does not define."""
    hip = os.environ["HSA_PATH"] + "/lib"
    return build("cc", "-shared", "-fPIC", source, "-Wl,--no-as-needed", f"{hip}/libamd_comgr.so.2", f"-Wl,-rpath,{hip}")


def verdict(*paths: object, env: Mapping[str, object] | None = None) -> dict[str, Any]:
    """What `zluda check --json` says. Its exit status must say the same."""
    done = run(ZLUDA, "check", "--json", *paths, env=env, status=None)
    assert done.returncode in (0, 1, 3), done.stderr
    report = json.loads(done.stdout)
    equal(done.returncode, {"no": 1, "probably": 3}.get(report["verdict"], 0))
    report["findings"] = [finding for file in report["files"] for finding in file["findings"]]
    return report


def driver_program(source: Path) -> Path:
    """A C program on the driver API, linked with our library."""
    return build("cc", "-O2", source, f"-I{os.environ['CUDA_HOME']}/include", str(LIBCUDA), f"-Wl,-rpath,{LIBCUDA.parent}")
