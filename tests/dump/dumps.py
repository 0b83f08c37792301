"""What the cases of the dump layer share."""

import json
from pathlib import Path

from kit.programs import ZLUDA, nvcc, run

HERE = Path(__file__).resolve().parent
ALL_EQUAL = "5 equal, 0 not compared, 0 different"


def program():
    return nvcc("-arch=sm_80", HERE / "steps.cu")


def record(folder, *options, mode="", **keywords):
    """Records steps.cu on our driver. Gives the dump's own folder and what the program did."""
    done = run(ZLUDA, "run", "--dump", folder / "dumps", *options, "--", program(), mode, **keywords)
    return only_dump(folder / "dumps"), done


def only_dump(folder):
    [manifest] = folder.glob("*/manifest.json")
    return manifest.parent


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def launches(dump):
    return lines(dump / "launches.jsonl")


def description(launch):
    return json.loads((launch / "kernel_launch.json").read_text())


def verdict(*arguments, status=0, **keywords):
    """The last line of `zluda replay` or `zluda diff`."""
    return run(ZLUDA, *arguments, status=status, **keywords).stdout.splitlines()[-1]
