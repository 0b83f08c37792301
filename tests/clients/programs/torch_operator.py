"""Runs cases of PyTorch's operator database on the GPU and on the CPU: torch_operator.py JOURNAL CASE...

With no arguments it prints the name of every case, which is an operator and a type. One of the operator's sample inputs is
picked by that name.
"""

import json
import random
import sys
import time
import warnings
import zlib
from fnmatch import fnmatch

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

TYPES = "float32", "float16", "bfloat16", "int32", "int64"
# A difference may be this share of the element, and as much again of the result's largest element.
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2}
TOLERANCE = 1e-4
OPERATORS = {op.full_name: op for op in op_db}
# The positions of arguments that must stay on the host.
ON_HOST = {"tensor_split": 0}
# What differs from the CPU on an H100 too, by design, although PyTorch does not mark it.
NOT_COMPARABLE = {
    "one device lacks it": ["jiterator_*", "sparse.mm.reduce/*", "linalg.lstsq/*"],
    "it is random": ["randn/*", "randint/*"],
    "any of several equal elements may be picked": ["topk/*16", "kthvalue/int*", "nanmedian/int*"],
    "the GPU rounds coordinates to 16 bits": ["*grid_sample*16"],
    "the GPU computes steps in float32": ["linspace*/int*"],
}


def is_comparable(op, dtype):
    """PyTorch marks the operators whose results are random, or differ by design between devices."""
    marks = [
        it for it in op.decorators if getattr(it, "test_name", None) == "test_compare_cpu" and it.is_active("TestCommon", "test_compare_cpu", "cuda", dtype, {})
    ]
    is_skipped = any(not hasattr(decorator, "d") for mark in marks for decorator in mark.decorators)
    is_skipped |= any(fnmatch(f"{op.full_name}/{str(dtype).removeprefix('torch.')}", glob) for globs in NOT_COMPARABLE.values() for glob in globs)
    return not is_skipped and all(dtype in op.supported_dtypes(device) for device in ("cpu", "cuda"))


def moved(value, device, is_widened):
    if isinstance(value, torch.Tensor):
        dtype = torch.float32 if is_widened and value.dtype in TOLERANCES else value.dtype
        return value.detach().to(device, dtype, copy=True).requires_grad_(value.requires_grad)
    if isinstance(value, torch.dtype) and is_widened and value in TOLERANCES:
        return torch.float32
    return device if isinstance(value, (str, torch.device)) and str(value) == "cpu" else value


def outcome(op, sample, device, is_widened=False):
    """The results, and then the gradients of a weighted sum of them."""
    first, rest, named = tree_map(lambda it: moved(it, device, is_widened), (sample.input, list(sample.args), sample.kwargs))
    if op.name in ON_HOST:
        rest[ON_HOST[op.name]] = sample.args[ON_HOST[op.name]]
    results = tree_leaves(sample.output_process_fn_grad(op(first, *rest, **named)))
    inputs, outputs = ([it for it in tree_leaves(tree) if getattr(it, "requires_grad", False)] for tree in ((first, rest, named), results))
    if inputs and outputs:
        generator = torch.Generator().manual_seed(0)
        dense = [it.to_dense() for it in outputs]
        weights = [(torch.randint(1, 9, it.shape, generator=generator) / 8).to(it.dtype).to(it.device) for it in dense]
        results += torch.autograd.grad(dense, inputs, weights, allow_unused=True)
    return [it.detach().cpu().to_dense() if isinstance(it, torch.Tensor) else it for it in results]


def difference(got, want, tolerance):
    for index, (one, other) in enumerate(zip(got, want, strict=True)):
        limits = {}
        if isinstance(other, torch.Tensor) and (other.is_floating_point() or other.is_complex()):
            one, other = (it.to(torch.complex128) for it in (one, other.to(one.dtype)))
            sizes = other.abs()[other.isfinite()]
            limits = {"rtol": tolerance, "atol": tolerance * max(float(sizes.max()) if sizes.numel() else 0, 0.01)}
        try:
            torch.testing.assert_close(one, other, equal_nan=True, **limits)
        except AssertionError as error:
            return f"a wrong number in result {index}: {' '.join(str(error).split())}"
    return None


def failure(name):
    """In 16 bits the CPU rounds more often than the GPU, so its result in float32 is right too."""
    operator, type_name = name.split("/")
    op, dtype = OPERATORS[operator], getattr(torch, type_name)
    has_gradient = op.supports_autograd and all(dtype in op.supported_backward_dtypes(device) for device in ("cpu", "cuda"))
    torch.manual_seed(zlib.crc32(name.encode()))
    samples = list(op.sample_inputs("cpu", dtype, requires_grad=has_gradient))
    random.Random(name).shuffle(samples)
    sample = max(samples, key=lambda it: not isinstance(it.input, torch.Tensor) or it.input.numel() > 1)
    want, got, tolerance = outcome(op, sample, "cpu"), outcome(op, sample, "cuda"), TOLERANCES.get(dtype, TOLERANCE)
    found = difference(got, want, tolerance)
    return found and (found if dtype not in TOLERANCES or difference(got, outcome(op, sample, "cpu", True), tolerance) else None)


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    if len(sys.argv) == 1:
        return print(*(f"{name}/{kind}" for name, op in OPERATORS.items() for kind in TYPES if is_comparable(op, getattr(torch, kind))), sep="\n")
    with open(sys.argv[1], "a", buffering=1) as journal:
        for name in sys.argv[2:]:
            print(json.dumps({"case": name, "failure": "the process ended"}), file=journal)
            start = time.monotonic()
            try:
                found = failure(name)
            except Exception as error:
                found = f"{type(error).__name__}: {str(error).strip().splitlines()[0]}"
            print(json.dumps({"case": name, "failure": found, "seconds": round(time.monotonic() - start, 1)}), file=journal)
            torch.cuda.synchronize()  # After a fault this ends the process.


main()
