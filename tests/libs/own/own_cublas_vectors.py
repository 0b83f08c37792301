"""Every function of BLAS level 1, in each type and with sizes of both widths, against plain Python."""

import itertools
import math

from libkit import COMPLEX, REAL, TYPE, factors, matrix, num, vector
from reference import CLOSE, answer, close, holds, last_seen, of_real, on_host

from kit.cuda import P
from kit.scenario import do, family, scenario
from kit.streams import stream

N = 5
WIDTHS = ("", "_64")


class Forms:
    """A function is named after its type, or ends in `Ex` and is told the type of each operand."""

    def __init__(self, kind, is_told, suffix):
        self.handle, self.kind, self.is_told, self.suffix = do.cublasCreate_v2(P), kind, is_told, suffix

    def call(self, typed_name, told_name, *args):
        """An argument in a list is a type, which only the second form takes."""
        name = f"cublas{told_name}Ex" if self.is_told else f"cublas{typed_name}_v2"
        args = [TYPE[arg[0]] if isinstance(arg, list) else arg for arg in args if self.is_told or not isinstance(arg, list)]
        do[name + self.suffix](self.handle, *args)

    def result(self, kind, typed_name, told_name, before, after=()):
        return answer(kind, lambda cell: self.call(typed_name, told_name, N, *before, cell, *after))


def updates(it):
    k, alpha, x, y = it.kind, factors(it.kind)[0], vector(it.kind, N, 2), vector(it.kind, N)
    both = (x, [k], 2, y, [k], 1)
    it.call(k + "axpy", "Axpy", N, num(k, alpha), [k], *both, [k])
    holds("axpy", y, [alpha * a + b for a, b in zip(last_seen(x), last_seen(y))])
    old = last_seen(x)
    it.call(k + "swap", "Swap", N, *both)
    holds("swap", x, last_seen(y))
    holds("swap", y, old)
    it.call(k + "copy", "Copy", N, *both)
    holds("copy", y, last_seen(x))
    for scalar, factor in {k: alpha, REAL[k]: -2}.items():
        it.call(k + (scalar.lower() if scalar != k else "") + "scal", "Scal", N, num(scalar, factor), [scalar], x, [k], 2, [k])
        holds("scal", x, [factor * a for a in last_seen(x)])


def reductions(it):
    k, real, x, y = it.kind, REAL[it.kind], vector(it.kind, N, 2), vector(it.kind, N)
    xs, ys, one, index = last_seen(x), last_seen(y), (x, [k], 2), "i64" if it.suffix else "i32"
    sizes = [abs(a.real) + abs(a.imag) for a in xs]
    close("dot", it.result(k, k + ("dotu" if k in COMPLEX else "dot"), "Dot", (*one, y, [k], 1), ([k], [k])), sum(a * b for a, b in zip(xs, ys)))
    if k in COMPLEX:
        close("dotc", it.result(k, k + "dotc", "Dotc", (*one, y, [k], 1), ([k], [k])), sum(a.conjugate() * b for a, b in zip(xs, ys)))
    close("asum", it.result(real, of_real(k) + "asum", "Asum", one, ([real], [real])), sum(sizes))
    close("nrm2", it.result(real, of_real(k) + "nrm2", "Nrm2", one, ([real], [real])), math.hypot(*map(abs, xs)), CLOSE[k])
    close("amax", it.result(index, f"I{k.lower()}amax", "Iamax", one), sizes.index(max(sizes)) + 1)
    close("amin", it.result(index, f"I{k.lower()}amin", "Iamin", one), sizes.index(min(sizes)) + 1)


def rotations(it):
    k, real = it.kind, REAL[it.kind]

    def rotates(typed_name, told_name, args, a, b, c, d):
        x, y = vector(k, N, 2), vector(k, N)
        pairs = list(zip(last_seen(x), last_seen(y)))
        it.call(typed_name, told_name, N, x, [k], 2, y, [k], 1, *args, [k])
        holds(typed_name, x, [a * u + b * v for u, v in pairs])
        holds(typed_name, y, [c * u + d * v for u, v in pairs])

    for sine, s in {k: factors(k)[0], real: 2}.items():
        rotates(k + (sine.lower() if sine != k else "") + "rot", "Rot", (num(sine, 0.5), num(sine, s), [sine]), 0.5, s, -s.conjugate(), 0.5)
    if k not in COMPLEX:
        rotates(k + "rotm", "Rotm", (num(k, -1, 1, 2, 3, 4), [k]), 1, 3, 2, 4)


def makes_rotations(it):
    """Each must turn its pair into one whose second number is 0."""
    k, (a, b) = it.kind, (3 + 1j, 1 - 2j) if it.kind in COMPLEX else (3, 4)
    cells = [num(k, value) for value in (a, b, 0, 0)]
    it.call(k + "rotg", "Rotg", *cells[:2], [k], *cells[2:], [k], [k])
    r, _, c, s = (on_host(k, cell)[0] for cell in cells)
    close("rotg", [c * a + s * b, c * b - s.conjugate() * a, abs(r)], [r, 0, math.hypot(abs(a), abs(b))], CLOSE[k])
    if k not in COMPLEX:
        cells, parameters = [num(k, value) for value in (4, 1, 2, 1)], num(k, *[0] * 5)
        it.call(k + "rotmg", "Rotmg", *(arg for cell in (*cells, parameters) for arg in (cell, [k])), [k])
        flag, _, h21, h12, _ = on_host(k, parameters, 5)
        close("rotmg", [flag, 2 * h21 + 1, 2 + h12, *on_host(k, cells[0])], [0, 0, *on_host(k, cells[2]), 4 * 16 / 17], CLOSE[k])


def level1(kind):
    for is_told, suffix in itertools.product((False, True), WIDTHS):
        for check in (updates, reductions, rotations, *[makes_rotations] * (not suffix)):
            check(Forms(kind, is_told, suffix))


family(level1, **{f"level1_{kind}": (kind,) for kind in "SDCZ"})


@scenario
def copies_to_and_from_the_host():
    do.cublasCreate_v2(P)
    for suffix, queue in itertools.product(WIDTHS, ((), (stream(),))):
        ending = "Async" * len(queue) + suffix
        x, a, source, back = vector("S", 3, 2), matrix("S", 2, 2), num("S", *range(10, 19)), num("S", *[0] * 8)
        do[f"cublasSetVector{ending}"](3, 4, source, 3, x, 2, *queue)
        holds("vector", x, [10, 13, 16])
        do[f"cublasSetMatrix{ending}"](2, 2, 4, source, 4, a, a.ld, *queue)
        holds("matrix", a, [[10, 14], [11, 15]])
        do[f"cublasGetVector{ending}"](3, 4, x, 2, back, 1, *queue)
        do[f"cublasGetMatrix{ending}"](2, 2, 4, a, a.ld, back + 12, 3, *queue)
        do.cuCtxSynchronize()
        close("back", on_host("S", back, 8), [10, 13, 16, 10, 11, 0, 14, 15])
