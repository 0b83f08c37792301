"""Array operations against NumPy's: kernels compiled at run time, and the CUB and Thrust kernels that are built in."""

import cupy
import numpy as np

OPERATIONS = [
    lambda xp, a: a * 2 + 1,
    lambda xp, a: xp.exp(xp.sin(a.astype("d"))),
    lambda xp, a: a.astype("e") * a.astype("e"),
    lambda xp, a: abs(a + 1j * a[::-1]),
    lambda xp, a: a.sum(),
    lambda xp, a: a.reshape(20, 50).max(axis=1),
    lambda xp, a: a.reshape(20, 50).T.std(axis=0),
    lambda xp, a: a.argmin(),
    lambda xp, a: a.cumsum(),
    lambda xp, a: xp.sort(a),
    lambda xp, a: a[a > 0.5],
    lambda xp, a: xp.bincount((a * 10).astype("i")),
]

values = np.random.default_rng(1).random(1000, np.float32)
for operation in OPERATIONS:
    np.testing.assert_allclose(operation(cupy, cupy.asarray(values)).get(), operation(np, values), rtol=1e-5)

doubled = cupy.zeros(256, "i")
cupy.RawKernel('extern "C" __global__ void f(int* a) { a[threadIdx.x] = 2 * threadIdx.x; }', "f")((1,), (256,), (doubled,))
np.testing.assert_equal(doubled.get(), 2 * np.arange(256))
print("right")
