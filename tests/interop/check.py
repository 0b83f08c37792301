#!/usr/bin/env python3
"""Runs the scenarios of graphics interop against a libcuda, and compares them with the recorded results."""

from pathlib import Path

from kit import cuda, recorded


def main() -> int:
    parser = recorded.arguments(__doc__, Path(__file__).resolve().parent, timeout=120)
    parser.add_argument("--lib", required=True, help="the libcuda to test")
    parser.add_argument("--coverage", type=Path, metavar="PAGE", help="fail if no passing scenario reaches a function of interop that PAGE claims")
    options = parser.parse_args()
    return recorded.check(cuda.locate(options.lib), options, options.coverage and recorded.claimed_by(options.coverage, of_interop=True))


if __name__ == "__main__":
    recorded.start(main)
