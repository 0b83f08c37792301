"""cuBLAS beyond the recorded scenarios. Each checks itself, mostly against a function that those cover."""

import ctypes as C
import math

from libkit import area, decode, entries, ints, matrix, num, returned, vector
from reference import fault_soon, refuses_a_second_end

from kit.code import TRAP, entry, kernel, launch
from kit.cuda import I, P
from kit.memory import dev, host, pack, peek
from kit.scenario import do, on_thread, raw, scenario
from kit.streams import capture, held, instantiate, stream
from kit.structures import NON_BLOCKING

recorded = area("cublas")
create, pointers = recorded.create, recorded.pointers


def product(a, b, m, n, k):
    return [sum(a[i * k + x] * b[x * n + j] for x in range(k)) for i in range(m) for j in range(n)]


@scenario
def the_call_that_cusolver_makes_checks_its_handle():
    do.cublasSetEnvironmentMode(create(), 1)
    assert raw.cublasSetEnvironmentMode(0, 1) == 1


@scenario
def grouped_products():
    handle, sizes = create(), ((2, 3, 4), (3, 1, 2))
    groups = [[matrix("D", *shape, batch=count) for shape in ((m, k), (k, n), (m, n))] for (m, n, k), count in zip(sizes, (2, 1))]
    lists = [dev(pack("Q", *(x + 8 * i * x.step for x in side for i in range(x.shape[0])))) for side in zip(*groups)]
    lda, ldb, ldc = (ints(*(x.ld for x in side)) for side in zip(*groups))
    do.cublasDgemmGroupedBatched(
        handle,
        ints(0, 0),
        ints(0, 0),
        *(ints(*size) for size in zip(*sizes)),
        num("D", 1, 2),
        lists[0],
        lda,
        lists[1],
        ldb,
        num("D", 0, 0),
        lists[2],
        ldc,
        2,
        ints(2, 1),
    )
    for (m, n, k), alpha, (a, b, c) in zip(sizes, (1, 2), groups):
        want = [alpha * x for i in range(a.shape[0]) for x in product(entries(a)[i * m * k :], entries(b)[i * k * n :], m, n, k)]
        assert entries(c) == want


@scenario
def triangles_are_packed_and_unpacked():
    handle = create()
    for upper in (0, 1):
        full, cells, back = matrix("Z", 3, 3), vector("Z", 6), matrix("Z", 3, 3, values=9)
        inside = [(i, j) for j in range(3) for i in range(3) if i == j or (i < j) == upper]
        do.cublasZtrttp(handle, upper, 3, full, full.ld, cells)
        assert entries(cells) == [entries(full)[3 * i + j] for i, j in inside]
        do.cublasZtpttr(handle, upper, 3, cells, back, back.ld)
        assert entries(back) == [entries(full)[3 * i + j] if (i, j) in inside else 9 for i in range(3) for j in range(3)]


@scenario
def functions_that_are_told_their_types():
    handle, x, y, total = create(), vector("D", 4, values=[1, -5, 2, 3]), vector("D", 4, 2), num("D", 0)
    do.cublasCopyEx_64(handle, 4, x, 1, 1, y, 1, 2)
    do.cublasAsumEx(handle, 4, y, 1, 2, total, 1, 1)
    assert decode("D", peek(total, 8)) == [11]
    assert (do.cublasIamaxEx(handle, 4, y, 1, 2, I), do.cublasIaminEx_64(handle, 4, y, 1, 2, P)) == (2, 1)
    assert raw.cublasCopyEx(handle, 4, x, 1, 1, y, 0, 2) == 15


@scenario
def inverses_leave_their_input():
    a, inverse, info = matrix("D", 2, 2, batch=2, values=[1, 2, 3, 4, 1, 2, 2, 4]), matrix("D", 2, 2, batch=2), vector("i32", 2, values=9)
    do.cublasDmatinvBatched(create(), 2, pointers(a), a.ld, pointers(inverse), inverse.ld, info, 2)
    assert entries(info) == [0, 2] and entries(a) == [1, 2, 3, 4, 1, 2, 2, 4]
    assert math.dist(entries(inverse)[:4], [-2, 1, 1.5, -0.5]) < 1e-12


