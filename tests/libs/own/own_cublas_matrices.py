"""Every function of BLAS levels 2 and 3, in each type and with sizes of both widths, against plain Python."""

import itertools

from libkit import COMPLEX, REAL, TYPE, area, draw, factors, ints, longs, matrix, num, operand, vector
from reference import CLOSE, blend, close, column, holds, identity, last_seen, now, times, turned

from kit.cuda import I, P
from kit.scenario import do, family

recorded = area("cublas")
pointers, COMPUTE = recorded.pointers, recorded.COMPUTE
N, BAND = 4, 2
WIDTHS = ("", "_64")


class Triangle:
    """A triangle of a square matrix, stored in full ("sy"), as a band ("sb") or packed ("sp"). Its diagonal is real and has no 0."""

    def __init__(self, kind, storage, upper, n=N):
        cells = [(i, j) for j in range(n) for i in range(n) if (i <= j if upper else i >= j) and (storage != "sb" or abs(i - j) <= BAND)]
        ld = n + 1
        place = {"sy": lambda i, j: i + j * ld, "sb": lambda i, j: upper * BAND + i - j + j * ld, "sp": lambda i, j: cells.index((i, j))}[storage]
        self.n, self.places = n, {cell: place(*cell) for cell in cells}
        diagonal = {self.places[i, i]: (2, -1, 1, -2)[i] for i in range(n)}
        self.array = vector(kind, n * ld, values=lambda at: diagonal.get(at) or draw(kind))
        self.args = (self.array,) if storage == "sp" else (self.array, ld)
        self.sizes = (n, BAND) if storage == "sb" else (n,)

    def alone(self):
        return [[self.array.flat[self.places[i, j]] if (i, j) in self.places else 0 for j in range(self.n)] for i in range(self.n)]

    def mirrored(self, back):
        """`back` is the operation that gives the other triangle."""
        own = self.alone()
        return [[x if (i, j) in self.places else turned(back, own)[i][j] for j, x in enumerate(row)] for i, row in enumerate(own)]

    def holds(self, label, want):
        flat = list(self.array.flat)
        for (i, j), place in self.places.items():
            flat[place] = want[i][j]
        holds(label, self.array, flat)


class Blas:
    def __init__(self, kind, suffix):
        self.handle, self.kind, self.suffix = do.cublasCreate_v2(P), kind, suffix
        self.alpha, self.beta = factors(kind)
        # The operation that conjugates, if the type has any use for that.
        self.last = 2 if kind in COMPLEX else 1

    def __call__(self, name, *args):
        """A name that starts with a capital has its prefix already."""
        do[f"cublas{'' if name[0].isupper() else self.kind}{name}{self.suffix}"](self.handle, *args)

    def scalars(self, first=None, second=None):
        """Alpha and beta as values and as arguments, in the given kinds."""
        kinds = first or self.kind, second or self.kind
        values = factors(kinds[0])[0], factors(kinds[1])[1]
        return *values, *map(num, kinds, values)

    def symmetries(self, storage="sy"):
        """The letters in the names of a storage's functions, each with the operation that mirrors its triangle."""
        hermitian = {{"sy": "he", "sb": "hb", "sp": "hp"}[storage]: 2} if self.kind in COMPLEX else {}
        return ({storage: 1} if storage == "sy" or not hermitian else {}) | hermitian


def col(x):
    return column(last_seen(x))


def general_with_vectors(blas):
    k, (alpha, beta, by_alpha, by_beta), t = blas.kind, blas.scalars(), blas.last
    a, x, y = matrix(k, N, 3), vector(k, N, 2), vector(k, 3)
    blas("gemv_v2", t, N, 3, by_alpha, a, a.ld, x, 2, by_beta, y, 1)
    holds("gemv", y, blend(alpha, times(turned(t, last_seen(a)), col(x)), beta, col(y)))
    blas("gbmv_v2", t, N, 3, 2, 1, by_alpha, a, a.ld, x, 2, by_beta, y, 1)
    band = [[last_seen(a)[1 + i - j][j] if -1 <= i - j <= 2 else 0 for j in range(3)] for i in range(N)]
    holds("gbmv", y, blend(alpha, times(turned(t, band), col(x)), beta, col(y)))
    for name, back in ({"geru": 1, "gerc": 2} if k in COMPLEX else {"ger": 1}).items():
        blas(f"{name}_v2", N, 3, by_alpha, x, 2, y, 1, a, a.ld)
        holds(name, a, blend(alpha, times(col(x), turned(back, col(y))), 1, last_seen(a)))


