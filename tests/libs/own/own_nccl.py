"""NCCL beyond the recorded scenarios. Each checks itself."""

import subprocess
import tempfile
import time
from pathlib import Path

from libkit import area, ints, num, string, vector
from reference import refuses_a_second_end

from kit.cuda import I, P
from kit.memory import host, u64s, words
from kit.scenario import begin, do, in_process, on_thread, raw, scenario
from kit.streams import held, stream
from kit.structures import layout

recorded = area("nccl")


@scenario
def a_group_puts_each_call_behind_its_own_stream():
    queue, comms, (x, y), (u, v) = stream(), [recorded.communicator() for _ in range(3)], recorded.pair("S"), recorded.pair("S")
    with held(queue):
        do.cuMemsetD32Async(x, 0x40000000, 5, queue)
        do.ncclGroupStart()
        do.ncclAllReduce(x, y, 5, 7, 0, comms[0], queue)
        for comm, legacy in zip(comms[1:], (0, 1)):
            do.ncclAllReduce(u, v, 5, 7, 0, comm, legacy)
        do.ncclGroupEnd()
    assert (y.pull()[:5], v.pull()[:5]) == ([2] * 5, u.flat)
    for comm in comms:
        do.ncclCommDestroy(comm)


IN_PROGRESS, UNSET = 7, -(2**31)
Config = layout("size magic:u version:u blocking:i cluster:i least:i most:i network shares:i")


def config(**fields):
    return Config(**dict(size=48, magic=0xCAFEBEEF, version=21800, blocking=UNSET, cluster=UNSET, least=UNSET, most=UNSET, shares=UNSET) | fields)


def settled(comm):
    deadline = time.monotonic() + 300
    while (state := do.ncclCommGetAsyncError(comm, I)) == IN_PROGRESS and time.monotonic() < deadline:
        time.sleep(0.01)
    return state


def start(status, ranks=1, **fields):
    cell = u64s(0)
    assert raw.ncclCommInitRankConfig(cell, ranks, recorded.unique_id(), 0, config(**fields)) == status, fields
    return words(cell, 1, "Q")[0]


def reduces(comm):
    x, y = recorded.pair("S")
    do.ncclAllReduce(x, y, 5, 7, 0, comm, 0)
    assert y.pull()[:5] == x.flat


@scenario
def nothing_can_be_destroyed_twice():
    for destroy in ("ncclCommDestroy", "ncclCommAbort"):
        refuses_a_second_end(recorded.communicator, destroy, 4)
    comm = recorded.communicator()
    reduction = do.ncclRedOpCreatePreMulSum(I, num("S", 2), 7, 1, comm)
    assert [raw.ncclRedOpDestroy(reduction, comm) for _ in range(2)] == [0, 4]


@scenario
def a_non_blocking_communicator_starts_in_the_background():
    comm = start(IN_PROGRESS, blocking=0)
    assert settled(comm) == 0
    reduces(comm)
    do.ncclCommDestroy(comm)


@scenario
def a_configuration_is_checked():
    for fields in (dict(blocking=2), dict(magic=1), dict(least=4, most=2), dict(most=0)):
        start(4, **fields)
    reduces(do.ncclCommInitRankConfig(P, 1, recorded.unique_id(), 0, config(blocking=1)))
    reduces(do.ncclCommInitRankScalable(P, 1, 0, 1, recorded.unique_id().struct, config()))


@scenario
def memory_of_the_librarys_own():
    comm, memory, (x, y) = recorded.communicator(), do.ncclMemAlloc(P, 20), recorded.pair("S")
    registration = do.ncclCommRegister(comm, memory, 20, P)
    do.ncclAllReduce(x, memory, 5, 7, 0, comm, 0)
    do.ncclAllReduce(memory, y, 5, 7, 0, comm, 0)
    assert y.pull()[:5] == x.flat
    do.ncclCommDeregister(comm, registration)
    do.ncclCommWindowDeregister(comm, do.ncclCommWindowRegister(comm, memory, 20, P, 0))
    do.ncclMemFree(memory)
    assert raw.ncclMemFree(memory) != 0


