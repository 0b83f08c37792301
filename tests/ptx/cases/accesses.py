"""The forms of loads, stores, copies and atomics."""

import itertools
import random

from check import FORMATS, lanes, size_of

from .snippets import HALVES, ROW, registers, times, width
from .suite import combos, dotted, encode, ones

MEMORY_TYPES = "b8 u8 s8 b16 u16 s16 b32 u32 s32 f32 b64 u64 s64 f64"
COPY_ROW = (
    "ld.global.v2.b64 {%rd2, %rd3}, [SOURCE]; st.SPACE.v2.b64 [%rd0], {%rd2, %rd3}; "
    "ld.global.v2.b64 {%rd2, %rd3}, [SOURCE+16]; st.SPACE.v2.b64 [%rd0+16], {%rd2, %rd3}; "
)
POLICY = "createpolicy.fractional.L2::evict_last.b64 %rd9, 0.5; "


def place(space, generic, source):
    """Code that leaves in %rd0 the address of 32 bytes of the space, and the options that the case needs."""
    table = random.Random("table").randbytes(96)
    copy = COPY_ROW.replace("SOURCE", source).replace("SPACE", space)
    pick = "and.b32 %r0, %t, 3; mad.wide.u32 %rd0, %r0, 16, %rd0; "
    code, options = {
        "global": (f"mov.u64 %rd0, {source}; ", {}),
        "shared": (".shared .align 16 .b8 area[2048]; mov.u64 %rd0, area; mad.wide.u32 %rd0, %t, 32, %rd0; " + copy, {}),
        "local": (".local .align 16 .b8 area[80]; mov.u64 %rd0, area; " + pick + copy, {}),
        "const": ("mov.u64 %rd0, KERN_table; " + pick, dict(pre=".const .align 16 .b8 KERN_table[96] = {{{}}};\n".format(", ".join(map(str, table))))),
        "param": ("mov.u64 %rd0, p_table; " + pick, dict(params=[(".param .align 16 .b8 p_table[96]", table)])),
    }[space]
    return code + "mov.u64 %rd1, %rd0; " + (f"cvta.{space}.u64 %rd1, %rd0; " if generic else ""), options


