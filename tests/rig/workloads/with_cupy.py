"""Heat spreading over a plate, k-means, and many operations on small arrays, in plain CuPy."""

import cupy as cp
import numpy as np
from timing import report

RANDOM = np.random.default_rng(1)
PLATE = RANDOM.random((4096, 4096), np.float32)
POINTS = RANDOM.integers(0, 100, (1 << 20, 8)).astype(np.float32)


def spread(xp, plate, steps):
    plate = xp.array(plate)
    for _ in range(steps):
        plate[1:-1, 1:-1] = 0.25 * (plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:])
    return xp.sqrt(plate).sum(dtype=xp.float64)


def cluster(xp, points, steps):
    points = xp.array(points)
    centres = points[:16].copy()
    for _ in range(steps):
        nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        members = nearest[:, None] == xp.arange(16)
        sums = (members[:, :, None] * points[:, None]).sum(axis=0, dtype=xp.float64)
        centres = xp.floor(sums / members.sum(axis=0)[:, None]).astype(xp.float32)
    return centres.sum()


def hash_small(xp, steps):
    state = xp.arange(1000, dtype=xp.uint32)
    for _ in range(steps):
        state = (state ^ state >> 13) * 1664525 + 1013904223
    return state.max()


def check(xp):
    return [float(result) for result in (spread(xp, PLATE[:64, :64], 5), cluster(xp, POINTS[:999], 2), hash_small(xp, 9))]


def work(share):
    return spread(cp, PLATE, int(1500 * share)).get(), cluster(cp, POINTS, int(19 * share) + 1).get(), hash_small(cp, int(5000 * share)).get()


np.testing.assert_allclose(check(cp), check(np), rtol=1e-6)
report(work)
