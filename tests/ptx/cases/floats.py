"""The forms of floating-point instructions, conversions and comparisons."""

import math
import random

from check import FORMATS, lanes, to_float

from .snippets import BITS, FLOAT_TESTS, HALVES, INTS, ROUND, constants, times, width
from .suite import combos, default_rows, dotted, encode, float_edges, int_edges, ones, random_float, random_int


def float_(s):
    for words in combos("add sub mul div fma mad rcp sqrt", "- " + ROUND, "- ftz", "- sat", "f32 f64"):
        count = {"fma": 3, "mad": 3, "rcp": 1, "sqrt": 1}.get(words[0], 2)
        if not (words[2] and words[-1] == "f64"):  # ptxas lets rcp.rn.ftz.f64 through, but the manual has no such form
            s.op(dotted(*words), words[-1], times(words[-1], count), rows=256)
    for words in combos("abs neg", "- ftz", "f32 f64"):
        s.op(dotted(*words), words[-1], words[-1])
    for words in combos("min max", "- ftz", "- NaN", "- xorsign.abs", "f32 f64"):
        s.op(dotted(*words), words[-1], times(words[-1], 2), rule="exact" if words[2] else "nan")
    for test, t in combos("finite infinite number notanumber normal subnormal", "f32 f64"):
        s.op(f"testp.{test}.{t}", "pred", t)
    s.required = True
    for t, literals in (
        ("f32", "0f00000000 0f80000000 0f3F800000 0f00000001 0f7F800000 0f7FC00000 0.1 -2.5e3 0d3FB999999999999A"),
        ("f64", "0d0000000000000000 0d8000000000000000 0d3FF0000000000000 0d0000000000000001 0dFFF0000000000000 0.1 -2.5e3"),
    ):
        s.op(f"copysign.{t}", t, f"{t} {t}", rule="exact")
        for op in "add.rn add.rm sub.rn sub.rm mul.rn mul.rz div.rn min max".split() + ["add.ftz", "mul.ftz", "add.sat", "max.ftz"] * (t == "f32"):
            constants(s, f"{op}.{t}", t, t, 1, literals.split())
        for op in "sub.rn", "div.rn":
            constants(s, f"{op}.{t}", t, t, 0, literals.split())
        for position in 1, 2:
            constants(s, f"fma.rn.{t}", t, f"{t} {t}", position, literals.split())
        s.add(f"mul.rn+add.rn.{t}/not_fused", f"{t} {t}", times(t, 3), f"mul.rn.{t} %d0, %a0, %a1; sub.rn.{t} %d1, %a2, %d0; add.rn.{t} %d0, %d0, %a2;")
        s.add(f"add.rn.{t}/not_reassociated", t, times(t, 2), f"add.rn.{t} %d0, %a0, %a1; sub.rn.{t} %d0, %d0, %a0;")
        s.add(f"sub.rn.{t}/same_operand", f"{t} {t} {t}", t, f"sub.rn.{t} %d0, %a0, %a0; sub.rm.{t} %d1, %a0, %a0; div.rn.{t} %d2, %a0, %a0;")
        # Rounding and flushing belong to each instruction, so one kernel can mix them freely.
        modes = ROUND.split() + [m + ".ftz" for m in ROUND.split() if t == "f32"]
        for op, count in ("add", 2), ("mul", 2), ("fma", 3), ("div", 2), ("sqrt", 1):
            sources = ", ".join(f"%a{i}" for i in range(count))
            s.add(f"{op}.{t}/all_modes", times(t, len(modes)), times(t, count), "".join(f"{op}.{m}.{t} %d{i}, {sources}; " for i, m in enumerate(modes)))
        first, second = ("rz.ftz", "rp") if t == "f32" else ("rz", "rp")
        s.add(
            f"modes.{t}/divergent",
            f"{t} {t}",
            f"{t} {t} pred",
            f"""@%a2 bra A; mul.{first}.{t} %d0, %a0, %a1; bra B;
            A: mul.{second}.{t} %d0, %a0, %a1; B: mul.rn.{t} %d1, %a0, %a1;""",
        )
        s.add(
            f"modes.{t}/predicated",
            f"{t} {t}",
            f"{t} {t} pred",
            f"@%a2 add.{first}.{t} %d0, %a0, %a1; @!%a2 add.{second}.{t} %d0, %a0, %a1; add.rn.{t} %d1, %a0, %a1;",
        )
        s.add(
            f"modes.{t}/loop",
            f"{t} {t}",
            f"{t} {t} u32:small",
            f"""mov.{t} %d0, %a0; mov.{t} %d1, %a0;
            L: add.{first}.{t} %d0, %d0, %a1; mul.{second}.{t} %d1, %d1, %a1; sub.s32 %a2, %a2, 1; setp.gt.s32 %p0, %a2, 0; @%p0 bra L;
            add.rn.{t} %d0, %d0, %a0;""",
        )
        s.add(
            f"modes.{t}/call",
            times(t, 3),
            f"{t} {t}",
            f"mul.{first}.{t} %d0, %a0, %a1; call (%d1), KERN_f, (%a0, %a1); mul.rn.{t} %d2, %a0, %a1;",
            pre=f".func (.reg .{t} r) KERN_f(.reg .{t} x, .reg .{t} y)\n{{\n\tmul.{second}.{t} r, x, y;\n\tret;\n}}\n",
        )
    s.add(
        "modes/f32_f64_f16",
        "f32 f64 f16 f32 f16",
        "f32 f32 f64 f64 f16 f16",
        """add.rz.ftz.f32 %d0, %a0, %a1; add.rp.f64 %d1, %a2, %a3;
        add.rn.f16 %d2, %a4, %a5; add.rn.f32 %d3, %a0, %a1; mul.ftz.f16 %d4, %a4, %a5;""",
    )