def on_a_stand_in(function, *flags):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).resolve().parents[1] / "rccl.c"
        subprocess.run(["cc", "-shared", "-fPIC", source, *flags, "-o", f"{folder}/librccl.so.1"], check=True)
        in_process("stand-in", function, env={"ZLUDA_ROCM_LIBRARY_DIR": folder})


def with_a_rank_that_never_comes():
    begin("context")
    comm = start(IN_PROGRESS, ranks=2, blocking=0)
    assert do.ncclCommGetAsyncError(comm, I) == IN_PROGRESS
    do.ncclCommAbort(comm)
    assert settled(start(IN_PROGRESS, blocking=0, network=host(b"none\0"))) == 5


def with_bounds():
    """The stand-in's count is the bound that it was given."""
    begin("context")
    comm = start(0, most=3)
    assert [do.ncclCommCount(it, I) for it in (comm, do.ncclCommSplit(comm, 0, 0, P, 0), do.ncclCommSplit(comm, 0, 0, P, config(most=2)))] == [3, 3, 2]
    assert do.ncclCommSplit(comm, -1, 0, P, 0) == 0
    assert do.ncclCommCount(do.ncclCommShrink(comm, ints(1), 1, P, 0, 0), I) == 2
    estimate = host(24)
    do.ncclGroupStart()
    do.ncclAllReduce(*recorded.pair("S"), 5, 7, 0, comm, 0)
    do.ncclGroupSimulateEnd(estimate)
    assert (words(estimate + 16, 1, "f"), raw.ncclGroupEnd()) == ([2.5], 5)


def with_bounds_that_cannot_be_obeyed():
    begin("context")
    start(5, most=3)
    assert "maxCTAs" in string("ncclGetLastError", 0)
    assert raw.ncclCommShrink(recorded.communicator(), ints(1), 1, P, 0, 0) == 5
    assert "ncclCommShrink" in string("ncclGetLastError", 0)


@scenario
def a_start_that_waits_can_be_aborted_and_one_that_fails_says_so():
    on_a_stand_in(with_a_rank_that_never_comes)


@scenario
def bounds_reach_rccl_or_are_refused():
    on_a_stand_in(with_bounds)
    on_a_stand_in(with_bounds_that_cannot_be_obeyed, "-DOLD")


def one_of_two(rank, identity):
    do.cuCtxSetCurrent(do.cuDevicePrimaryCtxRetain(P, rank))
    comm, queue = do.ncclCommInitRank(P, 2, identity, rank), stream()
    x, y = vector("S", 6, values=lambda at: at + 10 * rank), vector("S", 12, values=0)
    do.ncclAllReduce(x, y, 6, 7, 0, comm, queue)
    assert y.pull()[:6] == [10, 12, 14, 16, 18, 20]
    do.ncclAllGather(x, y, 6, 7, comm, queue)
    assert y.pull() == [*range(6), *range(10, 16)]
    do.ncclReduceScatter(x, y, 3, 7, 2, comm, queue)
    assert y.pull()[:3] == [10 + 3 * rank + at for at in range(3)]
    do.ncclGroupStart()
    do.ncclSend(x, 6, 7, 1 - rank, comm, queue)
    do.ncclRecv(y, 6, 7, 1 - rank, comm, queue)
    do.ncclGroupEnd()
    assert y.pull()[:6] == [at + 10 * (1 - rank) for at in range(6)]
    do.ncclCommDestroy(comm)


@scenario(env={"ZLUDA_SIM_DEVICES": "2"})
def two_ranks_on_two_gpus():
    identity = recorded.unique_id()
    on_thread(*(lambda rank=rank: one_of_two(rank, identity) for rank in range(2)))
