#!/usr/bin/env python3
"""Real programs on our driver, each beside its own build for HIP, by kernel."""

import argparse
from collections.abc import Callable

import cycles
import llama
from verdicts import Verdicts

GPUS = ["gfx1100", "gfx1201", "gfx942"]
PROGRAMS: dict[str, Callable[[str, Verdicts], None]] = {"llama": llama.bench, "cycles": cycles.bench}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PROGRAMS, help="repeatable")
    parser.add_argument("--gpu", action="append", choices=GPUS, help="repeatable")
    options, verdicts = parser.parse_args(), Verdicts()
    for name in options.only or PROGRAMS:
        for gpu in options.gpu or GPUS:
            PROGRAMS[name](gpu, verdicts)
    verdicts.exit()


if __name__ == "__main__":
    main()