def interval(fmt, exact, error, flush):
    """The values of the format nearest to `exact` -+ `error`, as (lowest, highest) bit patterns."""
    e, m = FORMATS[fmt]
    sign = 1 << e + m
    ends = [encode(fmt, abs(exact) - error), encode(fmt, abs(exact) + error)]
    if flush:
        ends = [v & sign if v & sign - 1 < 1 << m else v for v in ends]
    return [ends[1] ^ sign, ends[0] ^ sign] if math.copysign(1, exact) < 0 else ends


def unit(fmt, x):
    e, m = FORMATS[fmt]
    return math.ldexp(1, max(math.frexp(x)[1] - 1 if x else -9999, 1 - ones(e - 1)) - m)


def approx(s):
    """The bounds are those of the PTX ISA manual, taken around the true result. Zeros, infinities and NaNs are exact."""

    def ulps(n):
        return lambda x, y: n * unit("f32", y)

    def relative(log):
        return lambda x, y: abs(y) * 2**log

    def absolute(log):
        return lambda x, y: 2**log

    def circle(x, y):
        return 2 ** (-20.5 if abs(x) <= 2 * math.pi else -14.7)

    def exp2(x):
        return 2 ** min(x, 1000)

    table = [
        ("rcp.approx", "f32", lambda x: 1 / x, ulps(1)),
        ("sqrt.approx", "f32", math.sqrt, relative(-23)),
        ("rsqrt.approx", "f32", lambda x: 1 / math.sqrt(x), relative(-22.9)),
        ("sin.approx", "f32", math.sin, circle),
        ("cos.approx", "f32", math.cos, circle),
        ("ex2.approx", "f32", exp2, ulps(2)),
        ("tanh.approx", "f32", math.tanh, relative(-11)),
        ("lg2.approx", "f32", math.log2, lambda x, y: 2**-22 * (1 if 0.5 < x < 2 else abs(y))),
        ("div.approx", "f32", lambda x, y: x / y, ulps(2)),
        ("div.full", "f32", lambda x, y: x / y, ulps(2)),
        ("tanh.approx", "f16 f16x2", math.tanh, absolute(-10.987)),
        ("tanh.approx", "bf16 bf16x2", math.tanh, absolute(-8)),
        ("ex2.approx", "f16 f16x2", exp2, relative(-9.9)),
        ("ex2.approx", "bf16 bf16x2", exp2, relative(-7)),
        # The manual gives no bound for these: 4 units for the full-precision form, 2^-19 for the 20-bit forms.
        ("rsqrt.approx", "f64", lambda x: 1 / math.sqrt(x), lambda x, y: 4 * unit("f64", y)),
        ("rcp.approx", "f64", lambda x: 1 / x, None),
    ]
    for op, kinds, exact, error in table:
        for ftz, t in combos("- ftz", kinds):
            fmt, size, count = lanes(t)
            gross = fmt == "f64" and ftz
            smallest = to_float(fmt, 1 << FORMATS[fmt][1])

            def bounds(*row):
                ends = [0, 0]
                for lane in range(count):
                    xs = [to_float(fmt, v >> size * lane & ones(size) & ~(ones(32) if gross else 0)) for v in row]
                    pair = [1, 0]  # empty: only the recorded value passes
                    special = any(x == 0 or not math.isfinite(x) or (ftz and abs(x) < smallest) for x in xs)
                    special |= (xs[0] < 0 and op.split(".")[0] in ("sqrt", "rsqrt", "lg2")) or (op == "div.approx" and abs(xs[1]) > 2.0**126)
                    if not special and (error or gross):
                        y = exact(*xs)
                        if math.isfinite(y):
                            slack = max((relative(-19) if gross else error)(xs[0], y), unit(fmt, 0))
                            pair = interval(fmt, y, slack, ftz)
                            if op.split(".")[0] not in ("sin", "cos", "lg2", "tanh"):  # the sign of a tiny result is certain
                                sign = encode(fmt, y) & 1 << size - 1
                                pair = [v if v & 1 << size - 1 == sign else sign for v in pair]
                    ends = [end | v << size * lane for end, v in zip(ends, pair)]
                return ends

            def make(rng, n):
                rows = default_rows(rng, [t] * (2 if op.startswith("div") else 1), n)
                spans = {"sin": (7, 7, 314), "cos": (7, 7, 314), "ex2": (2, 26, 26 if fmt == "f16" else 152), "tanh": (1, 4, 10)}.get(op.split(".")[0])
                for i, row in enumerate(rows):
                    if spans and (i > 96 or (spans[0] == 7 and 314 < abs(to_float(fmt, row[0])) < math.inf)):
                        row[0] = sum(encode(fmt, rng.uniform(-1, 1) * rng.choice(spans)) << size * lane for lane in range(count))
                    elif i > 96 and len(row) == 1:
                        row[0] = rng.choice((row[0], rng.getrandbits(size))) & ones(size - 1)
                    if gross and math.isnan(to_float(fmt, row[0])):
                        row[0] |= 1 << 40  # the low word is ignored, so a NaN must show in the high word
                return rows

            undefined = (lambda a, b: 0 < abs(to_float("f32", b)) < smallest) if op == "div.approx" and not ftz else None
            s.op(dotted(op, ftz, t), t, f"{t} {t}" if op.startswith("div") else t, rows=256, make=make, key=op + ftz, bounds=bounds, free=undefined)


