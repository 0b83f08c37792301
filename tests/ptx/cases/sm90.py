"""What ordinary code for sm_90 and later uses beyond sm_89. Every cluster here is one block."""

import itertools
import re

from check import lanes, size_of

from . import accesses, floats
from .snippets import AREA, ROW, WORD, peek, registers, times
from .suite import Suite, combos, dotted, encode, function, header

SM90 = header("9.0", "sm_90")
# The generators of the older families also propose forms that only sm_90 accepts; these are their names.
PROPOSED = (
    (floats.half, r"(add|sub|mul)\b.*bf16"),
    (floats.approx, r".*bf16"),
    (floats.compare, r"set.*bf16"),
    (accesses.atomic, r".*bf16"),
    (floats.cvt, r"cvt\.r[nz]\b.*tf32|cvt(?!.*bf16(x2)?\.f32$|(\.r.)?\.f32\.bf16$).*bf16"),
)


def proposed_forms(s):
    for build, pattern in PROPOSED:
        older = Suite(s.seed)
        build(older)
        s.cases += [dict(case, family=s.family, required=False) for case in older.cases if re.match(pattern, case["name"])]
    for test, source in combos("eq lt geu nan", "f16 f32 f64 s16 u32 s64"):
        s.op(f"set.{test}.bf16.{source}", "bf16", times(source, 2), rule="exact", rows=128)


def packed_integers(s):
    for opcode in ["add.u16x2", "add.s16x2"] + [dotted(*words) for words in combos("min max", "u16x2 s16x2 relu.s16x2")]:
        s.op(opcode, "u16x2", "u16x2 u16x2")
    for op in "min", "max":
        s.op(f"{op}.relu.s32", "s32", "s32 s32")
        s.op(f"{op}.s16x2.relu", "u16x2", "u16x2 u16x2")
        s.add(f"add+{op}.relu.s16x2", "u16x2", times("u16x2", 3), f"add.s16x2 %d0, %a0, %a1; {op}.relu.s16x2 %d0, %d0, %a2;")


def warp_operations(s):
    s.add("elect.sync", "u32 pred", "", "elect.sync %d0|%d1, -1;", block=64)
    s.add("elect.sync/sink", "pred", "", "elect.sync _|%d0, 0xffffffff;", block=(8, 4, 3))
    s.add("elect.sync/partial_warp", "u32 pred", "", "setp.lt.u32 %p0, %t, 32; selp.b32 %r0, -1, 255, %p0; elect.sync %d0|%d1, %r0;", block=40)
    s.add(
        "elect.sync/divergent",
        "u32 pred",
        "pred",
        """mov.b32 %d0, 99; mov.pred %d1, 0; vote.sync.ballot.b32 %r0, %a0, -1;
          @!%a0 bra END; elect.sync %d0|%d1, %r0; END:""",
    )
    s.add(
        "elect.sync/leader_writes",
        "b32",
        WORD,
        f"""{AREA}shr.u32 %r0, %t, 5; mad.lo.u32 %r1, %r0, 4, %r20; redux.sync.add.u32 %r2, %a0, -1;
          elect.sync _|%p0, -1; @%p0 st.shared.b32 [%r1], %r2; bar.sync 0; xor.b32 %r0, %r0, 1; mad.lo.u32 %r1, %r0, 4, %r20; ld.shared.b32 %d0, [%r1];""",
    )
    for count, trans, space in combos("1 2 4", "- trans", "shared shared::cta -"):
        opcode = dotted("stmatrix.sync.aligned.m8n8", "x" + count, trans, space, "b16")
        s.add(
            opcode,
            times("b32", 4),
            times(WORD, int(count)),
            f""".shared .align 16 .b8 area[1024]; mov.u64 %rd0, area; mad.wide.u32 %rd1, %t, 16, %rd0;
              st.shared.v4.b32 [%rd1], {{%t, %t, %t, %t}}; bar.sync 0; mul.lo.u32 %r0, %t, 37; and.b32 %r0, %r0, 63; mad.wide.u32 %rd2, %r0, 16, %rd0;
              {"cvta.shared.u64 %rd2, %rd2; " * (not space)}{opcode} [%rd2], {registers("a", int(count))}; bar.sync 0;
              ld.shared.v4.b32 {registers("d", 4)}, [%rd1];""",
            rows=64,
        )