@scenario
def the_legacy_stream_and_blocking_ones_wait_for_each_other():
    handle, queue, x = create(), stream(), vector("S", 4, values=1)
    for first, second in ((queue, 0), (0, queue)):
        do.cublasSetStream_v2(handle, second)
        do.cublasSscal_v2(handle, 4, num("S", 1.5), x, 1)
        with held(first):
            do.cuMemsetD32Async(x, 0x40000000, 4, first)
            do.cublasSscal_v2(handle, 4, num("S", 3), x, 1)
        assert entries(x) == [6] * 4


@scenario
def a_first_call_can_be_captured_and_launched_again():
    handle, queue, x = create(), stream(NON_BLOCKING), vector("S", 4, values=1)
    do.cublasSetStream_v2(handle, queue)

    def work():
        do.cublasSscal_v2(handle, 4, num("S", 2), x, 1)
        do.cublasSscal_v2(handle, 0, num("S", 2), x, 1)

    executable = instantiate(capture(queue, work))
    do.cublasDestroy_v2(handle)
    for _ in range(3):
        do.cuGraphLaunch(executable, queue)
    assert entries(x) == [8] * 4


@scenario
def a_handle_serves_a_thread_without_a_context_and_outlasts_a_reset():
    handle, x = create(), vector("S", 2, values=1)
    on_thread(lambda: do.cublasSscal_v2(handle, 2, num("S", 2), x, 1))
    assert entries(x) == [2, 2]
    do.cuDevicePrimaryCtxReset_v2(0)
    do.cuDevicePrimaryCtxRetain(P, 0)
    x = vector("S", 2, values=1)
    do.cublasSscal_v2(handle, 2, num("S", 3), x, 1)
    assert entries(x) == [3, 3]
    do.cublasDestroy_v2(handle)
    assert raw.cublasSscal_v2(handle, 2, num("S", 3), x, 1) == 1


@scenario(start="init", env={"ZLUDA_SIM_DEVICES": "2", "CUDA_VISIBLE_DEVICES": "1,0"})
def each_handle_works_on_its_own_device():
    pairs = []
    for device in (0, 1):
        context = do.cuDevicePrimaryCtxRetain(P, device)
        do.cuCtxSetCurrent(context)
        pairs.append((context, create(), matrix("S", 2, 2, 0, [1, 2, 3, 4]), matrix("S", 2, 2, 0)))
    for context, handle, a, c in pairs:
        do.cuCtxSetCurrent(context)
        do.cublasSgemm_v2(handle, 0, 0, 2, 2, 2, num("S", 1), a, 2, a, 2, num("S", 0), c, 2)
        assert entries(c) == [7, 10, 15, 22]


@scenario
def hints_are_kept():
    handle = create()
    for name in ("SmCountTarget", "EmulationStrategy"):
        do[f"cublasSet{name}"](handle, 2)
        assert (raw[f"cublasSet{name}"](handle, -1), do[f"cublasGet{name}"](handle, I)) == (7, 2), name
    assert returned("cublasGetCudartVersion", C.c_size_t) // 1000 == do.cublasGetProperty(0, I)


@scenario
def a_handle_cannot_be_destroyed_twice():
    refuses_a_second_end(create, "cublasDestroy_v2", 1)


def the_process_ends_after(source):
    """rocBLAS's destructors wait for every stream."""
    do.cublasSscal_v2(create(), 4, host(pack("f", 2.0)), dev(16), 1)
    launch(kernel(source), dev(4))


FOREVER = entry("forever", "ptr out", "AGAIN: nanosleep.u32 50000; ld.volatile.global.u32 %r4, [%out]; setp.eq.u32 %p0, %r4, 0; @%p0 bra AGAIN;")


@scenario
def exit_after_a_trap():
    the_process_ends_after(TRAP)


@scenario(env={"ZLUDA_EXIT_WAIT": "1"})
def exit_beside_an_endless_kernel():
    the_process_ends_after(FOREVER)


@scenario
def a_fault_ends_the_wait_for_a_result():
    handle, x = create(), vector("S", 4)
    do.cublasSnrm2_v2(handle, 4, x, 1, num("S", 0))
    fault_soon()
    assert raw.cublasSnrm2_v2(handle, 4, x, 1, num("S", 0)) != 0
    do.cublasDestroy_v2(handle)