def half(s):
    for words in combos("add sub mul fma", "- rn", "- ftz", "- sat relu", HALVES):
        s.op(dotted(*words), words[-1], times(words[-1], 3 if words[0] == "fma" else 2), rule="exact" if words[3] == "relu" else "nan")
    for words in combos("abs neg", "- ftz", HALVES):
        s.op(dotted(*words), words[-1], words[-1])
    for words in combos("min max", "- ftz", "- NaN", "- xorsign.abs", HALVES):
        s.op(dotted(*words), words[-1], times(words[-1], 2), rule="exact" if words[2] else "nan")
    s.required = True
    for t, raw in ("f16", "b16"), ("f16x2", "b32"):
        s.add(
            f"fma.rn.{t}/typed_registers",
            t,
            times(t, 3),
            f".reg .{t} %x<4>; mov.{raw} %x0, %a0; mov.{raw} %x1, %a1; mov.{raw} %x2, %a2; fma.rn.{t} %x3, %x0, %x1, %x2; mov.{raw} %d0, %x3;",
        )
        s.add(f"mul.rn+add.rn.{t}/not_fused", t, times(t, 3), f"mul.rn.{t} %d0, %a0, %a1; add.rn.{t} %d0, %d0, %a2;")
    s.add(
        "add.f16/unpacked_halves",
        "f16x2",
        "f16x2 f16x2",
        """{ .reg .f16 low, high, x, y; mov.b32 {low, high}, %a0; mov.b32 {x, y}, %a1;
        add.f16 low, low, y; mul.f16 high, high, x; mov.b32 %d0, {high, low}; }""",
    )


