#!/usr/bin/env python3
"""The time from PTX to a code object, LLVM's share included, for kernels of several shapes at one size and at ten times that."""

import argparse
import resource
import tempfile
from collections.abc import Callable
from pathlib import Path

from verdicts import Verdicts

from kit.programs import ZLUDA, run
from kit.report import is_selected

LIMIT = 15

# How many pieces the smaller kernel has, and the piece with a given number.
SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "volatile-loads": (1000, lambda i: f"ld.volatile.global.u32 q, [a+{4 + i % 500 * 4}]; mad.lo.u32 r, q, {i + 3}, r;"),
    "uniform-loads": (200, lambda i: f"ld.volatile.global.u32 q, [start+{4 + i % 500 * 4}]; mad.lo.u32 sum, q, {i + 3}, sum;"),
    "loads": (1000, lambda i: f"ld.global.u32 q, [a+{4 + i * 4}]; mad.lo.u32 r, q, r, {i};"),
    "stores": (500, lambda i: f"ld.global.u32 q, [a+{4 + i * 8}]; xor.b32 r, r, q; st.global.u32 [a+{8 + i * 8}], r;"),
    "arithmetic": (1000, lambda i: f"fma.rn.f32 f, f, g, 0f3F80{i:04X}; mul.rn.f32 g, g, f;"),
    "branches": (200, lambda i: f"setp.lt.u32 c, r, {i}; @c st.global.u32 [a+{i * 4}], r; mad.lo.u32 r, r, {i + 3}, t;"),
    "squares": (200, lambda i: f"setp.lt.u32 c, r, {i}; @c st.global.u32 [a+{i * 4}], r; mad.lo.u32 r, r, r, t;"),
    "barriers": (200, lambda i: f"st.shared.u32 [t], r; bar.sync 0; ld.shared.u32 q, [t+{i % 64 * 4}]; shfl.sync.up.b32 r, q, 1, 0, -1;"),
    "loops": (50, lambda i: f"mov.u32 q, t; L{i}: mad.lo.u32 r, r, {i + 3}, q; shr.u32 q, q, 1; setp.ne.u32 c, q, 0; @c bra L{i};"),
    "waits": (50, lambda i: f"L{i}: atom.global.exch.b32 q, [a], {i}; setp.eq.u32 c, q, r; @c bra L{i};"),
}


def kernel(pieces: list[str]) -> str:
    body = "\n".join(pieces)
    return f""".version 7.0\n.target sm_70\n.address_size 64
    .visible .entry k(.param .u64 p) {{
        .reg .u64 start, a; .reg .u32 r, q, t, sum; .reg .f32 f, g; .reg .pred c;
        ld.param.u64 start, [p]; mov.u32 t, %tid.x; mad.wide.u32 a, t, 4, start; mov.u32 r, t; mov.u32 sum, 0;
        ld.global.f32 f, [a]; ld.global.f32 g, [a+4];
        {body}
        st.global.u32 [a], r; st.global.f32 [a+4], f; st.global.u32 [a+8], sum; ret;
    }}"""


def seconds(text: str) -> float:
    """Of the CPU, which other work on the machine disturbs less than it does the clock."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(text)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run(ZLUDA, "compile", "k.ptx", "--target", "gfx1100", "-o", "k.hsaco", cwd=folder, env={"ZLUDA_CACHE_DIR": folder})
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", help="glob on the shape's name; repeatable")
    options, verdicts = parser.parse_args(), Verdicts()
    for name, (count, piece) in SHAPES.items():
        if is_selected(options.only, name):
            small, large = (seconds(kernel(list(map(piece, range(count * scale))))) for scale in (1, 10))
            verdicts.judge(f"{name}: {count * 10} against {count}", large / small, LIMIT, f"{large:.2f} s against {small:.2f} s")
    verdicts.exit()


if __name__ == "__main__":
    main()
