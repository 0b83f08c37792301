"""How streams share the few hardware queues, and what happens at a fault and at the program's end."""

import contextlib
import ctypes as C
import os
import time

from kit.code import BAD_STORE, DIGIT, STORE, VPRINTF, c_string, entry, kernel, launch
from kit.cuda import ByValue, I, P
from kit.memory import captured, current, dev, download, ends, host, pack, peek, pinned, poke, ramp, read, words
from kit.scenario import begin, do, family, gives, in_process, raw, scenario
from kit.streams import event, held, lingers, settles, stream, warm
from kit.structures import DEVICE, HOST, MIB, NON_BLOCKING, Copy3D, IpcHandle

WAIT = "AGAIN: nanosleep.u32 50000; ld.volatile.global.u32 %r4, [%out]; setp.ne.u32 %p0, %r4, %value; @%p0 bra AGAIN;"
SPIN = entry("spin", "ptr out, u32 value", WAIT)
# It prints once `value` nanoseconds have passed.
LATE = (VPRINTF + c_string("text", "late\n")) + entry(
    "late",
    "u64 value",
    """mov.u64 %rd1, %globaltimer; add.u64 %rd1, %rd1, %value;
    AGAIN: nanosleep.u32 500000; mov.u64 %rd2, %globaltimer; setp.lt.u64 %p0, %rd2, %rd1; @%p0 bra AGAIN;
    cvta.global.u64 %rd3, text; call (%r4), vprintf, (%rd3, 0);""",
)


def streams(count):
    return [stream(NON_BLOCKING) for _ in range(count)]


@contextlib.contextmanager
def spinning(queues):
    flag, spin = pinned(4), warm(SPIN)
    for queue in queues:
        launch(spin, flag, 1, stream=queue)
    yield
    poke(flag, pack("I", 1))


@scenario
def a_hundred_streams_pass_five_that_spin():
    store, out, queues = warm(STORE), pinned(400), streams(100)
    with spinning(streams(5)):
        for number, queue in enumerate(queues):
            launch(store, out + 4 * number, number, stream=queue)
        for queue in queues:
            do.cuStreamSynchronize(queue)
        assert words(out, 100) == list(range(100))
    do.cuCtxSynchronize()


@scenario
def a_radeon_runs_six_streams_at_once_and_the_next_waits_its_turn():
    store, out, queue = warm(STORE), pinned(4), stream(NON_BLOCKING)
    with spinning(streams(6)):
        launch(store, out, 1, stream=queue)
        assert lingers(raw.cuStreamQuery, queue) == 600
    do.cuStreamSynchronize(queue)
    assert words(out, 1) == [1]


@scenario(env={"GPU_MAX_HW_QUEUES": "8"})
def the_user_can_allow_more():
    store, queue = warm(STORE), stream(NON_BLOCKING)
    with spinning(streams(7)):
        launch(store, dev(4), 1, stream=queue)
        do.cuStreamSynchronize(queue)


def many_wait(block):
    store, out, (free, *queues) = warm(STORE), pinned(4 * 21), streams(21)
    release = block(queues)
    for number, queue in enumerate(queues, 1):
        launch(store, out + 4 * number, number, stream=queue)
    launch(store, out, 9, stream=free)
    do.cuStreamSynchronize(free)
    assert words(out, 21) == [9] + [0] * 20
    release(free)
    do.cuCtxSynchronize()
    assert words(out, 21) == [9, *range(1, 21)]


def for_device_memory(queues):
    cell = dev(4)
    for number, queue in enumerate(queues):
        do.cuStreamWaitValue32(queue, cell, 1, number % 3)
    return lambda free: do.cuStreamWriteValue32(free, cell, 1, 0)


def for_a_kernel(queues):
    cell, busy, mark, store = dev(4), stream(NON_BLOCKING), event(), warm(STORE)
    launch(warm(SPIN), cell, 1, stream=busy)
    do.cuEventRecord(mark, busy)
    for queue in queues:
        do.cuStreamWaitEvent(queue, mark, 0)
    return lambda free: launch(store, cell, 1, stream=free)


family(many_wait, twenty_wait_for_device_memory=(for_device_memory,), twenty_wait_for_a_kernel=(for_a_kernel,))


def wait_for_the_other_process(handle):
    begin("context")
    mark, queue = do.cuIpcOpenEventHandle(P, ByValue(IpcHandle(tuple(handle)))), stream(NON_BLOCKING)
    do.cuStreamWaitEvent(queue, mark, 0)
    assert (lingers(raw.cuEventQuery, mark), raw.cuStreamQuery(queue)) == (600, 600)
    # The stream keeps waiting for the record before this one.
    do.cuEventRecord(mark, stream(NON_BLOCKING))
    assert (settles(raw.cuEventQuery, mark), raw.cuStreamQuery(queue)) == (0, 600)


@scenario
def another_process_waits_for_each_record_of_an_event():
    queue, mark, handle = stream(NON_BLOCKING), event(6), IpcHandle()
    do.cuIpcGetEventHandle(handle, mark)
    for _ in range(2):
        with spinning([queue]):
            do.cuEventRecord(mark, queue)
            in_process("importer", wait_for_the_other_process, list(handle.data))
        do.cuEventRecord(mark, queue)
        do.cuStreamSynchronize(queue)
        do.cuEventQuery(mark)


class Turn(C.Structure):
    _fields_ = (("stream", C.c_uint64), ("device", C.c_int))


