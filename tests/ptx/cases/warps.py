"""The forms of warp and matrix instructions."""

import itertools

from check import FORMATS, size_of

from .accesses import place
from .snippets import ROUND, ROW, registers, times
from .suite import combos, dotted, encode, header, ones, random_int


def warp(s):
    """Every form runs under each arrangement of lanes; %r9 holds the member mask."""
    arrangements = {
        "full": ("mov.b32 %r9, -1; ", 64),
        "low_half": ("mov.b32 %r9, 0xffff; and.b32 %r8, %t, 16; setp.ne.u32 %p9, %r8, 0; @%p9 bra END; ", 64),
        "tiles_of_8": ("and.b32 %r8, %t, 24; shl.b32 %r9, 0xff, %r8; ", 64),
        "short_warp": ("mov.u32 %r8, %tid.x; setp.lt.u32 %p9, %r8, 32; selp.b32 %r9, -1, 0xff, %p9; ", 40),
        "scattered": ("ld.global.u32 %r8, [%in+12]; setp.eq.u32 %p9, %r8, 0; vote.sync.ballot.b32 %r9, !%p9, -1; @%p9 bra END; ", 128),
        "two_groups": ("ld.global.u32 %r8, [%in+12]; setp.eq.u32 %p9, %r8, 0; vote.sync.ballot.b32 %r9, %p9, -1; @!%p9 not.b32 %r9, %r9; ", 128),
        "exited_lanes": ("mov.b32 %r9, -1; and.b32 %r8, %t, 24; setp.eq.u32 %p9, %r8, 24; @%p9 exit; ", 64),
    }

    def form(opcode, outs, body, make, tag="", allowed=tuple(arrangements)):
        clear = "".join("setp.eq.u32 %%d%d, %%t, 1; " % i if kind == "pred" else "mov.b32 %%d%d, 77; " % i for i, kind in enumerate(outs.split()))
        for name in allowed:
            start, threads = arrangements[name]
            blocks = 8 if make is agreeing_rows and name == "short_warp" else 1
            threads = 256 if name == "full" or (make is agreeing_rows and blocks == 1) else threads
            text = body.replace("%r9", "0xffffffff") if name == "full" else body
            s.add(
                f"{opcode}/{tag}{tag and '_'}{name}",
                outs,
                "b32 b32 b32 @pred",
                f"{clear}{start}{text} END:",
                rows=threads,
                grid=blocks,
                make=make,
                key=(opcode.split(".")[0], tag),
            )

    def random_rows(rng, n):
        return [
            [
                random_int(rng, 32),
                rng.choice((rng.randrange(32), rng.randrange(4), rng.getrandbits(32))),
                rng.choice((rng.getrandbits(32), rng.getrandbits(32) & 0x1F1F)),
                rng.getrandbits(1),
            ]
            for _ in range(n)
        ]

    def agreeing_rows(rng, n):
        """Runs of lanes that are all alike, alike but for one, or mixed."""
        rows = []
        for run in range(8):
            style, value, odd = run % 4, run < 4, rng.randrange(32)
            for lane in range(n // 8):
                v = (value, value ^ (lane == odd), rng.getrandbits(1), lane >> 3 & 1)[style]
                rows.append([v, 5 if style < 2 else rng.randrange(3) if style == 2 else 7, 0, rng.getrandbits(1)])
        return rows

    for mode in "up down bfly idx".split():
        opcode = f"shfl.sync.{mode}.b32"
        form(opcode, "b32 pred", f"{opcode} %d0|%d1, %a0, %a1, %a2, %r9;", random_rows, "any_operands", ["full"])
        for size in 32, 16, 8, 4, 2, 1:
            clamp = hex(32 - size << 8 | (0 if mode == "up" else 31))
            allowed = ["full"] + ["low_half"] * (size == 16) + ["tiles_of_8", "short_warp", "exited_lanes"] * (size == 8)
            form(opcode, "b32 pred", f"and.b32 %a1, %a1, {size - 1}; {opcode} %d0|%d1, %a0, %a1, {clamp}, %r9;", random_rows, f"width{size}", allowed)
            form(
                opcode,
                times("b32", 5),
                "".join(f"{opcode} %d{i}, %a0, {n}, {clamp}, %r9; " for i, n in enumerate((0, 1, 4, 16, 35))),
                random_rows,
                f"width{size}_imm",
                ["full"],
            )
        form(opcode, "b32", f"mov.b32 %f0, %a0; {opcode} %f0, %f0, %a1, 31, %r9; mov.b32 %d0, %f0;", random_rows, "f32_in_place", ["full"])
        s.add(
            f"shfl.{mode}.b32/sm_60",
            "b32 pred",
            "b32 b32 b32 @pred",
            f"shfl.{mode}.b32 %d0|%d1, %a0, %a1, %a2;",
            make=random_rows,
            key="old",
            head=header("6.0", "sm_60"),
        )
    form("shfl.sync.idx.b32", "b32", "bfind.u32 %r0, %r9; shfl.sync.idx.b32 %d0, %a0, %r0, 31, %r9;", random_rows, "leader", ["scattered", "two_groups"])
    for mode, negate in combos("all.pred any.pred uni.pred ballot.b32", "- !"):
        out = mode.split(".")[1]
        form(f"vote.sync.{mode}", out, f"setp.ne.u32 %p0, %a0, 0; vote.sync.{mode} %d0, {negate}%p0, %r9;", agreeing_rows, negate and "negated")
        s.add(
            f"vote.{mode}/sm_60" + (negate and "_negated"),
            out,
            "pred @b32 @b32 @b32",
            f"vote.{mode} %d0, {negate}%a0;",
            rows=256,
            make=agreeing_rows,
            key="old",
            head=header("6.0", "sm_60"),
        )
    for t, value in ("b32", "%a0"), ("b64", "%rd0"):
        start = "mov.b64 %rd0, {%a1, %a0}; " * (t == "b64")
        form(f"match.any.sync.{t}", "b32", f"{start}match.any.sync.{t} %d0, {value}, %r9;", agreeing_rows)
        form(f"match.all.sync.{t}", "b32 pred", f"{start}match.all.sync.{t} %d0|%d1, {value}, %r9;", agreeing_rows)
        form(f"match.all.sync.{t}", "b32", f"{start}match.all.sync.{t} %d0, {value}, %r9;", agreeing_rows, "no_predicate", ["full"])
    for op, t in itertools.chain(combos("add min max", "u32 s32"), combos("and or xor", "b32")):
        sparse = {"and": "shl.b32 %a0, 1, %a1; not.b32 %a0, %a0; ", "or": "shl.b32 %a0, 1, %a1; "}.get(op, "")
        form(f"redux.sync.{op}.{t}", t, f"{sparse}redux.sync.{op}.{t} %d0, %a0, %r9;", random_rows)
    form("activemask.b32", "b32", "activemask.b32 %d0;", random_rows, allowed=["full", "low_half", "short_warp", "scattered", "exited_lanes"])
    form(
        "bar.warp.sync",
        "b32",
        """.shared .b32 area[256]; mov.u32 %r0, area; mad.lo.u32 %r1, %t, 4, %r0; st.shared.b32 [%r1], %a0; bar.warp.sync %r9;
         bfind.u32 %r2, %r9; and.b32 %r3, %t, 224; add.u32 %r2, %r2, %r3; mad.lo.u32 %r1, %r2, 4, %r0; ld.shared.b32 %d0, [%r1];""",
        random_rows,
        allowed=list(arrangements)[:-1],
    )


ELEMENT_BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "s32": 32, "e4m3": 8, "e5m2": 8, "u8": 8, "s8": 8, "u4": 4, "s4": 4, "b1": 1}


