"""cuBLASLt beyond the recorded scenarios. Each checks itself."""

import ctypes as C
import itertools
import json
import math
import os
import tempfile

from libkit import area, entries, ints, matrix, num, returned, vector
from reference import holds, last_seen, on_host, refuses_a_second_end, turned

from kit.cuda import I, P
from kit.memory import host
from kit.scenario import begin, do, in_process, raw, scenario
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
    for attribute in ((31, "i32", 1), (7, "u32", 3), (6, "i32", 0)):
        assert multiplier(a, b, d, 0, it=attribute)() == 15
    assert multiplier(a, b, d, 0, bias_without_values=(7, "u32", 4))() == 7
    assert multiplier(a, b, d, 0, nowhere_to_keep_the_input=(7, "u32", 160))() == 7
    assert entries(d) == [7] * 6


# The arguments that make each kind of descriptor, and one of its attributes of 32 bits.
DESCRIPTORS = {"MatrixLayout": ((0, 4, 4, 4), 5), "MatmulDesc": ((68, 0), 3), "MatmulPreference": ((), 5), "MatrixTransformDesc": ((0,), 2)}


def attribute(name, descriptor, number):
    cell = ints(77)
    do[f"cublasLt{name}GetAttribute"](descriptor, number, cell, 4, P)
    return on_host("i32", cell)[0]


@scenario
def nothing_can_be_destroyed_twice():
    refuses_a_second_end(lambda: do.cublasLtCreate(P), "cublasLtDestroy", 1)
    for name, (args, number) in DESCRIPTORS.items():
        refuses_a_second_end(lambda: do[f"cublasLt{name}Create"](P, *args), f"cublasLt{name}Destroy", 7)
        gone, block = do[f"cublasLt{name}Create"](P, *args), host(256)
        do[f"cublasLt{name}Destroy"](gone)
        assert raw[f"cublasLt{name}SetAttribute"](gone, number, ints(1), 4) == 7
        do[f"cublasLt{name}Init_internal"](block, 256, *args)
        assert raw[f"cublasLt{name}Destroy"](block) == 7


@scenario
def descriptors_in_the_programs_own_memory():
    blocks = {name: host(256) for name in DESCRIPTORS}
    for name, (args, number) in DESCRIPTORS.items():
        do[f"cublasLt{name}Init_internal"](blocks[name], 256, *args)
        put(name, blocks[name], number, "i32", 1)
        assert attribute(name, blocks[name], number) == 1, name
    a, c, layout = matrix("S", 4, 4, 0), matrix("S", 4, 4, 0), blocks["MatrixLayout"]
    do.cublasLtMatrixTransform(do.cublasLtCreate(P), blocks["MatrixTransformDesc"], num("S", 1), a, layout, num("S", 0), 0, 0, c, layout, 0)
    holds("transposed", c, turned(1, last_seen(a)))


@scenario
def an_algorithm_is_listed_checked_and_run():
    handle, operation, algorithm, found = do.cublasLtCreate(P), do.cublasLtMatmulDescCreate(P, 68, 0), host(64), recorded.Heuristic(state=-1)
    a, b, d, types = matrix("S", 3, 4), matrix("S", 4, 2), matrix("S", 3, 2), (68, 0, 0, 0, 0, 0)
    number, count = do.cublasLtMatmulAlgoGetIds(handle, *types, 1, I, I)
    do.cublasLtMatmulAlgoInit(handle, *types, number, algorithm)
    put("MatmulAlgoConfig", algorithm, 2, "i32", 0)
    assert (count, attribute("MatmulAlgoConfig", algorithm, 0), attribute("MatmulAlgoConfig", algorithm, 2)) == (1, number, 0)
    la, lb, ld = describe(a), describe(b), describe(d)
    do.cublasLtMatmulAlgoCheck(handle, operation, la, lb, ld, ld, algorithm, found)
    assert (found.state, raw.cublasLtMatmulAlgoCheck(handle, operation, lb, la, ld, ld, algorithm, recorded.Heuristic())) == (0, 7)
    do.cublasLtMatmul(handle, operation, num("S", 1), a, la, b, lb, num("S", 0), d, ld, d, ld, algorithm, 0, 0, 0)
    assert entries(d) == product(a, b)


@scenario
def the_version_is_made_of_the_properties():
    major, minor, patch = (do.cublasLtGetProperty(part, I) for part in range(3))
    assert returned("cublasLtGetVersion", C.c_size_t) == major * 10000 + minor * 100 + patch
    assert returned("cublasLtGetCudartVersion", C.c_size_t) // 1000 == major


@scenario
def vectors_of_scalars_for_floats():
    """NVIDIA's has them only for bytes."""
    epilogues = area("cublaslt_epilogues")
    for mode, on_the_host in ((2, None), (3, 0), (4, -1)):
        (a, b, d), alpha, beta = epilogues.operands("H"), vector("S", 16), vector("S", 16)
        betas = beta.flat if on_the_host is None else [on_the_host] * 16
        want = [
            alpha.flat[i] * sum(a.flat[16 * i + k] * b.flat[16 * j + k] for k in range(16)) + betas[i] * d.flat[16 * j + i]
            for j in range(16)
            for i in range(16)
        ]
        epilogues.multiply(a, b, d, alpha=alpha, beta=beta if on_the_host is None else -1, mode=(2, "i32", mode))
        assert d.pull() == want, mode


def with_a_bias():
    begin("context")
    area("cublaslt_epilogues").rounded_once("H", 2048)


@scenario
def hipblaslt_needs_one_kernel_where_it_is_installed():
    with tempfile.NamedTemporaryFile("r") as dispatches:
        in_process("counted", with_a_bias, env={"ZLUDA_SIM_STATS": dispatches.name})
        kernels = [name for line in dispatches if not (name := json.loads(line)["kernel"]).startswith("__amd_rocclr")]
    assert len(kernels) == (1 if os.environ.get("ZLUDA_SIM_HIP") == "7" else 2), kernels
