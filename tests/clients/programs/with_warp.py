"""A kernel and its gradient, a tile reduction, the built-in sort and scan, and a graph."""

import numpy as np
import warp as wp

N = 256


@wp.kernel
def square(x: wp.array(dtype=float), total: wp.array(dtype=float)):
    wp.atomic_add(total, 0, x[wp.tid()] * x[wp.tid()])


@wp.kernel
def row_sums(x: wp.array2d(dtype=float), sums: wp.array(dtype=float)):
    row = wp.tid()
    wp.tile_store(sums, wp.tile_sum(wp.tile_load(x[row], shape=64)), offset=row)


wp.set_device("cuda:0")
values = np.random.default_rng(1).random(N, np.float32)
x, total = wp.array(values, requires_grad=True), wp.zeros(1, requires_grad=True)
with wp.Tape() as tape:
    wp.launch(square, N, [x, total])
tape.backward(total)
np.testing.assert_allclose(total.numpy(), (values**2).sum(), rtol=1e-5)
np.testing.assert_allclose(x.grad.numpy(), 2 * values)

sums = wp.zeros(4)
wp.launch_tiled(row_sums, dim=4, inputs=[x.reshape((4, 64)), sums], block_dim=64)
np.testing.assert_allclose(sums.numpy(), values.reshape(4, 64).sum(1), rtol=1e-5)

keys, order = wp.array(np.tile(values, 2)), wp.array(np.arange(2 * N, dtype=np.int32))
wp.utils.radix_sort_pairs(keys, order, N)
np.testing.assert_equal(order.numpy()[:N], values.argsort())
running = wp.zeros(N, dtype=int)
wp.utils.array_scan(order[:N], running)
np.testing.assert_equal(running.numpy(), values.argsort().cumsum())

total.zero_()
with wp.ScopedCapture() as capture:
    wp.launch(square, N, [x, total])
for _ in range(3):
    wp.capture_launch(capture.graph)
np.testing.assert_allclose(total.numpy(), 3 * (values**2).sum(), rtol=1e-5)
print("right")
