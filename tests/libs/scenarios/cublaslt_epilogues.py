"""cuBLASLt's epilogues for training, its vectors of scalars, and its 8-bit floats with their scales."""

from libkit import Array, area, draw, entries, matrix, np, num, scratch, show, vector

from kit.cuda import P
from kit.scenario import do, family, scenario, see

base = area("cublaslt")
M, N, K = 16, 16, 16
# NVIDIA's has the gradients only for an A that is not transposed.
AS_IT_IS = dict(operation_of_a=(3, "i32", 0))


def multiply(a, b, d, c=None, alpha=1, beta=0, compute=68, **attributes):
    """A is transposed, as 8-bit types need. An attribute is (number, type, value). A scalar may be an array on the device."""
    operation, c = do.cublasLtMatmulDescCreate(P, compute, 0), c or d
    for number, kind, value in ((3, "i32", 1), *attributes.values()):
        base.put("MatmulDesc", operation, number, kind, value)
    alpha, beta = (it if isinstance(it, Array) else num("S", it) for it in (alpha, beta))
    layouts = [base.describe(it) for it in (a, b, c, d)]
    space = scratch(1 << 25)
    do(attributes.get("epilogue")).cublasLtMatmul(
        do.cublasLtCreate(P), operation, alpha, a, layouts[0], b, layouts[1], beta, c, layouts[2], d, layouts[3], 0, space, 1 << 25, 0
    )


def operands(kind, result=None, values=None):
    return matrix(kind, K, M, 0, values), matrix(kind, K, N, 0, values), matrix(result or kind, M, N, 0)


def epilogue(number, bias=0, auxiliary=0, ld=0):
    return dict(epilogue=(7, "u32", number), bias=(8, "u64", bias), auxiliary=(11, "u64", auxiliary), ld=(12, "i64", ld))


def rounded_once(kind, large):
    """The product alone does not fit the type, but it does with the bias."""
    a, b = (matrix(kind, K, M, 0, lambda k, _: (large, 1, 0)[min(k, 2)]), matrix(kind, K, N, 0, 1))
    d, bias = matrix(kind, M, N, 0), vector(kind, M, values=-large)
    multiply(a, b, d, **epilogue(4, bias))
    see("values", sorted(set(entries(d))))


family(rounded_once, rounded_once_half=("H", 2048), rounded_once_bfloat16=("B", 256))


def relu_and_back(kind):
    (a, b, d), bias, mask = operands(kind), vector(kind, M), Array("u8", (N, M // 8), [16, 1])
    multiply(a, b, d, **epilogue(134, bias, mask, 128))
    show("forward", d, lambda: np.maximum(a.np.T @ b.np + bias.np[:, None], 0))
    see("bits", entries(mask))
    for number in (136, 152):
        (e, f, gradient), sums = operands(kind), vector(kind, M)
        multiply(e, f, gradient, **AS_IT_IS, **epilogue(number, sums if number & 16 else 0, mask, 128))
        show(f"gradient {number}", gradient)
        show(f"sums {number}", sums)


def gelu_and_back(kind, tolerance):
    (a, b, d), bias, kept = operands(kind, values=lambda *_: draw(kind) / 4), vector(kind, M), matrix(kind, M, N, 8)
    multiply(a, b, d, **epilogue(164, bias, kept, kept.ld))
    show("forward", d, lambda: base.gelu(a.np.T @ b.np + bias.np[:, None]), tolerance)
    show("input", kept, lambda: a.np.T @ b.np + bias.np[:, None])
    for number in (192, 208):
        (e, f, gradient), sums = operands(kind, values=lambda *_: draw(kind) / 4), vector(kind, M)
        multiply(e, f, gradient, **AS_IT_IS, **epilogue(number, sums if number & 16 else 0, kept, kept.ld))
        show(f"gradient {number}", gradient, tolerance=tolerance)
        show(f"sums {number}", sums, tolerance=2 * tolerance)


family(relu_and_back, relu_and_back=("S",), relu_and_back_half=("H",))
family(gelu_and_back, gelu_and_back=("S", 2e-3), gelu_and_back_half=("H", 2e-2))


def sums_of_an_operand(number):
    a, b, d, sums = matrix("H", M, K, 0), matrix("H", N, K, 0), matrix("H", M, N, 0), vector("H", M)
    multiply(a, b, d, alpha=2, **AS_IT_IS, b_transposed=(4, "i32", 1), **epilogue(number, sums))
    show("d", d, lambda: 2 * a.np @ b.np.T)
    show("sums", sums, lambda: (a if number == 256 else b).np.sum(1))


family(sums_of_an_operand, sums_of_a=(256,), sums_of_b=(512,))


@scenario
def bytes_by_a_vector_of_scalars():
    a, b, d = operands("i8")
    multiply(a, b, d, alpha=vector("S", M), beta=-1, compute=72, mode=(2, "i32", 4))
    show("d", d)


@scenario
def bytes_to_bytes():
    a, b, d = operands("i8")
    multiply(a, b, d, alpha=4.25, beta=1, compute=72)
    show("d", d)


def scale(number, *values):
    return (number, "u64", vector("S", len(values), values=list(values)))


def eight_bits(kinds, result, bias=None, by_row=False):
    a, b, d, largest = matrix(kinds[0], K, M, 0), matrix(kinds[1], K, N, 0), matrix(result, M, N, 0), vector("S", 1, values=0)
    is_narrow = result.startswith("E")
    attributes = dict(a_scale=scale(17, 0.5), b_scale=scale(18, 3))
    if by_row:
        attributes = dict(a_scale=scale(17, *range(M)), b_scale=scale(18, *range(-N, 0)), a_mode=(31, "i32", 3), b_mode=(32, "i32", 3))
    if is_narrow:
        attributes |= dict(d_scale=scale(20, 8), largest=(21, "u64", largest))
    if bias:
        attributes |= epilogue(6, vector(bias, M))
    multiply(a, b, d, matrix("B", M, N, 0) if is_narrow else d, beta=0 if by_row else 2, **attributes)
    show("d", d)
    show("largest", largest)


family(
    eight_bits,
    e4m3_to_float=(("E4", "E4"), "S", "B"),
    mixed_to_half=(("E5", "E4"), "H", "H"),
    e4m3_saturates=(("E4", "E4"), "E4", "B"),
    mixed_to_e5m2=(("E4", "E5"), "E5"),
    scales_by_row=(("E4", "E4"), "B", None, True),
)
