"""Graphs of several operations in cuDNN's backend. The sizes and layouts are ones that NVIDIA's engines accept."""

import itertools
import math

from libkit import Array, area, draw, longs, np, num, packed, scratch, show

from kit.cuda import P
from kit.memory import u64s, words
from kit.scenario import do, raw, scenario

base = area("cudnn")
backend, unfinished = base.backend, base.unfinished
HANDLE, DATA_TYPE, BOOLEAN, INT64, FLOAT, POINTER, MODE, HEURISTIC, POINTWISE, DESCRIPTOR, OPERATOR, NORM, PHASE = 0, 1, 2, 3, 4, 6, 7, 8, 14, 15, 18, 27, 28
DATA = {**base.DATA, "i32": 4, "bool": 11}


def channels_last(shape):
    last = packed([shape[0], *shape[2:], shape[1]])
    return [last[0], 1, *last[1:-1]]


class Graph:
    def __init__(self):
        self.handle, self.ids, self.data, self.operations = base.create(), itertools.count(1), {}, []

    def describe(self, kind, shape, strides, address=None, *more):
        number = next(self.ids)
        if address:
            self.data[number] = address
        return backend(17, (901, DATA_TYPE, DATA[kind]), (902, INT64, *shape), (903, INT64, *strides), (906, INT64, number), (900, INT64, 16), *more)

    def array(self, kind, shape, strides=None, values=None):
        array = Array(kind, shape, strides, values)
        array.d = self.describe(kind, shape, array.strides, array)
        return array

    def virtual(self, shape, strides=None, kind="S"):
        return self.describe(kind, shape, strides or packed(shape), None, (907, BOOLEAN, 1))

    def number(self, value, rank):
        return self.describe("S", [1] * rank, [1] * rank, num("S", value), (908, BOOLEAN, 1))

    def add(self, kind, descriptors, *more):
        self.operations.append(backend(kind, *((number, DESCRIPTOR, it) for number, it in descriptors.items()), *more))

    def pointwise(self, mode, out, x, b=None, condition=None, settings=()):
        it = backend(0, (0, POINTWISE, mode), (1, DATA_TYPE, 0), *settings)
        operands = {751: x, 757: b, 756: out} if 200 <= mode < 300 else {751: x, 752: b, 758: condition, 753: out}
        self.add(13, {750: it, **{number: operand for number, operand in operands.items() if operand}})
        return out

    def product(self, out, a, b):
        self.add(19, {1520: a, 1521: b, 1522: out, 1523: backend(18, (1500, DATA_TYPE, 0))})
        return out

    def run(self):
        graph = backend(15, (801, DESCRIPTOR, *self.operations), (800, HANDLE, self.handle))
        for heuristic in (0, 2):
            advice = unfinished(4, (201, DESCRIPTOR, graph), (200, HEURISTIC, heuristic))
            count = 0 if raw.cudnnBackendFinalize(advice) else min(do.cudnnBackendGetAttribute(advice, 202, DESCRIPTOR, 0, P, 0), 16)
            configs = [unfinished(3) for _ in range(count)]
            for config in configs[: count and do.cudnnBackendGetAttribute(advice, 202, DESCRIPTOR, count, P, u64s(*configs))]:
                plan, size = unfinished(5, (401, DESCRIPTOR, config), (400, HANDLE, self.handle)), longs(-1)
                if raw.cudnnBackendFinalize(plan) == 0:
                    do.cudnnBackendGetAttribute(plan, 402, INT64, 1, P, size)
                    space = scratch(words(size, 1, "Q")[0])
                    data = backend(16, (1001, POINTER, *self.data.values()), (1000, INT64, *self.data), (1003, POINTER, space))
                    return do.cudnnBackendExecute(self.handle, plan, data)
        raise AssertionError("no engine takes the graph")


@scenario
def convolution_bias_relu():
    g, shape = Graph(), (1, 8, 3, 3)
    x, w, y, bias = (g.array("H", it, channels_last(it)) for it in (shape, (8, 8, 3, 3), shape, (1, 8, 1, 1)))
    geometry = backend(1, (100, DATA_TYPE, 0), (101, MODE, 1), (106, INT64, 2), *((number, INT64, 1, 1) for number in (102, 103, 104, 105)))
    sums, biased = (g.virtual(shape, channels_last(shape)) for _ in range(2))
    g.add(10, {704: x.d, 703: w.d, 705: sums, 702: geometry}, (700, FLOAT, 1), (701, FLOAT, 0))
    g.pointwise(100, y.d, g.pointwise(0, biased, sums, bias.d))
    g.run()
    show("y", y)


def quarters(*_):
    return draw("S") / 4


