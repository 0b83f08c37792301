"""A template compiled to PTX, on device and pinned memory, launched directly and from a graph."""

import numpy as np
from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program, ProgramOptions, launch

SOURCE = "template <class T> __global__ void axpy(T a, const T* x, T* y) { y[threadIdx.x] += a * x[threadIdx.x]; }"
N = 256

device = Device()
device.set_current()
stream = device.create_stream()
code = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin", name_expressions=["axpy<float>"])
kernel, shape = code.get_kernel("axpy<float>"), LaunchConfig(grid=1, block=N)

x, y = (LegacyPinnedMemoryResource().allocate(4 * N) for _ in range(2))
np.from_dlpack(x).view(np.float32)[:] = np.arange(N)
np.from_dlpack(y).view(np.float32)[:] = 1
on_device = device.allocate(4 * N, stream=stream)
on_device.copy_from(x, stream=stream)
launch(stream, shape, kernel, np.float32(2), on_device, y)

builder = device.create_graph_builder().begin_building()
launch(builder, shape, kernel, np.float32(3), on_device, y)
graph = builder.end_building().complete()
graph.launch(stream)
stream.sync()
np.testing.assert_equal(np.from_dlpack(y).view(np.float32), 5 * np.arange(N) + 1)
print("right")
