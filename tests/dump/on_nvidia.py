"""The dump layer in front of NVIDIA's driver. It needs an NVIDIA GPU, PyTorch, CuPy, Triton and JAX."""

import sys

from kit.cases import case, equal
from kit.programs import ZLUDA, run

from .dumps import HERE, launches, only_dump

CLIENT = [sys.executable, HERE / "clients.py"]


def record(folder, *arguments):
    done = run(ZLUDA, "record", "--out", folder, "--chunks", "--", *CLIENT, *arguments)
    assert "zluda" not in done.stderr, done.stderr
    return done.stdout


@case(each={name: name for name in ["mlp", "torch_graph", "cupy", "triton", "jax"]})
def gives_the_same_result_and_replays_bit_for_bit(folder, name):
    equal(record(folder, name), run(*CLIENT, name).stdout)
    count = len(launches(only_dump(folder)))
    print(name, count, "launches")
    assert count > 0
    equal(run(ZLUDA, "replay", folder).stdout.splitlines()[-1], f"{count} equal, 0 not compared, 0 different")


@case
def records_as_many_launches_as_the_profiler_counts(folder):
    counted = int(record(folder, "mlp_kernels"))
    equal(len(launches(only_dump(folder))), counted)
    assert counted > 40
