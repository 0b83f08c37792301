"""Streams, events and graphs for scenarios."""

from __future__ import annotations

import contextlib
import ctypes as C
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .code import Size, kernel, launch, params, xyz
from .cuda import I, P
from .memory import dev, host, u64s, words
from .scenario import KEEP, do, see
from .structures import NOT_READY, HostFunction, KernelNode


def stream(flags: int = 0) -> int:
    return do.cuStreamCreate(P, flags)


def event(flags: int = 0) -> int:
    return do.cuEventCreate(P, flags)


def callback(function: Callable[..., object], kind: Any = HostFunction) -> int:
    KEEP.append(kind(function))
    return C.cast(KEEP[-1], C.c_void_p).value or 0


def warm(source: str, *values: Any) -> int:
    """A kernel that has run once: the first launch may load code, which can wait for a held stream."""
    function = kernel(source)
    launch(function, *(values or (dev(4), 0)))
    do.cuCtxSynchronize()
    return function


@contextlib.contextmanager
def held(handle: int) -> Iterator[None]:
    """Keeps a stream busy, with a host function that blocks, until the block ends."""
    gate = threading.Event()
    do.cuLaunchHostFunc(handle, callback(lambda _: gate.wait(40)), 0)
    try:
        yield
    finally:
        gate.set()


def settles(query: Callable[[int], int], handle: int) -> int:
    """The answer of a query once it stops being NOT_READY, or NOT_READY after 15 s."""
    deadline = time.monotonic() + 15
    while (code := query(handle)) == NOT_READY and time.monotonic() < deadline:
        time.sleep(0.005)
    return code


def lingers(query: Callable[[int], int], handle: int) -> int:
    """The answer of a query after a pause in which work that is free to run would finish."""
    query(handle)
    time.sleep(0.3)
    return query(handle)


def graph() -> int:
    return do.cuGraphCreate(P, 0)


def after(*nodes: int) -> tuple[int, int]:
    return (u64s(*nodes) if nodes else 0), len(nodes)


def node_params(function: int, *values: Any, grid: Size = 1, block: Size = 1, shared: int = 0) -> Any:
    return KernelNode(function, xyz(grid), xyz(block), shared, params(*values))


def kernel_node(owner: int, dependencies: Sequence[int], function: int, *values: Any, **shape: Any) -> int:
    return do.cuGraphAddKernelNode(P, owner, *after(*dependencies), node_params(function, *values, **shape))


def chain(function: int, out: int, *digits: int) -> tuple[int, list[int]]:
    """A graph of one kernel node for each digit, in a line. Gives the graph and its nodes."""
    owner = graph()
    nodes: list[int] = []
    for value in digits:
        nodes.append(kernel_node(owner, nodes[-1:], function, out, value))
    return owner, nodes


def listed(call: Callable[..., object], handle: int) -> list[Any]:
    """The handles from a call of the form f(handle, array, &count)."""
    count = u64s(0)
    call(handle, None, count)
    size = min(words(count, 1, "Q")[0], 64)
    items = host(8 * size)
    if size:
        call(handle, items, count)
    return words(items, size, "Q")


def shape(label: str, owner: int) -> None:
    """Records [type, dependencies, dependents] for each node, sorted."""
    see(
        label,
        sorted(
            [do.cuGraphNodeGetType(n, I), len(listed(do.cuGraphNodeGetDependencies, n)), len(listed(do.cuGraphNodeGetDependentNodes, n))]
            for n in listed(do.cuGraphGetNodes, owner)
        ),
    )


def instantiate(owner: int, flags: int = 0) -> int:
    return do.cuGraphInstantiateWithFlags(P, owner, flags)


def capture(handle: int, body: Callable[[], object], mode: int = 0) -> int:
    do.cuStreamBeginCapture(handle, mode)
    body()
    return do.cuStreamEndCapture(handle, P)


def replay(executable: int, times: int = 1) -> None:
    for _ in range(times):
        do.cuGraphLaunch(executable, 0)
    do.cuCtxSynchronize()
