"""PTX's scopes and orders deliver a message through caches that keep stale data, and weaker ones do not."""

import os
from pathlib import Path

from kit.cases import case, equal
from kit.programs import ZLUDA, nvcc, run

WEAK = {"relaxed", "scope_too_narrow"}


@case
def a_message_arrives_only_where_ptx_promises_it(folder):
    program = nvcc("-arch=sm_80", Path(__file__).with_suffix(".cu"))
    done = run(ZLUDA, "run", "--sim-gpu", os.environ.get("ZLUDA_SIM_GPU", "gfx1100"), "--", program, env={"ZLUDA_SIM_HAZARDS": 1, "ZLUDA_SIM_THREADS": 1})
    received = dict(line.split() for line in done.stdout.splitlines())
    equal((len(received), done.stderr), (11, ""))
    equal(received, {name: "0" if name in WEAK else "42" for name in received})
