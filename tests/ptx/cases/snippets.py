"""Lists of types, and pieces of PTX, that several families use."""

from check import size_of

from .suite import function

INTS = "u16 u32 u64 s16 s32 s64"
BITS = "b16 b32 b64"
ROUND = "rn rz rm rp"
HALVES = "f16 f16x2 bf16 bf16x2"
FLOAT_TESTS = "eq ne lt le gt ge equ neu ltu leu gtu geu num nan"
ROW = "@b64:bits @b64:bits @b64:bits @b64:bits"  # 32 random bytes for each thread
WORD = "b32:bits"
# 256 words of shared memory: %r20 is their address and %r21 that of the thread's own word.
AREA = ".shared .align 16 .b32 area[256]; mov.u32 %r20, area; mad.lo.u32 %r21, %t, 4, %r20; "


def width(kind):
    return 8 * size_of(kind)


def times(kind, count):
    return " ".join([kind] * count)


def registers(prefix, count, first=0):
    return "{{{}}}".format(", ".join("%%%s%d" % (prefix, first + i) for i in range(count)))


def constants(s, opcode, out, ins, position, values, **options):
    """The instruction once for each value, with that value as an immediate operand."""
    names = ["%%a%d" % i for i in range(len(ins.split()))]
    body = "".join("%s %%d%d, %s; " % (opcode, i, ", ".join([*names[:position], str(v), *names[position:]])) for i, v in enumerate(values))
    s.add("%s/imm%d" % (opcode, position), times(out, len(values)), ins, body, rows=64, **options)


def peek(target, mask):
    """Read the word of thread (t xor mask)."""
    return f"xor.b32 %r22, %t, {mask}; mad.lo.u32 %r22, %r22, 4, %r20; ld.shared.b32 {target}, [%r22]; "


def call(target, result, arguments, suffix=""):
    """A call with 32-bit .param operands, laid out as compilers do."""
    text = "{\n" + "".join(f".param .b32 param{i}; st.param.b32 [param{i}+0], {a}; " for i, a in enumerate(arguments))
    names = ", ".join(f"param{i}" for i in range(len(arguments)))
    return text + f".param .b32 retval0; call (retval0), {target}, ({names}){suffix}; ld.param.b32 {result}, [retval0+0]; }}\n"


def word_function(name, body, count=1, prefix=""):
    """A function of `count` words, found in %r1.., that returns %r0."""
    parameters = ", ".join(f".param .b32 x{i}" for i in range(count))
    loads = "".join(f"ld.param.b32 %r{i + 1}, [x{i}]; " for i in range(count))
    return function(f"{prefix}.func (.param .b32 result) {name}({parameters})", f"{loads}{body} st.param.b32 [result+0], %r0; ret;")