def matrix_word(rng, t, accumulator=False):
    """One register of elements whose products and sums are exact in every format."""
    size = ELEMENT_BITS[t]
    if t not in FORMATS:
        return rng.randint(-(10**6), 10**6) & ones(32) if t == "s32" else rng.getrandbits(32)
    limit = 16 if accumulator else 4
    return sum(encode(t, rng.randint(-limit, limit) / 2) << size * i for i in range(max(32 // size, 1)))


def tensor(s):
    def mma(shape, layouts, d, a, b, c, modifier="", suffix="", sparse="", selector=0, tag=""):
        m, n, k = (int(v) for v in shape.replace("n", " ").replace("k", " ")[1:].split())
        copies = 4 if shape == "m8n8k4" and a == "f16" else 1  # each quarter of the warp has its own product

        def count(t, elements):
            return elements * copies * ELEMENT_BITS[t] // (32 * max(32, ELEMENT_BITS[t]))

        nd, na, nb, nc = count(d, m * n), count(a, m * k // (2 if sparse else 1)), count(b, k * n), count(c, m * n)

        def column(t):
            return {"f16": "f16x2", "bf16": "bf16x2", "f32": "f32", "f64": "f64", "s32": "s32"}.get(t, "b32")

        def make(rng, rows):
            result = []
            for row in range(rows):
                words = [matrix_word(rng, a) for _ in range(na)], [matrix_word(rng, b) for _ in range(nb)], [matrix_word(rng, c, True) for _ in range(nc)]
                if c == "s32" and row >= 32 and a != "b1":  # overflow, with products of one sign so that the order cannot matter
                    signs = 0x80808080 if ELEMENT_BITS[a] == 8 else 0x88888888
                    words = (
                        [w | signs if a[0] == "s" else w for w in words[0]],
                        [w & ~signs for w in words[1]],
                        [(1 << 31) + rng.getrandbits(rng.randint(6, 20)) * (1 if a[0] == "s" else -1) - (a[0] == "u") for _ in range(nc)],
                    )
                if tag == "low_bits_set":
                    words = [[w | rng.getrandbits(13) * bool(w) for w in part] for part in words[:2]] + [words[2]]
                nibbles = (4, 14) if a == "tf32" else (4, 8, 9, 12, 13, 14)
                result.append(words[0] + words[1] + words[2] + [sum(rng.choice(nibbles) << 4 * i for i in range(8))] * bool(sparse))
            return result

        operands = [registers("d", nd), registers("a", na), registers("a", nb, na), registers("a", nc, na + nb)] + [f"%a{na + nb + nc}, {selector}"] * bool(
            sparse
        )
        ins = " ".join([times(column(a), na), times(column(b), nb), times(column(c), nc)] + ["b32"] * bool(sparse))
        s.op(
            dotted("mma", sparse, "sync.aligned", shape, layouts, modifier, d, a, b, c, suffix),
            times(column(d), nd),
            ins,
            ", ".join(operands),
            tag=tag or (sparse and f"selector{selector}"),
            rows=64,
            make=make,
            key=(a, b, c, na, tag),
        )

    for layouts, d, c in combos("row.col row.row col.row col.col", "f16 f32", "f16 f32"):
        mma("m8n8k4", layouts, d, "f16", "f16", c)
    for shape, t in combos("m16n8k8 m16n8k16", "f16 f32"):
        mma(shape, "row.col", t, "f16", "f16", t)
    for shape, t in ("m16n8k8", "bf16"), ("m16n8k16", "bf16"), ("m16n8k4", "tf32"), ("m16n8k8", "tf32"):
        mma(shape, "row.col", "f32", t, t, "f32")
    mma("m16n8k8", "row.col", "f32", "tf32", "tf32", "f32", tag="low_bits_set")
    for shape, t, a, b in combos("m16n8k16 m16n8k32", "f16 f32", "e4m3 e5m2", "e4m3 e5m2"):
        mma(shape, "row.col", t, a, b, t)
    for (mode,) in combos("- " + ROUND):
        mma("m8n8k4", "row.col", "f64", "f64", "f64", "f64", mode)
    for shapes, kinds in ("m8n8k16 m16n8k16 m16n8k32", "u8 s8"), ("m8n8k32 m16n8k32 m16n8k64", "u4 s4"):
        for shape, a, b, saturate in combos(shapes, kinds, kinds, "- satfinite"):
            mma(shape, "row.col", "s32", a, b, "s32", saturate)
    for shape, op in combos("m8n8k128 m16n8k128 m16n8k256", "xor and"):
        mma(shape, "row.col", "s32", "b1", "b1", "s32", suffix=op + ".popc")
    for shapes, t, accumulators in (
        ("m16n8k16 m16n8k32", "f16", "f16 f32"),
        ("m16n8k16 m16n8k32", "bf16", "f32"),
        ("m16n8k8 m16n8k16", "tf32", "f32"),
        ("m16n8k32 m16n8k64", "s8", "s32"),
        ("m16n8k32 m16n8k64", "u8", "s32"),
        ("m16n8k64 m16n8k128", "s4", "s32"),
        ("m16n8k64", "e4m3", "f32"),
    ):
        for shape, c, (variant, selector) in itertools.product(
            shapes.split(), accumulators.split(), (("sp", 0), ("sp::ordered_metadata", 0), ("sp", 1), ("sp", 3))
        ):
            if selector < 3 or shape == shapes.split()[0]:
                mma(shape, "row.col", c, t, t, c, sparse=variant, selector=selector)

    for count, trans, space in combos("1 2 4", "- trans", "shared shared::cta -"):
        opcode = dotted("ldmatrix.sync.aligned.m8n8", "x" + count, trans, space, "b16")
        s.add(
            opcode,
            times("b32", int(count)),
            ROW,
            place("shared", False, "%in")[0]
            + f"""bar.sync 0; mul.lo.u32 %r0, %t, 37; and.b32 %r0, %r0, 127;
              mov.u64 %rd4, area; mad.wide.u32 %rd4, %r0, 16, %rd4;
              {"cvta.shared.u64 %rd4, %rd4; " * (not space)}{opcode} {registers("d", int(count))}, [%rd4];""",
            rows=64,
        )
    s.op("movmatrix.sync.aligned.m8n8.trans.b16", "b32", "b32:bits", rows=64)

    def wmma(shape, la, lb, lc, d, a, c, space, strided, before="", after="", mode="", tag=""):
        """Fragments are opaque, so each case loads A, B and C from memory, multiplies and stores D."""
        m, n, k = (int(v) for v in shape.replace("n", " ").replace("k", " ")[1:].split())
        code, lists = "", {}
        if space == "shared":
            code = """.shared .align 128 .b8 area[12288]; mov.u64 %rd0, area; mul.wide.u32 %rd1, %t, 16;
                COPY: add.u64 %rd2, %in0, %rd1; ld.global.v2.b64 {%rd3, %rd4}, [%rd2]; add.u64 %rd2, %rd0, %rd1; st.shared.v2.b64 [%rd2], {%rd3, %rd4};
                add.u64 %rd1, %rd1, 512; setp.lt.u64 %p0, %rd1, 12288; @%p0 bra COPY; bar.sync 0; """
        else:
            code = "mov.u64 %rd0, %in0; " if space else "cvta.global.u64 %rd0, %in0; "
        for index, (name, t, order, height, length) in enumerate((("a", a, la, m, k), ("b", a, lb, k, n), ("c", c, lc, m, n), ("d", d, lc, m, n))):
            count = 8 if t == "f16" and name in "ab" else height * length * ELEMENT_BITS[t] // (32 * max(32, ELEMENT_BITS[t]))
            lead, other = (length, height) if order == "row" else (height, length)
            stride = max(2 * lead, 32) if strided else lead
            lists[name] = registers("m" + name, count)
            code += f".reg .{t if t in ('f32', 'f64') else 'b32'} %m{name}<{count}>; "
            if name != "d":
                code += f"{dotted('wmma.load', name, 'sync.aligned', order, shape, space, t)} {lists[name]}, [%rd0+{4096 * index}]{f', {stride}' * strided}; "
        types = dotted(d, c) if a == "f16" else dotted(d, a, a, c)
        opcode = dotted("wmma.mma", before, "sync.aligned", la, lb, shape, mode, types, after)
        code += f"{opcode} {lists['d']}, {lists['a']}, {lists['b']}, {lists['c']}; "
        if tag:
            code += "".join(f"mul.rn.f32 %md{i}, %md{i}, 3.0; " for i in range(count))
            code += f"{opcode} {lists['d']}, {lists['a']}, {lists['b']}, {lists['d']}; "
        target = "%rd0" if space == "shared" else "%out0"
        code += (
            f"mov.u32 %r0, {stride}; "
            f"{'bar.sync 0; ' * (space == 'shared')}{dotted('wmma.store.d.sync.aligned', lc, shape, space, d)} [{target}], {lists['d']}{', %r0' * strided}; "
        )
        if space == "shared":
            code += f"""bar.sync 0; mul.wide.u32 %rd1, %t, 8; BACK: add.u64 %rd2, %rd0, %rd1; ld.shared.b64 %rd3, [%rd2]; add.u64 %rd2, %out0, %rd1;
                st.global.b64 [%rd2], %rd3; add.u64 %rd1, %rd1, 256; setp.lt.u64 %p0, %rd1, {other * stride * size_of(d)}; @%p0 bra BACK;"""
        word = "b64" if a == "f64" else "b32"
        per_matrix = 4096 // size_of(word) // 8

        def make(rng, rows):
            return [[matrix_word(rng, c if row >= 2 * per_matrix else a, row >= 2 * per_matrix) for _ in range(8)] for row in range(rows)]

        s.add(
            f"{opcode}/{space or 'generic'}_{lc}" + "_strided" * strided + tag,
            times("@" + d, 8),
            times("@" + word, 8),
            code,
            block=32,
            in_rows=3 * per_matrix,
            out_rows=other * stride // 8,
            make=make,
            key=(a, c),
        )

    s.required = True
    turn = itertools.cycle(itertools.product(("row", "col"), (False, True)))
    spaces = itertools.cycle(("global", "shared", ""))

    def variant(shape, la, lb, d, a, c, **options):
        lc, strided = next(turn)
        wmma(shape, la, lb, lc, d, a, c, next(spaces), strided, **options)

    for la, lb in combos("row col", "row col"):
        for shape in "m16n16k16", "m8n32k16", "m32n8k16":
            for d, c in combos("f16 f32", "f16 f32"):
                variant(shape, la, lb, d, "f16", c)
            variant(shape, la, lb, "f32", "bf16", "f32")
            for a in "s8", "u8":
                variant(shape, la, lb, "s32", a, "s32", after="satfinite" * (la != lb))
        variant("m16n16k8", la, lb, "f32", "tf32", "f32")
        for mode in "", {"rowrow": "rn", "rowcol": "rz", "colrow": "rm", "colcol": "rp"}[la + lb]:
            variant("m8n8k4", la, lb, "f64", "f64", "f64", mode=mode)
        next(turn)
    for a, saturate in combos("s4 u4", "- satfinite"):
        variant("m8n8k32", "row", "col", "s32", a, "s32", after=saturate)
    for op in "xor.popc", "and.popc":
        variant("m8n8k128", "row", "col", "s32", "b1", "s32", before=op)
    variant("m16n16k16", "row", "col", "f32", "f16", "f32", tag="_scaled_and_chained")
