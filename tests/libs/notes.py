"""What each built library says about itself, from the notes that libs/common/shim/src/export.rs describes."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
LIB = Path(os.environ.get("ZLUDA_DIST", HERE.parents[1] / "target/dist"), "lib")


class Library(NamedTuple):
    sonames: tuple
    has_versions: bool
    not_supported: int


LIBRARIES = {
    "cuBLAS": Library(("libcublas.so.13", "libcublas.so.12"), True, 15),
    "cuBLASLt": Library(("libcublasLt.so.13", "libcublasLt.so.12"), True, 15),
    "cuFFT": Library(("libcufft.so.12", "libcufft.so.11"), True, 16),
    "cuSPARSE": Library(("libcusparse.so.12",), True, 10),
    "cuDNN": Library(("libcudnn.so.9",), True, 3000),
    "NCCL": Library(("libnccl.so.2",), False, 5),
    "NVML": Library(("libnvidia-ml.so.1",), False, 3),
}


class Notes(NamedTuple):
    exports: dict  # name: the types of its arguments
    forwarded: dict  # name: its twin's
    twins: dict  # name: the types of its arguments
    absent: set
    constants: dict
    pairs: dict  # an enumeration: ROCm's
    limits: dict  # name: ("partial" or "no effect", why)


@functools.cache
def notes_of(name, folder=LIB):
    with tempfile.NamedTemporaryFile() as section:
        subprocess.run(["objcopy", "-O", "binary", "--only-section=.zluda", folder / LIBRARIES[name].sonames[0], section.name], check=True)
        lines = [line for line in Path(section.name).read_text().split("\0") if line]
    notes = Notes({}, {}, {}, set(), {}, {}, {})
    for line in lines:
        kind, rest = line.split(" ", 1)
        if kind in ("partial", "no_effect"):
            function, why = rest.split(" = ", 1)
            notes.limits[function] = kind.replace("_", " "), why
            continue
        rest = re.sub(r"\bmut\b|\s", "", rest)
        subject, _, value = rest.partition("=")
        if kind == "absent":
            notes.absent.add(subject)
        elif kind == "constant":
            notes.constants[subject] = int(value, 0)
        elif kind == "pair":
            notes.pairs[subject] = value
        else:
            function, types = subject.removesuffix(")").split("(", 1)
            (notes.exports if kind == "export" else notes.twins)[function] = re.split(r";(?!\d)", types)[:-1]
            if value:
                notes.forwarded[function] = value
    notes.limits.update({f"{name}_64": limit for name, limit in notes.limits.items() if f"{name}_64" in notes.exports})
    return notes


def nvidias_exports(name):
    """Of every version of the library that was recorded."""
    lists = [HERE / "symbols" / f"{soname}.txt" for soname in LIBRARIES[name].sonames]
    return {line for path in lists if path.exists() for line in path.read_text().splitlines() if not line.startswith("#")}
