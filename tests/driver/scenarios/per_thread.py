"""The _ptds and _ptsz entry points, in which the null stream is the calling thread's own stream."""

import struct

from kit.code import DIGIT, FILL, STORE, config, kernel, launch, params
from kit.cuda import ByValue, I, P, U
from kit.images import array
from kit.memory import (
    box_copy,
    box_in_memory,
    copy_order,
    current,
    dev,
    dump,
    ends,
    host,
    managed,
    memory_operations,
    pack,
    peek,
    pinned,
    ramp,
    result,
    u64s,
    words,
)
from kit.scenario import do, family, raw, rc, scenario, see, val
from kit.streams import callback, chain, event, graph, held, instantiate, kernel_node, lingers, replay, settles, stream, warm
from kit.structures import DEVICE, LEGACY, NON_BLOCKING, PER_THREAD, Copy2D, Copy3D, Location, PoolProp, StreamCallback

SIZE = 64


def beside_a_held_stream(prepare):
    """A scenario from prepare(out), which gives a function work(call) that writes to the device memory `out`.

    The work runs while a blocking stream is held. The legacy stream would wait for that, and the per-thread stream does not.
    A rehearsal comes first, because the first use of a call may load code, which waits for the held stream too."""

    def run():
        prepare(dev(SIZE))(do)
        out, back, other = dev(SIZE), pinned(SIZE), stream()
        work = prepare(out)
        do.cuCtxSynchronize()
        with held(other):
            work(rc)
            do.cuMemcpyDtoHAsync(back, out, SIZE, PER_THREAD)
            see("per-thread stream, held stream", [settles(raw.cuStreamQuery, PER_THREAD), raw.cuStreamQuery(other)])
            see("memory", peek(back, SIZE).hex(" ", 8))

    scenario(run, name=prepare.__name__)


@beside_a_held_stream
def blocking_copies(out):
    source, between, back, context = pinned(ramp(16)), dev(16), pinned(16), current()

    def work(call):
        call.cuMemcpyHtoD_v2_ptds(between, source, 16)
        call.cuMemcpyDtoD_v2_ptds(out, between + 2, 7)
        call.cuMemcpyPeer_ptds(out + 8, context, between + 4, context, 5)
        call.cuMemcpyDtoH_v2_ptds(back, between + 8, 8)
        call.cuMemcpy_ptds(out + 16, back, 8)

    return work


@beside_a_held_stream
def queued_copies(out):
    source, between, back, context = pinned(ramp(16)), dev(16), pinned(16), current()

    def work(call):
        call.cuMemcpyHtoDAsync_v2_ptsz(between, source, 16, 0)
        call.cuMemcpyDtoDAsync_v2_ptsz(out, between + 2, 7, 0)
        call.cuMemcpyPeerAsync_ptsz(out + 8, context, between + 4, context, 5, 0)
        call.cuMemcpyDtoHAsync_v2_ptsz(back, between + 8, 8, 0)
        call.cuMemcpyAsync_ptsz(out + 16, back, 8, 0)

    return work


@beside_a_held_stream
def rectangles_and_boxes(out):
    route, owners = ends((DEVICE, dev(ramp(96))), (DEVICE, out)), dict(sctx=current(), dctx=current())

    def rectangle(x):
        return Copy2D(**route, sx=x, sy=1, spitch=16, dx=x, dpitch=16, w=2, h=3)

    def box(x, **more):
        return Copy3D(**route, **more, sx=x, sz=1, spitch=16, sheight=2, dx=x, dpitch=16, dheight=2, w=1, h=2, d=2)

    def work(call):
        call.cuMemcpy2D_v2_ptds(rectangle(0))
        call.cuMemcpy2DUnaligned_v2_ptds(rectangle(3))
        call.cuMemcpy2DAsync_v2_ptsz(rectangle(6), 0)
        call.cuMemcpy3D_v2_ptds(box(9))
        call.cuMemcpy3DAsync_v2_ptsz(box(11), 0)
        call.cuMemcpy3DPeer_ptds(box(13, **owners))
        call.cuMemcpy3DPeerAsync_ptsz(box(15, **owners), 0)

    return work