def triangles_with_vectors(blas, storage, upper):
    k, (alpha, beta, by_alpha, by_beta), t = blas.kind, blas.scalars(), blas.last
    a, letters = Triangle(k, storage, upper), {"sy": "tr", "sb": "tb", "sp": "tp"}[storage]
    x = vector(k, N, 2)
    start = last_seen(x)
    blas(f"{letters}mv_v2", upper, t, 0, *a.sizes, *a.args, x, 2)
    holds(f"{letters}mv", x, times(turned(t, a.alone()), col(x)))
    blas(f"{letters}sv_v2", upper, t, 0, *a.sizes, *a.args, x, 2)
    holds(f"{letters}sv", x, start, CLOSE[k])
    for letters, back in blas.symmetries(storage).items():
        a, x, y = Triangle(k, storage, upper), vector(k, N, 2), vector(k, N)
        blas(f"{letters}mv_v2", upper, *a.sizes, by_alpha, *a.args, x, 2, by_beta, y, 1)
        holds(f"{letters}mv", y, blend(alpha, times(a.mirrored(back), col(x)), beta, col(y)))
        if storage != "sb":
            blas(f"{letters}r_v2", upper, N, num(REAL[k] if back == 2 else k, 2), x, 2, *a.args)
            a.holds(f"{letters}r", blend(2, times(col(x), turned(back, col(x))), 1, a.alone()))
            blas(f"{letters}r2_v2", upper, N, by_alpha, x, 2, y, 1, *a.args)
            half = blend(alpha, times(col(x), turned(back, col(y))))
            a.holds(f"{letters}r2", blend(1, blend(1, half, 1, turned(back, half)), 1, a.alone()))


def passed(array, form, *after):
    """A matrix or a batch as arguments. `after` comes between its address and its stride."""
    return (pointers(array) if form == "Batched" else array, *after, *[array.step] * (form == "StridedBatched"))


def each_product(alpha, a, b, beta, c, t):
    a, b, c = ([last_seen(x)] if len(x.shape) == 2 else last_seen(x) for x in (a, b, c))
    return [blend(alpha, times(turned(t, x), y), beta, z) for x, y, z in zip(a, b, c)]


def batches_with_vectors(blas, prefix, source, target):
    alpha, beta, by_alpha, by_beta = blas.scalars()
    for form in ("Batched", "StridedBatched"):
        a, x, y = matrix(source, N, 3, batch=2), matrix(source, N, 1, batch=2), matrix(target, 3, 1, batch=2)
        blas(f"{prefix}gemv{form}", blas.last, N, 3, by_alpha, *passed(a, form, a.ld), *passed(x, form, 1), by_beta, *passed(y, form, 1), 2)
        holds(f"{prefix}gemv{form}", y, each_product(alpha, a, x, beta, y, blas.last))


def level2(kind):
    for suffix in WIDTHS:
        blas = Blas(kind, suffix)
        general_with_vectors(blas)
        batches_with_vectors(blas, kind, kind, kind)
        for prefix in ("HSH", "HSS", "TST", "TSS") if kind == "S" else ():
            batches_with_vectors(blas, prefix, *prefix[::2].replace("T", "B"))
        for storage, upper in itertools.product(("sy", "sb", "sp"), (0, 1)):
            triangles_with_vectors(blas, storage, upper)


def product(blas, name, form="", is_told=False, *rest):
    k, (alpha, beta, by_alpha, by_beta), t, batch = blas.kind, blas.scalars(), blas.last, 2 if form else None
    a, b, c = operand(k, t, 3, N, batch=batch), matrix(k, N, 2, batch=batch), matrix(k, 3, 2, batch=batch)
    first, second, third = (passed(x, form, *[TYPE[k]] * is_told, x.ld) for x in (a, b, c))
    blas(name, t, 0, 3, 2, N, by_alpha, *first, *second, by_beta, *third, *[2] * bool(form), *rest)
    holds(name, c, each_product(alpha, a, b, beta, c, t))


