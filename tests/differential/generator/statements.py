"""Each statement, in the three languages.

`$a`, `$b` and `$c` are its operands, `$first` and `$second` its bodies, `$v` the variable that it sets, and `$n` a number
that no other statement has. `$loop` is that of the loop around it. All other names come from its details.

A thread has the number `t`, a hash `h` of all that it has computed, and four words each of local, shared and global
memory. In the buffer `g` the first 16 words are sums that the threads make together, and the next 16 are locks.
"""

from .tree import Forms

SUMS, SLICES, FLAGS, BUFFER_WORDS = 16, 64, 1024, 2048
IS_ODD = "and.b32 t32, $a, 1; setp.ne.u32 p, t32, 0;"

CONTROL = {
    "assign": Forms("$v = $a;", "mov.b32 $v, $a;", "$v = $a"),
    "assign_wide": Forms("$wide = $a; h = h * 33 + $wide;", "mov.b64 $wide, $a; mad.lo.u64 h, h, 33, $wide;", "$wide = $a\nh = (h * 33 + $wide) % 2**64"),
    "if": Forms(
        "if ($a & 1) {\n$first\n} else {\n$second\n}",
        IS_ODD + "@!p bra else$n;\n$first\nbra end$n;\nelse$n:\n$second\nend$n:",
        "if $a & 1:\n    $first\nelse:\n    $second",
    ),
    # The variable `round` is that of the innermost loop.
    "loop": Forms(
        "for (u32 i$n = 0, n$n = $a; i$n < n$n; i$n++) {\nround = i$n;\n$first\n}",
        ".reg .b32 i$n, n$n; mov.b32 i$n, 0; mov.b32 n$n, $a; setp.eq.u32 p, n$n, 0; @p bra end$n;\ntop$n: mov.b32 round, i$n;\n$first\n"
        "next$n: add.u32 i$n, i$n, 1; setp.lt.u32 p, i$n, n$n; @p bra top$n;\nend$n:",
        "for round in range($a):\n    $first",
    ),
    "loop_with_two_entries": Forms(
        "u32 n$n = $b % 3; if ($a & 1) goto middle$n;\ntop$n: {\n$first\n}\nmiddle$n: {\n$second\n}\nif (n$n--) goto top$n;",
        ".reg .b32 n$n; rem.u32 n$n, $b, 3;" + IS_ODD + "@p bra middle$n;\ntop$n:\n$first\nmiddle$n:\n$second\n"
        "setp.ne.u32 p, n$n, 0; sub.u32 n$n, n$n, 1; @p bra top$n;",
        "skips$n = $a & 1\nfor _ in range($b % 3 + 1):\n    if not skips$n:\n        $first\n    skips$n = 0\n    $second",
    ),
    "continue": Forms("if ($a & 1) continue;", IS_ODD + "@p bra next$loop;", "if $a & 1:\n    continue"),
    "break": Forms("if ($a & 1) break;", IS_ODD + "@p bra end$loop;", "if $a & 1:\n    break"),
    "return": Forms("if ($a & 1) return h;", IS_ODD + "@p bra done;", "if $a & 1:\n    return h"),
}


def call(cuda, prepare, target, host):
    ptx = (
        f"{prepare} {{ .param .b64 buffer; .param .b32 word; .param .b64 long; .param .b32 left; .param .b64 result;\n"
        "st.param.b64 [buffer], g; st.param.b32 [word], $a; st.param.b64 [long], h; sub.u32 t32, depth, 1; st.param.b32 [left], t32;\n"
        f"call (result), {target.replace('ARGUMENTS', '(buffer, word, long, left)')}; ld.param.b64 h, [result]; }}"
    )
    return Forms(
        f"if (depth) h = {cuda}(g, $a, h, depth - 1);",
        f"setp.eq.u32 p, depth, 0; @p bra end$n; {ptx}\nend$n:",
        f"if depth:\n    h = yield from {host}(t, $a, h, depth - 1)",
    )


