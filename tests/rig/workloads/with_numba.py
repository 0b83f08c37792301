"""A tiled matrix product, a histogram with atomics and the Mandelbrot set, as numba-cuda's kernels."""

import numpy as np
from timing import report

# numba-cuda 0.30 still imports this name, which NumPy has dropped.
np.row_stack = np.vstack
from numba import cuda, float32  # noqa: E402

TILE, SIZE = 16, 4096
RANDOM = np.random.default_rng(1)
A, B = RANDOM.integers(0, 8, (2, SIZE, SIZE)).astype(np.float32)


@cuda.jit
def multiply(a, b, product):
    tile_a, tile_b = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y, total = cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for start in range(0, a.shape[1], TILE):
        tile_a[y, x], tile_b[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[y, k] * tile_b[k, x]
        cuda.syncthreads()
    product[row, column] = total


@cuda.jit
def escape(counts):
    x, y = cuda.grid(2)
    c, z, count = complex(3 * x / SIZE - 2, 3 * y / SIZE - 1.5), 0j, 0
    while count < 2000 and z.real * z.real + z.imag * z.imag < 4:
        z, count = z * z + c, count + 1
    counts[y, x] = count


@cuda.jit
def histogram(values, bins):
    x, y = cuda.grid(2)
    cuda.atomic.add(bins, int(values[y, x]) % bins.size, 1)


def work(share):
    shape = (SIZE // TILE, SIZE // TILE), (TILE, TILE)
    a, b, bins = cuda.to_device(A), cuda.to_device(B), cuda.to_device(np.zeros(1021, np.int32))
    product, counts = cuda.device_array_like(A), cuda.device_array((SIZE, SIZE), np.int32)
    for _ in range(int(59 * share) + 1):
        multiply[shape](a, b, product)
        histogram[shape](product, bins)
        escape[shape](counts)
    row = product[5].copy_to_host()
    np.testing.assert_array_equal(row, A[5] @ B)
    return row.sum(dtype=np.float64), bins.copy_to_host() @ np.arange(1021), counts[SIZE // 3].copy_to_host().sum()


report(work)
