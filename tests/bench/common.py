"""Where the benchmarks are. They run on the software GPU unless `ZLUDA_DEVICE` says otherwise."""

import os

from kit.programs import TESTS

BENCH = TESTS / "bench"
os.environ.setdefault("ZLUDA_DEVICE", "sim")
