"""Asynchronous calls return while their stream is blocked, also where HIP's own would wait."""

from kit.code import STORE, params
from kit.memory import dev, ends, host, managed, pack, pinned, read
from kit.scenario import do, family, gives
from kit.streams import held, stream, warm
from kit.structures import DEVICE, HOST, MIB, NON_BLOCKING, Copy2D


def does_not_wait(prepare):
    """The call is made while its stream is blocked, so one that waited would never return. Each writes a 1 and a 0."""
    queue = stream(NON_BLOCKING)
    target, call = prepare(queue)
    with held(queue):
        call()
        gives(600).cuStreamQuery(queue)
    do.cuStreamSynchronize(queue)
    assert read(target, 2) == [1, 0]


def fill(make):
    return (lambda queue: ((target := make(8)), lambda: do.cuMemsetD32Async(target, 1, 1, queue)),)


def fill_rows(make):
    return (lambda queue: ((target := make(32)), lambda: do.cuMemsetD2D8Async(target, 8, 1, 1, 4, queue)),)


def copy(make_target, make_source, size=8):
    def prepare(queue):
        target, source = make_target(size), make_source(pack("I", 1).ljust(size, b"\0"))
        return target, lambda: do.cuMemcpyAsync(target, source, size, queue)

    return (prepare,)


def copy_rows(make_target, make_source, width):
    def prepare(queue):
        target, source = make_target(64), make_source(pack("I", 1).ljust(64, b"\0"))
        kinds = [DEVICE if make is dev else HOST for make in (make_source, make_target)]
        return target, lambda: do.cuMemcpy2DAsync(Copy2D(**ends((kinds[0], source), (kinds[1], target)), spitch=12, dpitch=16, w=width, h=3), queue)

    return (prepare,)


def launches(count, call=do.cuLaunchKernel, tail=(None,)):
    def prepare(queue):
        target, store = dev(8), warm(STORE)
        arguments = params(target, 1)
        return target, lambda: [call(store, 1, 1, 1, 1, 1, 1, 0, queue, arguments, *tail) for _ in range(count)]

    return (prepare,)


family(
    does_not_wait,
    fill_of_pinned=fill(pinned),
    fill_of_managed=fill(managed),
    rows_of_pinned=fill_rows(pinned),
    rows_of_device=fill_rows(dev),
    pinned_to_pinned=copy(pinned, pinned),
    managed_to_pinned=copy(pinned, managed),
    device_to_managed=copy(managed, dev),
    large_upload=copy(dev, pinned, 8 * MIB),
    large_download=copy(pinned, dev, 8 * MIB),
    rows_up=copy_rows(dev, pinned, 8),
    odd_rows_up=copy_rows(dev, pinned, 3),
    odd_rows_down=copy_rows(pinned, dev, 3),
    rows_on_the_host=copy_rows(pinned, pinned, 8),
    pageable_rows=copy_rows(dev, host, 3),
    many_launches=launches(900),
    cooperative_launch=launches(2, do.cuLaunchCooperativeKernel, ()),
)
