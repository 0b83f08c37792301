"""Gradient descent on a small network, a sort and a scan, on the GPU and on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np


def loss(weights, x, labels):
    logits = jnp.tanh(x @ weights[0]) @ weights[1]
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()


@jax.jit
def job(x, labels):
    keys = jax.random.split(jax.random.key(0))
    weights = [jax.random.normal(key, shape) / 4 for key, shape in zip(keys, ((16, 32), (32, 4)))]

    def step(weights, _):
        value, gradients = jax.value_and_grad(loss)(weights, x, labels)
        return [it - gradient / 2 for it, gradient in zip(weights, gradients)], value

    weights, losses = jax.lax.scan(step, weights, length=5)
    return losses, *weights, jnp.cumsum(jnp.sort(x[:, 0]))


random = np.random.default_rng(0)
inputs = random.normal(size=(64, 16)).astype(np.float32), random.integers(0, 4, 64)
got, want = (job(*jax.device_put(inputs, jax.devices(kind)[0])) for kind in ("cuda", "cpu"))
assert got[0].device.platform == "gpu" and got[0][-1] < got[0][0]
for one, other in zip(got, want):
    np.testing.assert_allclose(one, other, atol=2e-3)  # Products may be in TF32.
print("right")
