"""Each operation, in the three languages. All are defined for all operands.

`$a`, `$b` and `$c` are the operands, `$d` is PTX's result, and `$k` the operation's own number. `$w` is the width, and
`$U` and `$S` are C++'s types of that width. Integers are unsigned between operations.
"""

from typing import NamedTuple

from .tree import FLOAT, Forms

# An operand or a result that has the width of the expression, which is 32 or 64.
SAME = "same"


class Operation(NamedTuple):
    result: object
    operands: tuple
    forms: Forms
    # What `$k` may be. It is taken modulo the width if the name starts with "shift".
    numbers: tuple = (0,)


def unary(cuda, ptx, host, numbers=(0,)):
    return Operation(SAME, (SAME,), Forms(cuda, ptx, host), numbers)


def binary(cuda, ptx, host):
    return Operation(SAME, (SAME, SAME), Forms(cuda, ptx, host))


def fixed(result, operands, cuda, ptx, host, numbers=(0,)):
    return Operation(result, operands, Forms(cuda, ptx, host), numbers)


def extension(bits, is_signed):
    cuda = {8: "char", 16: "short"}[bits]
    sign, letter = ("signed", "s") if is_signed else ("unsigned", "u")
    return unary(f"($U)({sign} {cuda})$a", f"cvt.{letter}$w.{letter}{bits} $d, $a;", f"signed($a, {bits})" if is_signed else f"$a % 2**{bits}")


# What LLVM knows of a value's range decides how it divides and multiplies.
NARROWING = {
    **{f"{'sign' if is_signed else 'zero'}_extend_{bits}": extension(bits, is_signed) for bits in (8, 16) for is_signed in (False, True)},
    "mask": unary("$a & ($U)$k", "and.b$w $d, $a, $k;", "$a & $k", (0xFFFFFF, 0xFFFFFF, 0x7FFFFF, 0x1FFFFFF, 0xFFFF, 0xFF00, 0xFF, 0x7FFFFFFF, 31, 0xFFFFFFFF)),
    "shift_right": unary("$a >> $k", "shr.u$w $d, $a, $k;", "$a >> $k", (1, 7, 8, 9, 16, 24, 31, 32, 40, 41, 48, 56)),
    "shift_sign": unary("($U)(($S)$a >> $k)", "shr.s$w $d, $a, $k;", "signed($a, $w) >> $k", (1, 8, 9, 16, 24, 31, 32, 40, 41, 63)),
    "shift_left": unary("$a << $k", "shl.b$w $d, $a, $k;", "$a << $k", (1, 2, 8, 16, 24, 32)),
    "sign_extend_32": fixed(64, (32,), "(u64)(int)$a", "cvt.s64.s32 $d, $a;", "signed($a, 32)"),
    "zero_extend_32": fixed(64, (32,), "(u64)$a", "cvt.u64.u32 $d, $a;", "$a"),
    "low_word": fixed(32, (64,), "(u32)$a", "cvt.u32.u64 $d, $a;", "$a"),
    "high_word": fixed(32, (64,), "(u32)($a >> 32)", "mov.b64 {t32, $d}, $a;", "$a >> 32"),
}

DIVISORS = (3, 7, 10, 193, 1000, 65537, 0x7FFFFF, 0xFFFFFFF)
NOT_ZERO = "setp.eq.b$w p, $b, 0; selp.b$w t$w, 1, $b, p;"
NOR_MINUS_ONE = "add.s$w t$w, $b, 1; setp.le.u$w p, t$w, 1; selp.b$w t$w, 5, $b, p;"

