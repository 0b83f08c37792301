"""A tiled product in shared memory, atomics, double-precision functions and a ufunc."""

import math

import numpy as np
from numba import cuda, float32, vectorize

TILE = 8


@cuda.jit
def multiply(a, b, c):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    (i, j), x, y = cuda.grid(2), cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        left[x, y], right[x, y] = a[i, start + y], b[start + x, j]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[x, k] * right[k, y]
        cuda.syncthreads()
    c[i, j] = total


@cuda.jit
def histogram(values, counts):
    cuda.atomic.add(counts, int(values[cuda.grid(1)] * counts.size), 1)


@vectorize(["float64(float64)"], target="cuda")
def bell(x):
    return math.exp(-x * x)


a, b = np.random.default_rng(1).random((2, 32, 32), np.float32)
c, counts = np.zeros_like(a), np.zeros(8, np.int32)
multiply[(4, 4), (TILE, TILE)](a, b, c)
np.testing.assert_allclose(c, a @ b, rtol=1e-5)
histogram[8, 128](a.ravel(), counts)
np.testing.assert_equal(counts, np.bincount((a.ravel() * 8).astype(int)))
x = np.linspace(-3, 3, 100)
np.testing.assert_allclose(bell(x), np.exp(-x * x), rtol=1e-14)
print("right")
