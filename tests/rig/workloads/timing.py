"""What the workloads share. Each prints its results and its time, once compiled, as one line of JSON."""

import json
import time


def report(work, rounds=3):
    """`work` takes a share of its full size, and gives numbers that are on the host."""
    work(0.01)
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        results = work(1)
        times.append(time.perf_counter() - start)
    print(json.dumps({"results": [float(result) for result in results], "seconds": sorted(times)[rounds // 2]}))
