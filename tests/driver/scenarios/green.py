"""Device resources and green contexts. Counts of multiprocessors are compared only with each other."""

from kit.code import DIGIT, STORE, entry, kernel, launch, params
from kit.cuda import I, P, U
from kit.memory import attribute, current, dev, host, read, result, u32s, words
from kit.scenario import do, raw, rc, scenario, see, val
from kit.streams import capture, event, held, instantiate, lingers, replay, settles, stream, warm
from kit.structures import NON_BLOCKING

SIZE, SM, DEFAULT_STREAM = 144, 1, 1
WHERE = entry("where", "ptr out", "mov.u32 %r4, %smid; nanosleep.u32 20000; st.global.u32 [%out_at], %r4;")


def count(resource):
    return words(resource + 96, 1)[0]


def whole():
    resource = host(SIZE)
    do.cuDeviceGetDevResource(0, resource, SM)
    return resource


def split(source, least, wanted=2, flags=0):
    """The groups, and what remains."""
    groups, made, rest = host(SIZE * wanted), u32s(wanted), host(SIZE)
    do.cuDevSmResourceSplitByCount(groups, made, source, rest, flags, least)
    return [groups + SIZE * index for index in range(words(made, 1)[0])], rest


def green(resource=None, resources=1):
    resource = resource or split(whole(), 1)[0][0]
    return do.cuGreenCtxCreate(P, do.cuDevResourceGenerateDesc(P, resource, resources), 0, DEFAULT_STREAM)


def green_stream(handle):
    return do.cuGreenCtxStreamCreate(P, handle, NON_BLOCKING, 0)


@scenario(start="init")
def a_device_has_its_multiprocessors():
    resource = whole()
    total, least, alignment = words(resource + 96, 3)
    see("type", words(resource, 1))
    see("all of them", total == attribute(16))
    see("a partition fits", 0 < least <= total and 0 < alignment <= total)
    for kind in (0, 2):
        rc(f"type {kind}").cuDeviceGetDevResource(0, host(SIZE), kind)
    rc("null").cuDeviceGetDevResource(0, None, SM)
    rc("bad device").cuDeviceGetDevResource(99, host(SIZE), SM)
    rc("no context").cuCtxGetDevResource(0, host(SIZE), SM)


@scenario
def a_context_has_them_all():
    resource = host(SIZE)
    rc.cuCtxGetDevResource(current(), resource, SM)
    see("all of them", count(resource) == attribute(16))
    rc("null context").cuCtxGetDevResource(0, host(SIZE), SM)
    rc("bad type").cuCtxGetDevResource(current(), resource, 0)
    rc("null").cuCtxGetDevResource(current(), None, SM)


