"""Programs of the frameworks, for a machine with an NVIDIA GPU: clients.py NAME [NUMBER]. Each prints its result."""

import hashlib
import os
import resource
import statistics
import sys
import time


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def training():
    """A 784-1024-1024-10 network with batch 128, and a function that trains it for one step."""
    import torch

    torch.manual_seed(0)
    nn = torch.nn
    model = nn.Sequential(nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 10)).cuda()
    x, y = torch.randn(128, 784).cuda(), torch.randint(10, (128,)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step():
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()

    return torch, model, step


def mlp(steps=2):
    _, model, step = training()
    for _ in range(steps):
        step()
    return digest(*(weights.detach().cpu().numpy() for weights in model.parameters()))


def mlp_kernels():
    """As counted by torch.profiler."""
    torch, _, step = training()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step()
        step()
        torch.cuda.synchronize()
    on_device = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return sum(not event.name.startswith(("Memcpy", "Memset", "Optimizer.")) for event in on_device)


def mlp_seconds():
    """For each line of input, prints the median time of 100 steps. They run on one thread and core, which is steadier."""
    torch, _, step = training()
    torch.autograd.set_multithreading_enabled(False)
    step()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for _ in sys.stdin:
        times = []
        for _ in range(100):
            start = time.perf_counter()
            step()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        print(statistics.median(times), flush=True)


def torch_graph():
    import torch

    x, graph = torch.arange(4096.0).cuda(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.mul_(1.5).sin_()
    for _ in range(3):
        graph.replay()
    return digest(x.cpu().numpy())


def cupy():
    import cupy as cp

    x = cp.sin(cp.arange(256 * 256, dtype=cp.float32)).reshape(256, 256)
    return digest(*(result.get() for result in (x.sum(axis=0), cp.sort(x), x @ x, cp.fft.fft(x))))


def triton():
    global tl
    import torch
    import triton.language as tl
    from triton import jit

    @jit
    def softmax(source, target, WIDTH: tl.constexpr):
        places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
        row = tl.exp(tl.load(source + places))
        tl.store(target + places, row / tl.sum(row, axis=0))

    x = torch.arange(64 * 256.0).cuda().sin()
    y = torch.empty_like(x)
    softmax[(64,)](x, y, 256)
    return digest(y.cpu().numpy())


def jax():
    os.environ.update(XLA_PYTHON_CLIENT_ALLOCATOR="platform", XLA_FLAGS="--xla_gpu_autotune_level=0")
    import numpy
    from jax import grad, jit
    from jax import numpy as jnp

    x = jnp.sin(jnp.arange(128 * 128.0)).reshape(128, 128)
    step = jit(lambda w: w - 0.01 * grad(lambda w: jnp.tanh(jnp.tanh(x @ w) @ w).sum())(w))
    return digest(numpy.asarray(step(step(step(x)))))


def peak_memory(size, launches):
    """The most bytes of host memory in use, over that many launches on a buffer of that size."""
    import cupy as cp

    buffer = cp.zeros(size, dtype=cp.uint8)
    touch = cp.RawKernel('extern "C" __global__ void touch(char *p) { p[0] += 1; }', "touch")
    for _ in range(launches):
        touch((1,), (1,), (buffer,))
    cp.cuda.Device().synchronize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*map(int, sys.argv[2:])))
