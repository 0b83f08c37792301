#!/usr/bin/env python3
"""What the dump layer costs in front of NVIDIA's driver, against the same run with no layer.

It needs an NVIDIA GPU with 10 GB to spare, PyTorch and CuPy.
"""
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CLIENT = [sys.executable, str(Path(__file__).resolve().parent.parent / "tests/dump/clients.py")]
ZLUDA = os.environ["ZLUDA_DIST"] + "/bin/zluda"
ROUNDS = 7


def plain(*arguments: str) -> str:
    return subprocess.check_output([*CLIENT, *arguments], text=True)


def recorded(option: str, *arguments: str) -> tuple[str, int]:
    """What the client prints, and the bytes that its dump takes on disk."""
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output([ZLUDA, "record", "--out", folder, option, "--", *CLIENT, *arguments], text=True)
        return output, int(subprocess.check_output(["du", "--summarize", "--block-size=1", folder]).split()[0])


def main() -> None:
    pairs = [(float(plain("mlp_seconds")), float(recorded("--calls-only", "mlp_seconds")[0])) for _ in range(ROUNDS)]
    without, with_layer = (statistics.median(times) for times in zip(*pairs))
    print(f"calls only: {with_layer / without:.3f} times a step of {without * 1e3:.3f} ms (target: at most 1.10)")
    print("    each round:", *(f"{second / first:.2f}" for first, second in pairs))

    one, two, three = (recorded("--chunks", "mlp", steps)[1] for steps in "123")
    print(f"chunks: a second step adds {(two - one) / 1e6:.1f} MB to {one / 1e6:.1f} MB, and a third {(three - two) / 1e6:.1f} MB (target: under 60)")

    for size, launches in [(10**10, 1), (1024, 1000), (1024, 10000)]:
        arguments = ("peak_memory", str(size), str(launches))
        extra = int(recorded("--chunks", *arguments)[0]) - int(plain(*arguments))
        print(f"memory: {extra / 1e6:.0f} MB more for {launches} launches on {size} bytes (target: under 512)")


if __name__ == "__main__":
    main()
