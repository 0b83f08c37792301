"""Every function of cuSPARSE that is named after its type, in each type, against plain Python."""

from libkit import Array, area, draw, factors, ints, matrix, num, scratch, vector
from reference import CLOSE, blend, close, column, flattened, holds, last_seen, now, on_host, times, turned

from kit.cuda import I, P
from kit.scenario import do, family

recorded = area("cusparse")
N = 4


class Typed:
    def __init__(self, kind):
        self.handle, self.kind, self.plain = recorded.create(), kind, do.cusparseCreateMatDescr(P)

    def __call__(self, name, *args):
        return do[f"cusparse{self.kind}{name}"](self.handle, *args)

    def csr(self, rows):
        """The entries that are not 0, and the arguments that stand for them."""
        a = recorded.Sparse(self.kind, N, N, keep=lambda i, j: rows[i][j], value=lambda i, j: rows[i][j])
        return a, (self.plain, a.values, a.major, a.minor)

    def room(self, count):
        return Array(self.kind, count), Array("i32", N + 1), Array("i32", count)


def expanded(values, offsets, columns):
    values, offsets, columns = now(values), now(offsets), now(columns)
    return [[sum(values[at] for at in range(offsets[i], offsets[i + 1]) if columns[at] == j) for j in range(N)] for i in range(N)]


def banded(kind, below, above, diagonal=None):
    return [[(diagonal if i == j else None) or draw(kind) or 1 if -above <= i - j <= below else 0 for j in range(N)] for i in range(N)]


def counts_and_sums(it):
    k, (alpha, beta), lower, upper = it.kind, factors(it.kind), banded(it.kind, 1, 0), banded(it.kind, 0, 1)
    full, per_row = matrix(k, N, N, values=lambda i, j: lower[i][j]), Array("i32", N)
    assert (it("nnz", 0, N, N, it.plain, full, full.ld, per_row, I), per_row.pull()) == (7, [1, 2, 2, 2])
    (a, _), (b, _), result = it.csr(lower), it.csr(upper), it.room(10)
    terms = [arg for scalar, x in ((alpha, a), (beta, b)) for arg in (num(k, scalar), it.plain, x.count, x.values, x.major, x.minor)]
    space = scratch(it("csrgeam2_bufferSizeExt", N, N, *terms, it.plain, *result, P))
    assert do.cusparseXcsrgeam2Nnz(it.handle, N, N, it.plain, 7, a.major, a.minor, it.plain, 7, b.major, b.minor, it.plain, result[1], I, space) == 10
    it("csrgeam2", N, N, *terms, it.plain, *result, space)
    close("csrgeam2", expanded(*result), blend(alpha, lower, beta, upper))


def blocks(it):
    k, (alpha, beta), rows = it.kind, factors(it.kind), banded(it.kind, 1, 0)
    a, given = it.csr(rows)
    values, offsets, columns = Array(k, 12), Array("i32", 3), Array("i32", 3)
    assert do.cusparseXcsr2bsrNnz(it.handle, 0, N, N, it.plain, a.major, a.minor, 2, it.plain, offsets, I) == 3
    stored = (it.plain, values, offsets, columns)
    it("csr2bsr", 0, N, N, *given, 2, *stored)
    holds("csr2bsr", values, [rows[2 * i + u][2 * j + v] for i, j in ((0, 0), (1, 0), (1, 1)) for u in (0, 1) for v in (0, 1)])
    b, c = matrix(k, N, 3), matrix(k, N, 3)
    it("bsrmm", 0, 0, 0, 2, 3, 2, 3, num(k, alpha), *stored, 2, b, b.ld, num(k, beta), c, c.ld)
    holds("bsrmm", c, blend(alpha, times(rows, last_seen(b)), beta, last_seen(c)))
    back = it.room(12)
    it("bsr2csr", 0, 2, 2, *stored, 2, it.plain, *back)
    close("bsr2csr", expanded(*back), rows)


def tridiagonal_systems(it):
    k, rows = it.kind, banded(it.kind, 1, 1, diagonal=16)
    diagonals = [vector(k, N, values=lambda i: rows[i][i + shift] if 0 <= i + shift < N else 0) for shift in (-1, 0, 1)]
    for name in ("gtsv2", "gtsv2_nopivot", "gtsv2StridedBatch"):
        x = [draw(k) for _ in range(N)]
        b = vector(k, N, values=flattened(times(rows, column(x))))
        args = (N, *diagonals, b, 1, N) if name.endswith("Batch") else (N, 1, *diagonals, b, N)
        it(name, *args, scratch(it(f"{name}_bufferSizeExt", *args, P)))
        holds(name, b, x, CLOSE[k])


def incomplete_factorisations(it):
    """Those of a tridiagonal matrix are complete."""
    lower = banded(it.kind, 1, 0, diagonal=2)
    rows = times(lower, turned(2, lower))
    for name in ("csrilu02", "csric02"):
        (a, given), info, place = it.csr(rows), do[f"cusparseCreate{name.capitalize()}Info"](P), ints(7)
        args = (N, a.count, *given, info)
        space = scratch(it(f"{name}_bufferSize", *args, I))
        it(f"{name}_analysis", *args, 1, space)
        it(name, *args, 1, space)
        do[f"cusparseX{name}_zeroPivot"](it.handle, info, place)
        assert on_host("i32", place) == [-1]
        both = expanded(a.values, a.major, a.minor)
        left = [[x if i > j or (i == j and name == "csric02") else int(i == j) for j, x in enumerate(row)] for i, row in enumerate(both)]
        right = turned(2, left) if name == "csric02" else [[x if i <= j else 0 for j, x in enumerate(row)] for i, row in enumerate(both)]
        close(name, times(left, right), rows, CLOSE[it.kind])


def typed(kind):
    for check in (counts_and_sums, blocks, tridiagonal_systems, incomplete_factorisations):
        check(Typed(kind))


family(typed, **{f"typed_{kind}": (kind,) for kind in "SDCZ"})
