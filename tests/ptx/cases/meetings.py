"""Kernels whose threads meet at barriers, work as a warp, or wait for each other."""

from .snippets import AREA, ROW, WORD, call, peek, word_function
from .suite import combos, dotted, function


def barrier(s):
    s.required = True
    put = AREA + "st.shared.b32 [%r21], %a0; "
    for opcode in "bar.sync bar.cta.sync barrier.sync barrier.sync.aligned barrier.cta.sync barrier.cta.sync.aligned".split():
        for tag, operands in ("0", "0"), ("15", "15"), ("count", "3, 128"), ("registers", "%r0, %r1"):
            s.add(f"{opcode}/{tag}", "b32", WORD, f"{put}mov.u32 %r1, %ntid.x; shr.u32 %r0, %r1, 5; {opcode} {operands}; {peek('%d0', 127)}")

    def votes(rng, n):
        return [[(1, 0, int(i != 77 + 128 * 2), int(i == 5 + 128 * 4), int(i == 100 + 128 * 4), rng.getrandbits(1))[i // 128]] for i in range(n)]

    for name, op, negate, count in combos("bar.red barrier.red barrier.cta.red barrier.red+aligned", "popc.u32 and.pred or.pred", "- !", "- 128"):
        (operation, t), (name, _, aligned) = op.split("."), name.partition("+")
        opcode = dotted(name, operation, aligned, t)
        s.add(
            opcode + "/negated" * bool(negate) + "/count" * bool(count),
            t,
            "pred",
            f"{opcode} %d0, {'1, 128' if count else '0'}, {negate}%a0;",
            grid=6,
            make=votes,
        )
    s.add(
        "bar.red/back_to_back",
        "u32 u32 pred u32",
        "pred pred",
        """bar.red.popc.u32 %d0, 0, %a0; bar.red.popc.u32 %d1, 0, %a1;
          bar.red.and.pred %d2, 0, %a0; bar.red.popc.u32 %d3, 0, !%a0;""",
        rows=256,
    )
    s.add(
        "bar.red/loop",
        "u32",
        "u32:lane",
        "mov.u32 %d0, 0; L: setp.gt.s32 %p0, %a0, 0; sub.s32 %a0, %a0, 3; bar.red.popc.u32 %r0, 0, %p0; "
        "mad.lo.u32 %d0, %d0, 3, %r0; bar.red.or.pred %p1, 0, %p0; @%p1 bra L;",
    )
    s.add("bar.red/orders_shared_memory", "b32 u32", WORD + " pred", f"{put}bar.red.popc.u32 %d1, 0, %a1; {peek('%d0', 127)}")
    for threads in 1, 33, 100, 1024:
        s.add(
            f"bar.red/block_of_{threads}",
            "u32 pred",
            "pred",
            "bar.red.popc.u32 %d0, 0, %a0; setp.lt.u32 %p0, %t, 2000; bar.red.and.pred %d1, 0, %p0;",
            block=threads,
        )
    s.add("bar.red/block_3d", "u32", "pred", "bar.red.popc.u32 %d0, 0, %a0;", block=(5, 4, 3), grid=2)
    s.add("bar.red/two_groups", "u32", "pred", "shr.u32 %r0, %t, 6; add.u32 %r0, %r0, 1; barrier.red.popc.u32 %d0, %r0, 64, %a0;")
    for tag, test in (
        ("whole_warps", "setp.ge.u32 %p0, %t, 64"),
        ("tail", "setp.ge.u32 %p0, %t, 72"),
        ("first_warp", "setp.lt.u32 %p0, %t, 32"),
        ("scattered", "and.b32 %r0, %t, 4; setp.ne.u32 %p0, %r0, 0"),
    ):
        mask = 32 if tag == "whole_warps" else 3 if tag in ("tail", "first_warp") else 96
        for leave in "exit", "ret":
            s.add(f"bar.sync/after_{leave}_of_{tag}", "b32", WORD, f"{test}; @%p0 {leave}; {put}bar.sync 0; {peek('%d0', mask)}")
        s.add(f"bar.sync/after_branch_of_{tag}", "b32", WORD, f"mov.b32 %d0, 0; {test}; @%p0 bra END; {put}barrier.sync 0; {peek('%d0', mask)} END:")
        s.add(
            f"bar.red/after_exit_of_{tag}",
            "u32 pred",
            "pred",
            f"{test}; @%p0 exit; bar.red.popc.u32 %d0, 0, %a0; setp.lt.u32 %p1, %t, 999; bar.red.and.pred %d1, 0, %p1;",
        )
    s.add(
        "bar.sync/tree_sum",
        "u32",
        WORD,
        put
        + """mov.u32 %r0, 128; L: bar.sync 0; setp.ge.u32 %p0, %t, %r0; @%p0 bra SKIP;
          mad.lo.u32 %r1, %r0, 4, %r21; ld.shared.u32 %r2, [%r1]; add.u32 %a0, %a0, %r2; st.shared.u32 [%r21], %a0;
          SKIP: shr.u32 %r0, %r0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 bra L; bar.sync 0; ld.shared.u32 %d0, [area];""",
        rows=256,
    )
    s.add(
        "bar.sync/orders_global_memory",
        "@b32 b32",
        WORD,
        "st.global.b32 [%out], %a0; bar.sync 0; xor.b32 %r0, %t, 127; mad.wide.u32 %rd0, %r0, 8, %out0; ld.global.b32 %d1, [%rd0];",
    )
    s.add("bar.sync/in_function", "b32", WORD, f"{put}call.uni KERN_f; {peek('%d0', 127)}", pre=function(".func KERN_f()", "bar.sync 0; ret;"))
    s.add("bar.sync/predicated", "b32", WORD, f"{put}setp.ne.u64 %p0, %in0, 0; @%p0 bar.sync 0; @!%p0 bar.sync 0; {peek('%d0', 127)}")
    s.add(
        "bar.sync/shared_is_per_block",
        "b32",
        WORD,
        """.shared .b32 area[64]; mov.u32 %r20, area; mov.u32 %r0, %tid.x; mad.lo.u32 %r1, %r0, 4, %r20;
          st.shared.b32 [%r1], %a0; bar.sync 0; xor.b32 %r0, %r0, 63; mad.lo.u32 %r1, %r0, 4, %r20; ld.shared.b32 %d0, [%r1];""",
        block=64,
        grid=4,
    )
    s.add(
        "barrier.sync/warps_at_different_instructions",
        "b32",
        WORD,
        f"""{put}setp.lt.u32 %p0, %t, 64; @%p0 bra A; barrier.sync 0; {peek("%d0", 64)}bra END;
          A: barrier.sync 0; {peek("%d0", 65)} END:""",
    )
    s.add(
        "barrier.sync/two_groups_looping",
        "b32",
        WORD,
        f"""{AREA}shr.u32 %r0, %t, 6; add.u32 %r1, %r0, 1; mad.lo.u32 %r2, %r0, 3, 2; mov.b32 %d0, %a0;
          L: st.shared.b32 [%r21], %d0; barrier.sync %r1, 64; {peek("%r3", 33)}mad.lo.u32 %d0, %d0, 5, %r3; barrier.sync %r1, 64;
          sub.u32 %r2, %r2, 1; setp.ne.u32 %p0, %r2, 0; @%p0 bra L;""",
    )
    s.add(
        "barrier.sync/two_of_four_warps",
        "b32",
        WORD,
        f"{put}mov.b32 %d0, 0; setp.ge.u32 %p0, %t, 64; @%p0 bra END; barrier.sync 1, 64; {peek('%d0', 32)} END: bar.sync 0;",
    )
    for name in "bar", "barrier", "barrier.cta":
        s.add(
            f"{name}.arrive/producer_consumer",
            "b32",
            WORD,
            f"""{AREA}mov.b32 %d0, 0; mov.u32 %r0, 0; setp.ge.u32 %p0, %t, 64; @%p0 bra TAKE;
              GIVE: add.u32 %r1, %a0, %r0; st.shared.b32 [%r21], %r1; {name}.arrive 1, 128; {name}.sync 2, 128;
              add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 4; @%p1 bra GIVE; bra END;
              TAKE: {name}.sync 1, 128; {peek("%r1", 64)}mad.lo.u32 %d0, %d0, 7, %r1; {name}.arrive 2, 128;
              add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 4; @%p1 bra TAKE; END:""",
        )

    for space in "shared", "shared::cta", "":

        def m(op):
            return dotted("mbarrier", op, space, "b64")

        address = "mov.u64 %rd0, gate; " + "cvta.shared.u64 %rd0, %rd0; " * (not space)

        def start(count):
            return f".shared .align 8 .b64 gate; {address}{AREA}setp.eq.u32 %p9, %t, 0; @%p9 {m('init')} [%rd0], {count}; bar.sync 0; "

        def wait(label, op="test_wait", state="%rd1"):
            return f"{label}: {m(op)} %p8, [%rd0], {state}; @!%p8 bra {label}; "

        give, take = "st.shared.b32 [%r21], %a0; ", peek("%d0", 127)
        s.add(m("arrive"), "b32", WORD, f"{start(128)}{give}{m('arrive')} %rd1, [%rd0]; {wait('W')}{take}")
        s.add(m("arrive.release.cta"), "b32", WORD, f"{start(128)}{give}{m('arrive.release.cta')} %rd1, [%rd0]; {wait('W', 'test_wait.acquire.cta')}{take}")
        s.add(
            m("test_wait.parity"),
            "b32",
            WORD,
            f"""{start(128)}mov.b32 %d0, %a0; mov.u32 %r0, 0; L: st.shared.b32 [%r21], %d0; {m("arrive")} _, [%rd0];
              {wait("W", "test_wait.parity", "0")}{peek("%r1", 127)}mad.lo.u32 %d0, %d0, 3, %r1; {m("arrive")} _, [%rd0]; {wait("X", "test_wait.parity", "1")}
              add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3; @%p0 bra L;""",
        )
        s.add(
            m("test_wait"),
            "pred pred pred pred",
            "",
            f"""{start(129)}{m("arrive")} %rd1, [%rd0]; bar.sync 0; {m("test_wait")} %d0, [%rd0], %rd1;
              {m("test_wait.parity")} %d1, [%rd0], 0; bar.sync 0; @%p9 {m("arrive")} _, [%rd0]; bar.sync 0; {m("test_wait")} %d2, [%rd0], %rd1;
              {m("test_wait.parity")} %d3, [%rd0], 1;""",
        )
        s.add(
            m("arrive.noComplete"),
            "u32 u32 pred",
            "u32:lane",
            f"""{start(100)}add.u32 %a0, %a0, 1; {m("arrive.noComplete")} %rd1, [%rd0], %a0;
              mbarrier.pending_count.b64 %d0, %rd1; {m("arrive.noComplete")} %rd1, [%rd0], 2;
              mbarrier.pending_count.b64 %d1, %rd1; {m("test_wait")} %d2, [%rd0], %rd1;""",
            block=1,
        )
        s.add(
            m("arrive_drop"),
            "b32",
            WORD,
            f"""{start(128)}{give}setp.lt.u32 %p0, %t, 64; @%p0 bra STAY; {m("arrive_drop")} _, [%rd0]; exit;
              STAY: {m("arrive")} %rd1, [%rd0]; {wait("W")}{peek("%r0", 64)}{give.replace("%a0", "%r0")}{m("arrive")} %rd1, [%rd0];
              {wait("X")}{peek("%d0", 63)}""",
        )
        s.add(
            m("arrive_drop.noComplete"),
            "u32 pred pred",
            "",
            f"""{start(4)}{m("arrive_drop.noComplete")} %rd1, [%rd0], 3; mbarrier.pending_count.b64 %d0, %rd1;
              {m("arrive")} %rd1, [%rd0]; {m("test_wait")} %d1, [%rd0], %rd1; {m("arrive")} %rd1, [%rd0]; {m("test_wait")} %d2, [%rd0], %rd1;""",
            block=1,
        )
        s.add(
            m("inval"),
            "b32",
            WORD,
            f"""{start(5)}@%p9 {m("inval")} [%rd0]; @%p9 {m("init")} [%rd0], 128; bar.sync 0; {give}{m("arrive")} %rd1, [%rd0]; {wait("W")}{take}""",
        )
        for extra, count in ("", 128), ("noinc", 256):
            opcode = dotted("cp.async.mbarrier.arrive", extra, space, "b64")
            s.add(
                opcode, "b32", WORD, f"{start(count)}cp.async.ca.shared.global [%r21], [%in], 4; {opcode} [%rd0]; {m('arrive')} %rd1, [%rd0]; {wait('W')}{take}"
            )
    s.add(
        "cp.async.wait_group",
        "b32 b32 b32",
        ROW,
        AREA
        + """cp.async.ca.shared.global [%r21], [%in], 4; cp.async.commit_group;
          cp.async.ca.shared.global [%r21+256], [%in+4], 4; cp.async.commit_group; cp.async.commit_group; cp.async.ca.shared.global [%r21+512], [%in+8], 4;
          cp.async.commit_group; cp.async.wait_group 3; ld.shared.b32 %d0, [%r21]; cp.async.wait_group 1; ld.shared.b32 %d1, [%r21+256];
          cp.async.wait_group 0; bar.sync 0; """
        + peek("%d2", 191),
        rows=64,
    )


def patterns(s):
    """Idioms of warp and atomic instructions that libraries use."""
    s.required = True
    steps = 1, 2, 4, 8, 16
    s.add("warp_scan", "u32", WORD, "mov.b32 %d0, %a0; " + "".join(f"shfl.sync.up.b32 %r0|%p0, %d0, {n}, 0, -1; @%p0 add.u32 %d0, %d0, %r0; " for n in steps))
    s.add(
        "warp_sum_f64",
        "f64",
        "u32",
        "cvt.rn.f64.u32 %d0, %a0; "
        + "".join(
            f"""mov.b64 {{%r0, %r1}}, %d0; shfl.sync.bfly.b32 %r0, %r0, {n}, 31, -1;
          shfl.sync.bfly.b32 %r1, %r1, {n}, 31, -1; mov.b64 %fd0, {{%r0, %r1}}; add.rn.f64 %d0, %d0, %fd0; """
            for n in steps
        ),
    )
    for block in (8, 8), (5, 3, 4), (48, 2):
        s.add(
            "warp_of_block_" + "x".join(map(str, block)),
            "b32 b32",
            WORD + " pred",
            "activemask.b32 %r0; shfl.sync.idx.b32 %d0, %a0, 3, 31, %r0; vote.sync.ballot.b32 %d1, %a1, %r0;",
            block=block,
        )
    s.add(
        "shrinking_loop",
        "b32",
        "u32:small",
        """mov.b32 %r0, -1; mov.b32 %d0, 0; L: setp.ne.u32 %p0, %a0, 0; vote.sync.ballot.b32 %r0, %p0, %r0; @!%p0 bra END;
          redux.sync.add.u32 %r1, %a0, %r0; mad.lo.u32 %d0, %d0, 31, %r1; xor.b32 %d0, %d0, %r0; sub.u32 %a0, %a0, 1; bra L; END:""",
    )
    s.add(
        "shuffle_after_divergent_loop",
        "b32 b32",
        "u32:small",
        """mov.b32 %r0, %t; L: mad.lo.u32 %r0, %r0, 5, 1; sub.s32 %a0, %a0, 1; setp.gt.s32 %p0, %a0, 0; @%p0 bra L;
          shfl.sync.bfly.b32 %d0, %r0, 9, 31, -1; bar.warp.sync -1; activemask.b32 %d1;""",
    )
    s.add(
        "predicated_warp_instructions",
        "b32 b32 b32",
        WORD + " pred",
        """mov.b32 %d0, 1; mov.b32 %d1, 2; mov.b32 %d2, 3; vote.sync.ballot.b32 %r0, %a1, -1;
          bfind.u32 %r1, %r0; @%a1 activemask.b32 %d0; @%a1 shfl.sync.idx.b32 %d1, %a0, %r1, 31, %r0; @%a1 redux.sync.max.u32 %d2, %a0, %r0;""",
    )
    s.add(
        "warp_instructions_in_both_branches",
        "b32",
        WORD + " pred",
        """vote.sync.ballot.b32 %r0, %a1, -1; @%a1 bra A; not.b32 %r0, %r0;
          redux.sync.xor.b32 %d0, %a0, %r0; bra END; A: redux.sync.add.u32 %d0, %a0, %r0; END:""",
    )
    s.add("shuffle_in_function", "b32", WORD, call("KERN_f", "%d0", ["%a0"]), pre=word_function("KERN_f", "shfl.sync.down.b32 %r0, %r1, 3, 31, -1;"))
    s.add("match_then_reduce", "b32", WORD + " u32:small", "match.any.sync.b32 %r0, %a1, -1; redux.sync.add.u32 %d0, %a0, %r0;")
    s.add("match_then_shuffle", "b32", WORD + " u32:small", "match.any.sync.b32 %r0, %a1, -1; bfind.u32 %r1, %r0; shfl.sync.idx.b32 %d0, %a0, %r1, 31, %r0;")
    # The cells start as 0xcdcdcdcd, the fill of the output.
    s.add(
        "tickets_are_unique",
        "@u32",
        "",
        """atom.global.add.u32 %r0, [%out0], 1; sub.u32 %r0, %r0, 0xcdcdcdcd; and.b32 %r0, %r0, 255;
          mad.wide.u32 %rd0, %r0, 4, %out0; red.global.add.u32 [%rd0+4], 1;""",
        block=64,
        grid=4,
        out_rows=257,
    )
    s.add(
        "warp_aggregated_tickets",
        "@u32",
        "pred",
        """@!%a0 exit; activemask.b32 %r0; bfind.u32 %r1, %r0; popc.b32 %r2, %r0; mov.u32 %r3, %laneid; setp.eq.u32 %p0, %r3, %r1;
          mov.u32 %r4, 0; @%p0 atom.global.add.u32 %r4, [%out0], %r2; shfl.sync.idx.b32 %r4, %r4, %r1, 31, %r0;
          mov.u32 %r5, %lanemask_lt; and.b32 %r5, %r5, %r0; popc.b32 %r5, %r5;
          add.u32 %r4, %r4, %r5; sub.u32 %r4, %r4, 0xcdcdcdcd; and.b32 %r4, %r4, 127; mad.wide.u32 %rd0, %r4, 4, %out0; red.global.add.u32 [%rd0+4], 1;""",
        out_rows=129,
    )
    s.add(
        "histogram",
        "@u32",
        "u32:lane",
        AREA
        + """st.shared.u32 [%r21], 0; bar.sync 0; mad.lo.u32 %r0, %a0, 4, %r20; atom.shared.add.u32 %r1, [%r0], 1; bar.sync 0;
          ld.shared.u32 %r2, [%r21]; st.global.u32 [%out], %r2;""",
        rows=256,
    )
    for space, t in combos("global shared", "b16 b32 b64"):
        u = "u" + t[1:]
        cell = (
            ("mov.u64 %rd0, %out0; " if space == "global" else ".shared .align 8 .b64 cell; mov.u64 %rd0, cell; ")
            + f"""
            .reg .{t} %x<3>; setp.eq.u32 %p9, %t, 0; @%p9 st.{space}.{t} [%rd0], 0; bar.sync 0; """
        )
        result = f"bar.sync 0; ld.volatile.{space}.{t} %x0, [%rd0]; @%p9 st.global.{t} [%out0], %x0;"
        s.add(
            f"cas_loop.{space}.{t}",
            "@" + t,
            t + ":bits",
            f"""{cell}ld.volatile.{space}.{t} %x0, [%rd0]; L: mov.{t} %x1, %x0; add.{u} %x2, %x1, %a0;
              atom.{space}.cas.{t} %x0, [%rd0], %x1, %x2; setp.ne.{t} %p0, %x0, %x1; @%p0 bra L; {result}""",
            rows=64,
            out_rows=1,
        )
        if t != "b16":
            s.add(
                f"exchange_loses_nothing.{space}.{t}",
                "@" + t,
                t + ":bits",
                f"{cell}atom.{space}.exch.{t} %x0, [%rd0], %a0; bar.sync 0; red.{space}.xor.{t} [%rd0], %x0; {result}",
                out_rows=1,
            )
    s.add(
        "cas_has_one_winner",
        "u32",
        "",
        AREA
        + """st.shared.u32 [%r21], 0; bar.sync 0; and.b32 %r0, %t, 3; mad.lo.u32 %r0, %r0, 4, %r20; add.u32 %r1, %t, 1;
          atom.shared.cas.b32 %r2, [%r0], 0, %r1; setp.eq.u32 %p0, %r2, 0; bar.red.popc.u32 %d0, 0, %p0;""",
    )
    s.add(
        "last_block_sums",
        "@u32",
        WORD,
        """mov.u32 %r0, %ctaid.x; mad.wide.u32 %rd0, %r0, 4, %out0; redux.sync.add.u32 %r1, %a0, -1; mov.u32 %r2, %tid.x;
          setp.ne.u32 %p0, %r2, 0; @%p0 exit; st.global.u32 [%rd0], %r1; membar.gl;
          atom.global.inc.u32 %r3, [KERN_count], 3; setp.ne.u32 %p0, %r3, 3; @%p0 exit; membar.gl;
          ld.volatile.global.v4.u32 {%r4, %r5, %r6, %r7}, [%out0]; add.u32 %r4, %r4, %r5;
          add.u32 %r6, %r6, %r7; add.u32 %r4, %r4, %r6; st.global.u32 [%out0+16], %r4;""",
        block=32,
        grid=4,
        out_rows=5,
        pre=".global .u32 KERN_count;\n",
    )
    for space, write, read in (
        ("shared", "membar.cta; st.volatile", "ld.volatile"),
        ("global", "st.release.gpu", "ld.acquire.gpu"),
        ("shared", "st.release.cta", "ld.acquire.cta"),
    ):
        for tag, writers in ("first", "lt"), ("last", "ge"):
            s.add(
                f"message_from_{tag}_warp.{space}.{read[3:]}",
                "@b32 b32",
                WORD,
                f"""{AREA}and.b32 %r0, %t, 31;
                  {"mad.wide.u32 %rd0, %r0, 8, %out0" if space == "global" else "mad.lo.u32 %r0, %r0, 4, 512; add.u32 %r0, %r0, %r20; cvt.u64.u32 %rd0, %r0"};
                  st.{space}.u32 [%rd0], 0; bar.sync 0; mov.b32 %d1, 0; setp.{writers}.u32 %p0, %t, 32; @%p0 bra GIVE;
                  WAIT: {read}.{space}.u32 %r1, [%rd0]; setp.eq.u32 %p1, %r1, 0; @%p1 bra WAIT; {"membar.cta; " * ("vol" in read)}{peek("%d1", 32)}bra END;
                  GIVE: st.shared.b32 [%r21], %a0; {write}.{space}.u32 [%rd0], 1; END:""",
                rows=64,
            )
    s.add(
        "lock_held_by_one_lane_of_each_warp",
        "u32",
        WORD,
        AREA
        + """st.shared.u32 [%r21], 0; bar.sync 0; and.b32 %r0, %t, 31; setp.ne.u32 %p0, %r0, 0; @%p0 bra END;
          L: atom.acquire.cta.shared.cas.b32 %r0, [area], 0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 bra L;
          ld.shared.u32 %r1, [area+4]; add.u32 %r1, %r1, %a0; st.shared.u32 [area+4], %r1;
          atom.release.cta.shared.exch.b32 %r0, [area], 0; END: barrier.sync 0; ld.shared.u32 %d0, [area+4];""",
    )
    for op in "ld", "st", "atom":
        access = {"ld": "ld.u32 %d0, [%rd3];", "st": "st.u32 [%rd3], %a0; mov.b32 %d0, 0;", "atom": "atom.add.u32 %d0, [%rd3], %a0;"}[op]
        s.add(
            f"generic_{op}_with_a_space_for_each_lane",
            "b32 @b32 b32 b32",
            WORD + " u32:small",
            f"""{AREA}.local .align 4 .b32 mine; st.local.u32 [mine], 11;
              st.shared.u32 [%r21], 22; st.global.u32 [%out+4], 33; cvta.local.u64 %rd0, mine;
              cvt.u64.u32 %rd1, %r21; cvta.shared.u64 %rd1, %rd1; add.u64 %rd2, %out, 4;
              cvta.global.u64 %rd2, %rd2; setp.lt.u32 %p0, %a1, 4; selp.b64 %rd3, %rd1, %rd2, %p0;
              setp.lt.u32 %p0, %a1, {0 if op == "atom" else 2}; selp.b64 %rd3, %rd0, %rd3, %p0;
              {access} ld.local.u32 %d2, [mine]; ld.shared.u32 %d3, [%r21];""",
        )
    s.add(
        "byte_stores_share_a_word",
        "b32 b32",
        WORD,
        AREA
        + """add.u32 %r0, %r20, %t; st.shared.u8 [%r0], %a0; mad.lo.u32 %r0, %t, 2, %r20; st.shared.u16 [%r0+128], %a0; bar.sync 0;
          and.b32 %r0, %t, 124; add.u32 %r0, %r0, %r20; ld.shared.b32 %d0, [%r0]; ld.shared.b32 %d1, [%r0+192];""",
    )
    s.add(
        "memory_has_no_types",
        "b32 f32 b16",
        "b64:bits f32",
        """st.global.b32 [%out], %a0; st.global.f32 [%out+4], %a1; st.global.u8 [%out+5], 0x5a;
          ld.global.b32 %d0, [%out+4]; ld.global.f32 %d1, [%out]; ld.global.b16 %d2, [%out+4];""",
        rule="exact",
    )


def scheduling(s):
    """Lanes of one warp that wait for each other from different places. Defined since sm_70; lanes in lockstep hang or differ."""
    s.required = True

    def branches(one, other):
        return f"and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra A; {one} add.u32 %d0, %d0, 1; bra END; A: {other} xor.b32 %d0, %d0, %t; END:"

    s.add("shfl_meets_across_branches", "b32", WORD, branches("shfl.sync.bfly.b32 %d0, %a0, 1, 31, -1;", "shfl.sync.bfly.b32 %d0, %t, 3, 31, -1;"), rows=64)
    s.add("vote_meets_across_branches", "b32", "pred pred", branches("vote.sync.ballot.b32 %d0, %a0, -1;", "vote.sync.ballot.b32 %d0, %a1, -1;"), rows=64)
    for name, sync in ("bar.warp.sync", "bar.warp.sync -1"), ("barrier.sync", "barrier.sync 0"):
        s.add(
            f"{name}_meets_across_branches",
            "b32",
            WORD,
            AREA + branches(f"st.shared.b32 [%r21], %a0; {sync}; {peek('%d0', 1)}", f"st.shared.b32 [%r21], %t; {sync}; {peek('%d0', 3)}"),
            rows=64,
        )
    s.add(
        "lock_contended_within_a_warp",
        "u32",
        WORD,
        AREA
        + """st.shared.u32 [%r21], 0; bar.sync 0;
          L: atom.acquire.cta.shared.cas.b32 %r0, [area], 0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 bra L;
          ld.shared.u32 %r1, [area+4]; add.u32 %r1, %r1, %a0; st.shared.u32 [area+4], %r1;
          atom.release.cta.shared.exch.b32 %r0, [area], 0; barrier.sync 0; ld.shared.u32 %d0, [area+4];""",
        rows=32,
    )
    s.add(
        "lanes_take_turns",
        "u32",
        WORD,
        AREA
        + """st.shared.u32 [%r21], 0; bar.sync 0; L: ld.acquire.cta.shared.u32 %r0, [area]; setp.ne.u32 %p0, %r0, %t; @%p0 bra L;
          ld.shared.u32 %d0, [area+4]; mad.lo.u32 %d0, %d0, 3, %a0; st.shared.u32 [area+4], %d0; add.u32 %r0, %t, 1; st.release.cta.shared.u32 [area], %r0;""",
        rows=32,
    )
