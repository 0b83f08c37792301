"""The forms of integer, bit and video instructions."""

import itertools
import random
import re

from .snippets import BITS, INTS, constants, registers, times, width
from .suite import combos, default_rows, dotted, ones


def integer(s):
    for op, t in combos("add sub add.sat sub.sat min max mul.lo mul.hi mul24.lo mul24.hi", INTS):
        s.op(f"{op}.{t}", t, f"{t} {t}")
        constants(s, f"{op}.{t}", t, t, 1, [0, 1, -1, 1000, hex(1 << width(t) - 1)])
        if op == "sub":
            constants(s, f"{op}.{t}", t, t, 0, [0, -1, 77])
    for op, t in combos("mad.lo mad.hi mad.hi.sat mad24.lo mad24.hi mad24.hi.sat sad", INTS):
        s.op(f"{op}.{t}", t, times(t, 3), rows=192)
        constants(s, f"{op}.{t}", t, f"{t} {t}", 1, [3, -5])
        constants(s, f"{op}.{t}", t, f"{t} {t}", 2, [0, -5])
    for t in "u16 u32 s16 s32".split():
        wide = t[0] + str(2 * width(t))
        s.op(f"mul.wide.{t}", wide, f"{t} {t}")
        s.op(f"mad.wide.{t}", wide, f"{t} {t} {wide}")
        constants(s, f"mul.wide.{t}", wide, t, 1, [4, -1, hex(1 << width(t) - 1)])
        constants(s, f"mad.wide.{t}", wide, f"{t} {t}", 2, [0, -1])
    for op, t in combos("div rem", INTS):
        s.op(f"{op}.{t}", t, f"{t} {t}", rows=256, free=lambda a, b: b == 0)
        constants(s, f"{op}.{t}", t, t, 1, [1, 2, 3, 7, 256, 1000, -1, -8, hex(1 << width(t) - 1)])
        constants(s, f"{op}.{t}", t, t, 0, [1, -12345], free=lambda b: b == 0)
    for op, t in combos("abs neg", INTS):
        s.op(f"{op}.{t}", t, t)
    for op, t in combos("dp4a dp2a.lo dp2a.hi", "u32.u32 u32.s32 s32.u32 s32.s32"):
        s.op(f"{op}.{t}", "b32", "b32:bytes b32:bytes b32")
    # Carry: the flag goes in through add.cc or sub.cc and comes out through addc or subc.
    for op, t in combos("add.cc sub.cc addc subc addc.cc subc.cc mad.lo.cc mad.hi.cc madc.lo madc.hi madc.lo.cc madc.hi.cc", "u32 s32 u64 s64"):
        count, natural = 3 if op.startswith("mad") else 2, "sub" if op.startswith("sub") else "add"
        reads, writes = op.split(".")[0].endswith("c"), op.endswith(".cc")
        for other in natural, {"add": "sub", "sub": "add"}[natural]:
            body = f"selp.{t} %d1, 1, 0, %a{count}; "
            if reads:
                body += f"add.cc.{t} %d0, %d1, -1; " if other == "add" else f"sub.cc.{t} %d0, 0, %d1; "
            body += f"{op}.{t} %d0, " + ", ".join(f"%a{i}" for i in range(count)) + "; "
            if writes:
                body += f"{other}c.{t} %d1, 0, 0;"
            s.add(f"{op}.{t}" + ("" if other == natural else f"/flag_with_{other}"), f"{t} {t}", times(t, count) + " pred", body, rows=192)
    s.required = True

    def limbs(rng, n):
        return [[rng.choice((0, 1, ones(64), ones(64), rng.getrandbits(64))) for _ in range(8)] for _ in range(n)]

    for op, t in combos("add sub", "u32 u64"):
        chain = [f"{op}.cc", f"{op}c.cc", f"{op}c.cc", f"{op}c"]
        steps = [f"{o}.{t} %d{i}, %a{i}, %a{i + 4}; " for i, o in enumerate(chain)]

        def add(tag, body):
            return s.add(f"{op}c.{t}/{tag}", times(t, 4), times(t, 8), body, make=limbs, key="limbs")

        add("chain", "".join(steps))
        add("chain_with_plain_adds", f"add.{t} %a3, %a3, %a0; sub.{t} %a7, %a7, %a4; ".join(steps))
        add("chain_predicated", f"and.b32 %r0, %t, 2; setp.eq.u32 %p0, %r0, 0; mov.{t} %d1, 9; {steps[0]}@%p0 " + "".join(steps[1:]))
        add("chain_across_branch", f"and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; mov.{t} %d1, 9; {steps[0]}@%p0 bra L; {steps[1]}L: {steps[2]}{steps[3]}")
        add("flag_read_twice", f"{steps[0]}{op}c.{t} %d1, %a1, %a5; {op}c.{t} %d2, %a2, %a6; {steps[3]}")
    for t in "u32", "u64":
        s.add(
            f"madc.{t}/double_width_product",
            times(t, 4),
            times(t, 4),
            f"""
            mul.lo.{t} %d0, %a0, %a2; mul.hi.{t} %d1, %a0, %a2; mad.lo.cc.{t} %d1, %a1, %a2, %d1; madc.hi.{t} %d2, %a1, %a2, 0;
            mad.lo.cc.{t} %d1, %a0, %a3, %d1; madc.hi.cc.{t} %d2, %a0, %a3, %d2; addc.{t} %d3, 0, 0;
            mad.lo.cc.{t} %d2, %a1, %a3, %d2; madc.hi.{t} %d3, %a1, %a3, %d3;""",
        )


