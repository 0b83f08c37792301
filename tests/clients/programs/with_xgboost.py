"""Boosted trees on the GPU must predict as those grown on the CPU."""

import json

import numpy as np
import xgboost

random = np.random.default_rng(0)
x = random.integers(0, 16, (400, 5)).astype(np.float32)
y = x[:, 0] * (x[:, 1] > 7) + x[:, 2] / 4 + random.normal(0, 0.1, len(x))
predictions = []
for device in ("cuda", "cpu"):
    data = xgboost.DMatrix(x, y)
    model = xgboost.train({"device": device, "max_depth": 3, "eta": 0.5}, data, 6)
    assert json.loads(model.save_config())["learner"]["generic_param"]["device"].startswith(device)
    predictions.append(model.predict(data))
np.testing.assert_allclose(*predictions, atol=1e-3)
assert np.mean((predictions[0] - y) ** 2) < np.var(y) / 10
print("right")
