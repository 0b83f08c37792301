"""Scatter-adds in both arms of a condition, a loop, a switch and gradients."""

import drjit as dr
import numpy as np
from drjit.cuda.ad import Float, UInt32

N = 1000
numbers = np.arange(N, dtype=np.uint32)


@dr.syntax
def tally(x):
    sums = dr.zeros(UInt32, 2)
    if x % 3 == 0:
        dr.scatter_add(sums, 1, 0)
    else:
        dr.scatter_add(sums, x, 1)
    return sums


@dr.syntax
def collatz(x):
    steps = UInt32(0)
    while x != 1:
        x = dr.select(x & 1 == 0, x // 2, 3 * x + 1)
        steps += 1
    return steps


def steps_on_host(x):
    return 0 if x == 1 else 1 + steps_on_host(3 * x + 1 if x % 2 else x // 2)


x = UInt32(numbers)
np.testing.assert_array_equal(tally(x).numpy(), [(numbers % 3 == 0).sum(), numbers[numbers % 3 != 0].sum()])
np.testing.assert_array_equal(collatz(x + 1).numpy(), [steps_on_host(start + 1) for start in range(N)])
chosen = dr.switch(x % 2, [lambda it: it + 7, lambda it: it * it], x)
np.testing.assert_array_equal(chosen.numpy(), np.where(numbers % 2, numbers * numbers, numbers + 7))

angle = dr.linspace(Float, 0, 3, N)
dr.enable_grad(angle)
dr.backward(dr.sum(dr.sin(angle) * angle))
on_host = np.linspace(0, 3, N)
np.testing.assert_allclose(dr.grad(angle).numpy(), np.cos(on_host) * on_host + np.sin(on_host), atol=1e-5)
print("right")