def conversion_values(rng, target, source, count):
    """Values of `source` on and around the points where `target` rounds, overflows or underflows."""
    near = []
    if source not in FORMATS:
        size = width(source)
        values = int_edges(size)
        if target in FORMATS:
            keep = FORMATS[target][1] + 1
            for _ in range(80 if size > keep + 1 else 0):
                shift = rng.randint(0, min(size - keep - 1, 6 if target == "f16" else 64))
                tie = (1 << keep | rng.getrandbits(keep) | 1) << shift
                near.append((tie + rng.choice((0, 0, 1, -1))) * rng.choice((1, -1) if source[0] == "s" else (1,)))
            values += [65504, 65519, 65520, -65520, 65536]
        values = [v & ones(size) for v in values + near]
        return (values + [random_int(rng, size) for _ in range(count)])[:count]
    values, size = float_edges(source)[:26], width(source)
    if target in FORMATS and (FORMATS[target][1] < FORMATS[source][1] or FORMATS[target][0] < FORMATS[source][0] or target == "tf32"):
        e, m = FORMATS[target]
        step = 1 << 13 if target == "tf32" else 1
        top = 0x7E if target == "e4m3" else (ones(e) << m) - step
        fixed = [0, step, (1 << m) - step, 1 << m, top - step, top, ones(e - 1) << m, (ones(e - 1) << m) - step]
        for index, low in enumerate(fixed + [rng.randrange(0, top if k % 3 else 2 << m, step) for k in range(40)]):
            x = to_float(target, low)
            gap = x - to_float(target, low - step) if low == top else to_float(target, low + step) - x
            middle = encode(source, x + gap / 2)
            picks = [middle, middle + 1, middle - 1, encode(source, x)]
            near += (
                [v | sign << size - 1 for v in picks for sign in (0, 1)]
                if index < 8
                else [rng.choice(picks[:3]) | rng.getrandbits(1) << size - 1 for _ in "ab"]
            )
    else:
        powers = (width(target) - 1, width(target)) if target not in FORMATS else (FORMATS[source][1], FORMATS[source][1] + 1)
        for x in [0.5, 1.5, 2.5, 3.5, 1] + [2.0**p + d for p in powers for d in (0, -0.5, -1, 0.5)]:
            near += [encode(source, x) + d | sign << size - 1 for d in (0, 1, -1) for sign in (0, 1)]
        near += [encode(source, rng.uniform(-1, 1) * 2 ** rng.randint(1, powers[1] + 1)) for _ in range(40)]
    return ([v & ones(size) for v in values + near] + [random_float(rng, source) for _ in range(count)])[:count]


