"""Linear algebra in plain Python, for the scenarios that check themselves. A matrix is a list of rows."""

import time

from libkit import COMPLEX, REAL, Array, decode, num, width

from kit.code import TRAP, kernel, launch
from kit.memory import peek
from kit.scenario import do, raw
from kit.streams import callback

CLOSE = {"S": 2e-3, "C": 2e-3, "D": 1e-9, "Z": 1e-9}


def times(a, b):
    return [[sum(x * y for x, y in zip(row, column)) for column in zip(*b)] for row in a]


def blend(alpha, a, beta=0, b=None):
    return [[alpha * x + beta * y for x, y in zip(one, other)] for one, other in zip(a, b or a)]


def turned(operation, a):
    """0 leaves it, 1 transposes it, and 2 conjugates it too."""
    return [[x.conjugate() if operation == 2 else x for x in row] for row in zip(*a)] if operation else a


def column(values):
    return [[x] for x in values]


def identity(n):
    return [[int(i == j) for j in range(n)] for i in range(n)]


def flattened(nested):
    return [x for part in nested for x in flattened(part)] if isinstance(nested, list) else [nested]


def last_seen(array):
    """Its elements as nested lists, as they were when it was made or last checked."""
    values = [array.flat[offset] for offset in array.offsets]
    for size in reversed(array.shape[1:]):
        values = [values[at : at + size] for at in range(0, len(values), size)]
    return values


def now(array):
    array.pull()
    return last_seen(array)


def close(label, got, want, tolerance=0):
    got, want = flattened(got), flattened(want)
    assert len(got) == len(want) and all(abs(x - y) <= tolerance for x, y in zip(got, want)), f"{label}: got {got}, want {want}"


def holds(label, array, want, tolerance=0):
    """The array now has these elements, and what lies between them is unchanged."""
    flat, want = list(array.flat), flattened(want)
    assert len(want) == len(array.offsets), label
    for offset, value in zip(array.offsets, want):
        flat[offset] = value
    close(label, array.pull(), flat, tolerance)


def on_host(kind, address, count=1):
    return decode(kind, peek(address, count * width(kind)))


def of_real(kind):
    """How BLAS names a function from a type to its real one, as in `Scasum`."""
    return REAL[kind] + kind.lower() if kind in COMPLEX else kind


def answer(kind, call, *args):
    """The number that a call leaves in its last argument."""
    cell = num(kind, 77)
    call(*args, cell)
    return on_host(kind, cell)[0]


def indices(values):
    return Array("i32", len(values), values=list(values))


def fault_soon():
    """Queues a kernel that traps, behind a pause in which the caller's next call begins."""
    culprit = kernel(TRAP)
    do.cuLaunchHostFunc(0, callback(lambda _: time.sleep(1)), 0)
    launch(culprit, 0)


def refuses_a_second_end(make, destroy, status):
    """Also once another descriptor has been made, which must outlive the attempt."""
    first = make()
    do[destroy](first)
    assert raw[destroy](first) == status, destroy
    second = make()
    assert raw[destroy](first) == status, destroy
    do[destroy](second)
