"""AMD's own matrix kernels, which use WMMA and MFMA, must give exact products of small integers. No code of ours takes part."""

import ctypes as C
import functools
import random
import struct
from pathlib import Path

from kit import hip
from kit.cases import case, equal
from kit.cuda import P, open_library
from kit.programs import ZLUDA, run

# Each has rocBLAS's number for it, and how to store a list of values.
TYPES = {
    "f16": (150, lambda values: struct.pack(f"{len(values)}e", *values)),
    "f32": (151, lambda values: struct.pack(f"{len(values)}f", *values)),
    "f64": (152, lambda values: struct.pack(f"{len(values)}d", *values)),
    "i8": (160, lambda values: struct.pack(f"{len(values)}b", *values)),
    "i32": (162, lambda values: struct.pack(f"{len(values)}i", *values)),
    "bf16": (168, lambda values: b"".join(struct.pack("f", value)[2:] for value in values)),
}
# The types of the factors, of the result, and of the sums.
KINDS = ["f16 f16 f32", "f16 f32 f32", "bf16 bf16 f32", "i8 i32 i32", "f32 f32 f32", "f64 f64 f64"]
SHAPES = {"64x48x32": (64, 48, 32), "37x19x45": (37, 19, 45)}
PLAIN, TRANSPOSED = 111, 112


@functools.cache
def start():
    run(ZLUDA, "setup", "--hip", "7", "--library", "rocblas")
    driver, handle = hip.load(), C.c_void_p()
    library = open_library(Path(hip.HIP_LIBRARY).parents[2] / "rocblas-7-sim/lib/librocblas.so.5")
    equal(library.rocblas_create_handle(C.byref(handle)), 0)
    return driver, library, handle


def upload(driver, kind, values):
    data = TYPES[kind][1](values)
    pointer = driver.cuMemAlloc(P, len(data))
    driver.cuMemcpyHtoD(pointer, data, len(data))
    return C.c_void_p(pointer), TYPES[kind][0]


@case(
    each={
        f"{kind.replace(' ', '_')}/{shape}/{order}": (kind, SHAPES[shape], order) for kind in KINDS for shape, order in zip(SHAPES, ("NT", "TN"), strict=True)
    }
)
def multiplies_exactly(folder, which):
    kind, (m, n, k), order = which
    (factor, result, total), (driver, library, handle), rng = kind.split(), start(), random.Random(1)
    a, b, c = ([rng.randint(-2, 2) for _ in range(size)] for size in (m * k, k * n, m * n))
    # All are stored by columns.
    rows = [a[i::m] if order[0] == "N" else a[i * k : (i + 1) * k] for i in range(m)]
    columns = [b[j * k : (j + 1) * k] if order[1] == "N" else b[j::n] for j in range(n)]
    want = TYPES[result][1]([sum(map(int.__mul__, rows[i], columns[j])) + 2 * c[j * m + i] for j in range(n) for i in range(m)])

    operations, output = [PLAIN if letter == "N" else TRANSPOSED for letter in order], (*upload(driver, result, c), m)
    factors = (*upload(driver, factor, a), m if order[0] == "N" else k, *upload(driver, factor, b), k if order[1] == "N" else n)
    alpha, beta = (TYPES[total][1]([value]) for value in (1, 2))
    equal(library.rocblas_gemm_ex(handle, *operations, m, n, k, alpha, *factors, beta, *output, *output, TYPES[total][0], 0, 0, 0), 0)
    assert driver.download(output[0].value, len(want)) == want, "the product is wrong"
