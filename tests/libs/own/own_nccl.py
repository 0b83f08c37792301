"""NCCL beyond the recorded scenarios. Each checks itself."""

from libkit import area

from kit.scenario import do, scenario
from kit.streams import held, stream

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
