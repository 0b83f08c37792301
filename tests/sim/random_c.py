"""Seeded random C functions, free of undefined behaviour, whose results are the same on every IEEE machine."""

import random

INTEGERS = {"u8": 8, "u16": 16, "u32": 32, "u64": 64}
FLOATS = ["f16", "f32", "f64"]
INPUT_WORDS = 8

# Signed operations go through `signed`, and arithmetic is done in 32 or 64 unsigned bits, so nothing overflows.
PRELUDE = """
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef _Float16 f16; typedef float f32; typedef double f64;

static u64 mix(u64 hash, u64 value) { return (hash ^ value) * 0x9e3779b97f4a7c15ul + (hash >> 29); }
static u64 bits(f64 x) { union { f64 f; u64 u; } both = {x}; return x != x ? 1 : both.u; }
static f32 from_bits32(u32 x) { union { u32 u; f32 f; } both = {x}; return both.f; }
static f64 from_bits64(u64 x) { union { u64 u; f64 f; } both = {x}; return both.f; }
"""
ENTRY = """
#ifdef __AMDGCN__
__attribute__((amdgpu_kernel, visibility("default"))) void run(const u64 *in, u64 *out) {
    u32 thread = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
    out[thread] = function(in, in + 8 * thread);
}
#else
void run(const u64 *in, u64 *out, u32 threads) {
    for (u32 thread = 0; thread < threads; thread++) out[thread] = function(in, in + 8 * thread);
}
#endif
"""


