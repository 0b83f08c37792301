"""Graph nodes: reading and changing their parameters, attributes and edges, and the objects and memory that a graph owns."""

import struct

from kit.code import ADD, DIGIT, FILL, kernel, launch
from kit.cuda import F, I, P
from kit.memory import current, dev, file_with, host, memory_operations, pack, peek, result, u64s, words
from kit.scenario import do, raw, rc, scenario, see
from kit.streams import after, callback, chain, event, graph, held, instantiate, kernel_node, lingers, replay, settles, shape, stream, warm
from kit.structures import MIB, NON_BLOCKING, NOT_READY, AllocNode, BatchNode, HostNode

COOPERATIVE, PRIORITY = 2, 8
USED, USED_HIGH, RESERVED, RESERVED_HIGH = range(4)


def attribute_value(value):
    return host(pack("i", value) + bytes(60))


def writes(*operations):
    return BatchNode(current(), len(operations), memory_operations(*operations), 0)


@scenario
def edges_with_data():
    owner, digit, out = graph(), kernel(DIGIT), dev(4)
    a, b, c = (kernel_node(owner, [], digit, out, n) for n in (1, 2, 3))
    names = {a: 1, b: 2, c: 3}

    def neighbours(label, call, node):
        found, data, count = u64s(0, 0, 0), u64s(77, 77, 77), u64s(3)
        call(node, found, data, count)
        size = words(count, 1, "Q")[0]
        see(label, [sorted(names[n] for n in words(found, size, "Q")), words(data, size, "Q")])

    rc("no data").cuGraphAddDependencies_v2(owner, u64s(c), u64s(a), None, 1)
    rc("default data").cuGraphAddDependencies_v2(owner, u64s(a, c), u64s(b, b), u64s(0, 0), 2)
    neighbours("before 2", rc.cuGraphNodeGetDependencies_v2, b)
    neighbours("after 3", rc.cuGraphNodeGetDependentNodes_v2, c)
    rc("present").cuGraphRemoveDependencies_v2(owner, u64s(c), u64s(b), None, 1)
    rc("absent").cuGraphRemoveDependencies_v2(owner, u64s(c), u64s(b), None, 1)
    rc("unknown edge type").cuGraphAddDependencies_v2(owner, u64s(c), u64s(b), u64s(9 << 16), 1)
    neighbours("after 3", rc.cuGraphNodeGetDependentNodes_v2, c)
    replay(instantiate(owner))
    result("order", out)


@scenario
def capture_dependencies_with_data():
    queue, digit, out = stream(), kernel(DIGIT), dev(8)
    rc("not capturing").cuStreamUpdateCaptureDependencies_v2(queue, None, None, 0, 1)
    do.cuStreamBeginCapture(queue, 0)
    launch(digit, out, 1, stream=queue)
    owner = do.cuStreamGetCaptureInfo(queue, I, None, P, None, None)[1]
    rc("add").cuStreamUpdateCaptureDependencies_v2(queue, u64s(kernel_node(owner, [], digit, out + 4, 20)), u64s(0), 1, 0)
    launch(kernel(ADD), out, out + 4, 3, stream=queue)
    do.cuStreamEndCapture(queue, P)
    shape("nodes", owner)
    replay(instantiate(owner))
    result("memory", out, 2)


@scenario
def host_node():
    owner, calls, back = graph(), [], HostNode()
    first, second = callback(lambda data: calls.append(["first", data])), callback(lambda data: calls.append(["second", data]))
    node = do.cuGraphAddHostNode(P, owner, None, 0, HostNode(first, 1))
    before = instantiate(owner)
    rc.cuGraphHostNodeSetParams(node, HostNode(second, 2))
    rc.cuGraphHostNodeGetParams(node, back)
    see("read back", [back.function == second, back.data])
    replay(before)
    replay(instantiate(owner))
    see("calls", calls)
    rc("null function").cuGraphHostNodeSetParams(node, HostNode())
    rc("of an empty node").cuGraphHostNodeGetParams(do.cuGraphAddEmptyNode(P, owner, None, 0), back)