def memory(s):
    def shape(opcode, register):
        words = opcode.split(".")
        count = {"v2": 2, "v4": 4}.get(words[-2], 1)
        size = 16 if words[-1] == "b128" else size_of(words[-1]) * count
        return count, size, register or (words[-1][0] + "16" if words[-1][1:] == "8" and size < 16 else words[-1])

    def load(opcode, space, register=None):
        count, size, kind = shape(opcode, register)
        generic, hint = space not in opcode, "cache_hint" in opcode
        code, options = place(space, generic, "%in0" if opcode.startswith("ldu") else "%in")
        address = f"[%rd1+{size if size > 1 else 3}]" + ", %rd9" * hint
        if kind == "b128":
            outs, code = "b64 b64", f".reg .b128 %q; {code}{opcode} %q, {address}; mov.b128 {{%d0, %d1}}, %q;"
        else:
            outs, code = times(kind, count), f"{code}{POLICY * hint}{opcode} {registers('d', count) if count > 1 else '%d0'}, {address};"
        s.add(opcode + f"/generic_{space}" * generic + f"/{register}_register" * bool(register), outs, ROW, code, rows=64, rule="exact", **options)

    def store(opcode, space, register=None):
        count, size, kind = shape(opcode, register)
        generic, hint = space not in opcode, "cache_hint" in opcode
        code, _options = place(space, generic, "%out")
        value = registers("a", count) if count > 1 else "%a0"
        if kind == "b128":
            kind, count, value, code = "b64", 2, "%q", ".reg .b128 %q; mov.b128 %q, {%a0, %a1}; " + code
        code += f"{POLICY * hint}{opcode} [%rd1+{size if size > 1 else 3}], {value}{', %rd9' * hint}; "
        if space != "global":
            code += "".join(f"ld.{space}.b64 %rd2, [%rd0+{o}]; st.global.b64 [%out+{o}], %rd2; " for o in (0, 8, 16, 24))
        s.add(opcode + f"/generic_{space}" * generic + f"/{register}_register" * bool(register), times("@b64", 4), times(kind + ":bits", count), code, rows=64)

    for access, op, spaces in (load, "ld", "global shared local const param"), (store, "st", "global shared local"):
        for space, vector, t in combos(spaces, "- v2 v4", MEMORY_TYPES):
            access(dotted(op, space, vector, t), space)
            if t in ("s8", "u16", "f32", "b64"):
                access(dotted(op, vector, t), space)
        for space in spaces.split():
            access(f"{op}.{space}.b128", space)
            for t, register in combos("b8 u8 s8 u16 s16 b32 u32 s32", "b8 b32 b64"):
                if (width(register) > width(t) or register == "b8" == "b" + t[1:]) and (op == "ld" or t[0] != "s"):
                    access(f"{op}.{space}.{t}", space, register)
            access(f"{op}.{space}.v4.s8", space, "b32")
            access(f"{op}.{space}.v2.s16", space, "b32")
            access(f"{op}.{space}.b32", space, "f32")
            access(f"{op}.{space}.f32", space, "b32")
        kinds = itertools.cycle("u32 v2.f32 s8 u64 v4.u32 u16 f64".split())
        ordered = "acquire" if op == "ld" else "release"
        for order, space in combos(
            "weak volatile " + " ".join(map(".".join, combos("relaxed " + ordered, "cta gpu sys"))), "global shared shared::cta - local"
        ):
            for _ in range(2):
                access(dotted(op, order, space, next(kinds)), space.split(":")[0] or ("shared" if "cta" in order else "global"))
        evictions = "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate L2::cache_hint L1::evict_last.L2::cache_hint "
        hints = evictions + ("ca cg cs lu cv L2::64B L2::128B L2::256B cg.L2::cache_hint.L2::128B" if op == "ld" else "wb cg cs wt")
        for space, hint in combos("global - relaxed.gpu.global", hints):
            access(dotted(op, space, hint, next(kinds)), "global")
        for space, hint in combos("local shared", "ca cg cs lu cv wb wt"):
            access(dotted(op, space, hint, next(kinds)), space)
        access(f"{op}.shared::cta.u32", "shared")
        access(f"{op}.mmio.relaxed.sys.global.u32", "global")
        access(f"{op}.relaxed.gpu.global.b128", "global")
        if op == "ld":
            load("ld.param::entry.u32", "param")
            for prefix, vector, t in combos("ld.global.nc ldu.global", "- v2 v4", "u8 s8 s16 u32 f32 u64 f64"):
                load(dotted(prefix, vector, t), "global")
            load("ldu.u32", "global")
            for hint in hints.split():
                load(dotted("ld.global.nc", hint, next(kinds)) if hint[0] == "L" else dotted("ld.global", hint, "nc", next(kinds)), "global")
    for space, test in combos("global shared local const param", "global shared shared::cta local const param"):
        if not ((space in ("const", "param") and test == "global") or {space, test} == {"const", "param"}):  # these windows may overlap
            code, options = place(space, True, "%in")
            s.add(f"isspacep.{test}/{space}", "pred", ROW, code + f"isspacep.{test} %d0, %rd1;", rows=32, **options)
    for space in "global shared local const param".split():
        code, options = place(space, True, "%in")
        s.add(
            f"cvta.to.{space}.u64",
            "b32 b64",
            ROW,
            code + f"add.u64 %rd1, %rd1, 8; cvta.to.{space}.u64 %rd4, %rd1; ld.{space}.b32 %d0, [%rd4+4]; sub.u64 %d1, %rd4, %rd0;",
            rows=64,
            **options,
        )
    hints = [
        f"{op} [%rd1]"
        for op in """prefetch.L1 prefetch.L2 prefetch.global.L1 prefetch.global.L2 prefetch.local.L1 prefetch.local.L2 prefetchu.L1
             prefetch.global.L2::evict_last prefetch.global.L2::evict_normal""".split()
    ]
    hints += ["applypriority.global.L2::evict_normal [%in0], 128", "nanosleep.u32 20", "pmevent 1", "pmevent.mask 3", "fence.proxy.alias", "membar.proxy.alias"]
    hints += list(map(".".join, combos("membar", "cta gl sys"))) + [dotted(*words) for words in combos("fence", "- sc acq_rel acquire release", "cta gpu sys")]
    for hint in hints:
        space = "local" if "local" in hint else "global"
        s.add(hint.split()[0], "b32", ROW, place(space, False, "%in")[0] + f"{hint}; ld.{space}.b32 %d0, [%rd1+4];", rows=64)
    s.add(
        "discard.global.L2", "b32", "b32", "and.b32 %r0, %t, 96; mad.wide.u32 %rd0, %r0, 4, %out0; discard.global.L2 [%rd0], 128; bar.sync 0; mov.b32 %d0, %a0;"
    )
    for policy in (
        "fractional.L2::evict_first.b64 %rd9",
        "fractional.L2::evict_normal.L2::evict_unchanged.b64 %rd9, 0.25",
        "range.L2::evict_last.L2::evict_first.b64 %rd9, [%in0], 128, 256",
        "range.global.L2::evict_unchanged.b64 %rd9, [%in0], 128, 256",
    ):
        s.add("createpolicy." + policy.split()[0], "b32", ROW, f"createpolicy.{policy}; ld.global.L2::cache_hint.b32 %d0, [%in+8], %rd9;", rows=64)
    for level, space, size, extra, hint in combos("ca cg", "shared shared::cta", "4 8 16", "- size imm ignore", "- L2::128B"):
        if (space == "shared" and not hint) or (size == "16" and extra in ("", "size")):
            opcode = dotted("cp.async", level, space, "global", hint)
            operand = {"": "", "size": ", %r1", "imm": ", 3", "ignore": ", %p0"}[extra]
            target = "%r2" if hint else f"%rd0+{size}"
            s.add(
                f"{opcode}/{size}{extra and '_' + extra}",
                times("b64", 4),
                ROW,
                place("shared", False, "%out")[0]
                + f"""
                cvt.u32.u64 %r2, %rd0; rem.u32 %r1, %t, {int(size) + 1}; setp.lt.u32 %p0, %r1, 2; {opcode} [{target}], [%in+16], {size}{operand};
                cp.async.wait_all; ld.shared.v2.b64 {{%d0, %d1}}, [%rd0]; ld.shared.v2.b64 {{%d2, %d3}}, [%rd0+16];""",
                rows=64,
            )
    for level, size in combos("ca cg", "- 9"):
        opcode = f"cp.async.{level}.shared.global.L2::cache_hint"
        s.add(
            f"{opcode}/16{size and '_imm'}",
            "b64 b64",
            "@b64:bits @b64:bits",
            f""".shared .align 16 .b8 area[1024]; mov.u32 %r0, area; mad.lo.u32 %r0, %t, 16, %r0;
              {POLICY}{opcode} [%r0], [%in], 16, {size and size + ", "}%rd9; cp.async.wait_all; ld.shared.v2.b64 {{%d0, %d1}}, [%r0];""",
            rows=64,
        )


