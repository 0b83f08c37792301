"""Fields, a reduction with atomics, a stencil, a sparse grid and automatic differentiation."""

import numpy as np
import taichi as ti

ti.init(arch=ti.cuda, enable_fallback=False, offline_cache=False)
N = 32
image, blurred = ti.field(ti.f32, (N, N), needs_grad=True), ti.field(ti.f32, (N, N))
energy = ti.field(ti.f32, (), needs_grad=True)
sparse = ti.field(ti.i32)
ti.root.pointer(ti.i, 8).dense(ti.i, 8).place(sparse)


@ti.kernel
def blur():
    for i, j in ti.ndrange((1, N - 1), (1, N - 1)):
        blurred[i, j] = (image[i - 1, j] + image[i + 1, j] + image[i, j - 1] + image[i, j + 1]) / 4


@ti.kernel
def measure():
    for i, j in image:
        energy[None] += ti.sin(image[i, j])


@ti.kernel
def count_active() -> ti.i32:
    count = 0
    for _ in sparse:
        count += 1
    return count


x = np.random.default_rng(1).random((N, N), np.float32)
image.from_numpy(x)
blur()
np.testing.assert_allclose(blurred.to_numpy()[1:-1, 1:-1], (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) / 4, rtol=1e-6)
with ti.ad.Tape(energy):
    measure()
np.testing.assert_allclose(energy[None], np.sin(x).sum(), rtol=1e-4)
np.testing.assert_allclose(image.grad.to_numpy(), np.cos(x), atol=1e-5)
sparse[3], sparse[50] = 1, 2
assert count_active() == 16
print("right")
