"""cuBLASLt beyond the recorded scenarios. Each checks itself."""

import itertools
import math

from libkit import area, entries, matrix, num, vector

from kit.cuda import P
from kit.scenario import do, raw, scenario
from kit.streams import capture, instantiate, stream
from kit.structures import NON_BLOCKING

recorded = area("cublaslt")
describe, put = recorded.describe, recorded.put


def multiplier(a, b, d, queue, **attributes):
    handle, operation = do.cublasLtCreate(P), do.cublasLtMatmulDescCreate(P, 68, 0)
    for number, kind, value in attributes.values():
        put("MatmulDesc", operation, number, kind, value)
    return lambda: raw.cublasLtMatmul(
        handle, operation, num("S", 1), a, describe(a), b, describe(b), num("S", 0), 0, describe(d), d, describe(d), 0, 0, 0, queue
    )


def product(a, b, bias=(0, 0, 0)):
    a, b = entries(a), entries(b)
    return [sum(a[i * 4 + x] * b[x * 2 + j] for x in range(4)) + bias[i] for i in range(3) for j in range(2)]


@scenario
def every_mix_of_orders():
    for orders in itertools.product((False, True), repeat=3):
        (a, b, d), bias = (matrix("S", *shape, row_major=order) for shape, order in zip(((3, 4), (4, 2), (3, 2)), orders)), vector("S", 3)
        assert multiplier(a, b, d, 0, epilogue=(7, "u32", 4), bias=(8, "u64", bias))() == 0
        assert entries(d) == product(a, b, entries(bias)), orders


@scenario
def gelu_keeps_its_input_in_a_graph():
    queue, a, b, d, kept = stream(NON_BLOCKING), matrix("S", 3, 4), matrix("S", 4, 2), matrix("S", 3, 2), matrix("S", 3, 2, 5)
    work = multiplier(a, b, d, queue, epilogue=(7, "u32", 160), kept=(11, "u64", kept), ld=(12, "i64", kept.ld))
    do.cuGraphLaunch(instantiate(capture(queue, work)), queue)
    want = product(a, b)
    assert entries(kept) == want
    assert math.dist(entries(d), [x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) for x in want]) < 1e-4


@scenario
def what_cannot_be_done_is_refused():
    a, b, d = matrix("S", 3, 4), matrix("S", 4, 2), matrix("S", 3, 2, values=7)
    for attribute in ((17, "u64", a), (7, "u32", 256), (2, "i32", 2)):
        assert multiplier(a, b, d, 0, it=attribute)() == 15
    assert multiplier(a, b, d, 0, bias_without_values=(7, "u32", 4))() == 7
    assert multiplier(a, b, d, 0, nowhere_to_keep_the_input=(7, "u32", 160))() == 7
    assert entries(d) == [7] * 6