@scenario(start="init")
def splitting():
    source = whole()
    total, least = words(source + 96, 2)
    for asked in (0, 1, least + 1, total // 2, total):
        possible = u32s(0)
        rc("counting").cuDevSmResourceSplitByCount(None, possible, source, None, 0, asked)
        groups, rest = split(source, asked, wanted=total)
        sizes = [count(group) for group in groups]
        see("as counted", len(groups) == words(possible, 1)[0] > 0)
        see("equal and large enough", len(set(sizes)) == 1 and sizes[0] >= max(asked, least))
        see("nothing is lost", sum(sizes) + count(rest) == total)
    groups, rest = split(source, 1, wanted=1)
    see("one group", [len(groups), count(groups[0]) == least, count(rest) == total - least, words(rest, 1)])
    see("no remainder", words(split(source, total, wanted=1)[1], 1))
    see("finer", count(split(source, 1, flags=1)[0][0]) <= least)


@scenario(start="init")
def splitting_errors():
    source, out = whole(), host(SIZE)
    rc("too many").cuDevSmResourceSplitByCount(out, u32s(1), source, None, 0, count(source) + 1)
    rc("no count").cuDevSmResourceSplitByCount(out, None, source, None, 0, 1)
    rc("no group").cuDevSmResourceSplitByCount(out, u32s(0), source, None, 0, 1)
    rc("no input").cuDevSmResourceSplitByCount(out, u32s(1), None, None, 0, 1)
    rc("empty input").cuDevSmResourceSplitByCount(out, u32s(1), host(SIZE), None, 0, 1)
    rc("bad flags").cuDevSmResourceSplitByCount(out, u32s(1), source, None, 4, 1)
    groups, rest = split(source, 1, wanted=1)
    rc("a group again").cuDevSmResourceSplitByCount(out, u32s(1), groups[0], None, 0, 1)
    rc("the remainder again").cuDevSmResourceSplitByCount(out, u32s(1), rest, None, 0, 1)


@scenario
def descriptors():
    first, second = split(whole(), 1)[0], split(whole(), 1)[0]
    rc("null").cuDevResourceGenerateDesc(None, first[0], 1)
    rc("no list").cuDevResourceGenerateDesc(P, None, 1)
    rc("empty resource").cuDevResourceGenerateDesc(P, host(SIZE), 1)
    mixed = host(bytes(words(first[0], SIZE, "B") + words(second[1], SIZE, "B")))
    rc("of two splits").cuDevResourceGenerateDesc(P, mixed, 2)
    both, all_of_it = host(SIZE), host(SIZE)
    do.cuGreenCtxGetDevResource(green(first[0], 2), both, SM)
    see("two groups add up", count(both) == 2 * count(first[0]))
    do.cuGreenCtxGetDevResource(green(whole()), all_of_it, SM)
    see("a whole device", count(all_of_it) == attribute(16))
    see("a green context splits again", len(split(both, 1, wanted=4)[0]))


@scenario
def creation():
    descriptor, before = do.cuDevResourceGenerateDesc(P, split(whole(), 1)[0][0], 1), current()
    rc("no flag").cuGreenCtxCreate(P, descriptor, 0, 0)
    rc("bad flag").cuGreenCtxCreate(P, descriptor, 0, 3)
    rc("no descriptor").cuGreenCtxCreate(P, 0, 0, DEFAULT_STREAM)
    rc("bad device").cuGreenCtxCreate(P, descriptor, 99, DEFAULT_STREAM)
    rc("null").cuGreenCtxCreate(None, descriptor, 0, DEFAULT_STREAM)
    first, second = (rc.cuGreenCtxCreate(P, descriptor, 0, DEFAULT_STREAM) for _ in range(2))
    see("it is not made current", current() == before)
    see("ids differ", do.cuGreenCtxGetId(first, P) != do.cuGreenCtxGetId(second, P))
    rc("id without a green context").cuGreenCtxGetId(0, P)
    rc("bad type").cuGreenCtxGetDevResource(first, host(SIZE), 0)
    rc.cuGreenCtxDestroy(first)
    rc("null").cuGreenCtxDestroy(0)
    rc("null").cuCtxFromGreenCtx(P, 0)
    rc("null").cuGreenCtxGetDevResource(0, host(SIZE), SM)
    rc("null").cuGreenCtxStreamCreate(P, 0, NON_BLOCKING, 0)
    rc("null").cuGreenCtxRecordEvent(0, event())
    rc("null").cuGreenCtxWaitEvent(0, event())


@scenario(start="init")
def it_retains_the_primary_context():
    handle = green()
    val("while it exists").cuDevicePrimaryCtxGetState(0, U, I)
    do.cuGreenCtxDestroy(handle)
    val("afterwards").cuDevicePrimaryCtxGetState(0, U, I)


@scenario
def streams():
    handle, out = green(), dev(4)
    rc("blocking").cuGreenCtxStreamCreate(P, handle, 0, 0)
    queue = green_stream(handle)
    val.cuStreamGetFlags(queue, U)
    see("its green context", do.cuStreamGetGreenCtx(queue, P) == handle)
    context, again = do.cuStreamGetCtx_v2(queue, P, P)
    see("both contexts", [context == current(), again == handle])
    code = raw.cuStreamGetCtx(queue, cell := host(8))
    see("the first version", [code, words(cell, 1, "Q")[0] == do.cuCtxFromGreenCtx(P, handle)])
    launch(kernel(STORE), out, 7, stream=queue, via=rc("a function of the primary context"))
    rc("an event of the primary context").cuEventRecord(mark := event(), queue)
    rc.cuEventSynchronize(mark)
    result("stored", out)
    rc.cuStreamDestroy(queue)


@scenario
def a_stream_outlasts_its_green_context():
    queue = green_stream(handle := green())
    do.cuGreenCtxDestroy(handle)
    rc.cuStreamQuery(queue)


@scenario
def as_a_context():
    handle, primary, store = green(), current(), kernel(STORE)
    context = do.cuCtxFromGreenCtx(P, handle)
    see("a handle of its own", [context != primary, context == do.cuCtxFromGreenCtx(P, handle)])
    rc.cuCtxPushCurrent(context)
    see("current", current() == context)
    val.cuCtxGetDevice(I)
    val.cuCtxGetFlags(U)
    see("its id", do.cuGreenCtxGetId(0, P) == do.cuGreenCtxGetId(handle, P))
    see("the primary context's id", do.cuCtxGetId(context, P) == do.cuCtxGetId(primary, P))
    do.cuCtxGetDevResource(context, resource := host(SIZE), SM)
    see("fewer multiprocessors", count(resource) < attribute(16))
    see("a new stream is green", do.cuStreamGetGreenCtx(stream(), P) == handle)
    out, digit, mark = dev(4), kernel(DIGIT), event()
    see("the owner of memory", [do.cuPointerGetAttribute(P, 1, out) == it for it in (primary, context)])
    launch(store, out, 1, via=rc("a function of the primary context"))
    launch(digit, out, 2, via=rc("its own function"))
    rc.cuCtxSetLimit(2, 16 << 20)
    rc.cuCtxSynchronize()
    do.cuCtxPopCurrent(P)
    val("the limit is shared").cuCtxGetLimit(P, 2)
    launch(digit, out, 3, via=rc("its function in the primary context"))
    rc("its event in the primary context").cuEventRecord(mark, 0)
    do.cuCtxSynchronize()
    rc.cuGreenCtxDestroy(handle)
    launch(digit, out, 4, via=rc("its function afterwards"))
    result("its memory afterwards", out)


@scenario
def kernels_stay_within_their_partition():
    groups, function, places = split(whole(), 1)[0], kernel(WHERE), []
    for group in groups:
        out, queue = dev(4 * 512), green_stream(green(group))
        do.cuCtxSynchronize()
        launch(function, out, grid=512, stream=queue)
        do.cuStreamSynchronize(queue)
        places.append(set(read(out, 512)))
        see("no more than it has", len(places[-1]) <= count(group))
    see("disjoint", not places[0] & places[1])


@scenario
def a_cooperative_grid_must_fit_the_partition():
    group, function = split(whole(), 1)[0][0], kernel(STORE)
    queue, most = green_stream(green(group)), count(group) * do.cuOccupancyMaxActiveBlocksPerMultiprocessor(I, function, 1024, 0)
    for label, blocks in (("fits", most), ("too large", most + 1)):
        rc(label).cuLaunchCooperativeKernel(function, blocks, 1, 1, 1024, 1, 1, 0, queue, params(dev(4), 1))
    rc.cuStreamSynchronize(queue)


@scenario
def events_cover_the_whole_green_context():
    handle, mark, other, store, out = green(), event(), stream(NON_BLOCKING), warm(STORE), dev(4)
    queue = green_stream(handle)
    launch(store, out, 0, stream=queue)
    do.cuStreamSynchronize(queue)
    with held(other):
        rc.cuGreenCtxRecordEvent(handle, mark)
        see("other work does not count", settles(raw.cuEventQuery, mark))
    with held(queue):
        do.cuGreenCtxRecordEvent(handle, mark)
        see("its own does", lingers(raw.cuEventQuery, mark))
        do.cuCtxRecordEvent(current(), mark)
        see("also for the primary context", lingers(raw.cuEventQuery, mark))
    see("released", settles(raw.cuEventQuery, mark))
    with held(other):
        do.cuEventRecord(mark, other)
        rc.cuGreenCtxWaitEvent(handle, mark)
        launch(store, out, 5, stream=queue)
        see("behind the event", lingers(raw.cuStreamQuery, queue))
    do.cuStreamSynchronize(queue)
    result("stored", out)


@scenario
def a_capture_on_its_stream():
    queue, out, digit = green_stream(green()), dev(4), kernel(DIGIT)
    replay(instantiate(capture(queue, lambda: [launch(digit, out, value, stream=queue) for value in (1, 2, 3)])), 2)
    result("digits", out)
