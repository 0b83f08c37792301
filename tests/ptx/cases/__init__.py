"""The generators of the cases, one function for each family.

More forms are proposed than exist; gen.py keeps those that ptxas accepts. `Suite.add` describes the registers that each body starts with.
"""

from . import accesses, floats, integers, meetings, programs, random_programs, sm90, warps

FAMILIES = [
    integers.integer,
    integers.bits,
    integers.video,
    floats.float_,
    floats.approx,
    floats.half,
    floats.cvt,
    floats.compare,
    accesses.memory,
    accesses.atomic,
    warps.warp,
    warps.tensor,
    meetings.barrier,
    meetings.patterns,
    meetings.scheduling,
    programs.sreg,
    programs.control,
    programs.module,
    sm90.sm90,
    random_programs.random_,
]
