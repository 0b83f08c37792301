"""JAX starts its CUDA back end only if one of NVIDIA's device files exists. It runs this as a plug-in before it looks."""

import importlib


def initialize() -> None:
    vars(importlib.import_module("jax._src.hardware_utils"))["has_visible_nvidia_gpu"] = lambda: True