INTEGER = {
    **{name: binary(f"$a {sign} $b", f"{opcode}$w $d, $a, $b;", f"$a {sign} $b") for name, sign, opcode in [
        ("add", "+", "add.u"), ("subtract", "-", "sub.u"), ("multiply", "*", "mul.lo.u"), ("and", "&", "and.b"), ("or", "|", "or.b"), ("xor", "^", "xor.b"),
    ]},
    "multiply_add": fixed(SAME, (SAME,) * 3, "$a * $b + $c", "mad.lo.u$w $d, $a, $b, $c;", "$a * $b + $c"),
    "divide": binary("$a / not_zero($b)", NOT_ZERO + "div.u$w $d, $a, t$w;", "$a // ($b or 1)"),
    "remainder": binary("$a % not_zero($b)", NOT_ZERO + "rem.u$w $d, $a, t$w;", "$a % ($b or 1)"),
    "divide_signed": binary("($U)(($S)$a / ($S)harmless($b))", NOR_MINUS_ONE + "div.s$w $d, $a, t$w;", "divide($a, harmless($b, $w), $w)[0]"),
    "remainder_signed": binary("($U)(($S)$a % ($S)harmless($b))", NOR_MINUS_ONE + "rem.s$w $d, $a, t$w;", "divide($a, harmless($b, $w), $w)[1]"),
    "divide_by": unary("$a / $k", "div.u$w $d, $a, $k;", "$a // $k", DIVISORS),
    "remainder_by": unary("$a % $k", "rem.u$w $d, $a, $k;", "$a % $k", DIVISORS),
    "divide_signed_by": unary("($U)(($S)$a / $k)", "div.s$w $d, $a, $k;", "divide($a, $k, $w)[0]", DIVISORS),
    "high_product": binary("high_product($a, $b)", "mul.hi.u$w $d, $a, $b;", "$a * $b >> $w"),
    "high_product_signed": binary("($U)high_product(($S)$a, ($S)$b)", "mul.hi.s$w $d, $a, $b;", "signed($a, $w) * signed($b, $w) >> $w"),
    "wide_product": fixed(64, (32, 32, 64), "(u64)$a * $b + $c", "mad.wide.u32 $d, $a, $b, $c;", "$a * $b + $c"),
    "wide_product_signed": fixed(64, (32, 32), "(u64)((s64)(int)$a * (int)$b)", "mul.wide.s32 $d, $a, $b;", "signed($a, 32) * signed($b, 32)"),
    "product_24": fixed(32, (32, 32), "__umul24($a, $b)", "mul24.lo.u32 $d, $a, $b;", "($a % 2**24) * ($b % 2**24)"),
    "minimum": binary("min($a, $b)", "min.u$w $d, $a, $b;", "min($a, $b)"),
    "maximum_signed": binary("($U)max(($S)$a, ($S)$b)", "max.s$w $d, $a, $b;", "max(signed($a, $w), signed($b, $w))"),
    "is_below": binary("($U)($a < $b)", "setp.lt.u$w p, $a, $b; selp.b$w $d, 1, 0, p;", "int($a < $b)"),
    "is_less_as_mask": binary("-($U)(($S)$a < ($S)$b)", "setp.lt.s$w p, $a, $b; selp.b$w $d, -1, 0, p;", "-(signed($a, $w) < signed($b, $w))"),
    "select": fixed(SAME, (32, SAME, SAME), "$a & 1 ? $b : $c", "and.b32 t32, $a, 1; setp.ne.u32 p, t32, 0; selp.b$w $d, $b, $c, p;", "$b if $a & 1 else $c"),
    "left": fixed(SAME, (SAME, 32), "$a << $b % $w", "and.b32 t32, $b, $w - 1; shl.b$w $d, $a, t32;", "$a << $b % $w"),
    "right_signed": fixed(SAME, (SAME, 32), "($U)(($S)$a >> $b % $w)", "and.b32 t32, $b, $w - 1; shr.s$w $d, $a, t32;", "signed($a, $w) >> $b % $w"),
    "not": unary("~$a", "not.b$w $d, $a;", "~$a"),
    "ones": fixed(32, (64,), "(u32)__popcll($a)", "popc.b64 $d, $a;", "bin($a).count('1')"),
    "leading_zeros": fixed(32, (32,), "(u32)__clz($a)", "clz.b32 $d, $a;", "32 - ($a).bit_length()"),
    "funnel": fixed(32, (32,) * 3, "__funnelshift_r($a, $b, $c)", "shf.r.wrap.b32 $d, $a, $b, $c;", "($b << 32 | $a) >> $c % 32"),
    "permute": fixed(32, (32, 32), "__byte_perm($a, $b, $k)", "prmt.b32 $d, $a, $b, $k;", "permute($b << 32 | $a, $k)", (0x0123, 0x5140, 0x7362, 0x4401)),
    "difference": fixed(32, (32,) * 3, "__usad($a, $b, $c)", "sad.u32 $d, $a, $b, $c;", "abs($a - $b) + $c"),
    "dot_product": fixed(32, (32,) * 3, "__dp4a($a, $b, $c)", "dp4a.u32.u32 $d, $a, $b, $c;", "dot_product($a, $b) + $c"),
    "carries": fixed(
        32, (32,) * 3, "(u32)(((u64)($a + $b) + ($c < $b)) >> 32)",
        "add.u32 t32, $a, $b; not.b32 $d, $c; add.cc.u32 $d, $d, $b; addc.cc.u32 $d, t32, 0; addc.u32 $d, 0, 0;", "(($a + $b) % 2**32 + ($c < $b)) >> 32",
    ),
    "divide_16": fixed(
        32, (32, 32), "(u32)((unsigned short)$a / (unsigned short)($b | 1))",
        "cvt.u16.u32 short_x, $a; cvt.u16.u32 short_y, $b; or.b16 short_y, short_y, 1; div.u16 short_x, short_x, short_y; cvt.u32.u16 $d, short_x;",
        "$a % 2**16 // ($b % 2**16 | 1)",
    ),
}  # fmt: skip

