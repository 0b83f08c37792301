"""first_use_of_torch.py JOB: small inputs for many of PyTorch's kernels, with the results checked on the CPU."""

import sys

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention


def reductions():
    x = torch.randn(64, 200)
    for name in "sum mean amax argmax std norm nansum".split():
        reduce = getattr(torch, name)
        torch.testing.assert_close(reduce(x.cuda(), dim=1).cpu(), reduce(x, dim=1), atol=1e-4, rtol=1e-4)


def attention():
    """Each of these needs at most the 64 KiB of shared memory that the release can give."""
    flash, efficient = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION
    for backend, kind, width, is_causal in (flash, torch.float16, 64, False), (flash, torch.bfloat16, 128, True), (efficient, torch.float16, 64, False):
        inputs = [torch.randn(1, 1, 32, width).to(kind) for _ in range(3)]
        with sdpa_kernel(backend):
            got = scaled_dot_product_attention(*(it.cuda() for it in inputs), is_causal=is_causal).cpu()
        want = scaled_dot_product_attention(*(it.float() for it in inputs), is_causal=is_causal)
        torch.testing.assert_close(got.float(), want, atol=0.03, rtol=0.03)


torch.manual_seed(0)
torch.set_num_threads(1)
globals()[sys.argv[1]]()
print("right")
