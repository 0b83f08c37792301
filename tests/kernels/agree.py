"""The faster forms of code give what the plain ones do, and are really taken."""
import re

import both
from blackbox import ZLUDA, case, equal, nvcc, run

ON_WMMA = ("wmma_gemm", "mma_gemm")


@case(each={name: name for name, kernel in both.KERNELS.items() if "ptx" not in kernel and not name.startswith("texture")})
def with_native_code(folder, name):
    """Our results must match those of clang's build for HIP."""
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


@case
def the_matrix_unit_with_shuffles(folder):
    """In waves of 64 there is no matrix unit, and `mma` keeps NVIDIA's layout, as the recorded cases check."""
    program = nvcc("-arch=sm_80", both.HERE / "matrix_layouts.cu")
    on_unit, shuffled = (run(ZLUDA, "run", "--", program, env={"ZLUDA_WAVE": wave}).stdout for wave in (32, 64))
    equal(on_unit, shuffled)
    # Of the eight, two repeat the numbers of another in a way that must change nothing.
    equal(len({line for line in on_unit.splitlines() if line.startswith("0 ")}), 6)
    assert "v_dot" not in run(ZLUDA, "compile", program, "--emit", "asm").stdout


@case
def a_kernel_that_spills_gets_a_variant_for_small_blocks(folder):
    def compiles(threads):
        done = run(ZLUDA, "run", "--", program, threads, env={"ZLUDA_CACHE_DIR": folder, "ZLUDA_LOG": "debug"})
        equal(done.stdout, "0 wrong\n")
        return done.stderr.count("debug: compiling ")

    program = nvcc("-arch=sm_80", both.HERE / "many_registers.cu")
    equal([compiles(threads) for threads in (1024, 512, 64)], [1, 1, 0])
