#!/usr/bin/env python3
"""round_trip.py PROGRAM: runs a program of tests/apps under the dump layer, and then replays its dump.

It passes on the program's output and status. Anything but a clean replay, or the one that not_compared.txt gives for
the program, is added to the output, which then differs from the recorded one.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ZLUDA = os.environ["ZLUDA_DIST"] + "/bin/zluda"
name = Path(sys.argv[1]).name.rpartition("-")[0]
rows = Path(__file__).with_name("not_compared.txt").read_text().splitlines()
allowed = [row.split(": ", 1)[1] for row in rows if row.startswith(name + ": ")]

with tempfile.TemporaryDirectory() as folder:
    status = subprocess.call([ZLUDA, "run", "--dump", folder, "--", sys.argv[1]])
    replay = subprocess.run([ZLUDA, "replay", folder], capture_output=True, text=True)
reports = [line for line in replay.stdout.splitlines() if line.startswith("launch ")]
problems = [line for line in reports if not any(reason in line for reason in allowed)]
problems += [f"no launch had `{reason}`" for reason in allowed if not reason.endswith("differs") and not any(reason in line for line in reports)]
if not replay.stdout.strip().endswith(" different") and " different; " not in replay.stdout:
    problems.append("the replay did not finish: " + replay.stderr)
print(*problems, sep="\n", end="")
sys.exit(status)
