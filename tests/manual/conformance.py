"""Writes docs/results/conformance.md from the output of `cargo xtask test`, and from the lists of known failures.

A suite that no log has keeps the counts in conformance.json. In conformance.md, `{NAME}` stands for a suite's counts.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RECORD = HERE / "conformance.json"
HEADER = "<!-- Generated from tests/manual/conformance.md by `python3 tests/manual/conformance.py LOG`. -->"
# The page of clients has its own list, and the rig's lists are about NVIDIA's GPUs.
LISTS = sorted(path for path in HERE.parent.glob("*/known_failures*.txt") if path.parent.name != "clients")

Counts = dict[str, dict[str, object]]


def counts_in(log: str, commit: str) -> Counts:
    steps = re.findall(r"^== (\S+): (\d+) ok, (\d+) not, (\d+) known to fail", log, re.M)
    # A step that was skipped has no cases.
    totals = [(name, int(passed), int(passed) + int(failed) + int(known)) for name, passed, failed, known in steps]
    return {name: {"passed": passed, "total": total, "commit": commit} for name, passed, total in totals if total}


def counts_of_suite(name: str, log: str, commit: str) -> Counts:
    """From what a suite prints when it is run by hand."""
    ends = re.findall(r"^(\d+) passed, (\d+) failed$", log, re.M)
    if not ends:
        return {}
    passed, failed = map(int, ends[-1])
    return {name: {"passed": passed, "total": passed + failed, "commit": commit}}


def known_failures() -> str:
    rows = ["| List | Case | Reason |", "| --- | --- | --- |"]
    for path in LISTS:
        for line in path.read_text().splitlines():
            if line and not line.startswith("#"):
                name, reason = line.replace("|", "\\|").split(": ", 1)
                rows.append(f"| `{path.relative_to(ROOT)}` | `{name}` | {reason} |")
    return "\n".join(rows)


def page(counts: Counts) -> str:
    def cells(gap: re.Match[str]) -> str:
        row = counts.get(gap[1])
        return f"`{gap[1]}` | " + (f"{row['passed']:,} of {row['total']:,} | `{row['commit']}`" if row else "Not recorded |")

    text = re.sub(r"\{([a-z0-9.-]+)\}", cells, (HERE / "conformance.md").read_text())
    return text.replace("{HEADER}", HEADER).replace("{KNOWN FAILURES}", known_failures())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path, metavar="LOG", help="what `cargo xtask test` printed")
    parser.add_argument("--commit", default="HEAD", help="the last commit before the run")
    parser.add_argument("--suite", metavar="NAME", help="the log is the output of this one suite, run whole by hand")
    options = parser.parse_args()
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", options.commit], cwd=ROOT, text=True).strip()
    counts = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    for log in options.logs:
        text = log.read_text(errors="replace")
        new = counts_of_suite(options.suite, text, commit) if options.suite else counts_in(text, commit)
        if not new:
            parser.error(f"{log} has no result of a step")
        counts |= new
    RECORD.write_text(json.dumps(counts, indent=1, sort_keys=True) + "\n")
    (ROOT / "docs/results/conformance.md").write_text(page(counts))


if __name__ == "__main__":
    main()