@scenario
def wait_node_changes_its_event():
    digit, out, idle, busy, other, queue = warm(DIGIT), dev(4), event(), event(), stream(NON_BLOCKING), stream(NON_BLOCKING)
    owner = graph()
    wait = do.cuGraphAddEventWaitNode(P, owner, None, 0, idle)
    kernel_node(owner, [wait], digit, out, 2)
    changed_later = instantiate(owner)
    rc.cuGraphExecEventWaitNodeSetEvent(changed_later, wait, busy)
    see("the graph keeps its own event", do.cuGraphEventWaitNodeGetEvent(wait, P) == idle)
    rc.cuGraphEventWaitNodeSetEvent(wait, busy)
    see("read back", do.cuGraphEventWaitNodeGetEvent(wait, P) == busy)
    for label, executable in (("changed in the executable", changed_later), ("changed in the graph", instantiate(owner))):
        do.cuGraphUpload(executable, queue)
        do.cuCtxSynchronize()
        with held(other):
            launch(digit, out, 1, stream=other)
            do.cuEventRecord(busy, other)
            do.cuGraphLaunch(executable, queue)
            see(label, lingers(raw.cuStreamQuery, queue))
        result("order", out)
    rc("null event").cuGraphEventWaitNodeSetEvent(wait, 0)


@scenario
def record_node_changes_its_event():
    owner, start, old, new = graph(), event(), event(), event()
    record = do.cuGraphAddEventRecordNode(P, owner, None, 0, old)
    executable = instantiate(owner)
    rc.cuGraphExecEventRecordNodeSetEvent(executable, record, new)
    do.cuEventRecord(start, 0)
    replay(executable)
    rc("the new event was recorded").cuEventElapsedTime(F, start, new)
    rc("the old one was not").cuEventElapsedTime(F, start, old)
    rc("as a wait node").cuGraphExecEventWaitNodeSetEvent(executable, record, new)


@scenario
def child_graph_in_an_executable():
    digit, out, owner = kernel(DIGIT), dev(4), graph()
    child = do.cuGraphAddChildGraphNode(P, owner, None, 0, chain(digit, out, 1, 2)[0])
    executable = instantiate(owner)
    rc.cuGraphExecChildGraphNodeSetParams(executable, child, chain(digit, out, 3, 4)[0])
    replay(executable)
    rc("one node more").cuGraphExecChildGraphNodeSetParams(executable, child, chain(digit, out, 5, 6, 7)[0])
    replay(instantiate(owner))
    result("the executable, then the graph", out)


@scenario
def memory_operation_node():
    owner, out, back = graph(), dev(24), BatchNode()
    node = rc.cuGraphAddBatchMemOpNode(P, owner, None, 0, writes((2, out, 7, 0), (1, out, 7, 1)))
    kernel_node(owner, [node], kernel(ADD), out + 16, out, 100, block=2)
    shape("nodes", owner)
    rc.cuGraphBatchMemOpNodeGetParams(node, back)
    operation, address, value = struct.unpack("<I4xQI", peek(back.operations, 20))
    see("read back", [back.ctx == current(), back.count, back.flags, operation, address == out, value])
    replay(instantiate(owner))
    result("as added", out, 6)
    rc.cuGraphBatchMemOpNodeSetParams(node, writes((2, out + 4, 8, 0), (5, out + 8, 1 << 32 | 9, 0)))
    executable = instantiate(owner)
    replay(executable)
    result("changed in the graph", out, 6)
    rc.cuGraphExecBatchMemOpNodeSetParams(executable, node, writes((2, out, 10, 0), (5, out + 8, 11, 0)))
    replay(executable)
    result("changed in the executable", out, 6)
    rc("unknown operation").cuGraphAddBatchMemOpNode(P, owner, None, 0, writes((99, out, 0, 0)))


@scenario
def kernel_attributes():
    out, cell = dev(4), attribute_value(77)
    owner, (first, second) = chain(kernel(DIGIT), out, 1, 2)
    greatest = do.cuCtxGetStreamPriorityRange(I, I)[1]

    def report(label, node):
        values = []
        for number in (COOPERATIVE, PRIORITY):
            rc(label).cuGraphKernelNodeGetAttribute(node, number, cell)
            values += words(cell, 1, "i")
        see(f"{label}: cooperative, priority", [values[0], {0: "least", greatest: "greatest"}.get(values[1])])

    report("fresh", first)
    rc("cooperative").cuGraphKernelNodeSetAttribute(first, COOPERATIVE, attribute_value(1))
    rc("priority").cuGraphKernelNodeSetAttribute(first, PRIORITY, attribute_value(greatest))
    report("set", first)
    rc.cuGraphKernelNodeCopyAttributes(second, first)
    report("copied", second)
    replay(instantiate(owner))
    result("order", out)
    rc("unknown").cuGraphKernelNodeGetAttribute(first, 99, cell)
    rc("of an empty node").cuGraphKernelNodeSetAttribute(do.cuGraphAddEmptyNode(P, owner, None, 0), PRIORITY, attribute_value(0))


