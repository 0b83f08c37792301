"""Batches of copies, prefetches and discards."""

from kit.code import FILL, kernel, launch
from kit.cuda import I
from kit.images import array, array_copy
from kit.memory import box_copy, box_in_array, box_in_memory, copy_order, dev, dump, host, managed, pack, pinned, poke, ramp, u32s, u64s, words
from kit.scenario import do, family, rc, scenario, see, val
from kit.streams import stream
from kit.structures import KIB, Location

PAGE = 64 * KIB  # a whole number of pages on any host


@scenario
def copies_with_a_failure_index():
    source, pageable, target, queue, failed = pinned(ramp(16)), host(ramp(8, 100)), dev(24), stream(), u64s(77)
    lists = (u64s(target, target + 4, target + 12), u64s(source + 4, dev(ramp(8, 50)), pageable), u64s(3, 5, 8))
    rc.cuMemcpyBatchAsync(*lists, 3, copy_order(1) + copy_order(2), u64s(0, 2), 2, failed, queue)
    poke(pageable, bytes(8))
    do.cuStreamSynchronize(queue)
    see("the last source was read during the call", dump(target, 24))
    rc("null target").cuMemcpyBatchAsync(u64s(target, 0), u64s(source, source), u64s(1, 1), 2, copy_order(), u64s(0), 1, failed, queue)
    see("failure index", words(failed, 1, "q"))


@scenario
def copy_mistakes():
    one, queue = (u64s(dev(16)), u64s(pinned(16))), stream()
    rc("no copies").cuMemcpyBatchAsync_v2(*one, u64s(4), 0, copy_order(), u64s(0), 1, queue)
    rc("no attributes").cuMemcpyBatchAsync_v2(*one, u64s(4), 1, None, None, 0, queue)
    rc("no access order").cuMemcpyBatchAsync_v2(*one, u64s(4), 1, copy_order(0), u64s(0), 1, queue)
    rc("first index is not 0").cuMemcpyBatchAsync_v2(*one, u64s(4), 1, copy_order(), u64s(1), 1, queue)
    rc("past the end").cuMemcpyBatchAsync_v2(*one, u64s(17), 1, copy_order(), u64s(0), 1, queue)


def boxes(name, *failure_index):
    def submit(label, count, copies, queue):
        getattr(rc(label), name)(count, copies, *(u64s(index) for index in failure_index), 0, queue)

    source, target, queue = pinned(ramp(96)), dev(48), stream()
    written, readable = array("u16", 1, 4, 2, 2), array("u8", 2, 4, 3, seed=1)
    submit(
        "three copies",
        3,
        host(
            box_copy(box_in_memory(source + 1, 8, 3), box_in_memory(target, 4, 2), 3, 2, 2)
            + box_copy(box_in_memory(source, 4, 2), box_in_array(written, 1, 1, 0), 2, 1, 2)
            + box_copy(box_in_array(readable, 1, 1), box_in_memory(target + 24), 3, 2)
        ),
        queue,
    )
    do.cuStreamSynchronize(queue)
    see("memory", dump(target, 48))
    see("array", array_copy(written).hex())
    for label, change in (("width 0", dict(w=0)), ("no access order", dict(w=1, order=0)), ("row shorter than the width", dict(w=5, h=2))):
        submit(label, 1, host(box_copy(box_in_memory(source), box_in_memory(target, 4, 2), **change)), queue)


family(boxes, boxes_first_version=("cuMemcpy3DBatchAsync", 0), boxes_second_version=("cuMemcpy3DBatchAsync_v2",))


@scenario
def prefetches():
    pointers, queue = [managed(pack("I", n).ljust(PAGE, b"\0")) for n in (1, 2, 3)], stream()
    ranges = (u64s(*pointers), u64s(PAGE, PAGE, PAGE), 3)
    rc.cuMemPrefetchBatchAsync(*ranges, u32s(1, 0, 2, 0), u64s(0, 2), 2, 0, queue)
    do.cuStreamSynchronize(queue)
    see("last prefetch", [do.cuMemRangeGetAttribute(I, 4, 4, pointer, PAGE) for pointer in pointers])
    see("data", [words(pointer, 1) for pointer in pointers])
    rc("null stream").cuMemPrefetchBatchAsync(*ranges, Location(1, 0), u64s(0), 1, 0, 0)
    rc("flags 1").cuMemPrefetchBatchAsync(*ranges, Location(1, 0), u64s(0), 1, 1, queue)
    rc("device memory").cuMemPrefetchBatchAsync(u64s(dev(16)), u64s(16), 1, Location(1, 0), u64s(0), 1, 0, queue)


@scenario
def discards():
    """Discarded memory has no defined contents until it is written again."""
    first, second, kept, queue, fill = managed(PAGE), managed(PAGE), managed(pack("I", 9).ljust(PAGE, b"\0")), stream(), kernel(FILL)
    rc.cuMemDiscardBatchAsync(u64s(first), u64s(PAGE), 1, 0, queue)
    rc.cuMemDiscardAndPrefetchBatchAsync(u64s(second), u64s(PAGE), 1, Location(1, 0), u64s(0), 1, 0, queue)
    for base, pointer in ((10, first), (20, second)):
        launch(fill, pointer, base, block=2, stream=queue)
    do.cuStreamSynchronize(queue)
    val("last prefetch").cuMemRangeGetAttribute(I, 4, 4, second, PAGE)
    see("data", [words(pointer, 2) for pointer in (first, second, kept)])
    rc("flags 1").cuMemDiscardBatchAsync(u64s(first), u64s(PAGE), 1, 1, queue)
    rc("device memory").cuMemDiscardBatchAsync(u64s(dev(16)), u64s(16), 1, 0, queue)