MODES = {"rn": "rn", "rz": "rz", "rm": "rd", "rp": "ru"}
TWO, THREE = (FLOAT,) * 2, (FLOAT,) * 3

# The operations that give a float, from floats. `$z` is `.ftz` or nothing, and `flushes` says the same to the host.
REAL = {
    **{
        f"sum_{mode}": fixed(FLOAT, TWO, f"__fadd_{name}($a, $b)", f"add.{mode}$z.f32 $d, $a, $b;", f"fma($a, 1.0, $b, '{mode}', flushes)")
        for mode, name in MODES.items()
    },
    **{
        f"fused_{mode}": fixed(FLOAT, THREE, f"__fmaf_{MODES[mode]}($a, $b, $c)", f"fma.{mode}$z.f32 $d, $a, $b, $c;", f"fma($a, $b, $c, '{mode}', flushes)")
        for mode in ("rn", "rm")
    },
    **{f"product_{copy}": fixed(FLOAT, TWO, "__fmul_rn($a, $b)", "mul.rn$z.f32 $d, $a, $b;", "multiply($a, $b, 'rn', flushes)") for copy in range(3)},
    **{f"less_{copy}": fixed(FLOAT, TWO, "__fsub_rn($a, $b)", "sub.rn$z.f32 $d, $a, $b;", "fma($b, -1.0, $a, 'rn', flushes)") for copy in range(2)},
    "quotient": fixed(FLOAT, TWO, "__fdiv_rn($a, $b)", "div.rn$z.f32 $d, $a, $b;", "divide_floats($a, $b, flushes)"),
    "negate": fixed(FLOAT, (FLOAT,), "-$a", "neg$z.f32 $d, $a;", "-$a"),
    "either": fixed(FLOAT, (32, *TWO), "$a & 1 ? $b : $c", "and.b32 t32, $a, 1; setp.ne.u32 p, t32, 0; selp.f32 $d, $b, $c, p;", "$b if $a & 1 else $c"),
}  # fmt: skip

# The zeros, 1, the float below 1, the smallest normal, its successor and its double negated, and a large number.
EDGES = (0, 0x80000000, 0x3F800000, 0x3F7FFFFF, 0x00800000, 0x00800001, 0x81000000, 0x7F000000)

TO_FLOAT = {
    "edge": fixed(
        FLOAT, (32,), "__uint_as_float(edges[$a % 8])", "and.b32 t32, $a, 7; mov.u64 t64, edges; mad.wide.u32 t64, t32, 4, t64; ld.const.f32 $d, [t64];",
        "from_bits(EDGES[$a % 8])",
    ),
    "from_short": fixed(FLOAT, (32,), "(float)(short)$a", "cvt.rn.f32.s16 $d, $a;", "float(signed($a, 16))"),
    "from_half": fixed(FLOAT, (32,), "from_half($a)", "cvt.u16.u32 short_x, $a; cvt.f32.f16 $d, short_x;", "from_half($a)"),
}  # fmt: skip

# The bits of a NaN are left open, so each gets fixed ones.
FROM_FLOAT = {
    "bits": fixed(32, (FLOAT,), "bits($a)", "setp.nan.f32 p, $a, $a; mov.b32 t32, $a; selp.b32 $d, 0x7fffffff, t32, p;", "to_bits($a)"),
    "to_half": fixed(
        32,
        (FLOAT,),
        "to_half($a)",
        "cvt.rn.f16.f32 short_x, $a; setp.nan.f16 p, short_x, short_x; cvt.u32.u16 t32, short_x; selp.b32 $d, 0x7fff, t32, p;",
        "to_half($a)",
    ),
}

OPERATIONS = {**NARROWING, **INTEGER, **REAL, **TO_FLOAT, **FROM_FLOAT}
