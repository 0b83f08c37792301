"""Runs prepared cases on a libcuda, in a process of its own: launch.py LIBRARY SECONDS < CASES.

It prints a line for each case, which is empty if that passed. It ends after one that has spoilt the context.
"""

import functools
import json
import signal
import struct
import sys

from generator.statements import BUFFER_WORDS, SUMS

from kit.cuda import Driver, P, Parameters
from kit.report import Failure

STACK_SIZE = 0


def difference(what, got, wanted):
    wrong = [index for index, pair in enumerate(zip(got, wanted)) if pair[0] != pair[1]]
    return f"{len(wrong)} {what} are wrong; number {wrong[0]} is {got[wrong[0]]:#x}, not {wanted[wrong[0]]:#x}" if wrong else ""


def run(cuda, module, case, out, buffer):
    threads = len(case["hashes"])
    cuda.cuMemsetD8(out, 0xCD, 8 * threads)
    cuda.cuMemsetD32(buffer, 0, BUFFER_WORDS)
    parameters = Parameters(*map(struct.pack, ["<Q", "<Q", "<I", "<Q"], [out, buffer, *case["arguments"]]))
    cuda.cuLaunchKernel(cuda.cuModuleGetFunction(P, module, case["name"]), 1, 1, 1, *case["block"], 0, None, parameters.table, None)
    hashes = struct.unpack(f"<{threads}Q", cuda.download(out, 8 * threads))
    return difference("threads", hashes, case["hashes"]) or difference("sums", struct.unpack(f"<{SUMS}I", cuda.download(buffer, 4 * SUMS)), case["sums"])


def main():
    batch, cuda = json.load(sys.stdin), Driver(sys.argv[1])
    cuda.cuInit(0)
    cuda.cuCtxSetCurrent(cuda.cuDevicePrimaryCtxRetain(P, 0))
    if batch["is_debug"]:
        cuda.cuCtxSetLimit(STACK_SIZE, 4096)
    out, buffer = cuda.cuMemAlloc(P, 8 * 1024), cuda.cuMemAlloc(P, 4 * BUFFER_WORDS)
    module = functools.cache(lambda index: cuda.cuModuleLoadData(P, batch["modules"][index]))
    try:
        for case in batch["cases"]:
            signal.alarm(int(sys.argv[2]))
            print(run(cuda, module(case["module"]), case, out, buffer), flush=True)
    except Failure as failure:
        print(failure, flush=True)


main()
