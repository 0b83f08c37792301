"""Each export's answer to a null handle, with its other arguments good or zero. The calls come from the table of functions."""

import json
import pathlib
import re

from kit.handles import HANDLES, call, good
from kit.scenario import family, see

EXPORTS = json.loads((pathlib.Path(__file__).resolve().parents[1] / "signatures.json").read_text())
# Absent here; or given a zeroed description of a kernel, which is wrong in a second way; or tested with green contexts; or taking the current context away.
LEFT_OUT = re.compile(r"_pt[sd][sz]$|GL|Semaph|Multicast|Cluster|GraphAdd(Kernel)?Node|Green|CtxSetCurrent")


def null_handles(kind):
    for name, kinds in EXPORTS.items():
        for index in (index for index, own in enumerate(kinds) if own == kind and is_compared(name)):
            arguments = [0 if place == index else good(own, 0) for place, own in enumerate(kinds)]
            see(f"{name}: argument {index}", call(name, arguments))


def is_compared(name):
    is_of_32_bits = f"{name}_v2" in EXPORTS and name.startswith(("cuMemcpy", "cuArray", "cuModule", "cuTexRef"))
    return not is_of_32_bits and not LEFT_OUT.search(name)


family(null_handles, **{kind: (kind,) for kind in HANDLES if kind != "CUstream"})