def cvt(s):
    def form(opcode, target, source, out=None, register=None, tag="", operands=1, **options):
        base, size, count = lanes(source)

        def make(rng, n):
            if base in ("e4m3", "e5m2"):
                return [[i | (i * 37 + 11 & 255) << 8] for i in range(n)]
            columns = [conversion_values(rng, lanes(target)[0], base, n) for _ in range(operands * count)]
            for column in columns[1:]:
                rng.shuffle(column)
            if count == 2:
                return [[a | b << size] for a, b in zip(*columns)]
            junk = width(register or source) - size  # the bits of a wider register that the instruction must ignore
            return [[v | rng.getrandbits(junk) << size for v in row] for row in zip(*columns)]

        rows = 256 if base in ("e4m3", "e5m2") else 192 if base in FORMATS else 128
        s.op(opcode, out or target, times(register or source, operands), tag=tag, rows=rows, make=make, key=(target, source), **options)

    integers, floats = "u8 s8 " + INTS, "f16 bf16 f32 f64"

    def home(t):
        return t[0] + "16" if t[1:] == "8" else t  # compilers keep bytes in 16-bit registers

    for target, source in combos(integers + " " + floats, integers + " " + floats):
        modes = "-" if target not in FORMATS and source not in FORMATS else ROUND if source not in FORMATS else "rni rzi rmi rpi"
        if target in FORMATS and source in FORMATS:
            modes = "- " + (modes if target == source else ROUND)
        for mode, ftz, sat in combos(modes, "- ftz" if "f32" in (target, source) else "-", "- sat"):
            # The manual flushes these subnormals and the hardware does not.
            disputed = (lambda a: 0 < a & ones(31) < 1 << 23) if ftz and target == "f16" and mode in ("rm", "rp") else None
            form(dotted("cvt", mode, ftz, sat, target, source), target, source, home(target), home(source), free=disputed)
    for target, source in combos("u8 s8 u16 s16 u32 s32 f32", "u8 s8 u16 s16 u32 s32 s64 f32"):
        opcode = dotted("cvt", "rzi" if source == "f32" else "rn" if target == "f32" else "", target, source)
        for size in 8, 32, 64:
            if target != "f32" and (size > width(target) or size == width(target) == 8):
                form(opcode, target, source, f"b{size}", home(source), f"to_b{size}_register")
                if source in ("s32", "u16") and size == 32:
                    form(opcode.replace("cvt", "cvt.sat"), target, source, "b32", source, "to_b32_register")
            if source != "f32" and (size > width(source) or size == width(source) == 8) and target in ("s16", "u32", "s32", "f32"):
                form(opcode, target, source, target, f"b{size}", f"from_b{size}_register")
    form("cvt.rn.f16.f32", "f16", "f32", "f16x2", tag="to_b32_register")
    form("cvt.f32.f16", "f32", "f16", register="b32", tag="from_b32_register")
    for mode, relu, finite, target in combos("rn rz rna", "- relu", "- satfinite", HALVES + " tf32 e4m3x2 e5m2x2"):
        if relu or finite or target not in ("f16", "bf16"):
            modifiers = (finite, relu) if target[0] in "te" else (relu, finite)
            lost_nan = (lambda a: 0x7F800000 < a & ones(31) < 0x7F802000) if target == "tf32" else None  # hardware gives no NaN for these
            form(dotted("cvt", mode, *modifiers, target, "f32"), target, "f32", operands=lanes(target)[2], rule="exact" if relu else "nan", free=lost_nan)
    for relu, t in combos("- relu", "e4m3x2 e5m2x2"):
        form(dotted("cvt.rn.satfinite", relu, t, "f16x2"), t, "f16x2", rule="exact" if relu else "nan")
        form(dotted("cvt.rn", relu, "f16x2", t), "f16x2", t, rule="exact" if relu else "nan")
    for t in "u16", "s16":
        s.op(f"cvt.pack.sat.{t}.s32", "b32", "s32 s32:narrow")
    for t in "u8 s8 u4 s4 u2 s2".split():
        s.op(f"cvt.pack.sat.{t}.s32.b32", "b32", "s32:narrow s32:narrow b32:bits")
        s.op(f"cvt.pack.sat.{t}.s32.b32", "b32", "s32:narrow s32:narrow", "%d0, %a0, %a1, 0", tag="imm")
    for opcode, out, values in (
        ("cvt.rn.f32.s32", "f32", "16777217 -1"),
        ("cvt.rzi.s32.f32", "s32", "0f4F000000 0f7FC00000 -2.75"),
        ("cvt.rzi.u64.f64", "u64", "-1.0 0d7FF8000000000000 1e30"),
        ("cvt.rn.f16.f32", "f16", "0f3DCCCCCD 65520.0"),
        ("cvt.s64.s32", "s64", "-5 0x80000000"),
        ("cvt.u32.u16", "u32", "65535 7"),
        ("cvt.f64.f32", "f64", "0f00000001 0f3DCCCCCD"),
    ):
        constants(s, opcode, out, "", 0, values.split())


