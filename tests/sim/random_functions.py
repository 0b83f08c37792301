"""Random C functions, compiled by clang for the software GPU in each of its wave sizes, against the same source on the host."""

import ctypes as C
import os
import struct

from kit import hip
from kit.cases import case
from kit.programs import build

from . import random_c

THREADS = 128
STRICT = ["-w", "-ffp-contract=off", "-fno-math-errno", "-Xclang", "-ffloat16-excess-precision=none"]
WAVES = ["-mwavefrontsize64"] if hip.IS_CDNA else ["-mno-wavefrontsize64", "-mwavefrontsize64"]
WAYS = [[level, wave] for level in ("-O0", "-O3") for wave in WAVES]


@case(each={seed: seed for seed in range(int(os.environ.get("RANDOM_FUNCTIONS", 40)))})
def agrees_with_the_host(folder, seed):
    source = folder / "function.c"
    source.write_text(random_c.source(seed))
    host = C.CDLL(str(build(hip.CLANG, "-O0", "-mf16c", *STRICT, "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", source)))
    data, want = random_c.inputs(seed, THREADS), (C.c_uint64 * THREADS)()
    host.run(data, want, THREADS)
    assert len(set(want)) > THREADS // 2, "the function hardly depends on its input"
    for way in WAYS:
        module = hip.Module(hip.compile_c(source, *way, *STRICT))
        got = struct.unpack(f"{THREADS}Q", module.run("run", THREADS, data, 8 * THREADS))
        wrong = [thread for thread in range(THREADS) if got[thread] != want[thread]]
        assert not wrong, f"with {' '.join(way)}, threads {wrong} differ"