def after_a_product(modes, operands=1, positive=False, settings=()):
    """Each mode is applied to a product, or to a product and an array."""
    for mode in modes:
        g, shape = Graph(), (1, 8, 8)
        a = g.array("H", shape, values=lambda *_: draw("u8") / 4 + 0.25 if positive else draw("S") / 4 + 0.125)
        unit, y = g.array("H", shape, [64, 1, 8], lambda _, i, j: int(i == j)), g.array("S", shape)
        other = g.array("S", shape, values=lambda *_: draw("S") / 2 + 0.125).d if operands == 2 else None
        x = g.product(g.virtual(shape), a.d, unit.d)
        if settings:
            # NVIDIA's engine for a product and a ReLU alone ignores them.
            x = g.pointwise(10, g.virtual(shape), x)
            x = g.pointwise(9, g.virtual(shape), x, g.array("S", shape, values=0.5).d)
        if 300 <= mode < 400:
            g.pointwise(601, y.d, x, g.array("S", shape).d, g.pointwise(mode, g.virtual(shape, kind="bool"), x, other))
        else:
            g.pointwise(mode, y.d, *((other, x) if 200 <= mode < 300 else (x, other)), settings=settings)
        g.run()
        show(f"mode {mode}", y, tolerance=3e-3)


base.cases(
    after_a_product,
    arithmetic=dict(modes=(0, 1, 2, 3, 5, 6, 7, 9), operands=2),
    powers=dict(modes=(8,), operands=2, positive=True),
    functions=dict(modes=(10, 11, 12, 13, 14, 16, 18, 19, 20, 21, 22)),
    functions_of_positives=dict(modes=(4, 15, 17), positive=True),
    activations=dict(modes=range(100, 108)),
    slopes=dict(modes=range(200, 208), operands=2),
    comparisons=dict(modes=range(300, 306), operands=2),
    leaky_relu=dict(modes=(100,), settings=[(5, FLOAT, 0.25)]),
    clipped_relu=dict(modes=(100,), settings=[(3, FLOAT, -0.25), (4, FLOAT, 0.5)]),
    activations_with_settings=dict(modes=(103, 105, 106), settings=[(6, FLOAT, 2), (7, FLOAT, 2), (8, FLOAT, 2)]),
)


@scenario
def sums_of_a_batched_product():
    g = Graph()
    a, b, sums = g.array("H", (2, 8, 16)), g.array("H", (2, 16, 8), [128, 1, 16]), g.array("S", (2, 8, 1), values=0)
    g.add(22, {1610: g.product(g.virtual((2, 8, 8)), a.d, b.d), 1611: sums.d, 1612: backend(21, (1600, OPERATOR, 0), (1601, DATA_TYPE, 0))})
    g.run()
    show("sums", sums, lambda: (a.np @ b.np).sum(2, keepdims=True))


def normalisation(mode, shape, weights, kept):
    forward, backward, has_mean = Graph(), Graph(), mode != 4
    x, y = (forward.array("H", shape, channels_last(shape)) for _ in range(2))
    scale, bias, mean, inverse = (forward.array("S", it, channels_last(it)) for it in (weights, weights, kept, kept))
    operands = {2002: x.d, 2005: scale.d, 2006: bias.d, 2007: forward.number(0.125, 4), 2004: inverse.d, 2013: y.d}
    forward.add(29, operands | ({2003: mean.d} if has_mean else {}), (2000, NORM, mode), (2001, PHASE, 1))
    forward.run()
    for label, array, tolerance in (("y", y, 2e-2), ("mean", mean, 1e-3), ("inverse deviation", inverse, 1e-3)):
        show(label, array, tolerance=tolerance)

    dy, dx = (backward.array("H", shape, channels_last(shape)) for _ in range(2))
    dscale, dbias = (backward.array("S", weights, channels_last(weights)) for _ in range(2))
    known = {2101: x, 2103: inverse, 2105: scale} | ({2102: mean} if has_mean else {})
    operands = {number: backward.describe(it.kind, it.shape, it.strides, it) for number, it in known.items()}
    backward.add(30, operands | {2104: dy.d, 2109: dx.d, 2107: dscale.d, 2108: dbias.d}, (2100, NORM, mode))
    backward.run()
    for label, array in (("dx", dx), ("dscale", dscale), ("dbias", dbias)):
        show(label, array, tolerance=2e-2)


base.cases(
    normalisation,
    layer_norm=dict(mode=0, shape=(4, 32, 1, 1), weights=(1, 32, 1, 1), kept=(4, 1, 1, 1)),
    rms_norm=dict(mode=4, shape=(4, 32, 1, 1), weights=(1, 32, 1, 1), kept=(4, 1, 1, 1)),
    instance_norm=dict(mode=1, shape=(2, 8, 2, 4), weights=(1, 8, 1, 1), kept=(2, 8, 1, 1)),
    batch_norm=dict(mode=2, shape=(2, 8, 2, 4), weights=(1, 8, 1, 1), kept=(1, 8, 1, 1)),
)


def softmax_of(q, k, v):
    scores = np.exp(q.np @ k.np.swapaxes(2, 3) / math.sqrt(8))
    return scores / scores.sum(3, keepdims=True) @ v.np


@scenario
def attention():
    g = Graph()
    q, k, v, out = (g.array("H", (1, 2, rows, 8), values=quarters) for rows in (4, 6, 6, 4))
    statistics = g.array("S", (1, 2, 4, 1))
    g.add(41, {2800: q.d, 2801: k.d, 2802: v.d, 2803: out.d, 2804: statistics.d, 2805: g.number(1 / math.sqrt(8), 4)})
    g.run()
    show("output", out, lambda: softmax_of(q, k, v), 5e-3)
    show("statistics", statistics, tolerance=2e-3)
