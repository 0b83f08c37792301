"""Work that does not depend on other work runs beside it."""

import contextlib
import threading

from kit.code import DIGIT, STORE, entry, kernel, launch
from kit.cuda import F, I
from kit.memory import dev, host, pack, pinned, poke, result, words
from kit.scenario import do, family, raw, rc, scenario, see, val
from kit.streams import after, callback, event, graph, held, instantiate, kernel_node, lingers, settles, stream, warm
from kit.structures import NON_BLOCKING, HostNode

# Each kernel counts itself, then waits until `value` have.
MEET = entry(
    "meet",
    "ptr out, u32 value",
    "atom.global.add.u32 %r4, [%out], 1; AGAIN: nanosleep.u32 20000; ld.volatile.global.u32 %r4, [%out]; setp.lt.u32 %p0, %r4, %value; @%p0 bra AGAIN;",
)
# It ends once the word is `value`.
SPIN = entry("spin", "ptr out, u32 value", "AGAIN: nanosleep.u32 50000; ld.volatile.global.u32 %r4, [%out]; setp.ne.u32 %p0, %r4, %value; @%p0 bra AGAIN;")


def streams(count):
    return [stream(NON_BLOCKING) for _ in range(count)]


@contextlib.contextmanager
def on_a_value(queues):
    flag = pinned(4)
    for queue in queues:
        do.cuStreamWaitValue32(queue, flag, 1, 1)
    yield
    poke(flag, pack("I", 1))


@contextlib.contextmanager
def on_an_event(queues):
    flag, busy, mark, spin = pinned(4), stream(NON_BLOCKING), event(), warm(SPIN)
    launch(spin, flag, 1, stream=busy)
    do.cuEventRecord(mark, busy)
    for queue in queues:
        do.cuStreamWaitEvent(queue, mark, 0)
    yield
    poke(flag, pack("I", 1))


@contextlib.contextmanager
def on_the_host(queues):
    with contextlib.ExitStack() as stack:
        for queue in queues:
            stack.enter_context(held(queue))
        yield


def holds_up_no_other(waiting):
    store, (free, *queues) = warm(STORE), streams(6)
    out = pinned(4 * 6)
    with waiting(queues):
        for number, queue in enumerate(queues, 1):
            launch(store, out + 4 * number, number, stream=queue)
        launch(store, out, 9, stream=free)
        see("the free stream", settles(raw.cuStreamQuery, free))
        see("only it has run", words(out, 6))
    rc.cuCtxSynchronize()
    see("all have run", words(out, 6))


family(holds_up_no_other, waiting_for_a_value=(on_a_value,), waiting_for_an_event=(on_an_event,), waiting_for_the_host=(on_the_host,))


@scenario
def any_four_of_many_streams_run_at_once():
    meet, queues, counter = warm(MEET), streams(8), dev(4)
    for round_number, step in enumerate((1, 2, 3, 5), 1):
        for index in range(4):
            launch(meet, counter, 4 * round_number, stream=queues[index * step % 8])
        rc.cuCtxSynchronize()
    result("kernels", counter)


@scenario
def a_wait_takes_the_record_of_its_time():
    digit, out, mark, (first, second, third) = warm(DIGIT), dev(4), event(), streams(3)
    with held(first):
        launch(digit, out, 1, stream=first)
        do.cuEventRecord(mark, first)
        do.cuStreamWaitEvent(second, mark, 0)
        launch(digit, out, 2, stream=second)
        do.cuEventRecord(mark, third)
        see("the new record", settles(raw.cuEventQuery, mark))
        see("the wait for the old one", lingers(raw.cuStreamQuery, second))
    do.cuCtxSynchronize()
    result("digits", out)


@scenario
def a_later_record_does_not_hold_an_earlier_wait():
    spin, flag, mark, (first, second) = warm(SPIN), pinned(4), event(), streams(2)
    do.cuEventRecord(mark, first)
    with held(second):
        do.cuStreamWaitEvent(second, mark, 0)
        launch(spin, flag, 1, stream=first)
        do.cuEventRecord(mark, first)
    see("the waiting stream", settles(raw.cuStreamQuery, second))
    rc("the new record").cuEventQuery(mark)
    poke(flag, pack("I", 1))
    rc.cuEventSynchronize(mark)


@scenario
def events_behind_a_host_function_are_timed():
    queue, start, end = stream(NON_BLOCKING), event(), event()
    do.cuEventRecord(start, queue)
    with held(queue):
        do.cuEventRecord(end, queue)
        see("not yet", lingers(raw.cuEventQuery, end))
        rc.cuEventElapsedTime(F, start, end)
    do.cuEventSynchronize(end)
    see("it includes the wait", do.cuEventElapsedTime(F, start, end) > 250)


@scenario
def a_waiting_thread_blocks_no_call():
    spin, store, flag, out, queue = warm(SPIN), warm(STORE), pinned(4), dev(4), stream(NON_BLOCKING)
    launch(spin, flag, 1, stream=queue)
    waiter = threading.Thread(target=raw.cuStreamSynchronize, args=(queue,))
    waiter.start()
    see("query", lingers(raw.cuStreamQuery, queue))
    launch(store, out, 3, stream=queue, via=rc)
    rc.cuEventRecord(event(), queue)
    poke(flag, pack("I", 1))
    waiter.join()
    do.cuCtxSynchronize()
    result("stored", out)


@scenario
def three_branches_of_a_graph_meet():
    meet, digit, counter, out, owner = kernel(MEET), kernel(DIGIT), dev(4), dev(4), graph()
    first = kernel_node(owner, [], kernel(STORE), counter, 0)
    kernel_node(owner, [kernel_node(owner, [first], meet, counter, 3) for _ in range(3)], digit, out, 7)
    executable = instantiate(owner)
    for _ in range(3):
        do.cuGraphLaunch(executable, 0)
    rc.cuCtxSynchronize()
    result("digits", out)


@scenario
def a_host_node_holds_up_no_other_branch():
    gate, out, owner, queue = threading.Event(), pinned(4), graph(), stream(NON_BLOCKING)
    do.cuGraphAddHostNode(host(8), owner, *after(), HostNode(callback(lambda _: gate.wait(40)), 0))
    kernel_node(owner, [], warm(STORE), out, 5)
    do.cuGraphLaunch(instantiate(owner), queue)
    see("the kernel has run", settles(lambda _: 0 if words(out, 1) == [5] else 600, 0))
    rc.cuStreamQuery(queue)
    gate.set()
    rc.cuStreamSynchronize(queue)


@scenario
def a_streams_priority_can_change():
    queue, (_, greatest) = stream(NON_BLOCKING), do.cuCtxGetStreamPriorityRange(I, I)
    rc.cuStreamSetAttribute(queue, 8, host(pack("i", greatest).ljust(64, b"\0")))
    see("it has changed", do.cuStreamGetPriority(queue, I) == greatest)
    rc("beyond the range").cuStreamSetAttribute(queue, 8, host(pack("i", 99).ljust(64, b"\0")))
    val("clamped").cuStreamGetPriority(queue, I)
