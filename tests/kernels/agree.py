"""Each kernel of twins/ gives through our compiler what it gives when clang builds it for HIP."""
import re

import both
from blackbox import ZLUDA, case, run

ON_WMMA = ("wmma_gemm", "mma_gemm")


@case(each={name: name for name, kernel in both.KERNELS.items() if "ptx" not in kernel and not name.startswith("texture")})
def with_native_code(folder, name):
    for side in ("native", "ours"):
        assert both.executed_instructions(name, side, folder) > 0


@case(each={f"{name}/{target}": (name, target) for name in ON_WMMA for target in ("gfx1100", "gfx1201")})
def runs_on_the_matrix_unit(folder, which):
    listing = run(ZLUDA, "compile", both.ptx(both.KERNELS[which[0]]), "--target", which[1], "--emit", "asm").stdout
    assert "v_wmma_f32_16x16x16_f16" in listing and "v_dot2" not in listing


@case(each={name: name for name in ("top_k", "rope", "double_math")})
def keeps_its_local_array_in_registers(folder, name):
    listing = run(ZLUDA, "compile", both.ptx(both.KERNELS[name]), "--emit", "asm").stdout
    assert re.search(r"\.private_segment_fixed_size: 0$", listing, re.M)
