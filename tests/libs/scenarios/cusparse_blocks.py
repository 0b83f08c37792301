"""cuSPARSE's older functions for matrices of square blocks."""

from libkit import Array, draw, factors, ints, matrix, np, num, op, scratch, show, show_host, vector

from kit.cuda import I, P
from kit.scenario import do, family, rc, scenario

SIDE, PLACES = 2, ((0, 0), (1, 0), (1, 1), (2, 1), (2, 2))
SIZE = 3 * SIDE


class Blocks:
    """It is lower triangular. Direction 0 lays out each block by rows."""

    def __init__(self, kind, direction, base=0, zero_at=None):
        def value(block, i, j):
            row, column = PLACES[block][0] * SIDE + i, PLACES[block][1] * SIDE + j
            return draw(kind) if column < row else 0 if column > row or row == zero_at else (1, -1, 2)[row % 3]

        self.values = Array(kind, (len(PLACES), SIDE, SIDE), [SIDE * SIDE, *((1, SIDE) if direction else (SIDE, 1))], value)
        offsets, indices = vector("i32", 4, values=[it + base for it in (0, 1, 3, 5)]), vector("i32", 5, values=[it[1] + base for it in PLACES])
        descriptor = do.cusparseCreateMatDescr(P)
        do.cusparseSetMatIndexBase(descriptor, base)
        self.arguments = (descriptor, self.values, offsets, indices, SIDE)

    @property
    def np(self):
        whole = np.zeros((SIZE, SIZE), self.values.np.dtype)
        for (row, column), block in zip(PLACES, self.values.np):
            whole[row * SIDE : (row + 1) * SIDE, column * SIDE : (column + 1) * SIDE] = block
        return whole


def product(kind, direction, base):
    a, x, y, (alpha, beta) = Blocks(kind, direction, base), vector(kind, SIZE), vector(kind, SIZE), factors(kind)
    do[f"cusparse{kind}bsrmv"](do.cusparseCreate(P), direction, 0, 3, 3, len(PLACES), num(kind, alpha), *a.arguments, x, num(kind, beta), y)
    show("y", y, lambda: alpha * a.np @ x.np + beta * y.np)


def solver(handle, kind, name, a, shape):
    """It gives the solver's state, and the arguments that end a call of it."""
    info = do[f"cusparseCreate{name.capitalize()}Info"](P)
    buffer = scratch(do[f"cusparse{kind}{name}_bufferSize"](handle, *shape, *a.arguments, info, I))
    do[f"cusparse{kind}{name}_analysis"](handle, *shape, *a.arguments, info, 1, buffer)
    return info, (1, buffer)


def solve(kind, direction, operation, columns=None, zero_at=None):
    handle, a, alpha, position = do.cusparseCreate(P), Blocks(kind, direction, zero_at=zero_at), factors(kind)[0], ints(77)
    name, shape = ("bsrsm2", (direction, operation, 0, 3, columns, len(PLACES))) if columns else ("bsrsv2", (direction, operation, 3, len(PLACES)))
    b, x = (matrix(kind, SIZE, columns) if columns else vector(kind, SIZE) for _ in range(2))
    info, end = solver(handle, kind, name, a, shape)
    do[f"cusparse{kind}{name}_solve"](handle, *shape, num(kind, alpha), *a.arguments, info, *((b, b.ld, x, x.ld) if columns else (b, x)), *end)
    rc[f"cusparseX{name}_zeroPivot"](handle, info, position)
    show_host("position", "i32", position)
    if zero_at is None:
        show("x", x, lambda: np.linalg.solve(op(operation, a.np), alpha * b.np), 1e-3)
    do[f"cusparseDestroy{name.capitalize()}Info"](info)


for number, kind in enumerate("SDCZ"):
    scenario(lambda kind=kind, number=number: product(kind, number % 2, number // 2), name=f"product_{kind}")
    family(solve, **{f"solve_{kind}": (kind, number % 2, number // 2), f"solve_columns_{kind}": (kind, number // 2, number % 2, 3)})
family(solve, zero_pivot=("S", 0, 0, None, 3), zero_pivot_with_columns=("S", 0, 0, 2, 3))