def vector_atomics(s):
    shapes = [
        *combos("add", "v2 v4", "f32"),
        *combos("add.noftz min.noftz max.noftz", "v2 v4 v8", "f16 bf16"),
        *combos("add.noftz min.noftz max.noftz", "v2 v4", "f16x2 bf16x2"),
    ]
    for (op, vector, t), kind in itertools.product(shapes, ("atom", "red")):
        count, raw = int(vector[1]), f"b{8 * size_of(t)}"
        fill = "".join(f"st.global.{raw} [%out+{i * size_of(t)}], %a{2 * i}; " for i in range(count))
        operands = "{{{}}}".format(", ".join(f"%a{2 * i + 1}" for i in range(count)))
        old = f"{registers('d', count, count)}, " * (kind == "atom")
        for qualifiers in ("global", "", "relaxed.gpu.global")[: 3 if vector == "v2" and op[:3] == "add" else 1]:
            opcode = dotted(kind, qualifiers, op, vector, t)
            s.add(
                opcode,
                times("@" + t, count) + f" {times(t, count)}" * bool(old),
                times(t, 2 * count),
                f"{fill}{'mov.b64' if qualifiers else 'cvta.global.u64'} %rd0, %out; {opcode} {old}[%rd0], {operands};",
                rows=64,
            )
    for op, vector, t in ("add", "v4", "f32"), ("add.noftz", "v8", "f16"), ("max.noftz", "v4", "bf16x2"):
        count, (fmt, bits, halves) = int(vector[1]), lanes(t)

        def small(rng, rows):
            return [[sum(encode(fmt, rng.randint(-3, 4)) << bits * i for i in range(halves)) for _ in range(count)] for _ in range(rows)]

        opcode = dotted("red.global", op, vector, t)
        s.add(
            opcode + "/contended",
            times("@" + t, count),
            times(t, count),
            f"""and.b32 %r0, %t, 7; mad.wide.u32 %rd0, %r0, 16, %out0; setp.lt.u32 %p0, %t, 8;
              @%p0 st.global.v2.b64 [%rd0], {{0, 0}}; bar.sync 0; {opcode} [%rd0], {registers("a", count)};""",
            rows=128,
            make=small,
            key="small",
            out_rows=8,
        )


