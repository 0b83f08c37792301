"""Random C functions, compiled by clang for gfx1100 in four ways, against the same source on the host."""
import ctypes as C
import os
import struct

import hip
import random_c
from blackbox import build, case

THREADS, BATCH = 128, 20
STRICT = ["-w", "-ffp-contract=off", "-fno-math-errno", "-Xclang", "-ffloat16-excess-precision=none"]
WAYS = [[level, wave] for level in ("-O0", "-O3") for wave in ("-mno-wavefrontsize64", "-mwavefrontsize64")]
COUNT = int(os.environ.get("RANDOM_FUNCTIONS", BATCH))


@case(each={f"{first}-{first + BATCH - 1}": range(first, first + BATCH) for first in range(0, COUNT, BATCH)})
def agree_with_the_host(folder, seeds):
    source = folder / "functions.c"
    source.write_text(random_c.source(seeds))
    host = C.CDLL(str(build(hip.CLANG, "-O0", "-mf16c", *STRICT, "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", source)))
    modules = [hip.Module(hip.compile_c(source, *way, *STRICT)) for way in WAYS]
    wrong = []
    for seed in seeds:
        data, want = random_c.inputs(seed, THREADS), (C.c_uint64 * THREADS)()
        getattr(host, f"run_random{seed}")(data, want, THREADS)
        assert len(set(want)) > THREADS // 2, f"random{seed} hardly depends on its input"
        for way, module in zip(WAYS, modules):
            got = struct.unpack(f"{THREADS}Q", module.run(f"run_random{seed}", THREADS, data, 8 * THREADS))
            threads = [thread for thread in range(THREADS) if got[thread] != want[thread]]
            wrong += [f"random{seed} with {' '.join(way)}: {len(threads)} threads, first {threads[0]}"] if threads else []
    assert not wrong, "\n".join(wrong)
