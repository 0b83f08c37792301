"""The faster forms of code give what the plain ones do, and are really taken."""

import re

from kit import twins
from kit.cases import case, equal
from kit.programs import ZLUDA, nvcc, run

ON_MATRIX_UNIT = ("wmma_gemm", "mma_gemm")
INSTRUCTIONS = {"gfx1100": "v_wmma_f32_16x16x16_f16", "gfx1201": "v_wmma_f32_16x16x16_f16", "gfx942": "v_mfma_f32_4x4x4_16b_f16"}


@case(each={name: name for name, kernel in twins.KERNELS.items() if "ptx" not in kernel})
def with_native_code(folder, name):
    """Our results must match those of clang's build for HIP."""
    for side in ("native", "ours"):
        assert twins.executed_instructions(name, side, folder) > 0


@case(each={f"{name}/{target}": (name, target) for name in ON_MATRIX_UNIT for target in INSTRUCTIONS})
def runs_on_the_matrix_unit(folder, which):
    listing = run(ZLUDA, "compile", twins.ptx(twins.KERNELS[which[0]]), "--target", which[1], "--emit", "asm").stdout
    instruction = "v_mfma_f32_16x16x16_f16" if which == ("mma_gemm", "gfx942") else INSTRUCTIONS[which[1]]
    assert instruction in listing and "v_dot2" not in listing


@case
def a_matrix_product_is_packed_on_cdna(folder):
    listing = run(ZLUDA, "compile", twins.ptx(twins.KERNELS["sgemm"]), "--target", "gfx942", "--emit", "asm").stdout
    assert listing.count("v_pk_fma_f32") >= 256 and int(re.findall(r"\.vgpr_count: +(\d+)", listing)[0]) <= 96, listing


@case(each={name: name for name in ("top_k", "rope", "double_math")})
def keeps_its_local_array_in_registers(folder, name):
    listing = run(ZLUDA, "compile", twins.ptx(twins.KERNELS[name]), "--emit", "asm").stdout
    assert re.search(r"\.private_segment_fixed_size: 0$", listing, re.M)


@case(each={"wmma": 32, "shuffles_in_waves_of_64": 64})
def matrices_in_other_layouts(folder, wave):
    """Against the output of an H100."""
    program = nvcc("-arch=sm_80", twins.FOLDER / "matrix_layouts.cu")
    equal(run(ZLUDA, "run", "--", program, env={"ZLUDA_WAVE": wave}).stdout, (twins.FOLDER / "expected/matrix_layouts.txt").read_text())


@case(each={gpu: gpu for gpu in INSTRUCTIONS})
def threads_cannot_tell_their_seats(folder, gpu):
    """Against the output of an H200."""
    program = nvcc("-arch=sm_80", twins.FOLDER / "seated_threads.cu")
    equal(run(ZLUDA, "run", "--sim-gpu", gpu, "--", program).stdout, (twins.FOLDER / "expected/seated_threads.txt").read_text())


@case(each={"gfx1100": ("gfx1100", 0), "gfx942": ("gfx942", 3)})
def few_products_are_left_to_shuffles(folder, which):
    """CDNA's unit takes no unsigned bytes, which two kernels have, and no warps that leave a loop apart, as in another."""
    ptx = nvcc("-arch=sm_80", "-ptx", twins.FOLDER / "matrix_layouts.cu")
    kernels = re.findall(r"\.entry (\w+)", ptx.read_text())
    listings = [run(ZLUDA, "compile", ptx, "--kernel", name, "--target", which[0], "--emit", "llvm").stdout for name in kernels]
    equal((len(listings), sum('@"mma.' in text or '@"wmma.' in text for text in listings)), (14, which[1]))


@case
def a_kernel_that_spills_gets_a_variant_for_small_blocks(folder):
    def compiles(threads):
        done = run(ZLUDA, "run", "--", program, threads, env={"ZLUDA_CACHE_DIR": folder, "ZLUDA_LOG": "debug"})
        equal(done.stdout, "0 wrong\n")
        return done.stderr.count("debug: compiling ")

    program = nvcc("-arch=sm_80", twins.FOLDER / "many_registers.cu")
    equal([compiles(threads) for threads in (1024, 512, 64)], [1, 1, 0])