def bits(s):
    for op, t in combos("and or xor", BITS):
        s.op(f"{op}.{t}", t, f"{t} {t}")
        constants(s, f"{op}.{t}", t, t, 1, [0, -1, "0xF0F0", -256])
    for op, t in combos("not cnot brev", BITS):
        s.op(f"{op}.{t}", t, t)
    for op, t in itertools.chain(combos("popc clz", "b32 b64"), combos("bfind bfind.shiftamt", "u32 u64 s32 s64")):
        s.op(f"{op}.{t}", "u32", t, rows=192)
    for op, t in combos("shl shr", BITS + " " + INTS):
        s.op(f"{op}.{t}", t, f"{t} u32:shift", rows=192)
        constants(s, f"{op}.{t}", t, t, 1, [0, 1, 15, 16, 31, 32, 33, 63, 64, 200])
        constants(s, f"{op}.{t}", t, "u32:shift", 0, [1, -2])
    for direction, mode in combos("l r", "clamp wrap"):
        s.op(f"shf.{direction}.{mode}.b32", "b32", "b32 b32 u32:shift", rows=256)
        s.op(f"shf.{direction}.{mode}.b32", "b32", "b32 u32:shift", "%d0, %a0, %a0, %a1", tag="rotate")
        constants(s, f"shf.{direction}.{mode}.b32", "b32", "b32 b32", 2, [0, 1, 31, 32, 33, 64])
    fields = [(0, 0), (0, 32), (4, 8), (24, 8), (28, 8), (31, 1), (32, 4), (5, 0), (0, 64), (60, 10), (64, 1), (3, 255), (255, 255)]
    for t in "u32 s32 u64 s64".split():
        s.op(f"bfe.{t}", t, f"{t} u32:field u32:field", rows=256)
        s.op(f"bfe.{t}", t, f"{t} u32:shift u32:shift", tag="above_255", free=lambda a, b, c, t=t: width(t) == 64 and max(b, c) > 255)
        usable = [(p, n) for p, n in fields if p < 32 or t != "s32"]  # NVIDIA's optimiser gets the others wrong
        s.add(f"bfe.{t}/imm", times(t, len(usable)), t, "".join(f"bfe.{t} %d{i}, %a0, {p}, {n}; " for i, (p, n) in enumerate(usable)), rows=64)
    for t in "b32", "b64":
        s.op(f"bfi.{t}", t, f"{t} {t} u32:field u32:field", rows=256)
        s.op(f"bfi.{t}", t, f"{t} {t} u32:shift u32:shift", tag="above_255", free=lambda a, b, c, d, t=t: t == "b64" and max(c, d) > 255)
        s.add(f"bfi.{t}/imm", times(t, len(fields)), f"{t} {t}", "".join(f"bfi.{t} %d{i}, %a0, %a1, {p}, {n}; " for i, (p, n) in enumerate(fields)), rows=64)
    s.op("fns.b32", "b32", "b32 u32:lane s32:offset", rows=256)
    constants(s, "fns.b32", "b32", "b32 u32:lane", 2, [0, 1, -1, 2, -3, 32])
    for mode in "clamp", "wrap":
        s.op(f"bmsk.{mode}.b32", "b32", "u32:shift u32:shift", rows=256)
        constants(s, f"bmsk.{mode}.b32", "b32", "u32:shift", 1, [0, 1, 31, 32, 33])
        for t in "u32", "s32":
            s.op(f"szext.{mode}.{t}", t, f"{t} u32:shift", rows=256)
            constants(s, f"szext.{mode}.{t}", t, t, 1, [0, 1, 8, 31, 32, 33])
    for first in range(0, 256, 4):
        s.add(
            f"lop3.b32/{first:02x}-{first + 3:02x}",
            times("b32", 4),
            times("b32:bits", 3),
            "".join(f"lop3.b32 %d{i}, %a0, %a1, %a2, {first + i:#x}; " for i in range(4)),
            rows=32,
        )
    for op, table in combos("and or", "0x80 0x3f 0x96 0x00"):
        s.op(f"lop3.{op}.b32", "b32 pred", "b32:few b32:few b32:few pred", f"%d0|%d1, %a0, %a1, %a2, {table}, %a3", tag=table)
        s.op(f"lop3.{op}.b32", "pred", "b32:few b32:few b32:few pred", f"_|%d0, %a0, %a1, %a2, {table}, %a3", tag=table + "_sink")
    for (mode,) in combos("- f4e b4e rc8 ecl ecr rc16"):
        s.op(dotted("prmt.b32", mode), "b32", times("b32:bits", 3))
        constants(s, dotted("prmt.b32", mode), "b32", "b32:bits b32:bits", 2, "0x3210 0x0123 0x7531 0x8888 0xba98 0x5f41 0x6 0x12347654U".split())
    for t in (BITS + " " + INTS + " f32 f64 pred").split():
        s.op(f"mov.{t}", t, t, rule="exact")
    for whole, part, count in ("b16", "b8", 2), ("b32", "b16", 2), ("b32", "b8", 4), ("b64", "b32", 2), ("b64", "b16", 4), ("b64", "f32", 2):
        s.op(f"mov.{whole}", whole, times(part, count), "%d0, " + registers("a", count), tag=f"pack_{part}", rows=64)
        s.op(f"mov.{whole}", times(part, count), whole, registers("d", count) + ", %a0", tag=f"unpack_{part}", rows=64, rule="exact")
        s.op(f"mov.{whole}", part, whole, "{%s%%d0}, %%a0" % ("_, " * (count - 1)), tag=f"unpack_{part}_sink", rows=64, rule="exact")
    s.op("mov.b64", "b64", "b32", "%d0, {%a0, 0x1234}", tag="pack_imm")
    s.op("mov.b32", "f32", "b32", tag="to_f32", rule="exact")
    s.op("mov.b64", "b64", "f64", tag="from_f64")
    s.add("mov.b128/pack_unpack", "b64 b64", "b64 b64", ".reg .b128 %q, %w; mov.b128 %q, {%a0, %a1}; mov.b128 %w, %q; mov.b128 {%d1, %d0}, %w;")
    s.add("mov.b128/pack_b32", "b64 b64", times("b32", 4), ".reg .b128 %q; mov.b128 %q, {%a0, %a1, %a2, %a3}; mov.b128 {%d0, %d1}, %q;")


