"""Semaphores that Vulkan exports by a file descriptor, on streams and in graphs."""

import os

from kit.code import DIGIT, launch
from kit.cuda import I, P
from kit.graphics import semaphores
from kit.memory import dev, read, u64s, words
from kit.scenario import do, raw, rc, scenario, see
from kit.streams import after, capture, graph, instantiate, kernel_node, lingers, settles, shape, stream, warm
from kit.structures import NON_BLOCKING, layout

Handle = layout("type:u gap:u fd:i rest:u*3 flags:u pad:u*16")
Value = layout("value pad:u*34")
Node = layout("semaphores values count:u")
BINARY, TIMELINE = 1, 9


def shared(other, kind):
    """The other side's semaphore, and CUDA's."""
    own, fd = other.semaphore_create(int(kind == TIMELINE), P, I)
    return own, do.cuImportExternalSemaphore(P, Handle(type=kind, fd=fd))


def wait(semaphore, value, on, suffix=""):
    do["cuWaitExternalSemaphoresAsync" + suffix](u64s(semaphore), Value(value), 1, on)


def signal(semaphore, value, on, suffix=""):
    do["cuSignalExternalSemaphoresAsync" + suffix](u64s(semaphore), Value(value), 1, on)


@scenario
def a_timeline_holds_its_stream_and_no_other():
    other, digit, out, (held, free) = semaphores(), warm(DIGIT), dev(4), (stream(NON_BLOCKING) for _ in range(2))
    own, semaphore = shared(other, TIMELINE)
    wait(semaphore, 3, held)
    launch(digit, out, 2, stream=held)
    signal(semaphore, 5, held)
    launch(digit, out, 1, stream=free)
    see("another stream", settles(raw.cuStreamQuery, free))
    other.semaphore_signal(own, 2)
    see("below the value", [lingers(raw.cuStreamQuery, held), other.semaphore_value(own, P)])
    other.semaphore_signal(own, 4)
    other.semaphore_wait(own, 5)
    see("after", [settles(raw.cuStreamQuery, held), read(out), other.semaphore_value(own, P)])
    rc.cuDestroyExternalSemaphore(semaphore)


@scenario
def binary_semaphores_take_turns():
    other, digit, out = semaphores(), warm(DIGIT), dev(4)
    (own_ready, ready), (own_done, done) = shared(other, BINARY), shared(other, BINARY)
    for value, suffix, on in (1, "", 0), (2, "_ptsz", 2), (3, "", 0):
        other.semaphore_signal(own_ready, 0)
        wait(ready, 0, 0, suffix)
        launch(digit, out, value, stream=on)
        signal(done, 0, 0, suffix)
        other.semaphore_wait(own_done, 0)
        see("digits", read(out))


@scenario
def several_in_one_call():
    other, on = semaphores(), stream(NON_BLOCKING)
    (own_first, first), (own_second, second) = shared(other, TIMELINE), shared(other, TIMELINE)
    do.cuWaitExternalSemaphoresAsync(u64s(first, second), (Value * 2)(Value(1), Value(2)), 2, on)
    do.cuSignalExternalSemaphoresAsync(u64s(first, second), (Value * 2)(Value(10), Value(20)), 2, on)
    other.semaphore_signal(own_first, 1)
    see("one of two", lingers(raw.cuStreamQuery, on))
    other.semaphore_signal(own_second, 2)
    do.cuStreamSynchronize(on)
    see("values", [other.semaphore_value(own_first, P), other.semaphore_value(own_second, P)])


def node(semaphore, value):
    return Node(u64s(semaphore), u64s(value, *[0] * 17), 1)


@scenario
def nodes_of_a_graph():
    other, digit, out, owner, on = semaphores(), warm(DIGIT), dev(4), graph(), stream(NON_BLOCKING)
    own, semaphore = shared(other, TIMELINE)
    waiting = do.cuGraphAddExternalSemaphoresWaitNode(P, owner, *after(), node(semaphore, 9))
    signalling = do.cuGraphAddExternalSemaphoresSignalNode(P, owner, *after(kernel_node(owner, [waiting], digit, out, 7)), node(semaphore, 9))
    for kind, handle, value in ("Wait", waiting, 1), ("Signal", signalling, 2):
        do[f"cuGraphExternalSemaphores{kind}NodeSetParams"](handle, node(semaphore, value))
        got = Node()
        do[f"cuGraphExternalSemaphores{kind}NodeGetParams"](handle, got)
        see(kind, [got.count, words(got.semaphores, 1, "Q") == [semaphore], words(got.values, 1, "Q")])
    rc("of the other kind").cuGraphExternalSemaphoresWaitNodeGetParams(signalling, Node())
    shape("graph", owner)
    executable = instantiate(owner)
    for value in 1, 3:
        do.cuGraphLaunch(executable, on)
        see("held", lingers(raw.cuStreamQuery, on))
        other.semaphore_signal(own, value)
        do.cuStreamSynchronize(on)
        see("after", [read(out), other.semaphore_value(own, P)])
        do.cuGraphExecExternalSemaphoresWaitNodeSetParams(executable, waiting, node(semaphore, 3))
        do.cuGraphExecExternalSemaphoresSignalNodeSetParams(executable, signalling, node(semaphore, 4))


@scenario
def captured():
    other, on = semaphores(), stream(NON_BLOCKING)
    own, semaphore = shared(other, TIMELINE)
    owner = capture(on, lambda: (wait(semaphore, 1, on), signal(semaphore, 2, on)))
    shape("graph", owner)
    do.cuGraphLaunch(instantiate(owner), on)
    other.semaphore_signal(own, 1)
    do.cuStreamSynchronize(on)
    see("value", other.semaphore_value(own, P))


@scenario
def what_cannot_be_imported():
    _, fd = semaphores().semaphore_create(0, P, I)
    rc("no type").cuImportExternalSemaphore(P, Handle(type=0, fd=fd))
    rc("flags").cuImportExternalSemaphore(P, Handle(type=BINARY, fd=fd, flags=1))
    rc("no semaphore").cuImportExternalSemaphore(P, Handle(type=BINARY, fd=os.open("/dev/null", os.O_RDWR)))