def wide_values(s):
    pair, quad = "b64:bits b64:bits", ".reg .b128 %q<3>; "
    s.add("mov.b128/copy", "b64 b64", pair, quad + "mov.b128 %q0, {%a0, %a1}; mov.b128 %q1, %q0; mov.b128 {%d1, %d0}, %q1;", rows=32)
    s.add("mov.b128/to_words", times("b32", 4), pair, quad + f"mov.b128 %q0, {{%a0, %a1}}; mov.b128 {registers('d', 4)}, %q0;", rows=32)
    s.add("mov.b128/from_words", "b64 b64", times(WORD, 4), quad + f"mov.b128 %q0, {registers('a', 4)}; mov.b128 {{%d0, %d1}}, %q0;", rows=32)
    s.add(
        "mov.b128/guarded",
        "b64 b64",
        pair + " pred",
        quad
        + """mov.b128 %q0, {%a0, %a1}; mov.b128 %q1, {%a1, %a0}; @%a2 mov.b128 %q0, %q1;
          mov.b128 {%d0, %d1}, %q0;""",
        rows=32,
    )
    s.add(
        "st.param.b128/call",
        "b64 b64",
        pair,
        quad
        + """mov.b128 %q0, {%a0, %a1}; { .param .align 16 .b8 x[16]; .param .align 16 .b8 y[16];
          st.param.b128 [x], %q0; call (y), KERN_swap, (x); ld.param.b128 %q1, [y]; } mov.b128 {%d0, %d1}, %q1;""",
        rows=32,
        pre=function(
            ".func (.param .align 16 .b8 y[16]) KERN_swap(.param .align 16 .b8 x[16])",
            quad + "ld.param.b128 %q0, [x]; mov.b128 {%rd0, %rd1}, %q0; mov.b128 %q0, {%rd1, %rd0}; st.param.b128 [y], %q0; ret;",
        ),
    )
    for (load, store), scope in itertools.product((("relaxed", "relaxed"), ("acquire", "release")), ("cta", "cluster", "gpu", "sys")):
        s.add(
            f"ld.{load}+st.{store}.{scope}.b128",
            "@b64 @b64",
            "@b64:bits @b64:bits",
            f"{quad}ld.{load}.{scope}.global.b128 %q0, [%in]; cvta.global.u64 %rd0, %out; st.{store}.{scope}.b128 [%rd0], %q0;",
            rows=32,
        )

    def nearly_equal(rng, rows):
        """A cell, what it is compared with (equal, or different in either half), and the new value."""
        cells = [[rng.getrandbits(64) for _ in range(4)] for _ in range(rows)]
        return [[a, b, a ^ (i % 4 == 1), b ^ (i % 4 == 2) << 63, c, d] for i, (a, b, c, d) in enumerate(cells)]

    for op, order, (space, generic) in itertools.product(
        ("exch", "cas"), ("", "acq_rel.gpu", "relaxed.sys"), itertools.product(("global", "shared"), (False, True))
    ):
        opcode = dotted("atom", order, "" if generic else space, op, "b128")
        cell = "mov.u64 %rd0, %out; " if space == "global" else ".shared .align 16 .b8 area[512]; mov.u64 %rd0, area; mad.wide.u32 %rd0, %t, 16, %rd0; "
        s.add(
            opcode + f"/generic_{space}" * generic,
            times("b64", 4),
            times("b64", 6),
            f"""{quad}{cell}st.{space}.v2.b64 [%rd0], {{%a0, %a1}};
              mov.b128 %q0, {{%a2, %a3}}; mov.b128 %q1, {{%a4, %a5}}; {f"cvta.{space}.u64" if generic else "mov.b64"} %rd1, %rd0;
              {opcode} %q2, [%rd1], {"%q0, " * (op == "cas")}%q1; mov.b128 {{%d2, %d3}}, %q2; ld.volatile.{space}.v2.b64 {{%d0, %d1}}, [%rd0];""",
            rows=32,
            make=nearly_equal,
            key="nearly equal",
        )
    for space in "global", "shared":
        cell = "mov.u64 %rd0, %out0; " if space == "global" else ".shared .align 16 .b8 area[16]; mov.u64 %rd0, area; "
        start = f"{quad}{cell}setp.eq.u32 %p0, %t, 0; @%p0 st.{space}.v2.b64 [%rd0], {{0, 0}}; bar.sync 0; "
        end = f"bar.sync 0; ld.volatile.{space}.v2.b64 {{%rd1, %rd2}}, [%rd0]; bar.sync 0; "
        s.add(
            f"atom.{space}.cas.b128/contended_sum",
            "@b64 @b64",
            pair,
            f"""{start}mov.b64 %rd1, 0; mov.b64 %rd2, 0;
              L: mov.b128 %q0, {{%rd1, %rd2}}; add.cc.u64 %rd3, %rd1, %a0; addc.u64 %rd4, %rd2, %a1; mov.b128 %q1, {{%rd3, %rd4}};
              atom.{space}.cas.b128 %q2, [%rd0], %q0, %q1; mov.b128 {{%rd3, %rd4}}, %q2; setp.ne.u64 %p1, %rd3, %rd1; setp.ne.or.u64 %p1, %rd4, %rd2, %p1;
              mov.b64 %rd1, %rd3; mov.b64 %rd2, %rd4; @%p1 bra L; {end}@%p0 st.global.v2.b64 [%out], {{%rd1, %rd2}};""",
            rows=96,
            out_rows=1,
        )
        s.add(
            f"atom.{space}.exch.b128/never_torn",
            "@b64 @b64",
            "b64:bits",
            f"""{start}mov.b128 %q0, {{%a0, %a0}}; atom.{space}.exch.b128 %q1, [%rd0], %q0;
              mov.b128 {{%rd3, %rd4}}, %q1; xor.b64 %rd3, %rd3, %rd4; {end}xor.b64 %rd1, %rd1, %rd2; st.global.v2.b64 [%out], {{%rd1, %rd3}};""",
            rows=128,
        )