def atomic(s):
    ops = [
        (op, t)
        for group in (
            ("and or xor exch cas", "b32 b64"),
            ("add min max", "u32 s32 u64 s64"),
            ("inc dec", "u32"),
            ("add", "f32 f64"),
            ("add.noftz", HALVES),
            ("cas", "b16"),
        )
        for op, t in combos(*group)
    ]

    def cells(space, generic, t, count):
        """%rd0 addresses this thread's cell in its space and %rd1 is the address for the atomic."""
        code = "mov.u64 %rd0, %out0; " if space == "global" else f".shared .align 8 .b8 area[{256 * size_of(t)}]; mov.u64 %rd0, area; "
        stride = size_of(t) * (count if space == "global" else 1)
        return code, stride, f"cvta.{space}.u64 %rd1, %rd0; " if generic else "mov.u64 %rd1, %rd0; "

    def private(kind, qualifiers, space, op, t, sink=False):
        """Each thread works on its own cell: d0 is the final value and d1 the value returned."""
        generic, raw, returns, hint = space not in qualifiers, f"b{width(t)}", kind == "atom" and not sink, "hint" in op
        start, stride, address = cells(space, generic, t, 1 + returns)
        opcode = dotted(kind, qualifiers, op, t)
        result = "%d1, " if returns else "_, " if sink else ""
        s.add(
            opcode + f"/generic_{space}" * generic + "/sink" * sink,
            times(t, 1 + returns),
            times(t, 3 if op == "cas" else 2),
            f"""{start}mad.wide.u32 %rd0, %t, {stride}, %rd0; {address}st.{space}.{raw} [%rd0], %a0; {POLICY * hint}
              {opcode} {result}[%rd1], %a1{", %a2" * (op == "cas")}{", %rd9" * hint}; ld.volatile.{space}.{raw} %d0, [%rd0];""",
        )

    def contended(kind, qualifiers, space, op, t):
        """256 threads work on 8 cells, with operands for which the order cannot matter."""
        generic, raw = space not in qualifiers, f"b{width(t)}"
        start, stride, address = cells(space, generic, t, 1)
        fmt, size, count = lanes(t)

        def make(rng, n):
            if fmt in FORMATS:
                return [[sum(encode(fmt, rng.randint(-3, 4)) << size * i for i in range(count))] for _ in range(n)]
            if op in ("inc", "dec"):
                return [[(5, 11, 40, 0, 1, 100, 31, ones(32))[i % 8]] for i in range(n)]
            return [[1 << rng.randrange(size) if op == "or" else ~(1 << rng.randrange(size)) if op == "and" else rng.getrandbits(size)] for _ in range(n)]

        opcode = dotted(kind, qualifiers, op, t)
        s.add(
            opcode + f"/generic_{space}" * generic + "/contended",
            "@" + t,
            t,
            f"""{start}and.b32 %r0, %t, 7; mad.wide.u32 %rd0, %r0, {stride}, %rd0; {address}
              setp.lt.u32 %p0, %t, 8; @%p0 st.{space}.{raw} [%rd0], %a0; bar.sync 0; {opcode} {"%a0, " * (kind == "atom")}[%rd1], %a0; bar.sync 0;
              ld.volatile.{space}.{raw} %a0, [%rd0]; @%p0 st.global.{raw} [%out], %a0;""",
            rows=256,
            make=make,
            key=op,
            out_rows=8,
        )

    for (op, t), (kind, space) in itertools.product(ops, combos("atom red", "global shared")):
        for qualifiers in space, "":
            private(kind, qualifiers, space, op, t)
            if op not in ("exch", "cas") and (qualifiers or kind == "atom"):
                contended(kind, qualifiers, space, op, t)
    turn = itertools.cycle(ops)
    for kind, order, scope, space in combos("atom red", "- relaxed acquire release acq_rel", "- cta gpu sys", "global shared::cta -"):
        for _ in range(2 if order or scope else 0):
            private(kind, dotted(order, scope, space), space.split(":")[0] or "global", *next(turn))
    for kind, (op, t) in itertools.product(("atom", "red"), (("add", "u32"), ("add", "f32"), ("max", "s64"), ("exch", "b32"))):
        private(kind, "global", "global", op + ".L2::cache_hint", t)
        if kind == "atom":
            private(kind, "shared", "shared", op, t, sink=True)
    for opcode, t, values in (
        ("atom.global.add", "u32", "-1"),
        ("atom.global.inc", "u32", "7"),
        ("atom.global.cas", "b32", "0, 5"),
        ("atom.global.add", "f32", "0f3F800000"),
        ("atom.global.exch", "b64", "0"),
        ("atom.add.global.relaxed.gpu", "u64", "1"),
    ):
        s.add(f"{opcode}.{t}/imm", f"@{t} {t}", t, f"st.global.{t} [%out], %a0; {opcode}.{t} %d1, [%out], {values};")
