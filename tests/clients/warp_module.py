"""Runs tests of one module of Warp's own suite, in Warp's Python: warp_module.py MODULE JOURNAL TEST_TO_LEAVE_OUT...

Each test gets a line in the journal when it starts and another when it ends, so a crash names its test. The process
ends after a failure, which may have left a sticky error behind.
"""

import importlib
import json
import os
import resource
import signal
import sys
import time
import unittest

CPU_SECONDS, SECONDS = int(os.environ["CPU_SECONDS"]), 3600


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def write(**record):
    with open(sys.argv[2], "a") as journal:
        print(json.dumps(record), file=journal)


def dispatches():
    path = os.environ["ZLUDA_SIM_STATS"]
    return os.path.getsize(path) if os.path.exists(path) else 0


for test in flatten(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(sys.argv[1]))):
    name = test.id().removeprefix("warp.tests.")
    if name in sys.argv[3:] or name.endswith("_cpu"):
        continue
    write(test=name, outcome="crashed")
    # The examples run in children, which inherit this.
    resource.setrlimit(resource.RLIMIT_CPU, (round(time.process_time()) + CPU_SECONDS, resource.RLIM_INFINITY))
    signal.alarm(SECONDS)
    before, start, result = dispatches(), time.process_time(), unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    problems = [text for _, text in result.errors + result.failures]
    if problems:
        write(test=name, outcome="failed", why=problems[0][-1500:])
        os._exit(1)
    is_cuda_test = "cuda" in name or dispatches() > before
    outcome = "skipped" if result.skipped else "passed" if is_cuda_test else "no CUDA test"
    write(test=name, outcome=outcome, why="".join(why for _, why in result.skipped[:1]), seconds=round(time.process_time() - start, 1))
