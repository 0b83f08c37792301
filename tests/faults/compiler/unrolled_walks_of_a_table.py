"""Random loops over a table in the arguments, unrolled with an exit after each round, give what they give on the host.

The compiler rolls such rungs up again. Each thread leaves at another, and in most kernels something breaks the pattern.
"""

import ctypes as c
import operator
import random
import struct
import sys

KERNELS, THREADS, WORDS = 60, 64, 256
OPERATIONS = {"add.u": operator.add, "sub.u": operator.sub, "mul.lo.u": operator.mul, "xor.b": operator.xor}
FLAWS = [None, None, None, "offset", "immediate", "operation", "far_read", "read_at_exit", "store"]


def rungs(rng, flaw):
    """For each rung, its statements as (operation, result, inputs). An input is a register's name or a number."""
    length, count, step = rng.randint(1, 4), rng.randint(18, 40), rng.choice([8, 16, -8])
    turn = [(rng.choice(list(OPERATIONS)), rng.randint(1, 4), rng.choice([0, 2**31 - 90, 2**40]), rng.choice([0, 7, -3])) for _ in range(length)]
    flawed = rng.randrange(count)
    for rung in range(count):
        operation, back, first, growth = turn[rung % length]
        here = flaw if rung == flawed else None
        offset = 8 * 40 + step * rung + 8 * (here == "offset")
        source = "x0" if here == "far_read" else f"x{max(rung + 1 - back, 0)}"
        yield [
            ("ld", f"t{rung}", offset),
            ("add.u", f"u{rung}", f"t{rung}", 1000 + first + growth * rung + (here == "immediate")),
            ("sub.u" if here == "operation" else operation, f"x{rung + 1}", source, f"u{rung}"),
            ("xor.b", "sum", "sum", f"x{rung + 1}"),
            *[("st",)] * (here == "store"),
        ]


def kernel(name, ladder, bits, base, read_at_exit):
    def statement(operation, *operands):
        if operation == "ld":
            return f"ld.param.u{bits} {operands[0]}, [{base}+{operands[1]}];"
        if operation == "st":
            return f"st.global.u{bits} [at], sum;"
        return f"{operation}{bits} {', '.join(str(it % 2**bits) if isinstance(it, int) else it for it in operands)};"

    body = "".join(f"{' '.join(statement(*it) for it in rung)} setp.ne.u32 p{n}, lane, {n}; @!p{n} bra done;\n" for n, rung in enumerate(ladder))
    at_exit = "" if read_at_exit is None else f"setp.ge.u32 late, lane, {read_at_exit}; @late add.u{bits} sum, sum, x{read_at_exit};"
    return f""".entry {name}(.param .u64 out, .param .align 8 .b8 table[{4 * WORDS}]) {{
        .reg .b{bits} t<40>, u<40>, x<41>, sum; .reg .b32 lane; .reg .b64 at, start, wide; .reg .pred p<40>, late;
        ld.param.u64 at, [out]; mov.u32 lane, %tid.x; mad.wide.u32 at, lane, 8, at; mov.b64 start, table;
        cvt.u{bits}.u32 x0, lane; mov.b{bits} sum, 0;
        {body} add.u{bits} sum, sum, x{len(ladder)};
        done: {at_exit} cvt.u64.u{bits} wide, sum; st.global.u64 [at], wide; ret; }}\n"""


def on_host(ladder, bits, read_at_exit, table, lane):
    values = {"x0": lane, "sum": 0}
    for operation, *operands in (statement for rung in ladder[: lane + 1] for statement in rung):
        if operation == "ld":
            values[operands[0]] = int.from_bytes(table[operands[1] :][: bits // 8], "little")
        elif operation != "st":
            values[operands[0]] = OPERATIONS[operation](*(values.get(it, it) for it in operands[1:])) % 2**bits
    at_end = values[f"x{len(ladder)}"] if lane >= len(ladder) else 0
    at_exit = values[f"x{read_at_exit}"] if read_at_exit is not None and lane >= read_at_exit else 0
    return (values["sum"] + at_end + at_exit) % 2**bits


cuda = c.CDLL("libcuda.so.1")
module, function, out, got = c.c_void_p(), c.c_void_p(), c.c_uint64(), (c.c_uint64 * THREADS)()
size = c.c_size_t(c.sizeof(got))
assert not (cuda.cuInit(0) or cuda.cuCtxCreate_v2(c.byref(c.c_void_p()), 0, 0) or cuda.cuMemAlloc_v2(c.byref(out), size))
for seed in range(KERNELS):
    rng = random.Random(seed)
    flaw, bits, table = rng.choice(FLAWS), rng.choice([32, 64]), rng.randbytes(4 * WORDS)
    ladder = list(rungs(rng, flaw))
    read_at_exit = rng.randrange(len(ladder)) if flaw == "read_at_exit" else None
    text = ".version 7.0\n.target sm_80\n.address_size 64\n" + kernel("walk", ladder, bits, rng.choice(["table", "start"]), read_at_exit)
    assert not (cuda.cuModuleLoadData(c.byref(module), text.encode()) or cuda.cuModuleGetFunction(c.byref(function), module, b"walk"))
    parameters = (c.c_char_p * 2)(struct.pack("<Q", out.value), table)
    assert not (cuda.cuLaunchKernel(function, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None) or cuda.cuMemcpyDtoH_v2(got, out, size))
    if got[:] != (want := [on_host(ladder, bits, read_at_exit, table, lane) for lane in range(THREADS)]):
        sys.exit(f"FAIL: seed {seed} gives {got[:]}, not {want}")
print("PASS")
