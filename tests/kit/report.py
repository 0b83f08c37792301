"""What every suite does with its cases: select some, run them side by side, and print the lines that `cargo xtask test` reads."""

from __future__ import annotations

import concurrent.futures
import fnmatch
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

Case = TypeVar("Case")
Outcome = TypeVar("Outcome")


class Failure(Exception):
    """A case failed, and the message says why."""


def is_selected(globs: Sequence[str] | None, *names: str) -> bool:
    """Whether one of a case's names matches one of the globs. No globs select everything."""
    return not globs or any(fnmatch.fnmatchcase(name, glob) for glob in globs for name in names)


def side_by_side(run: Callable[[Case], Outcome], cases: Sequence[Case], jobs: int | None = None) -> Iterator[tuple[Case, Outcome]]:
    """Each case with its outcome, in order."""
    with concurrent.futures.ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        yield from zip(cases, pool.map(run, cases))


class Report:
    """Cases may be counted in groups, which gives a table at the end and no line for a case that passes."""

    def __init__(self, grouped_by: str = "") -> None:
        self.grouped_by = grouped_by
        self.counted: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()

    def add(self, name: str, failure: str | None, group: str = "", detail: str = "") -> None:
        self.counted[group] += 1
        if failure:
            self.failed[group] += 1
            print(f"FAIL {name}: " + failure.rstrip().replace("\n", "\n    "), flush=True)
        elif not self.grouped_by:
            print(f"PASS {name} {detail}".rstrip(), flush=True)

    def close(self) -> int:
        """Prints the counts, and gives the suite's exit status."""
        if self.grouped_by:
            print(f"\n{self.grouped_by:<16}{'passed':>8}{'failed':>8}")
            for group, count in self.counted.items():
                print(f"{group:<16}{count - self.failed[group]:>8}{self.failed[group]:>8}")
        counted, failed = sum(self.counted.values()), sum(self.failed.values())
        print(f"{counted - failed} passed, {failed} failed")
        return 1 if failed or not counted else 0


def read_list(file: Path) -> dict[str, str]:
    """The reason for each known failure, by case."""
    rows = [line for line in file.read_text().splitlines() if line and not line.startswith("#")]
    return dict(row.split(": ", 1) for row in rows)


def tally(output: str, known: dict[str, str], must_fail: set[str]) -> dict[str, Any]:
    """Judges a suite's output. The cases in `known` may fail, and those in `must_fail` may not pass."""
    printed = re.findall(r"^FAIL (.*?): (.*(?:\n .*)*)", output, re.M)
    failures = {case: {"output": why[:1500], "known": known.get(case)} for case, why in printed}
    counts = re.search(r"^(\d+) passed, (\d+) failed$", output, re.M)
    if not counts:
        return {"error": f"it did not finish: {output[-1000:]}", "failures": failures}
    passed, failed = map(int, counts.groups())
    mended = sorted(must_fail - failures.keys())
    is_ok = passed + failed > 0 and failed == sum(case in known for case in failures) and not mended
    return {"passed": passed, "failed": failed, "ok": is_ok, "failures": failures, "mended": mended}