class Generator:
    """`same` is input that all threads share, which steers the compiler to scalar instructions; `own` is the thread's."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.types = [*INTEGERS, "u32", "u32", "f32", *self.random.sample(FLOATS, 2)]
        self.variables, self.arrays, self.counters, self.can_call = [], [], [], False

    def pick(self, *options):
        return self.random.choice(options)

    def leaf(self, kind):
        roll = self.random.random()
        same_kind = [name for name, its in self.variables if its == kind]
        if roll < 0.6 and same_kind:
            return self.pick(*same_kind)
        if roll < 0.7 and self.counters:
            return f"({kind}){self.pick(*self.counters)}"
        if roll < 0.85:
            return self.input(kind, "same")
        if kind in FLOATS:
            return f"({kind}){self.pick(0.0, 0.5, 1.0, -1.0, 2.0, -4.0, 3.25, 1e-3, 1000.0, self.random.uniform(-9, 9))}"
        return f"({kind}){self.pick(0, 1, 3, 7, 31, 64, 255, 0xFFFF, 2**31, 2**64 - 1, self.random.getrandbits(64))}ul"

    def input(self, kind, source):
        word = f"{source}[{self.random.randrange(INPUT_WORDS)}]"
        if kind not in FLOATS:
            return f"({kind})({word} >> {self.pick(0, 0, 8, 16, 32)})"
        any_bits = f"from_bits64({word})" if kind == "f64" else f"from_bits32((u32){word})"
        return f"({kind})" + self.pick(f"((f32)(i16){word} / 64)", f"((f32)(i8){word})", f"((f32)(i32){word} / 16777216)", any_bits)

    def condition(self, depth):
        kind = self.pick(*self.types)
        cast = self.pick("", f"(i{kind[1:]})") if kind in INTEGERS else ""
        test = f"({cast}{self.value(kind, depth)} {self.pick('<', '<=', '>', '>=', '==', '!=')} {cast}{self.value(kind, depth)})"
        if depth and self.random.random() < 0.25:
            return f"({self.pick('', '!')}{test} {self.pick('&&', '||')} {self.condition(depth - 1)})"
        return test

    def value(self, kind, depth):
        roll = self.random.random()
        if depth == 0 or roll < 0.1:
            return self.leaf(kind)
        if roll < 0.2:
            return f"({kind})({self.condition(depth - 1)} ? {self.value(kind, depth - 1)} : {self.value(kind, depth - 1)})"
        if roll < 0.35:
            return self.conversion(kind, depth - 1)
        if roll < 0.43 and any(its == kind for _, its, _ in self.arrays):
            return self.element(self.pick(*[array for array in self.arrays if array[1] == kind]), depth - 1)
        if roll < 0.46 and self.can_call and kind == "u32":
            return f"callee(same, {self.value('u32', depth - 1)}, {self.value('f32', depth - 1)}, {self.value('u64', depth - 1)})"
        return f"({kind})({(self.floating if kind in FLOATS else self.integer)(kind, depth - 1)})"

    def element(self, array, depth):
        name, _, length = array
        return f"{name}[{self.value('u32', depth)} % {length}]"

    def conversion(self, kind, depth):
        source = self.pick(*self.types)
        value = self.value(source, depth)
        if source in INTEGERS:
            value = self.pick("", f"(i{source[1:]})") + value
        if source in FLOATS and kind in INTEGERS:
            through, low, high = self.pick(("i32", -2e9, 2e9), ("u32", 0, 4e9), ("i64", -9e18, 9e18), ("u64", 0, 1.8e19))
            return f"({{ {source} t = {value}; ({kind})(t > {low} && t < {high} ? ({through})t : 7); }})"
        # A compiler may round to f16 in one step or two, unless the first is exact.
        return f"({kind}){f'(f32)(i16){value}' if kind == 'f16' and source in INTEGERS else value}" if (kind, source) != ("f16", "f64") else self.leaf(kind)

    def integer(self, kind, depth):
        width, signed, wide = INTEGERS[kind], f"i{kind[1:]}", "u64" if kind == "u64" else "u32"
        top = "l" if kind == "u64" else ""
        return (
            f"({{ {kind} x = {self.value(kind, depth)}, y = {self.value(kind, depth)}; "
            + self.pick(
                *[f"({wide})x {operator} y" for operator in "++--**&|^"],
                f"~x + ({wide})x * y",
                f"({wide})x << (y & {width - 1})",
                f"x >> (y & {width - 1})",
                f"({signed})x >> (y & {width - 1})",
                f"(x >> {self.random.randrange(width)} & {2 ** self.random.randrange(1, width) - 1}ul) + y",
                f"__builtin_rotateleft{width}(x, y)",
                f"y ? x {self.pick('/', '%')} y : x",
                f"y && ({signed})y != -1 ? ({kind})(({signed})x {self.pick('/', '%')} ({signed})y) : x",
                f"x {self.pick('/', '%')} {self.random.randrange(3, 200)} ^ y",
                f"x {self.pick('<', '>')} y ? x : y",
                f"({signed})x {self.pick('<', '>')} ({signed})y ? x : y",
                f"__builtin_popcount{top}(x) + y",
                f"x ? ({kind})__builtin_{self.pick('clz', 'ctz')}{top}(x) : y",
                f"__builtin_bitreverse{width}(x) ^ y",
                f"__builtin_bswap{max(width, 16)}(x) ^ y",
                f"({kind})((u64)(u32)x * (u32)y >> 32)",
                f"({kind})((i64)(i32)x * (i32)y >> 32)",
                f"({kind})(x + ({wide})y) < x ? ({kind})-1 : ({kind})(x + ({wide})y)",
            )
            + "; })"
        )

    def floating(self, kind, depth):
        x, y = self.value(kind, depth), self.value(kind, depth)
        arithmetic = [f"{x} {operator} {y}" for operator in "++--**/"] + [f"-{x}" if x[0] != "-" else x]
        if kind == "f16":
            return self.pick(*arithmetic)
        end = "f" if kind == "f32" else ""
        return self.pick(
            *arithmetic,
            f"__builtin_{self.pick('sqrt', 'fabs', 'floor', 'ceil', 'trunc', 'rint', 'round')}{end}({x})",
            f"__builtin_sqrt{end}(__builtin_fabs{end}({x}))",
            f"__builtin_fma{end}({x}, {y}, {self.value(kind, depth)})",
            f"__builtin_ldexp{end}({x}, (i8){self.value('u8', depth)})",
            f"({{ {kind} x = {x}, y = {y}; x {self.pick('<', '>')} y ? x : y; }})",
        )

    def statement(self, depth):
        roll = self.random.random()
        if depth and roll < 0.17:
            otherwise = f" else {self.block(depth - 1)}" if self.random.random() < 0.5 else ""
            return f"if {self.condition(1)} {self.block(depth - 1)}{otherwise}"
        if depth and roll < 0.32:
            counter, count = f"i{len(self.counters)}x", f"({self.value('u32', 1)} % 6)"
            self.counters.append(counter)
            body = self.block(depth - 1)
            self.counters.pop()
            return f"for (u32 {counter} = {count} + 1; {counter}--;) {body}"
        if depth and roll < 0.37:
            arms = "".join(f"case {label}: {self.block(0)} {self.pick('break;', '')}\n" for label in self.random.sample(range(8), 3))
            return f"switch ({self.value('u8', 1)} & 7) {{ {arms} default: {self.block(0)} }}"
        if self.counters and roll < 0.45:
            return f"if {self.condition(1)} {self.pick('break', 'continue')};"
        if roll < 0.6:
            array = self.pick(*self.arrays)
            return f"{self.element(array, 1)} = {self.value(array[1], 2)};"
        name, kind = self.pick(*self.variables)
        # Hashing at once keeps a value from being lost to a later NaN or zero.
        return f"{name} = {self.value(kind, 3)}; hash = {self.hashed(name, kind)};"

    def block(self, depth):
        return "{\n" + "\n".join(self.statement(depth) for _ in range(self.random.randint(1, 3))) + "\n}"

    def hashed(self, name, kind):
        return f"mix(hash, {f'bits({name})' if kind in FLOATS else name})"

    def function(self):
        self.variables = [("a", "u32"), ("b", "f32"), ("c", "u64")]
        callee = f"__attribute__((noinline)) static u32 callee(const u64 *same, u32 a, f32 b, u64 c) {{ return {self.value('u32', 3)}; }}"
        self.variables, self.can_call = [(f"v{index}", kind) for index, kind in enumerate(self.types)], True
        lines = [f"{kind} {name} = {self.input(kind, self.pick('own', 'own', 'same'))};" for name, kind in self.variables]
        for index in range(2):
            kind, length = self.pick(*self.types), self.pick(3, 4, 9, 40)
            lines.append(f"{kind} a{index}[{length}]; for (u32 i = 0; i < {length}; i++) a{index}[i] = ({kind})(u8)(own[i % 8] >> i);")
            self.arrays.append((f"a{index}", kind, length))
        lines += [self.statement(2) for _ in range(5)]
        lines += [f"hash = {self.hashed(name, kind)};" for name, kind in self.variables]
        lines += [f"for (u32 i = 0; i < {length}; i++) hash = {self.hashed(name + '[i]', kind)};" for name, kind, length in self.arrays]
        body = "\n".join(lines)
        return f"{callee}\nstatic u64 function(const u64 *same, const u64 *own) {{\nu64 hash = 0;\n{body}\nreturn hash;\n}}\n"


def source(seed):
    return PRELUDE + Generator(seed).function() + ENTRY


def inputs(seed, threads):
    """Random words, with a share of the small and the extreme."""
    rng = random.Random(seed)
    edges = [0, 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1, 0x7F800000, 0x00400000, 0x7FF0000000000000]
    words = [rng.choice([rng.getrandbits(64)] * 6 + [rng.getrandbits(6), rng.choice(edges)]) for _ in range(INPUT_WORDS * threads)]
    return b"".join(word.to_bytes(8, "little") for word in words)
