"""A module as PTX, the usual SourceModule, and GPU arrays."""

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import compiler, driver, gpuarray

SOURCE = "__constant__ int factor = 2; __global__ void f(int* a) { a[threadIdx.x] = factor * threadIdx.x; }"

for module in driver.module_from_buffer(compiler.compile(SOURCE, target="ptx")), compiler.SourceModule(SOURCE):
    a = np.zeros(256, np.int32)
    module.get_function("f")(driver.Out(a), block=(256, 1, 1))
    np.testing.assert_equal(a, 2 * np.arange(256))

values = np.random.default_rng(1).random(1000, np.float32)
on_gpu = gpuarray.to_gpu(values)
np.testing.assert_allclose((2 * on_gpu + 1).get(), 2 * values + 1)
np.testing.assert_allclose(gpuarray.sum(on_gpu).get(), values.sum(), rtol=1e-5)
print("right")