CALLS = {
    "call": call("$callee", "", "$callee, ARGUMENTS", "$callee"),
    "call_through_pointer": call(
        "hidden($a & 1 ? $callee : $other)",
        IS_ODD + "mov.u64 t64, $other; @p mov.u64 t64, $callee;\n"
        "kind$n: .callprototype (.param .b64 _) _ (.param .b64 _, .param .b32 _, .param .b64 _, .param .b32 _);",
        "t64, ARGUMENTS, kind$n",
        "($callee if $a & 1 else $other)",
    ),
}

# `$a` picks the kind of memory.
PICK = "u32 *p$n = $a % 3 == 0 ? own : $a % 3 == 1 ? slices + 4 * t : g + 64 + 4 * t;"
PICK_PTX = (
    "rem.u32 t32, $a, 3; cvta.local.u64 at, own; mov.u32 $v, slices; mad.lo.u32 $v, t, 16, $v; cvt.u64.u32 t64, $v;\n"
    "setp.eq.u32 p, t32, 1; @p cvta.shared.u64 at, t64; mad.wide.u32 t64, t, 16, g; setp.eq.u32 p, t32, 2; @p add.u64 at, t64, 256;\n"
)
PICK_HOST = "words = (own, slices[t], global_slices[t])[$a % 3]\n"

MEMORY = {
    # The pointer alone lies below the array, and only the sum is an address.
    "generic": Forms(
        PICK + "p$n -= $back; p$n[$b % 4 + $back] = $c; $v = $read;",
        PICK_PTX + "sub.u64 at, at, 4 * $back; and.b32 t32, $b, 3; mad.wide.u32 t64, t32, 4, at; st.u32 [t64 + 4 * $back], $c;\n"
        "bfe.u32 t32, $b, 2, 2; mad.wide.u32 t64, t32, 4, at; ld.u32 $v, [t64 + 4 * $back];",
        PICK_HOST + "words[$b % 4] = $c\n$v = words[$b // 4 % 4]",
    ),
    "generic_atomic": Forms(
        PICK + "$v = is_local(p$n) ? p$n[1] : atomicMax(p$n + 1, $b);",
        PICK_PTX + "isspacep.local p, at; @p ld.u32 $v, [at + 4]; @!p atom.max.u32 $v, [at + 4], $b;",
        PICK_HOST + "$v = words[1]\nif words is not own:\n    words[1] = max($v, $b)",
    ),
    "local_bytes": Forms(
        "((unsigned char *)own)[$a % 16] = $b; $v = own[$a / 16 % 4];",
        "mov.u64 at, own; and.b32 t32, $a, 15; mad.wide.u32 t64, t32, 1, at; st.local.u8 [t64], $b;\n"
        "bfe.u32 t32, $a, 4, 2; mad.wide.u32 t64, t32, 4, at; ld.local.u32 $v, [t64];",
        "own[$a % 16 // 4] = own[$a % 16 // 4] & ~(255 << $a % 4 * 8) | $b % 256 << $a % 4 * 8\n$v = own[$a // 16 % 4]",
    ),
    "walk_down": Forms(
        "$v = 0; for (u32 *p = slices + 4 * t + $a % 4; p >= slices + 4 * t; p -= 1 + *p % 2) $v += *p;",
        ".reg .b32 low$n, at$n; mov.u32 low$n, slices; mad.lo.u32 low$n, t, 16, low$n; and.b32 t32, $a, 3; mad.lo.u32 at$n, t32, 4, low$n; mov.b32 $v, 0;\n"
        "top$n: ld.shared.u32 t32, [at$n]; add.u32 $v, $v, t32; and.b32 t32, t32, 1; mad.lo.s32 at$n, t32, -4, at$n; sub.u32 at$n, at$n, 4;\n"
        "setp.ge.u32 p, at$n, low$n; @p bra top$n;",
        "$v, at = 0, $a % 4\nwhile at >= 0:\n    $v, at = ($v + slices[t][at]) % 2**32, at - 1 - slices[t][at] % 2",
    ),
}

