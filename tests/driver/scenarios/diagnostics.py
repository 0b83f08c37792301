"""The error log, the profiler's switches and device notifications. The wording of messages is not compared."""

import ctypes as C

from kit.code import STORE, kernel, launch
from kit.cuda import I, P
from kit.memory import dev, file_with, host, peek, result, text, u32s, u64s, words
from kit.scenario import begin, rc, scenario, see
from kit.streams import callback

LogCallback = C.CFUNCTYPE(None, C.c_uint64, C.c_int, C.c_uint64, C.c_size_t)
ROOM = 25600  # the most that the log holds


def mistake():
    rc("a mistake to log").cuDeviceGet(I, 99)
    rc("a mistake to log").cuMemAlloc(None, 16)


def dumped(iterator):
    buffer, size = host(ROOM + 1), u64s(ROOM)
    rc.cuLogsDumpToMemory(iterator, buffer, size, 0)
    return peek(buffer, min(words(size, 1, "Q")[0], ROOM)).decode(errors="replace")


@scenario
def log_callback():
    calls = []
    note = callback(lambda data, level, message, length: calls.append((data, level, length > 0, len(text(message)) == length)), LogCallback)
    handle = rc.cuLogsRegisterCallback(note, 7, P)
    mistake()
    see("data, level, has text, length is right", sorted(set(calls)))
    rc.cuLogsUnregisterCallback(handle)
    calls.clear()
    mistake()
    see("after unregistering", calls)
    rc("null function").cuLogsRegisterCallback(None, 0, P)
    rc("null").cuLogsUnregisterCallback(0)


@scenario
def log_in_memory():
    iterator = u32s(0)
    mistake()
    rc.cuLogsCurrent(iterator, 0)
    see("nothing since the mark", dumped(iterator))
    mistake()
    recent = dumped(iterator)
    see("something since the mark", bool(recent))
    see("the dump moved the mark", dumped(iterator))
    see("the whole log is longer", len(dumped(None)) > len(recent))
    rc("flags 1").cuLogsCurrent(iterator, 1)
    rc("null").cuLogsCurrent(None, 0)


@scenario
def log_in_a_file():
    path = file_with("")
    mistake()
    rc.cuLogsDumpToFile(None, path, 0)
    with open(path) as file:
        see("has lines", file.read().count("\n") > 0)
    rc("null path").cuLogsDumpToFile(None, None, 0)


@scenario(start="init")
def profiler_switches():
    rc("no context").cuProfilerStart()
    rc("no context").cuProfilerStop()
    begin("context")
    out = dev(4)
    for _ in range(2):
        rc.cuProfilerStart()
    launch(kernel(STORE), out, 3)
    for _ in range(2):
        rc.cuProfilerStop()
    result("memory", out)
    rc.cuProfilerInitialize(file_with(""), file_with(""), 0)


@scenario
def notifications():
    calls = []
    note = callback(lambda *_: calls.append(1), C.CFUNCTYPE(None, C.c_uint64, C.c_uint64, C.c_uint64))
    handles = [rc.cuDeviceRegisterAsyncNotification(0, note, n, P) for n in range(2)]
    see("handles differ", handles[0] != handles[1])
    for handle in handles:
        rc.cuDeviceUnregisterAsyncNotification(0, handle)
    see("calls", calls)
    rc("null function").cuDeviceRegisterAsyncNotification(0, None, 0, P)
    rc("device 5").cuDeviceRegisterAsyncNotification(5, note, 0, P)
    rc("null").cuDeviceUnregisterAsyncNotification(0, 0)
