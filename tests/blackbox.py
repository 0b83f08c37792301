#!/usr/bin/env python3
"""Runs the cases of some Python files under this folder. `kit/cases.py` says what a case is.

The files are imported as modules of their folders, so one names its neighbour as in `from .fixtures import kernel`.
"""

import argparse
import importlib
import sys
from pathlib import Path

from kit.cases import CASES, attempt
from kit.programs import TESTS
from kit.report import Report, is_selected, side_by_side


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--only", action="append", metavar="GLOB", help="matches FILE/CASE (may be repeated)")
    options = parser.parse_args()
    for file in options.files:
        importlib.import_module(".".join(file.resolve().relative_to(TESTS).with_suffix("").parts))
    report = Report()
    for name, failure in side_by_side(attempt, [name for name in CASES if is_selected(options.only, name)]):
        report.add(name, failure)
    return report.close()


if __name__ == "__main__":
    sys.exit(main())