# `$a` is the value, and `$b` the mask. On the host a meeting gives the value of each lane that came.
MEETINGS = {
    "shuffle": Forms("$v = __shfl_xor_sync($b, $a, $step);", "shfl.sync.bfly.b32 $v, $a, $step, 31, $b;", "$v = (yield 'shuffle', $b, $a)[lane ^ $step]"),
    "shuffle_by_index": Forms(
        "$v = __shfl_sync($b, $a, lane ^ $step);",
        "xor.b32 t32, lane, $step; shfl.sync.idx.b32 $v, $a, t32, 31, $b;",
        "$v = (yield 'index', $b, $a)[lane ^ $step]",
    ),
    "ballot": Forms(
        "$v = __ballot_sync($b, $a & 1);",
        IS_ODD + "vote.sync.ballot.b32 $v, p, $b;",
        "$v = sum(x % 2 << other for other, x in (yield 'ballot', $b, $a).items())",
    ),
    "reduce": Forms("$v = __reduce_add_sync($b, $a);", "redux.sync.add.u32 $v, $a, $b;", "$v = sum((yield 'reduce', $b, $a).values()) % 2**32"),
    "match": Forms(
        "$v = __match_any_sync($b, $a % 4);",
        "and.b32 t32, $a, 3; match.any.sync.b32 $v, t32, $b;",
        "seen = yield 'match', $b, $a % 4\n$v = sum(1 << other for other in seen if seen[other] == seen[lane])",
    ),
    "exchange_in_warp": Forms(
        "mail[t] = $a; __syncwarp($b); $v = mail[t ^ $step]; __syncwarp($b);",
        ".reg .b32 at$n; mov.u32 at$n, mail; mad.lo.u32 t32, t, 4, at$n; st.shared.u32 [t32], $a; bar.warp.sync $b;\n"
        "xor.b32 t32, t, $step; mad.lo.u32 t32, t32, 4, at$n; ld.shared.u32 $v, [t32]; bar.warp.sync $b;",
        "$v = (yield 'sync', $b, $a)[lane ^ $step]\nyield 'sync', $b, 0",
    ),
    "exchange_in_block": Forms(
        "mail[128 + t] = $a; barrier(); $v = mail[128 + (t + $step * 11) % $threads]; barrier();",
        ".reg .b32 at$n; mov.u32 at$n, mail; mad.lo.u32 t32, t, 4, at$n; st.shared.u32 [t32 + 512], $a; barrier.sync 0;\n"
        "add.u32 t32, t, $step * 11; rem.u32 t32, t32, $threads; mad.lo.u32 t32, t32, 4, at$n; ld.shared.u32 $v, [t32 + 512]; barrier.sync 0;",
        "$v = (yield 'barrier', 0, $a)[(t + $step * 11) % $threads]\nyield 'barrier', 0, 0",
    ),
}


def lock(number, acquire, release, acquire_ptx, release_ptx):
    """Adds `$a` to a sum without an atomic. In C++ the lock is at `l`."""
    return Forms(
        f"{{ u32 *l = g + {SUMS + 2 * number}, x = 0; {acquire} __threadfence(); ((volatile u32 *)g)[{number}] += $a; __threadfence(); {release} }}",
        f".reg .b32 x$n; mov.b32 x$n, 0; add.u64 at, g, {4 * SUMS + 8 * number};\n{acquire_ptx} @p bra top$n; membar.gl;\n"
        f"ld.volatile.u32 t32, [g + {4 * number}]; add.u32 t32, t32, $a; st.volatile.u32 [g + {4 * number}], t32; membar.gl; {release_ptx}",
        f"sums[{number}] += $a",
    )


def test_and_set(number, cuda, ptx):
    return lock(number, f"while ({cuda}) {{}}", "atomicExch(l, 0);", f"top$n: {ptx}; setp.ne.u32 p, t32, 0;", "atom.exch.b32 t32, [at], 0;")


