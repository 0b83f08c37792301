#!/usr/bin/env python3
"""dump.py [calls] [disk] [memory]: what the dump layer costs in front of NVIDIA's driver, against the same run with no layer.

It needs an NVIDIA GPU with 10 GB to spare, PyTorch and CuPy.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from verdicts import Verdicts

CLIENT = [sys.executable, str(Path(__file__).resolve().parents[1] / "dump/clients.py")]
ZLUDA = os.environ["ZLUDA_DIST"] + "/bin/zluda"
ROUNDS = 7
TURNS = 15


def plain(*arguments: str) -> str:
    return subprocess.check_output([*CLIENT, *arguments], text=True)


def recorded(option: str, *arguments: str) -> tuple[str, int]:
    """What the client prints, and the bytes that its dump takes on disk."""
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output([ZLUDA, "record", "--out", folder, option, "--", *CLIENT, *arguments], text=True)
        return output, int(subprocess.check_output(["du", "--summarize", "--block-size=1", folder]).split()[0])


def time_steps() -> tuple[float, float]:
    """The seconds of a step without the layer and with it. The two processes take turns."""
    with tempfile.TemporaryDirectory() as folder:
        prefixes = [[], [ZLUDA, "record", "--out", folder, "--calls-only", "--"]]
        clients = [subprocess.Popen([*prefix, *CLIENT, "mlp_seconds"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) for prefix in prefixes]
        times: list[float] = []
        for client in clients * TURNS:
            assert client.stdin and client.stdout
            os.write(client.stdin.fileno(), b"\n")
            times.append(float(client.stdout.readline()))
        for client in clients:
            client.communicate()
    return statistics.median(times[0::2]), statistics.median(times[1::2])


def calls(verdicts: Verdicts) -> None:
    pairs = [time_steps() for _ in range(ROUNDS)]
    ratios = [with_layer / without for without, with_layer in pairs]
    verdicts.judge("calls only, over no layer", statistics.median(ratios), 1.10, f"a step takes {pairs[0][0] * 1e3:.2f} ms")
    print("    each round:", *(f"{ratio:.3f}" for ratio in ratios))


def disk(verdicts: Verdicts) -> None:
    one, two, three = (recorded("--chunks", "mlp", steps)[1] for steps in "123")
    verdicts.judge("chunks: MB that a second step adds", (two - one) / 1e6, 60, f"to {one / 1e6:.1f}; a third adds {(three - two) / 1e6:.1f}")


def memory(verdicts: Verdicts) -> None:
    for size, launches in [(10**10, 1), (1024, 1000), (1024, 10000)]:
        arguments = ("peak_memory", str(size), str(launches))
        extra = int(recorded("--chunks", *arguments)[0]) - int(plain(*arguments))
        verdicts.judge(f"MB of memory for {launches} launches on {size} bytes", extra / 1e6, 512)


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (calls, disk, memory)}
    if not benchmarks.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    verdicts = Verdicts()
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name](verdicts)
    verdicts.exit()
