#!/usr/bin/env python3
"""Builds and runs small programs of the kinds that users report. Each prints PASS and exits 0 when all is right.

Its first comment says what is right. A `.cu` file may name nvcc's flags in a line `// flags: ...`.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from kit.programs import ZLUDA, nvcc, run
from kit.report import Report, is_selected, side_by_side

SECONDS = 300


def command(source: Path) -> list[object]:
    if source.suffix == ".sh":
        return ["bash", source]
    if source.suffix == ".py":
        return [ZLUDA, "run", "--", sys.executable, source]
    named = re.search(r"^// flags: (.*)", source.read_text(), re.MULTILINE)
    libraries = Path(os.environ["NVCC"]).parents[1] / "lib"
    return [ZLUDA, "run", "--", nvcc("-arch=sm_80", f"-L{libraries}", source, *(named[1].split() if named else []))]


def failure(source: Path) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = run(*command(source), env={"ZLUDA": ZLUDA}, cwd=folder, timeout=SECONDS)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            return str(error)
    return None if "PASS" in done.stdout else "it did not print PASS"


def name(source: Path) -> str:
    return f"{source.parent.name}/{source.stem}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", action="append", metavar="GLOB", help="matches NAME or FOLDER/NAME (may be repeated)")
    options = parser.parse_args()
    files = [file for folder in options.folders for file in sorted(folder.resolve().iterdir())]
    sources = [file for file in files if file.suffix in (".cu", ".py", ".sh") and is_selected(options.only, file.stem, name(file))]
    report = Report()
    for source, why in side_by_side(failure, sources):
        report.add(name(source), why)
    return report.close()


if __name__ == "__main__":
    sys.exit(main())