def grouped_product(blas, name, is_told, *rest):
    """Two groups of one product each, with their own scalars."""
    k, sizes = blas.kind, longs if blas.suffix else ints
    a, b, c = matrix(k, 3, N, batch=2), matrix(k, N, 2, batch=2), matrix(k, 3, 2, batch=2)
    first, second, third = ((pointers(x), *[TYPE[k]] * is_told, sizes(x.ld, x.ld)) for x in (a, b, c))
    blas(name, ints(0, 0), ints(0, 0), sizes(3, 3), sizes(2, 2), sizes(N, N), num(k, 2, 3), *first, *second, num(k, 1, -1), *third, 2, sizes(1, 1), *rest)
    holds(name, c, [each_product(2, a, b, 1, c, 0)[0], each_product(3, a, b, -1, c, 0)[1]])


def products(kind):
    for suffix in WIDTHS:
        blas = Blas(kind, suffix)
        product(blas, "gemm" if kind == "H" else "gemm_v2")
        for form in ("", "Batched", "StridedBatched"):
            product(blas, f"Gemm{form}Ex", form, True, COMPUTE[kind], -1)
            for name in ["gemm"] * bool(form) + ["gemm3m"] * (kind == "C" or (kind == "Z" and not form)):
                product(blas, name + form, form)
        for name in {"S": ["gemmEx"], "C": ["gemmEx", "gemm3mEx"]}.get(kind, ()):
            product(blas, name, "", True)
        if kind in "SD":
            grouped_product(blas, "gemmGroupedBatched", False)
            grouped_product(blas, "GemmGroupedBatchedEx", True, COMPUTE[kind])


def symmetric_products(blas, letters, back, upper):
    k = blas.kind
    real, a, b = REAL[k] if back == 2 else k, matrix(k, N, 3), matrix(k, N, 3)
    mine, other = last_seen(a), last_seen(b)

    def updates(name, alpha_kind, inputs, sum_of, told=()):
        (alpha, beta, by_alpha, by_beta), c = blas.scalars(alpha_kind, real), Triangle(k, "sy", upper)
        blas(letters + name, upper, 0, N, 3, by_alpha, *(arg for x in inputs for arg in (x, *told, x.ld)), by_beta, c.array, *told, N + 1)
        c.holds(letters + name, blend(1, sum_of(alpha), beta, c.alone()))

    def half(alpha, right):
        return blend(alpha, times(mine, turned(back, right)))

    updates("rk_v2", real, [a], lambda alpha: half(alpha, mine))
    updates("r2k_v2", k, [a, b], lambda alpha: blend(1, half(alpha, other), 1, turned(back, half(alpha, other))))
    # The result must be symmetric, which it is if B is a real multiple of A and alpha is real.
    doubled = matrix(k, N, 3, values=lambda i, j: 2 * mine[i][j])
    c = Triangle(k, "sy", upper)
    blas(letters + "rkx", upper, 0, N, 3, num(k, 3), a, a.ld, doubled, doubled.ld, num(real, -1), *c.args)
    c.holds(letters + "rkx", blend(1, half(6, mine), -1, c.alone()))
    for name in ("rkEx", "rk3mEx") if k == "C" else ():
        updates(name, real, [a], lambda alpha: half(alpha, mine), [TYPE[k]])
    (alpha, beta, by_alpha, by_beta), s = blas.scalars(), Triangle(k, "sy", upper)
    blas(letters + "mm_v2", 0, upper, N, 3, by_alpha, *s.args, a, a.ld, by_beta, b, b.ld)
    holds(letters + "mm", b, blend(alpha, times(s.mirrored(back), mine), beta, other))