WAITS = {
    "lock_by_swap": test_and_set(0, "atomicCAS(l, 0, 1)", "atom.cas.b32 t32, [at], 0, 1"),
    "lock_by_maximum": test_and_set(1, "atomicMax(l, 1)", "atom.max.u32 t32, [at], 1"),
    "lock_by_sum": test_and_set(2, "atomicAdd(l, 1)", "atom.add.u32 t32, [at], 1"),
    "lock_by_ticket": lock(
        3, "x = atomicAdd(l, 1); while (((volatile u32 *)l)[1] != x) {}", "atomicAdd(l + 1, 1);",
        "atom.add.u32 x$n, [at], 1; top$n: ld.volatile.u32 t32, [at + 4]; setp.ne.u32 p, t32, x$n;", "red.add.u32 [at + 4], 1;",
    ),
    "lock_by_bit": lock(
        4, "for (u32 e; e = x & ~1u, x = atomicCAS(l, e, e | 1), x != e;) {}", "atomicExch(l, x + 2);",
        ".reg .b32 e$n; top$n: and.b32 e$n, x$n, -2; or.b32 t32, e$n, 1; atom.cas.b32 x$n, [at], e$n, t32; setp.ne.u32 p, x$n, e$n;",
        "add.u32 x$n, x$n, 2; atom.exch.b32 t32, [at], x$n;",
    ),
    "pool_of_locks": Forms(
        "{ u32 x = t; while (atomicCAS(g + 28 + x % 4, 0, 1)) x++; atomicAdd(g + 5, $a); atomicExch(g + 28 + x % 4, 0); }",
        ".reg .b32 x$n; mov.b32 x$n, t; top$n: and.b32 t32, x$n, 3; mad.wide.u32 at, t32, 4, g; add.u32 x$n, x$n, 1;\n"
        "atom.cas.b32 t32, [at + 112], 0, 1; setp.ne.u32 p, t32, 0; @p bra top$n; red.add.u32 [g + 20], $a; atom.exch.b32 t32, [at + 112], 0;",
        "sums[5] += $a",
    ),
    "lock_free_update": Forms(
        "for (u32 x = g[6], e; e = x, x = atomicCAS(g + 6, e, e + $a), x != e;) {}",
        ".reg .b32 x$n, e$n; ld.u32 x$n, [g + 24]; top$n: mov.b32 e$n, x$n; add.u32 t32, e$n, $a; atom.cas.b32 x$n, [g + 24], e$n, t32;\n"
        "setp.ne.u32 p, x$n, e$n; @p bra top$n;",
        "sums[6] += $a",
    ),
    "count_for_peers": Forms(
        "{ u32 x = __match_any_sync(__activemask(), $step); if (!(x & (1u << lane) - 1)) atomicAdd(g + 7 + $step, __popc(x)); }",
        ".reg .b32 x$n; activemask.b32 x$n; match.any.sync.b32 x$n, $step, x$n; mov.u32 t32, %lanemask_lt; and.b32 t32, t32, x$n;\n"
        "setp.eq.u32 p, t32, 0; popc.b32 x$n, x$n; @p red.add.u32 [g + 28 + 4 * $step], x$n;",
        "sums[7 + $step] += 1",
    ),
}  # fmt: skip

# Each thread waits for the value of one that comes `$step` later, if there is one. A kernel has this at most once.
# The load is volatile, since NVIDIA's cards let no other lane of the warp run during a wait on a plain one.
CHAIN = Forms(
    "$v = $a; if (t + $step < $threads) { while (!((volatile u32 *)g)[1024 + t + $step]) {} __threadfence(); $v += ((volatile u32 *)g)[1152 + t + $step]; }\n"
    "((volatile u32 *)g)[1152 + t] = $v; __threadfence(); ((volatile u32 *)g)[1024 + t] = 1;",
    "mov.b32 $v, $a; mad.wide.u32 at, t, 4, g; setp.ge.u32 p, t, $threads - $step; @p bra end$n;\n"
    "top$n: ld.volatile.u32 t32, [at + 4096 + 4 * $step]; setp.eq.u32 p, t32, 0; @p bra top$n;\n"
    "membar.gl; ld.volatile.u32 t32, [at + 4608 + 4 * $step]; add.u32 $v, $v, t32;\n"
    "end$n: st.volatile.u32 [at + 4608], $v; membar.gl; st.volatile.u32 [at + 4096], 1;",
    "$v = $a\nif t + $step < $threads:\n    $v = ($v + (yield 'wait', t + $step, 0)) % 2**32\npassed[t] = $v",
)

STATEMENTS = {**CONTROL, **CALLS, **MEMORY, **MEETINGS, **WAITS, "chain": CHAIN}