def clusters(s):
    shape = dict(block=(4, 2), grid=(3, 2, 2))
    for tag, attributes in (
        ("", ""),
        ("/required", ".reqnctapercluster 1, 1, 1"),
        ("/explicit", ".explicitcluster\n.reqnctapercluster 1"),
        ("/maxclusterrank", ".maxclusterrank 4"),
    ):
        for name in "clusterid nclusterid cluster_ctaid cluster_nctaid".split():
            s.add(
                f"%{name}{tag}", "u32 u32 u32", "", "".join(f"mov.u32 %d{i}, %{name}.{axis}; " for i, axis in enumerate("xyz")), attributes=attributes, **shape
            )
        s.add(f"%cluster_ctarank{tag}", "u32 u32", "", "mov.u32 %d0, %cluster_ctarank; mov.u32 %d1, %cluster_nctarank;", attributes=attributes, **shape)
        s.add(f"%is_explicit_cluster{tag}", "pred", "", "mov.pred %d0, %is_explicit_cluster;", attributes=attributes, **shape)
    put, take = AREA + "st.shared.b32 [%r21], %a0; ", peek("%d0", 127)
    for order, aligned in combos("- release relaxed", "- aligned"):
        arrive, wait = dotted("barrier.cluster.arrive", order, aligned), dotted("barrier.cluster.wait", "acquire" * bool(order), aligned)
        s.add(arrive, "b32", WORD, f"{put}{'fence.acq_rel.cluster; ' * (order == 'relaxed')}{arrive}; {wait}; {take}")
    s.add(
        "barrier.cluster/work_between",
        "b32",
        WORD,
        f"""{AREA}mov.b32 %d0, %a0; mov.u32 %r0, 0;
          L: st.shared.b32 [%r21], %d0; barrier.cluster.arrive; mul.lo.u32 %d0, %d0, 5; barrier.cluster.wait; {peek("%r1", 97)}barrier.cluster.arrive;
          add.u32 %d0, %d0, %r1; add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; barrier.cluster.wait; @%p0 bra L;""",
    )
    s.add("barrier.cluster/bar.sync_between", "b32", WORD, f"{put}barrier.cluster.arrive; bar.sync 0; barrier.cluster.wait; {take}")
    s.add(
        "barrier.cluster/after_exit", "b32", WORD, f"setp.ge.u32 %p0, %t, 64; @%p0 exit; {put}barrier.cluster.arrive; barrier.cluster.wait; {peek('%d0', 32)}"
    )

    other = put + "bar.sync 0; xor.b32 %r0, %t, 127; mad.lo.u32 %r0, %r0, 4, %r20; cvt.u64.u32 %rd0, %r0; mov.u32 %r9, %cluster_ctarank; "
    s.add("mapa.shared::cluster.u32", "b32", WORD, other + "mapa.shared::cluster.u32 %r1, %r0, %r9; ld.shared::cluster.b32 %d0, [%r1];")
    s.add("mapa.shared::cluster.u64", "b32", WORD, other + "mapa.shared::cluster.u64 %rd1, %rd0, 0; ld.shared::cluster.b32 %d0, [%rd1];")
    s.add("mapa.shared::cluster.u32/variable", "b32", WORD, other + "mapa.shared::cluster.u32 %r1, area+8, 0; ld.shared::cluster.b32 %d0, [%r1];")
    s.add("mapa.u64", "b32", WORD, other + "cvta.shared.u64 %rd0, %rd0; mapa.u64 %rd1, %rd0, %r9; ld.b32 %d0, [%rd1];")
    s.add(
        "getctarank",
        "u32 u32 u32",
        WORD,
        other
        + """getctarank.shared::cluster.u32 %d0, %r0; getctarank.shared::cluster.u64 %d1, %rd0;
          cvta.shared.u64 %rd0, %rd0; getctarank.u64 %d2, %rd0;""",
    )
    s.add(
        "cvta.shared::cluster",
        "b32 b32",
        WORD,
        other
        + """cvta.shared::cluster.u64 %rd1, %rd0; ld.b32 %d0, [%rd1];
          cvta.to.shared::cluster.u64 %rd2, %rd1; ld.shared::cluster.b32 %d1, [%rd2];""",
    )
    s.add(
        "isspacep.shared::cluster",
        "pred pred",
        WORD,
        other
        + """cvta.shared.u64 %rd0, %rd0; isspacep.shared::cluster %d0, %rd0;
          cvta.global.u64 %rd1, %in; isspacep.shared::cluster %d1, %rd1;""",
    )
    for t, count in ("u8", 1), ("b64", 1), ("v4.b32", 4):
        kind = {"u8": "b32", "v4.b32": "b32"}.get(t, t)
        values, results = (registers(bank, 4) if count > 1 else f"%{bank}0" for bank in "ad")
        s.add(
            f"st+ld.shared::cluster.{t}",
            times(kind, count),
            times(kind + ":bits", count),
            f""".shared .align 16 .b8 area[1024]; mov.u32 %r0, area;
              mad.lo.u32 %r1, %t, 16, %r0; st.shared::cluster.{t} [%r1], {values}; bar.sync 0; xor.b32 %r1, %t, 63; mad.lo.u32 %r1, %r1, 16, %r0;
              ld.shared::cluster.{t} {results}, [%r1];""",
            rows=64,
        )
    for op in "add.u32", "max.s32", "xor.b32", "exch.b32", "inc.u32":
        for opcode in f"atom.shared::cluster.{op}", f"atom.acq_rel.cluster.shared::cluster.{op}", f"red.relaxed.cluster.shared::cluster.{op}":
            if "red" in opcode and op == "exch.b32":
                continue
            s.add(
                opcode,
                "b32 b32",
                "u32 u32",
                f"{put}mov.b32 %d1, 0; {opcode} {'%d1, ' * ('atom' in opcode)}[%r21], %a1; ld.volatile.shared.b32 %d0, [%r21];",
                rows=32,
            )
    s.add("atom.cluster.global.add.u32", "@u32 u32", "u32 u32", "st.global.u32 [%out], %a0; atom.cluster.global.add.u32 %d1, [%out], %a1;", rows=32)
    s.add("st.release+ld.acquire.cluster", "b32", WORD, AREA + "st.release.cluster.shared.b32 [%r21], %a0; ld.acquire.cluster.shared.b32 %d0, [%r21];", rows=32)


