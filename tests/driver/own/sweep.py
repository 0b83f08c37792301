"""Every export, with one bad argument at a time and with nothing but zeros. The calls come from the table of functions.

None may crash or hang, and one that gets a stale, foreign or made-up handle must fail."""

import ctypes as C
import json
import pathlib

from kit.cuda import P
from kit.handles import FUNCTIONS, HANDLES, call, good
from kit.scenario import Run, do, family

FOLDER = pathlib.Path(__file__).resolve().parents[1]
EXPORTS = list(json.loads((FOLDER / "signatures.json").read_text()).items())
PARTS = 4


def stale(kind):
    handle, destroy = HANDLES[kind]()
    destroy()
    return handle


def sweep(part):
    assert len(EXPORTS) == len((FOLDER / "symbols.txt").read_text().split())
    accepted = []
    for name, kinds in EXPORTS[part::PARTS]:
        attempts = [(None, "all zeros", 0)] + [
            (index, "null", 0) for index, kind in enumerate(kinds) if kind[0] == "*" or kind in (*HANDLES, *FUNCTIONS, "CUdeviceptr")
        ]
        attempts += [(index, what, 1) for index, kind in enumerate(kinds) if kind in HANDLES for what in ("stale", "foreign", "made-up")]
        for index, what, must_fail in attempts:
            for number in (0, 1):
                context = do.cuCtxCreate(P, 0, 0)
                arguments = [0] * len(kinds) if index is None else [good(kind, number) for kind in kinds]
                if index is not None:
                    kind = kinds[index]
                    other = "CUevent" if kind == "CUgraph" else "CUgraph"
                    arguments[index] = stale(kind) if what == "stale" else good(other, 0) if what == "foreign" else 0x123450 if must_fail else 0
                if call(name, arguments) == 0 and must_fail:
                    accepted.append(f"{name}: {what} at {index}")
                Run.library.cuCtxDestroy_v2(C.c_uint64(context))
    assert not accepted, sorted(set(accepted))


# The primary context keeps the device's caches warm from one call's context to the next.
family(sweep, **{f"part_{part}": (part,) for part in range(PARTS)})
