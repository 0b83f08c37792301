"""The ray-tracing instruction in code that clang built, against exact arithmetic. None of our compiler is involved."""

import random
import struct
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from kit import hip
from kit.cases import case, equal

COUNT, NONE = 512, 0xFFFFFFFF
Vector = list[Fraction]


def point(generator: random.Random) -> Vector:
    return [Fraction(generator.randint(-64, 64), 16) for _ in range(3)]


def direction(generator: random.Random) -> Vector:
    """Its reciprocals are exact too."""
    return [generator.choice([-1, 1]) * Fraction(2) ** generator.randint(-2, 2) for _ in range(3)]


def run(node_type: int, queries: list[tuple[Vector, int, Vector, bytes]], result_format: str) -> Iterator[tuple[float, ...]]:
    """A query is an origin, an extent, a direction and a node's bytes."""
    data = b"".join(struct.pack("<4f3f4x3f4xI12x128s", *o, extent, *d, *(1 / part for part in d), node_type, node) for o, extent, d, node in queries)
    module = hip.Module(hip.compile_c(Path(__file__).with_name("node.cl"), "-O2"))
    return struct.iter_unpack(result_format, module.run("test", len(queries), data, 16 * len(queries)))


@case
def boxes_come_nearest_first(folder: Path) -> None:
    generator, queries, entries = random.Random(1), [], []
    for _ in range(COUNT):
        o, extent, d = point(generator), generator.randint(1, 8), direction(generator)
        boxes = [[sorted(pair) for pair in zip(point(generator), point(generator))] for _ in range(4)]
        queries.append((o, extent, d, struct.pack("<4I24f", *range(4), *(pair[end] for box in boxes for end in (0, 1) for pair in box))))
        spans = [[sorted((side - o[axis]) / d[axis] for side in box[axis]) for axis in range(3)] for box in boxes]
        spans = [(max(0, *(near for near, _ in span)), min(extent, *(far for _, far in span))) for span in spans]
        entries.append({child: near for child, (near, far) in enumerate(spans) if near <= far})
    assert sum(len(met) > 1 for met in entries) > 20
    for got, met in zip(run(5, queries, "<4I"), entries):
        equal(set(got) - {NONE}, set(met))
        equal([met[child] for child in got[: len(met)]], sorted(met.values()))


def determinant(a: Vector, b: Vector, c: Vector) -> Fraction:
    return sum(a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3]) for i in range(3))


@case
def triangles_give_the_fractions_of_cramers_rule(folder: Path) -> None:
    generator, queries, wanted = random.Random(2), [], []
    for _ in range(4 * COUNT):
        o, d, (a, b, c) = point(generator), direction(generator), (point(generator) for _ in range(3))
        queries.append((o, 100, d, struct.pack("<9f24xI", *a, *b, *c, 9)))
        first, second, start = ([p - q for p, q in zip(end, a)] for end in (b, c, o))
        divisor = determinant(d, second, first)
        t, u, v = determinant(start, first, second), determinant(d, second, start), determinant(d, start, first)
        is_hit = divisor != 0 and min(t / divisor, u / divisor, v / divisor, 1 - (u + v) / divisor) >= 0
        wanted.append((t, divisor, u, v) if is_hit else (float("inf"), 1))
    assert sum(len(one) == 4 for one in wanted) > 40
    for got, one in zip(run(0, queries, "<4f"), wanted):
        equal(got[: len(one)], one)