@scenario
def allocation_parameters():
    owner, request, back = graph(), AllocNode(1, 0, 1, 0, size=1000), AllocNode()
    make = do.cuGraphAddMemAllocNode(P, owner, None, 0, request)
    free = do.cuGraphAddMemFreeNode(P, owner, *after(make), request.pointer)
    rc.cuGraphMemAllocNodeGetParams(make, back)
    see("read back", [*back.pick("type location id size"), back.pointer == request.pointer])
    see("freed address", rc.cuGraphMemFreeNodeGetParams(free, P) == request.pointer)
    rc("of a free node").cuGraphMemAllocNodeGetParams(free, back)
    rc("of an allocation node").cuGraphMemFreeNodeGetParams(make, P)
    rc("freed twice").cuGraphAddMemFreeNode(P, owner, *after(free), request.pointer)
    rc("from cuMemAlloc").cuGraphAddMemFreeNode(P, owner, None, 0, dev(16))


@scenario
def allocation_outlives_the_launch():
    owner, request = graph(), AllocNode(1, 0, 1, 0, size=MIB)
    kernel_node(owner, [do.cuGraphAddMemAllocNode(P, owner, None, 0, request)], kernel(FILL), request.pointer, 3, block=2)

    def report(label):
        sizes = [do.cuDeviceGetGraphMemAttribute(0, number, P) for number in (USED, USED_HIGH, RESERVED, RESERVED_HIGH)]
        see(f"{label}: used, its peak, reserved, its peak", ["enough" if size >= MIB else size for size in sizes])

    report("fresh")
    executable = instantiate(owner)
    replay(executable)
    result("memory", request.pointer, 2)
    report("launched")
    rc("while the allocation is live").cuGraphLaunch(executable, 0)
    rc.cuMemFree(request.pointer)
    do.cuGraphExecDestroy(executable)
    do.cuGraphDestroy(owner)
    do.cuCtxSynchronize()
    rc.cuDeviceGraphMemTrim(0)
    report("trimmed")
    for number in (USED_HIGH, RESERVED_HIGH):
        rc("reset a peak").cuDeviceSetGraphMemAttribute(0, number, u64s(0))
    report("reset")
    rc("read-only").cuDeviceSetGraphMemAttribute(0, USED, u64s(0))
    rc("unknown").cuDeviceGetGraphMemAttribute(0, 99, P)
    rc("device 5").cuDeviceGraphMemTrim(5)


@scenario
def user_object_references():
    calls, owner = [], graph()
    item = do.cuUserObjectCreate(P, 44, callback(calls.append), 1, 1)
    rc.cuUserObjectRetain(item, 2)
    do.cuGraphRetainUserObject(owner, item, 2, 0)
    rc("all of the caller's").cuUserObjectRelease(item, 3)
    rc("one of two").cuGraphReleaseUserObject(owner, item, 1)
    see("the graph keeps it alive", lingers(lambda _: list(calls), None))
    rc("count 0").cuUserObjectRetain(item, 0)
    rc("the last").cuGraphReleaseUserObject(owner, item, 1)
    settles(lambda _: 0 if calls else NOT_READY, None)
    see("destructor calls", calls)
    rc("null").cuUserObjectRetain(0, 1)
    rc("null").cuUserObjectRelease(0, 1)


@scenario
def dot_file():
    owner, _ = chain(kernel(DIGIT), dev(4), 1, 2, 3)
    for flags in (0, 1):
        path = file_with("")
        rc(f"flags {flags}").cuGraphDebugDotPrint(owner, path, flags)
        with open(path) as file:
            dot = file.read()
        see("first word, edges, names the kernel", [dot.split()[:1], dot.count("->"), "digit" in dot])
    rc("no such folder").cuGraphDebugDotPrint(owner, path + ".absent/graph.dot", 0)
    rc("null graph").cuGraphDebugDotPrint(0, path, 0)
