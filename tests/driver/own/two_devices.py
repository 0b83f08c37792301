"""Two software GPUs. The suite was recorded on one device, so these expectations come from CUDA's manual."""

import functools
import struct

from kit.code import ADD, DIGIT, FILL, STORE, kernel, launch, params, ptx
from kit.cuda import I, P
from kit.memory import current, dev, granule, host, pack, peek, read, text, u32s, words
from kit.scenario import do, gives, in_process, raw, scenario
from kit.streams import capture, event, held, instantiate, lingers, replay, stream, warm
from kit.structures import Access, AllocProp, PoolProp

TWO = {"ZLUDA_SIM_DEVICES": "2"}
two = functools.partial(scenario, env=TWO, start="init")


def use(ordinal):
    do.cuCtxSetCurrent(do.cuDevicePrimaryCtxRetain(P, ordinal))
    return current()


def identity(ordinal):
    uuid, place = host(16), host(32)
    do.cuDeviceGetUuid(uuid, ordinal)
    do.cuDeviceGetPCIBusId(place, 32, ordinal)
    assert do.cuDeviceGetByPCIBusId(I, place) == ordinal
    return [peek(uuid, 16).hex(), text(place)]


def sees(expected):
    do.cuInit(0)
    assert [identity(ordinal) for ordinal in range(do.cuDeviceGetCount(I))] == expected
    use(0)
    out = dev(4)
    launch(kernel(STORE), out, 7)
    assert read(out) == [7] and do.cuPointerGetAttribute(I, 9, out) == 0


@two
def order_and_visibility():
    first, second = identity(0), identity(1)
    assert first[0] != second[0] and first[1] < second[1]
    for visible, expected in (("1", [second]), ("1,0", [second, first]), (f"GPU-{second[0]},0", [second, first]), ("0,2,1", [first])):
        in_process(visible, sees, expected, env={"CUDA_VISIBLE_DEVICES": visible})
    in_process("by bus", sees, [first, second], env={"CUDA_DEVICE_ORDER": "PCI_BUS_ID"})


@two
def each_device_has_its_own_variables_and_memory():
    source = ".visible .global .u32 total;\n" + STORE.replace("st.global.u32 [%out], %value;", "red.global.add.u32 [total], %value;")
    library = do.cuLibraryLoadData(P, ptx(source), None, None, 0, None, None, 0)
    add = do.cuLibraryGetKernel(P, library, "store")
    for ordinal in (0, 1, 1):
        use(ordinal)
        launch(add, 0, 10 + ordinal)
    for ordinal, total in ((0, 10), (1, 22)):
        use(ordinal)
        assert read(do.cuLibraryGetGlobal(P, None, library, "total")) == [total]
    free = do.cuMemGetInfo(P, None)
    use(0)
    do.cuMemAlloc(P, 1 << 28)
    use(1)
    assert do.cuMemGetInfo(P, None) == free


@two
def peer_access():
    assert do.cuDeviceCanAccessPeer(I, 0, 1) == do.cuDeviceCanAccessPeer(I, 1, 0) == do.cuDeviceGetP2PAttribute(I, 2, 0, 1) == 1
    abilities = u32s(77, 77)
    do.cuDeviceGetP2PAtomicCapabilities(abilities, u32s(0, 10), 2, 0, 1)
    integer_add, float_add = words(abilities, 2)
    assert (integer_add != 0) == do.cuDeviceGetP2PAttribute(I, 5, 0, 1) and float_add == 0
    peer, theirs = use(1), dev(pack("I", 1, 2))
    use(0)
    ours = dev(8)
    do.cuCtxEnablePeerAccess(peer, 0)
    gives(704).cuCtxEnablePeerAccess(peer, 0)
    launch(kernel(ADD), ours, theirs, 10, block=2)
    assert read(ours, 2) == [11, 12]
    do.cuCtxDisablePeerAccess(peer)
    gives(705).cuCtxDisablePeerAccess(peer)


