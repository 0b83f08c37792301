"""Boosted trees on the GPU must predict as those grown on the CPU."""

import lightgbm
import numpy as np

random = np.random.default_rng(0)
x = random.integers(0, 16, (400, 5)).astype(np.float32)
y = x[:, 0] * (x[:, 1] > 7) + x[:, 2] / 4 + random.normal(0, 0.1, len(x))
options = {"objective": "regression", "num_leaves": 6, "learning_rate": 0.5, "verbose": -1}
predictions = [lightgbm.train({**options, "device_type": device}, lightgbm.Dataset(x, y), 6).predict(x) for device in ("cuda", "cpu")]
np.testing.assert_allclose(*predictions, atol=1e-3)
assert np.mean((predictions[0] - y) ** 2) < np.var(y) / 10
print("right")
