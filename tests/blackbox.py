#!/usr/bin/env python3
"""Runs the cases of some Python files, and holds what such cases share.

    blackbox.py FILE... [--only GLOB]

A case is a function marked `@case`, which fails by raising. It gets an empty folder. The tools come from the
variables that `cargo xtask env` prints.
"""
import argparse
import concurrent.futures
import fnmatch
import functools
import hashlib
import importlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

TESTS = Path(__file__).resolve().parent
DIST = Path(os.environ["ZLUDA_DIST"])
ZLUDA = DIST / "bin/zluda"
LIBCUDA = DIST / "lib/libcuda.so.1"
SOFTWARE_GPU = DIST / "lib/sim/libhsa-runtime64.so.1"
BUILT = DIST.parent / "test-programs"
CASES = {}


def case(function=None, *, each=None):
    """With `each`, a dictionary from names to arguments, there is one case for each entry."""
    if function is None:
        return functools.partial(case, each=each)
    name = f"{function.__module__}/{function.__name__}"
    if each is None:
        CASES[name] = function
    for label, argument in (each or {}).items():
        CASES[f"{name}/{label}"] = lambda folder, argument=argument: function(folder, argument)
    return function


def run(*command, env=None, status=0, timeout=900, keep_delays=False, **options):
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


def build(*command):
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


def nvcc(*arguments):
    return build(os.environ["NVCC"], "-std=c++17", *arguments)


def mock_comgr(source):
    """Builds a comgr that leaves to the real one all that `source` does not define."""
    hip = os.environ["HSA_PATH"] + "/lib"
    return build("cc", "-shared", "-fPIC", source, "-Wl,--no-as-needed", f"{hip}/libamd_comgr.so.2", f"-Wl,-rpath,{hip}")


def verdict(*paths, env=None):
    """What `zluda check --json` says. Its exit status must say the same."""
    done = run(ZLUDA, "check", "--json", *paths, env=env, status=None)
    assert done.returncode in (0, 1), done.stderr
    report = json.loads(done.stdout)
    equal(done.returncode, int(report["verdict"] == "no"))
    report["findings"] = [finding for file in report["files"] for finding in file["findings"]]
    return report


def equal(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def one_line(text, *words):
    """The one line of `text` that holds all the words."""
    lines = [line for line in text.splitlines() if all(str(word) in line for word in words)]
    assert len(lines) == 1, f"{len(lines)} lines hold {words} in:\n{text}"
    return lines[0]


def line_of(text, marker):
    """The number of the first line that holds the marker."""
    return next(number for number, line in enumerate(text.splitlines(), 1) if marker in line)


def attempt(name):
    with tempfile.TemporaryDirectory() as folder:
        try:
            CASES[name](Path(folder))
            return None
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = next((frame for frame in frames if frame.filename != __file__), frames[-1])
            return f"{Path(place.filename).name}:{place.lineno}: {type(error).__name__} {error}".replace("\n", "\n    ")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--only", default="*", help="glob on FILE/CASE")
    args = parser.parse_args()
    sys.modules["blackbox"] = sys.modules[__name__]
    for file in args.files:
        sys.path.insert(0, str(file.resolve().parent))
        importlib.import_module(file.stem)
    names, failed = fnmatch.filter(CASES, args.only), 0
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, failure in zip(names, pool.map(attempt, names)):
            failed += failure is not None
            print(f"FAIL {name}: {failure}" if failure else f"PASS {name}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed or not names else 0


if __name__ == "__main__":
    sys.exit(main())