@two
def peer_copies_need_no_access():
    count = 1 << 20
    there, source, fill = use(1), dev(4 * count), kernel(FILL)
    launch(fill, source, 5, block=4)
    here, target, queue = use(0), dev(4 * count), stream()
    do.cuMemcpyPeer(target, here, source, there, 4 * count)
    assert read(target, 5) == [5, 6, 7, 8, 0]
    do.cuMemcpyPeerAsync(source + 16, there, target, here, 8, queue)
    do.cuMemcpyAsync(target, source + 12, 12, queue)
    do.cuStreamSynchronize(queue)
    assert read(target, 3) == [8, 5, 6]


@two
def an_event_orders_streams_of_two_devices():
    use(1)
    out = do.cuMemHostAlloc(P, 4, 0)
    do.cuMemsetD32(out, 0, 1)
    later, second = warm(DIGIT), stream()
    use(0)
    earlier, first, mark = warm(DIGIT), stream(), event()
    gives(400).cuEventRecord(mark, second)
    launch(earlier, out, 9, stream=second, via=gives(400))
    with held(first):
        launch(earlier, out, 1, stream=first)
        do.cuEventRecord(mark, first)
        do.cuStreamWaitEvent(second, mark, 0)
        launch(later, out, 2, stream=second)
        assert lingers(raw.cuStreamQuery, second) == 600
    do.cuStreamSynchronize(second)
    assert words(out, 1) == [12]


@two
def a_graph_spans_both_devices():
    use(1)
    theirs, side, join = kernel(DIGIT), stream(), event()
    use(0)
    ours, main, fork, out = kernel(DIGIT), stream(), event(), do.cuMemHostAlloc(P, 4, 0)
    do.cuMemsetD32(out, 0, 1)

    def body():
        launch(ours, out, 1, stream=main)
        do.cuEventRecord(fork, main)
        do.cuStreamWaitEvent(side, fork, 0)
        launch(theirs, out, 2, stream=side)
        do.cuEventRecord(join, side)
        do.cuStreamWaitEvent(main, join, 0)
        launch(ours, out, 3, stream=main)

    replay(instantiate(capture(main, body)), 2)
    assert words(out, 1) == [123123]


@two
def pools_and_mappings_are_shared_on_request():
    use(1)
    pool = do.cuMemPoolCreate(P, PoolProp(1, 0, 1, 1))
    assert do.cuMemPoolGetAccess(I, pool, u32s(1, 0)) == 0
    do.cuMemPoolSetAccess(pool, Access(1, 0, 3), 1)
    assert do.cuMemPoolGetAccess(I, pool, u32s(1, 0)) == 3
    pooled, size = do.cuMemAllocFromPoolAsync(P, 4, pool, 0), granule()
    mapped = do.cuMemAddressReserve(P, size, 0, 0, 0)
    do.cuMemMap(mapped, size, 0, do.cuMemCreate(P, size, AllocProp(1, 0, 1, 1), 0), 0)
    do.cuMemSetAccess(mapped, size, Access(1, 0, 3), 1)
    assert [do.cuMemGetAccess(P, u32s(1, ordinal), mapped) for ordinal in (0, 1)] == [3, 0]
    use(0)
    for pointer in (pooled, mapped):
        launch(kernel(STORE), pointer, 4)
        assert read(pointer) == [4] and do.cuPointerGetAttribute(I, 9, pointer) == 1


@two
def a_cooperative_launch_on_both():
    launches, outs = b"", []
    for ordinal in (0, 1):
        use(ordinal)
        outs.append(dev(8))
        launches += struct.pack("<Q7I4xQQ", kernel(FILL), 2, 1, 1, 1, 1, 1, 0, stream(), params(outs[-1], 10 * ordinal))
    do.cuLaunchCooperativeKernelMultiDevice(launches, 2, 0)
    do.cuCtxSynchronize()
    assert [read(out, 2) for out in outs] == [[0, 1], [10, 11]]


@two
def a_fault_spoils_only_its_device():
    use(1)
    launch(kernel(STORE), 16, 0)
    gives(700).cuCtxSynchronize()
    use(0)
    out = dev(4)
    launch(kernel(STORE), out, 3)
    assert read(out) == [3]
