"""What a program's kernels executed on the software GPU, read from `ZLUDA_SIM_STATS`, and two builds side by side."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Work:
    """Sums over some launches, and the worst of their resources."""

    launches: int = 0
    instructions: int = 0
    cost: int = 0
    vgprs: int = 0
    scratch: int = 0
    waves: int = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(
            self.launches + other.launches,
            self.instructions + other.instructions,
            self.cost + other.cost,
            max(self.vgprs, other.vgprs),
            max(self.scratch, other.scratch),
            min(self.waves or other.waves, other.waves or self.waves),
        )


Profile = dict[str, Work]


def plain_name(symbol: str) -> str:
    """A C++ function's name without its template arguments, which differ between a program's builds."""
    mangled = re.match(r"_Z[NL]*(\d+)", symbol)
    return symbol[mangled.end() :][: int(mangled[1])] if mangled else symbol


def read(stats: Path) -> Profile:
    profile: Profile = {}
    for launch in map(json.loads, stats.read_text().splitlines()):
        name = plain_name(launch["kernel"])
        work = Work(1, launch["wave_instructions"], launch["cost"], launch["vgprs"], launch["scratch_bytes"], launch["waves"])
        profile[name] = profile.get(name, Work()) + work
    return profile


def total(works: Iterable[Work]) -> Work:
    return sum(works, Work())


def show(title: str, ours: Profile, native: Profile) -> None:
    """Prints the kernels that take a hundredth of either side's cost, and the sum of all."""
    sums = total(ours.values()), total(native.values())
    rows = {name: (ours.get(name, Work()), native.get(name, Work())) for name in {*ours, *native}}
    rows = {name: pair for name, pair in rows.items() if any(100 * one.cost >= whole.cost for one, whole in zip(pair, sums, strict=True))}
    print(f"\n{title}, ours/native. The cost weighs instructions by their issue cycles: it ranks builds, and is no time.")
    print(f"{'':44}{'launches':>11}{'instructions, M':>18}{'':6}{'cost, M':>18}{'':6}{'VGPRs':>9}{'scratch':>13}{'waves':>7}")
    for name, pair in [*sorted(rows.items(), key=lambda row: -row[1][0].cost - row[1][1].cost), ("all", sums)]:
        print(f"{name[-44:]:44}{columns(*pair)}", flush=True)


def columns(ours: Work, native: Work) -> str:
    def millions(one: int, other: int) -> str:
        return f"{one / 1e6:10.2f}/{other / 1e6:<7.2f}" + (f"{one / other:6.2f}" if one and other else " " * 6)

    counts = f"{ours.launches:6}/{native.launches:<4}{millions(ours.instructions, native.instructions)}{millions(ours.cost, native.cost)}"
    return f"{counts}{ours.vgprs:5}/{native.vgprs:<3}{ours.scratch:7}/{native.scratch:<5}{ours.waves:4}/{native.waves}"