def scalar_video(opcode, operands, a, b, c=0):
    """The result by the manual's formulas, which NVIDIA's emulation of these instructions does not always give."""
    op, *words = opcode.split(".")
    signed = [False] * (op == "vset") + [word == "s32" for word in words if word in ("u32", "s32")]
    minus, parts = zip(*re.findall(r"(-?)%\w+\.?(\w*)", operands))

    def field(part):
        return (32, 0) if not part else (8, 8 * int(part[1])) if part[0] == "b" else (16, 16 * int(part[1]))

    def extend(v, size, sign):
        return (v & ones(size)) - ((v >> size - 1 & 1) << size if sign else 0)

    def clamp(v, size, sign):
        return v if "sat" not in words else max(-(1 << size - 1) if sign else 0, min(v, ones(size - sign)))

    a, b = (extend(v >> field(parts[i])[1], field(parts[i])[0], signed[i]) for i, v in ((1, a), (2, b)))
    if op == "vmad":
        sign = signed[1] or signed[2] or minus[1] != minus[2] or bool(minus[3])
        total = (a * b if minus[1] == minus[2] else -a * b) + extend(c, 32, sign) * (-1 if minus[3] else 1) + ("po" in words)
        return clamp(total >> (7 if "shr7" in words else 15 if "shr15" in words else 0), 32, sign)
    count = min(b, 32) if "clamp" in words else b & 31
    result = {
        "vadd": a + b,
        "vsub": a - b,
        "vabsdiff": abs(a - b),
        "vmin": min(a, b),
        "vmax": max(a, b),
        "vshl": a << count,
        "vshr": a >> count,
        "eq": a == b,
        "ne": a != b,
        "lt": a < b,
        "le": a <= b,
        "gt": a > b,
        "ge": a >= b,
    }[words[2] if op == "vset" else op]
    size, shift = field(parts[0])
    result = clamp(int(result), size, signed[0])
    if words[-1] in ("add", "min", "max"):
        return {"add": sum, "min": min, "max": max}[words[-1]]((result, extend(c, 32, signed[0])))
    return c & ~(ones(size) << shift) | (result & ones(size)) << shift


