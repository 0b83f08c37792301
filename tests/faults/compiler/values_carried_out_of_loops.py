"""Random nests of loops, which threads leave by different ways and in different rounds, give what they give on the host.

Each way out carries constants, arguments and counters. They are the same for all threads, but whether a thread has them is not.
Two arguments give another range of seeds.
"""

import ctypes as c
import itertools
import random
import sys

# The later seeds reach rare faults of LLVM's: five have back edges to one block, two a break of an outer loop, and one a short exit.
SEEDS = range(*map(int, sys.argv[1:])) if sys.argv[1:] else [*range(200), 409, 1126, 1240, 1395, 4497, 100060, 100359, 100502]
THREADS, DEPTH, MASK = 64, 4, 2**32 - 1
ARGUMENTS = {"a0": 2, "a1": 0x7654321}
WORDS, FLAGS, COUNTERS = ["v0", "v1"], ["p0", "p1"], [f"n{depth}" for depth in range(DEPTH + 1)]
ROLL = "mad.lo.u32 dice, dice, 1664525, 1013904223;"
PTX = {
    "label": "{0}:",
    "jump": "bra {0};",
    "dice": ROLL + "setp.lt.u32 taken, dice, {1}; @taken bra {0};",
    "switch": ROLL + "shr.u32 way, dice, 30; table_{0}: .branchtargets {0}, {0}, {1}, {2}; brx.idx way, table_{0};",
    "count": "add.u32 {1}, {1}, 1; setp.le.u32 taken, {1}, a0; @taken bra {0};",
    "test": "@{1} bra {0};",
    "set": "mov.u32 {0}, {1};",
    "flag": "setp.eq.u32 {0}, {1}, 2;",
    "use": "mad.lo.u32 sum, sum, {1}, {0}; st.volatile.global.u32 [at], sum;",
}


def statements(rng, labels, ways_out, depth):
    """Each is (operation, operands). `ways_out` are the labels that they may jump to."""

    def setting():
        name = rng.choice(WORDS + FLAGS)
        return ("flag" if name in FLAGS else "set", name, rng.choice([*ARGUMENTS, rng.choice(COUNTERS), 2, 2, rng.randrange(99), rng.randrange(99)]))

    def work():
        use = ("use", rng.choice(WORDS), rng.randrange(3, 999, 2))
        return rng.choice([[], [use], [use, setting()]])

    def inner(*more_ways_out):
        return statements(rng, labels, [*ways_out, *more_ways_out], depth - 1)

    for _ in range(rng.randint(1, 3)):
        first, last, counter = next(labels), next(labels), COUNTERS[depth]
        kind = rng.choice(["do", "do", "while", "for", "if", "if"] * (depth > 0) + ["leave", "leave", "leave", "leave", "switch"])
        if kind == "do":
            yield from [("label", first), *inner(last, last, first), ("dice", first, MASK // 2), *work()]
        elif kind == "while":
            yield from [("label", first), *work(), ("dice", last, MASK // 3), *inner(last, last, first), ("jump", first)]
        elif kind == "for":
            yield from [("set", counter, 0), ("label", first), *inner(last), ("count", first, counter), *work()]
        elif kind == "if":
            yield from [rng.choice([("dice", last, MASK // 3), ("test", last, rng.choice(FLAGS))]), *inner(last)]
        elif kind == "leave":
            yield from [("dice", last, MASK // 4 * 3), *(setting() for _ in range(rng.randrange(3))), ("jump", rng.choice(ways_out))]
        else:
            yield from [("switch", last, first, rng.choice(ways_out)), ("label", first), setting()]
        yield from [("label", last), *work()]


def nest(seed):
    labels = (f"l{number}" for number in itertools.count())
    return [*statements(random.Random(seed), labels, ["end"], DEPTH), ("label", "end"), ("use", "v0", 3), ("use", "v1", 5)]


def kernel(program):
    start = [("set", name, 0) for name in WORDS + COUNTERS] + [("flag", "p0", 0), ("flag", "p1", "a1")]
    body = "\n".join(PTX[operation].format(*operands) for operation, *operands in start + program)
    return f""".version 7.0\n.target sm_80\n.address_size 64
    .entry nest(.param .u64 out, .param .u32 first, .param .u32 second) {{
        .reg .b32 v<2>, a<2>, n<{DEPTH + 1}>, dice, way, sum; .reg .b64 at; .reg .pred p<2>, taken;
        ld.param.u64 at, [out]; ld.param.u32 a0, [first]; ld.param.u32 a1, [second];
        mov.u32 sum, %tid.x; mad.wide.u32 at, sum, 4, at; mul.lo.u32 dice, sum, 2654435761;
        {body} ret; }}"""


def on_host(program, lane):
    places = {operands[0]: place for place, (operation, *operands) in enumerate(program) if operation == "label"}
    values, dice, total, place = dict.fromkeys(WORDS + FLAGS + COUNTERS, 0) | ARGUMENTS, lane * 2654435761 & MASK, lane, 0
    while place < len(program):
        (operation, first, *rest), place = program[place], place + 1
        if operation in ("dice", "switch"):
            dice = dice * 1664525 + 1013904223 & MASK
        if operation == "jump" or (operation == "dice" and dice < rest[0]) or (operation == "test" and values[rest[0]]):
            place = places[first]
        elif operation == "switch":
            place = places[[first, first, *rest][dice >> 30]]
        elif operation == "count":
            values[rest[0]] += 1
            place = places[first] if values[rest[0]] <= values["a0"] else place
        elif operation == "set":
            values[first] = values.get(rest[0], rest[0])
        elif operation == "flag":
            values[first] = values.get(rest[0], rest[0]) == 2
        elif operation == "use":
            total = total * rest[0] + values[first] & MASK
    return total


cuda = c.CDLL("libcuda.so.1")
module, function, out, got = c.c_void_p(), c.c_void_p(), c.c_uint64(), (c.c_uint32 * THREADS)()
size = c.c_size_t(c.sizeof(got))
assert not (cuda.cuInit(0) or cuda.cuCtxCreate_v2(c.byref(c.c_void_p()), 0, 0) or cuda.cuMemAlloc_v2(c.byref(out), size))
arguments = [out, *map(c.c_uint32, ARGUMENTS.values())]
parameters = (c.c_void_p * len(arguments))(*map(c.addressof, arguments))
wrong = []
for seed in SEEDS:
    program = nest(seed)
    assert not (cuda.cuModuleLoadData(c.byref(module), kernel(program).encode()) or cuda.cuModuleGetFunction(c.byref(function), module, b"nest")), seed
    assert not (cuda.cuLaunchKernel(function, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None) or cuda.cuMemcpyDtoH_v2(got, out, size))
    if got[:] != [on_host(program, lane) for lane in range(THREADS)]:
        wrong.append(seed)
if wrong:
    sys.exit(f"FAIL: seeds {wrong} give wrong sums")
print("PASS")