def triangular_products(blas, upper):
    k, (alpha, _, by_alpha, _), t = blas.kind, blas.scalars(), blas.last
    a, b = Triangle(k, "sy", upper), matrix(k, N, 3)
    for name in ("trsm_v2", "trsmBatched"):
        c = matrix(k, N, 3, batch=1)
        blas("trmm_v2", 0, upper, t, 0, N, 3, by_alpha, *a.args, b, b.ld, c, c.ld)
        holds("trmm", c, blend(alpha, times(turned(t, a.alone()), last_seen(b))))
        operands = (*a.args, c, c.ld) if name == "trsm_v2" else (vector("u64", 1, values=int(a.array)), N + 1, pointers(c), c.ld, 1)
        blas(name, 0, upper, t, 0, N, 3, num(k, 2), *operands)
        holds(name, c, blend(2 * alpha, last_seen(b)), 10 * CLOSE[k])


def sums_and_scaling(blas):
    k, (alpha, beta, by_alpha, by_beta), t = blas.kind, blas.scalars(), blas.last
    a, b, c, x = matrix(k, 3, N), matrix(k, N, 3), matrix(k, N, 3), vector(k, 3, 2)
    blas("geam", t, 0, N, 3, by_alpha, a, a.ld, by_beta, b, b.ld, c, c.ld)
    holds("geam", c, blend(alpha, turned(t, last_seen(a)), beta, last_seen(b)))
    blas("dgmm", 1, N, 3, b, b.ld, x, 2, c, c.ld)
    holds("dgmm", c, [[u * v for u, v in zip(row, last_seen(x))] for row in last_seen(b)])


def level3(kind):
    for suffix, upper in zip(WIDTHS, (0, 1)):
        blas = Blas(kind, suffix)
        sums_and_scaling(blas)
        triangular_products(blas, upper)
        for letters, back in blas.symmetries().items():
            symmetric_products(blas, letters, back, upper)
    blas, full, packed, back = Blas(kind, ""), Triangle(kind, "sy", 1), Triangle(kind, "sp", 1), Triangle(kind, "sy", 1)
    blas("trttp", 1, N, *full.args, *packed.args)
    packed.holds("trttp", full.alone())
    blas("tpttr", 1, N, *packed.args, *back.args)
    back.holds("tpttr", full.alone())


def factorisations(kind):
    blas, tolerance, info, pivots = Blas(kind, ""), CLOSE[kind], vector("i32", 1, values=9), vector("i32", 3)

    def batch_of(rows):
        array = matrix(kind, len(rows), len(rows[0]), batch=1, values=lambda _, i, j: rows[i][j])
        return array, (pointers(array), array.ld)

    square, x = [[16 if i == (j + 1) % 3 else draw(kind) for j in range(3)] for i in range(3)], [[draw(kind)] for _ in range(3)]
    (_, a), (b, right) = batch_of(square), batch_of(times(square, x))
    inverse, out = batch_of(square)
    blas("matinvBatched", 3, *a, *out, info, 1)
    close("matinv", times(now(inverse)[0], square), identity(3), tolerance)
    blas("getrfBatched", 3, *a, pivots, info, 1)
    holds("info", info, [0])
    blas("getrsBatched", 0, 3, 1, *a, pivots, *right, I, 1)
    holds("getrs", b, x, tolerance)
    inverse, out = batch_of(square)
    blas("getriBatched", 3, *a, pivots, *out, info, 1)
    close("getri", times(now(inverse)[0], square), identity(3), tolerance)

    tall = [*square, [1, 2, 3]]
    (_, a), (b, right) = batch_of(tall), batch_of(times(tall, x))
    blas("gelsBatched", 0, 4, 3, 1, *a, *right, I, info, 1)
    close("gels", now(b)[0][:3], x, tolerance)
    (factored, a), tau = batch_of(tall), matrix(kind, 3, 1, batch=1)
    blas("geqrfBatched", 4, 3, *a, pointers(tau), I, 1)
    r = [[x if i <= j else 0 for j, x in enumerate(row)] for i, row in enumerate(now(factored)[0][:3])]
    close("geqrf", times(turned(2, r), r), times(turned(2, tall), tall), 10 * tolerance)


for body, kinds in ((level2, "SDCZ"), (products, "SDCZH"), (level3, "SDCZ"), (factorisations, "SDCZ")):
    family(body, **{f"{body.__name__}_{kind}": (kind,) for kind in kinds})