def transaction_barriers(s):
    def start(count):
        return f""".shared .align 8 .b64 gate; mov.u32 %r10, gate; {AREA}setp.eq.u32 %p9, %t, 0; @%p9 mbarrier.init.shared.b64 [%r10], {count};
            fence.mbarrier_init.release.cluster; fence.proxy.async; bar.sync 0; """

    def wait(form="parity.shared", operands="0", address="%r10"):
        return f"W: {dotted('mbarrier.try_wait', form, 'b64')} %p8, [{address}], {operands}; @!%p8 bra W; "

    give, take, done = "st.shared.b32 [%r21], %a0; ", peek("%d0", 127), "bar.sync 0; mbarrier.test_wait.parity.shared.b64 %d{}, [%r10], 0; bar.sync 0; "
    for parity, order, space in combos("- parity", "- acquire.cta acquire.cluster relaxed.cta", "shared::cta -"):
        form, fence = dotted(parity, order, space), "fence.acq_rel.cta; " * order.startswith("relaxed")
        for hint in "", ", 1000":
            s.add(
                dotted("mbarrier.try_wait", form, "b64") + "/time_limit" * bool(hint),
                "b32",
                WORD,
                f"""{start(128)}{give}cvta.shared.u64 %rd0, gate;
                  mbarrier.arrive.shared.b64 %rd1, [%r10]; {wait(form, ("0" if parity else "%rd1") + hint, "%r10" if space else "%rd0")}{fence}{take}""",
            )
    s.add(
        "mbarrier.try_wait/incomplete",
        "pred pred",
        "",
        start(33)
        + """mbarrier.arrive.shared.b64 %rd1, [%r10];
          mbarrier.try_wait.shared.b64 %d0, [%r10], %rd1, 100; mbarrier.try_wait.parity.shared.b64 %d1, [%r10], 1;""",
        block=32,
    )
    for op, order, space in combos("arrive arrive_drop", "- release.cluster relaxed.cta", "shared::cta shared::cluster"):
        opcode, state = dotted("mbarrier", op, order, space, "b64"), "_" if "cluster" in space else "%rd1"
        fence = "fence.acq_rel.cta; " * order.startswith("relaxed")
        s.add(opcode + "/count", "b32", WORD, f"{start(384)}{give}{fence}{opcode} {state}, [%r10], 3; {wait()}{take}")
        opcode = dotted("mbarrier", op, "expect_tx", order, space, "b64")
        s.add(
            opcode,
            "pred pred",
            "",
            f"""{start(64)}{opcode} {state}, [%r10], 4; {done.format(0)}
              @%p9 mbarrier.complete_tx.shared.b64 [%r10], 256; {done.format(1)}""",
            block=64,
        )
    for order, space in combos("- relaxed.cta relaxed.cluster", "shared shared::cluster"):
        expect, complete = (dotted("mbarrier", op, order, space, "b64") for op in ("expect_tx", "complete_tx"))
        s.add(
            expect,
            "pred pred pred",
            "",
            f"""{start(64)}@%p9 {expect} [%r10], 200; bar.sync 0; mbarrier.arrive.shared.b64 _, [%r10]; {done.format(0)}
              {complete} [%r10], 3; {done.format(1)}@%p9 {complete} [%r10], 8; {done.format(2)}""",
            block=64,
        )

    # cuda::memcpy_async and CUB's transforms use these copies, which need no tensor map.
    for space in "shared::cluster", "shared::cta":
        opcode = f"cp.async.bulk.{space}.global.mbarrier::complete_tx::bytes"
        s.add(
            opcode,
            "b32",
            WORD,
            f"""{start(1)}@%p9 mbarrier.arrive.expect_tx.shared.b64 _, [%r10], 512; @%p9 {opcode} [%r20], [%in0], 512, [%r10];
              {wait()}{take}""",
        )
        s.add(
            opcode + "/expected_afterwards",
            "b32",
            WORD,
            f"""{start(128)}@%p9 {opcode} [%r20], [%in0], 512, [%r10];
              @%p9 mbarrier.expect_tx.shared.b64 [%r10], 512; mbarrier.arrive.shared.b64 _, [%r10]; {wait()}{take}""",
        )
    for read in "", ".read":
        s.add(
            f"cp.async.bulk.global.shared::cta.bulk_group/wait_group{read}",
            "@b32",
            WORD,
            f"""{AREA}{give}fence.proxy.async.shared::cta; bar.sync 0;
              setp.ne.u32 %p0, %t, 0; @%p0 bra END; cp.async.bulk.global.shared::cta.bulk_group [%out0+16], [%r20+32], 480;
              cp.async.bulk.commit_group; cp.async.bulk.wait_group{read} 0; END: bar.sync 0;""",
        )
    s.add("cp.async.bulk.prefetch.L2.global", "b32", ROW, "cp.async.bulk.prefetch.L2.global [%in], 32; ld.global.b32 %d0, [%in+4];", rows=32)


def ordering(s):
    fences = [dotted("fence", *words) for words in combos("- sc acq_rel acquire release", "cluster")]
    fences += [
        "fence.proxy.async",
        "fence.proxy.async.global",
        "fence.proxy.async.shared::cta",
        "fence.proxy.async.shared::cluster",
        "fence.mbarrier_init.release.cluster",
        "fence.acquire.sync_restrict::shared::cluster.cluster",
        "fence.release.sync_restrict::shared::cta.cluster",
        "griddepcontrol.launch_dependents",
        "griddepcontrol.wait",
    ]
    for opcode in fences:
        s.add(opcode, "b32", WORD, f"{AREA}st.shared.b32 [%r21], %a0; {opcode}; bar.sync 0; {opcode}; {peek('%d0', 63)}", rows=64)


def sm90(s):
    proposed_forms(s)
    s.required = True
    for build in packed_integers, warp_operations, vector_atomics, wide_values, clusters, transaction_barriers, ordering:
        build(s)
    for case in s.cases:
        case["header"] = SM90