def as_a_library(queue, work):
    """Calls `work` with HIP and its stream, as our cuBLAS does with rocBLAS."""
    hip, job = C.CDLL(f"libamdhip64.so.{os.environ.get('ZLUDA_SIM_HIP', 6)}"), C.CFUNCTYPE(None, C.c_uint64, Turn)
    submit = C.CFUNCTYPE(C.c_int, C.c_uint64, C.c_uint64, job, C.c_uint64)(words(do.cuGetExportTable(P, b"zluda libraries!"), 5, "Q")[4])
    assert submit(current(), queue, job(lambda _, turn: work(hip, C.c_uint64(turn.stream))), 0) == 0


@scenario
def a_librarys_work_keeps_its_place_in_a_held_stream():
    digit, out, copies, queue = warm(DIGIT), dev(4), dev(8), stream(NON_BLOCKING)
    with held(queue):
        for index in range(2):
            launch(digit, out, index + 1, stream=queue)
            as_a_library(queue, lambda hip, own: hip.hipMemcpyDtoDAsync(C.c_uint64(copies + 4 * index), C.c_uint64(out), C.c_size_t(4), own))
        launch(digit, out, 3, stream=queue)
        assert lingers(raw.cuStreamQuery, queue) == 600 and read(copies, 2) == [0, 0]
    do.cuStreamSynchronize(queue)
    assert read(copies, 2) + read(out) == [1, 12, 123]


@scenario
def libraries_on_many_streams_take_turns():
    out = dev(4 * 12)
    with spinning(streams(5)):
        queues = streams(12)
        for number, queue in enumerate(queues):
            as_a_library(queue, lambda hip, own: hip.hipMemsetD32Async(C.c_uint64(out + 4 * number), number, C.c_size_t(1), own))
        for queue in queues:
            do.cuStreamSynchronize(queue)
    assert read(out, 12) == list(range(12))


@scenario
def pageable_boxes_pass_in_pieces():
    for w, h, d in ((5 * MIB + 3, 1, 1), (MIB - 1, 3, 2), (1000, 700, 5), (3 * MIB + 1, 4, 3)):
        pitch, size = w + 5, (w + 5) * h * d
        data = (ramp(4099) * (size // 4099 + 1))[:size]
        middle, back = dev(w * h * d), host(size)
        do.cuMemcpy3D(Copy3D(**ends((HOST, host(data)), (DEVICE, middle)), spitch=pitch, sheight=h, dpitch=w, dheight=h, w=w, h=h, d=d))
        do.cuMemcpy3D(Copy3D(**ends((DEVICE, middle), (HOST, back)), spitch=w, sheight=h, dpitch=pitch, dheight=h, w=w, h=h, d=d))
        rows = [data[start : start + w] for start in range(0, size, pitch)]
        assert download(middle, w * h * d) == b"".join(rows) and peek(back, size) == b"".join(row + bytes(5) for row in rows)


@scenario(start="init")
def a_context_can_make_every_copy_wait():
    do.cuCtxCreate(P, 0x80, 0)
    source, target, late = dev(4), dev(4), kernel(LATE)
    with captured(1):
        for call in (lambda: do.cuMemcpyDtoD(target, source, 4), lambda: do.cuMemsetD32(target, 1, 1)):
            launch(late, 300_000_000)
            call()
            do.cuStreamQuery(0)


@scenario(start="init")
def a_thread_spins_or_sleeps_as_its_context_says():
    def busy_share(flags):
        do.cuCtxCreate(P, flags, 0)
        with captured(1):
            launch(kernel(LATE), 500_000_000)
            before = time.thread_time()
            do.cuCtxSynchronize()
            return time.thread_time() - before

    assert busy_share(1) > 3 * busy_share(4)


@scenario
def a_fault_is_reported_even_if_nobody_asks():
    with captured(2) as errors:
        launch(kernel(BAD_STORE), 0)
        assert settles(lambda _: raw.cuCtxGetId(0, P) or 600, 0) == 700
        time.sleep(0.2)
    assert errors[0].count("illegal address 0x") == 1 and "launched last: fail" in errors[0], errors
    gives(700).cuMemAlloc(P, 4)


def print_late(nanoseconds):
    begin("context")
    launch(kernel(LATE), nanoseconds)


@scenario(start="nothing")
def the_end_of_a_program_waits_for_its_output():
    with captured(1) as output:
        in_process("patient", print_late, 2_500_000_000)
    assert output == ["late\n"]
    with captured(1) as output, captured(2) as errors:
        in_process("impatient", print_late, 10**12, env={"ZLUDA_EXIT_WAIT": "1"})
    assert output == [""] and "raise ZLUDA_EXIT_WAIT" in errors[0], errors


@scenario
def only_a_limit_of_ours_is_logged():
    with captured(2) as errors:
        gives(301).cuModuleLoad(P, "no-such-file.ptx")
        gives(200).cuModuleLoadData(P, "no image")
        gives(201).cuMemAlloc_v1(P, 4)
    assert errors == [""]
    with captured(2) as errors:
        gives(801).cuMemHostRegister(host(4096), 4096, 8)
        gives(1).cuCtxSetLimit(6, MIB)
        gives(801).cuCoredumpSetAttribute(1, host(b"\1"), host(pack("Q", 1)))
    assert len(errors[0].splitlines()) == 3, errors


@scenario(start="init", env={"ZLUDA_VIRTUAL_MEMORY": "0"})
def virtual_memory_can_be_hidden():
    assert [do.cuDeviceGetAttribute(I, number, 0) for number in (102, 103, 121)] == [0, 0, 0]