def compare(s):
    rng = random.Random("compare forms")
    everything = " ".join((BITS, INTS, "f32 f64", HALVES))

    def tests(t):
        return FLOAT_TESTS if "f" in t else {"b": "eq ne", "s": "eq ne lt le gt ge", "u": "eq ne lt le gt ge lo ls hi hs"}[t[0]]

    def flush(t):
        return "- ftz" if t in ("f32", "f16", "f16x2") else "-"

    for t in everything.split():
        rows, paired = 192 if "f" in t else 128, t.endswith("x2")
        for test, ftz in combos(tests(t), flush(t)):
            s.op(dotted("setp", test, ftz, t), "pred pred" if paired else "pred", f"{t} {t}", "%d0|%d1, %a0, %a1" if paired else None, rows=rows)
            for logic in "and", "or", "xor":
                both = paired or (t not in ("f16", "bf16") and rng.random() < 0.5)
                s.op(
                    dotted("setp", test, logic, ftz, t),
                    "pred pred" if both else "pred",
                    f"{t} {t} pred",
                    f"%d0{'|%d1' * both}, %a0, %a1, {rng.choice(('', '!'))}%a2",
                    rows=rows,
                )
            targets = {"f16": "f16 u16 s16 u32 s32", "bf16": "bf16 u16 s16 u32 s32", "f16x2": "f16x2 u32 s32", "bf16x2": "bf16x2 u32 s32"}
            targets = targets.get(t, "u32 s32 f32 f16").split()
            for target in targets:
                s.op(dotted("set", test, ftz, target, t), target, f"{t} {t}", rows=rows, rule="exact")
            target = rng.choice(targets)
            s.op(
                dotted("set", test, rng.choice(("and", "or", "xor")), ftz, target, t),
                target,
                f"{t} {t} pred",
                f"%d0, %a0, %a1, {rng.choice(('', '!'))}%a2",
                rows=rows,
                rule="exact",
            )
        if t in HALVES.split():
            continue
        test, literals = "ltu" if "f" in t else "ne" if t[0] == "b" else "lt", ["0.0", "-1.5", "1e-40"] if "f" in t else [0, 1, -1, hex(1 << width(t) - 1)]
        s.op(f"setp.{test}.{t}", "pred pred", f"{t} {t}", "%d0|%d1, %a0, %a1", tag="pair", rows=rows)
        s.op(f"setp.{test}.{t}", "pred", f"{t} {t}", "_|%d0, %a0, %a1", tag="sink", rows=rows)
        for position in 0, 1:
            constants(s, f"setp.{test}.{t}", "pred", t, position, literals)
            constants(s, f"selp.{t}", t, f"{t} pred", position, literals, rule="exact")
        s.op(f"selp.{t}", t, f"{t} {t} pred", rows=128, rule="exact")
        for ftz, chooser in ("", "s32"), ("", "f32"), ("ftz", "f32"):
            s.op(dotted("slct", ftz, t, chooser), t, f"{t}:bits {t}:bits {chooser}", rows=64, rule="exact")
    for op in "and", "or", "xor":
        s.op(f"{op}.pred", "pred", "pred pred", rows=32)
        s.op(f"{op}.pred", "pred", "pred pred", "%d0, !%a0, %a1", tag="negated", rows=32)
        constants(s, f"{op}.pred", "pred", "pred", 1, [0, 1, -1])
    s.op("not.pred", "pred", "pred", rows=32)
    constants(s, "mov.pred", "pred", "", 0, [0, 1, -1, 2])
    for opcode, outs, ins, operands in (
        ("add.s32", "b32", "b32 b32", None),
        ("div.s64", "b64", "b64", "%d0, %a0, 7"),
        ("mad.wide.s16", "b32", "b16 b16 b32", None),
        ("bfi.b32", "b32", "b32 b32 u32:field u32:field", None),
        ("fma.rm.ftz.f32", "f32", "f32 f32 f32", None),
        ("div.rz.f64", "f64", "f64 f64", None),
        ("sqrt.rp.f32", "f32", "f32", None),
        ("add.sat.f16x2", "f16x2", "f16x2 f16x2", None),
        ("cvt.rni.s16.f64", "b16", "f64", None),
        ("cvt.rn.bf16x2.f32", "bf16x2", "f32 f32", None),
        ("selp.b64", "b64", "b64 b64 pred", None),
        ("xor.pred", "pred", "pred pred", None),
        ("setp.ltu.or.f32", "pred pred", "f32 f32 pred", "%d0|%d1, %a0, %a1, !%a2"),
        ("mov.b64", "b32 b32", "b64", "{%d0, %d1}, %a0"),
        ("vadd4.u32.u32.u32.sat", "b32", "b32 b32 b32", None),
        ("ld.global.v2.b32", "b32 b32", "@b64", "{%d0, %d1}, [%in]"),
    ):
        count = len(ins.split())
        clear = "".join(f"setp.lt.u32 %d{i}, %t, 64; " if t == "pred" else f"mov.b{width(t)} %d{i}, 77; " for i, t in enumerate(outs.split()))
        operands = operands or ", ".join(["%d0"] + [f"%a{i}" for i in range(count)])
        for negate in "", "!":
            s.add(f"{opcode}/guarded" + "_negated" * bool(negate), outs, ins + " pred", f"{clear}@{negate}%a{count} {opcode} {operands};", rows=128)
    s.add(
        "setp/guarded_by_itself",
        "pred pred",
        "s32 s32 pred",
        "mov.pred %d0, %a2; @%d0 setp.lt.s32 %d0, %a0, %a1; mov.pred %d1, %a2; setp.gt.xor.s32 %d1, %a0, %a1, %d1;",
    )