@beside_a_held_stream
def array_copies(out):
    first, second, source, back, memory = array("u8", 1, 16), array("u8", 1, 16, seed=1), pinned(ramp(8)), pinned(32), dev(ramp(4, 100))

    def work(call):
        call.cuMemcpyHtoA_v2_ptds(first, 0, source, 4)
        call.cuMemcpyDtoA_v2_ptds(first, 4, memory, 4)
        call.cuMemcpyHtoAAsync_v2_ptsz(first, 8, source + 4, 4, 0)
        call.cuMemcpyAtoA_v2_ptds(second, 2, first, 0, 12)
        call.cuMemcpyAtoD_v2_ptds(out, second, 0, 16)
        call.cuMemcpyAtoH_v2_ptds(back, first, 0, 16)
        call.cuMemcpyAtoHAsync_v2_ptsz(back + 16, second, 4, 8, 0)
        do.cuMemcpyHtoDAsync(out + 16, back, 32, PER_THREAD)

    return work


@beside_a_held_stream
def blocking_fills(out):
    def work(call):
        call.cuMemsetD8_v2_ptds(out + 1, 0xA1, 3)
        call.cuMemsetD16_v2_ptds(out + 4, 0xB1B2, 2)
        call.cuMemsetD32_v2_ptds(out + 8, 0xC1C2C3C4, 2)
        call.cuMemsetD2D8_v2_ptds(out + 16, 16, 0xD1, 3, 3)
        call.cuMemsetD2D16_v2_ptds(out + 20, 16, 0xE1E2, 2, 2)
        call.cuMemsetD2D32_v2_ptds(out + 24, 16, 0xF1F2F3F4, 1, 3)

    return work


@beside_a_held_stream
def queued_fills(out):
    def work(call):
        call.cuMemsetD8Async_ptsz(out + 1, 0xA1, 3, 0)
        call.cuMemsetD16Async_ptsz(out + 4, 0xB1B2, 2, 0)
        call.cuMemsetD32Async_ptsz(out + 8, 0xC1C2C3C4, 2, 0)
        call.cuMemsetD2D8Async_ptsz(out + 16, 16, 0xD1, 3, 3, 0)
        call.cuMemsetD2D16Async_ptsz(out + 20, 16, 0xE1E2, 2, 2, 0)
        call.cuMemsetD2D32Async_ptsz(out + 24, 16, 0xF1F2F3F4, 1, 3, 0)

    return work


@beside_a_held_stream
def launches(out):
    digit, mark = kernel(DIGIT), event()

    def work(call):
        call.cuLaunchKernel_ptsz(digit, 1, 1, 1, 1, 1, 1, 0, 0, params(out, 1), None)
        call.cuLaunchKernelEx_ptsz(config(), digit, params(out, 2), None)
        call.cuEventRecord_ptsz(mark, 0)
        do.cuEventSynchronize(mark)
        call.cuEventRecordWithFlags_ptsz(mark, 0, 0)
        do.cuEventSynchronize(mark)
        call.cuStreamSynchronize_ptsz(0)
        call.cuStreamQuery_ptsz(0)

    return work


@beside_a_held_stream
def values_written_and_awaited(out):
    def work(call):
        call.cuStreamWriteValue32_v2_ptsz(0, out, 7, 0)
        call.cuStreamWaitValue32_v2_ptsz(0, out, 7, 1)
        call.cuStreamWriteValue64_v2_ptsz(0, out + 8, 1 << 40 | 8, 0)
        call.cuStreamWaitValue64_v2_ptsz(0, out + 8, 1 << 40, 0)
        call.cuStreamBatchMemOp_v2_ptsz(0, 2, memory_operations((2, out + 16, 9, 0), (5, out + 24, 1 << 48 | 10, 0)), 0)

    return work