def video(s):
    rng = random.Random("video forms")

    def part():
        return rng.choice(["", "", ".b0", ".b1", ".b2", ".b3", ".h0", ".h1"])

    two, three = "b32:video b32:video", "b32:video b32:video b32:video"

    def make(ins):
        def rows(rng, n):
            result = default_rows(rng, ins.split(), n)
            for row in result[::3] if "shift" not in ins else ():  # operands that are equal, wholly or in some bytes
                row[1] = row[0] ^ rng.getrandbits(32) & rng.choice((0, 0, 0xFF, 0xFFFF, 0xFF00FF00, 0xFFFF0000))
            return result

        return rows

    def form(opcode, operands, ins=three):
        tag = operands.replace("%", "").replace(" ", "")
        if f"{opcode}/{tag}" not in s.names:
            packed = opcode.split(".")[0][-1] in "24"
            s.op(
                opcode, "b32", ins, operands, tag=tag, make=make(ins), key="video", manual=None if packed else lambda *row: scalar_video(opcode, operands, *row)
            )

    def scalar(opcode, two=two, three=three):
        form(opcode, "%d0, %a0, %a1", two)
        pick = rng.randrange(3)
        if pick == 0:
            form(opcode, f"%d0, %a0{part()}, %a1{part()}", two)
        elif pick == 1:
            form(opcode, f"%d0{part() or '.b1'}, %a0{part()}, %a1{part()}, %a2", three)
        form(f"{opcode}.{rng.choice(['add', 'min', 'max'])}", f"%d0, %a0{part()}, %a1{part()}, %a2", three)

    for words in combos("vadd vsub vabsdiff vmin vmax", "u32 s32", "u32 s32", "u32 s32", "- sat"):
        scalar(dotted(*words))
    for words in combos("vshl vshr", "u32 s32", "u32 s32", "u32", "- sat", "clamp wrap"):
        scalar(dotted(*words), "b32:video u32:shift", "b32:video u32:shift b32:video")
    for words in combos("vset", "u32 s32", "u32 s32", "eq ne lt le gt ge"):
        scalar(dotted(*words))
    for words in combos("vmad", "u32.u32.u32 s32.s32.s32 s32.u32.s32 s32.s32.u32 s32.u32.u32", "- po", "- sat", "- shr7 shr15"):
        form(dotted(*words), f"%d0, %a0{part()}, %a1{part()}, %a2")
        if not words[2] and words[1][0] == "s":
            signs = rng.choice([("-", "", ""), ("", "-", ""), ("", "", "-"), ("-", "-", "")])
            form(dotted(*words), f"%d0, {signs[0]}%a0{part()}, {signs[1]}%a1{part()}, {signs[2]}%a2")
    for count, letter in (2, "h"), (4, "b"):

        def select():
            return "." + letter + "".join(str(rng.randrange(2 * count)) for _ in range(count))

        def mask():
            return "." + letter + ("".join(str(i) for i in reversed(range(count)) if rng.random() < 0.6) or "0")

        ops = " ".join(op + str(count) for op in "vadd vsub vavrg vabsdiff vmin vmax".split())
        for words in itertools.chain(
            combos(ops, "u32.u32.u32 s32.s32.s32 u32.s32.s32 s32.u32.s32 u32.s32.u32", "- sat add"),
            combos(f"vset{count}", "u32.u32 s32.s32 s32.u32", "eq ne lt le gt ge", "- add"),
        ):
            if len(set(words[1].split("."))) == 1:
                form(dotted(*words), "%d0, %a0, %a1, %a2")
            form(dotted(*words), f"%d0{mask()}, %a0{select()}, %a1{select()}, %a2")