@scenario
def cooperative_and_graph_launches():
    digit, out, request = warm(DIGIT), dev(4), host(struct.pack("<QQQI4x", 0, 0, 0, 77))
    executable = rc.cuGraphInstantiateWithParams_ptsz(P, chain(digit, out, 2, 3)[0], request)
    see("result field", words(request + 24, 1))
    rc.cuGraphUpload_ptsz(executable, 0)
    rc.cuLaunchCooperativeKernel_ptsz(digit, 1, 1, 1, 1, 1, 1, 0, 0, params(out, 1))
    rc.cuGraphLaunch_ptsz(executable, 0)
    launch(digit, out, 4, stream=PER_THREAD)
    result("order", out)


@scenario
def host_functions():
    store, cell, calls = kernel(STORE), pinned(4), []
    launch(store, cell, 10, stream=PER_THREAD)
    rc.cuLaunchHostFunc_ptsz(0, callback(lambda data: calls.append([data, words(cell, 1)])), 1)
    launch(store, cell, 20, stream=PER_THREAD)
    rc.cuStreamAddCallback_ptsz(0, callback(lambda handle, status, data: calls.append([data, words(cell, 1), handle, status]), StreamCallback), 2, 0)
    do.cuStreamSynchronize(PER_THREAD)
    see("data, memory, stream, status", calls)


@scenario
def waits_for_an_event():
    digit, out, mark, other, bystander = warm(DIGIT), dev(4), event(), stream(NON_BLOCKING), stream()
    with held(other):
        launch(digit, out, 1, stream=other)
        do.cuEventRecord(mark, other)
        rc.cuStreamWaitEvent_ptsz(0, mark, 0)
        launch(digit, out, 2, stream=PER_THREAD)
        do.cuMemsetD32Async(do.cuMemAlloc(P, 4), 0, 1, bystander)
        see("per-thread stream, another blocking stream", [lingers(raw.cuStreamQuery, PER_THREAD), settles(raw.cuStreamQuery, bystander)])
    result("order", out)


@scenario
def properties():
    other, cell = stream(), host(64)
    val.cuStreamGetFlags_ptsz(0, U)
    val.cuStreamGetPriority_ptsz(0, I)
    val.cuStreamGetDevice_ptsz(0, I)
    val("created").cuStreamGetFlags_ptsz(stream(NON_BLOCKING), U)
    see("context", [rc.cuStreamGetCtx_ptsz(0, P) == current(), rc.cuStreamGetCtx_v2_ptsz(0, P, P) == (current(), 0)])
    rc("synchronisation policy").cuStreamSetAttribute_ptsz(0, 3, host(pack("I", 3) + bytes(60)))
    rc.cuStreamCopyAttributes_ptsz(other, 0)
    for label, handle in (("null", 0), ("per-thread", PER_THREAD), ("copy", other), ("legacy", LEGACY)):
        rc(label).cuStreamGetAttribute_ptsz(handle, 3, cell)
        see(f"{label}: has the policy", words(cell, 1) == [3])


@scenario
def pools():
    fill, out, pool = kernel(FILL), dev(16), do.cuMemPoolCreate(P, PoolProp(1, 0, 1, 0))
    for index, pointer in enumerate((rc.cuMemAllocAsync_ptsz(P, 64, 0), rc.cuMemAllocFromPoolAsync_ptsz(P, 64, pool, 0))):
        see("from the new pool", do.cuPointerGetAttribute(P, 17, pointer) == pool)
        launch(fill, pointer, 10 * index + 10, block=2, stream=PER_THREAD)
        do.cuMemcpyDtoDAsync(out + 8 * index, pointer, 8, PER_THREAD)
        rc.cuMemFreeAsync_ptsz(pointer, 0)
    result("memory", out, 4)
    val("in use").cuMemPoolGetAttribute(pool, 7, P)


@scenario
def managed_memory():
    pointer = managed(pack("I", 31).ljust(8192, b"\0"))

    def report(label):
        do.cuStreamSynchronize(PER_THREAD)
        val(label).cuMemRangeGetAttribute(I, 4, 4, pointer, 8192)

    rc.cuMemPrefetchAsync_ptsz(pointer, 8192, 0, 0)
    report("to the device")
    rc.cuMemPrefetchAsync_v2_ptsz(pointer, 8192, ByValue(Location(2, 0)), 0, 0)
    report("to the host")
    rc("single, which the legacy stream refuses").cuStreamAttachMemAsync_ptsz(0, pointer, 0, 4)
    launch(kernel(DIGIT), pointer, 4, stream=PER_THREAD)
    result("memory", pointer)


@scenario
def batches():
    source, out, pointer = pinned(ramp(32)), dev(32), managed(8192)
    rc.cuMemcpyBatchAsync_ptsz(u64s(out), u64s(source), u64s(3), 1, copy_order(), u64s(0), 1, u64s(0), 0)
    rc.cuMemcpy3DBatchAsync_ptsz(1, host(box_copy(box_in_memory(source, 4, 2), box_in_memory(out + 8), 2, 2, 2)), u64s(0), 0, 0)
    for label, queue in (("null", 0), ("named", PER_THREAD)):
        rc(label).cuMemcpyBatchAsync_v2_ptsz(u64s(out + 4), u64s(source + 8), u64s(3), 1, copy_order(), u64s(0), 1, queue)
        rc(label).cuMemcpy3DBatchAsync_v2_ptsz(1, host(box_copy(box_in_memory(source), box_in_memory(out + 16, 4, 2), 2, 2, 2)), 0, queue)
    do.cuStreamSynchronize(PER_THREAD)
    see("memory", dump(out, 32))
    whole = (u64s(pointer), u64s(8192), 1)
    rc.cuMemPrefetchBatchAsync_ptsz(*whole, Location(1, 0), u64s(0), 1, 0, 0)
    rc.cuMemDiscardBatchAsync_ptsz(*whole, 0, 0)
    rc.cuMemDiscardAndPrefetchBatchAsync_ptsz(*whole, Location(1, 0), u64s(0), 1, 0, 0)
    launch(kernel(FILL), pointer, 5, block=2, stream=PER_THREAD)
    result("written after the discard", pointer, 2)


def capturing(begin_capture):
    digit, out = kernel(DIGIT), dev(4)
    begin_capture()
    val("null").cuStreamIsCapturing_ptsz(0, I)
    val("per-thread").cuStreamIsCapturing(PER_THREAD, I)
    launch(digit, out, 1, stream=PER_THREAD)
    first = rc.cuStreamGetCaptureInfo_ptsz(0, I, P)
    status, number, owner, tips, count = rc.cuStreamGetCaptureInfo_v2_ptsz(0, I, P, P, P, P)
    see("status, same id, dependencies", [status, first == (status, number), count])
    node = kernel_node(owner, words(tips, 1, "Q"), digit, out, 2)
    rc.cuStreamUpdateCaptureDependencies_ptsz(0, u64s(node), 1, 1)
    node = kernel_node(owner, [node], digit, out, 3)
    rc.cuStreamUpdateCaptureDependencies_v2_ptsz(0, u64s(node), None, 1, 1)
    tips, count = rc.cuStreamGetCaptureInfo_v3_ptsz(0, I, None, None, P, None, P)[1:]
    see("the dependency is the node", words(tips, count, "Q") == [node])
    launch(digit, out, 4, stream=PER_THREAD)
    see("ends with the same graph", rc.cuStreamEndCapture_ptsz(0, P) == owner)
    result("nothing ran", out)
    replay(instantiate(owner))
    result("order", out)


family(
    capturing,
    capture_first_version=(lambda: rc.cuStreamBeginCapture_ptsz(0),),
    capture_with_a_mode=(lambda: rc.cuStreamBeginCapture_v2_ptsz(0, 2),),
    capture_to_a_graph=(lambda: rc.cuStreamBeginCaptureToGraph_ptsz(0, graph(), None, None, 0, 0),),
)
