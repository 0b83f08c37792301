"""Prints a program in each of the three languages."""

import itertools
import re
import textwrap
from string import Template

from .expressions import EDGES, OPERATIONS
from .statements import STATEMENTS
from .tree import FLOAT

# How deep calls may go.
DEPTH = 2

CUDA_HEADER = f"""typedef unsigned u32;
typedef unsigned long long u64;
typedef long long s64;
__constant__ u32 edges[8] = {{{", ".join(map(hex, EDGES))}}};
__shared__ u32 slices[512], mail[256];
template <class T> __device__ T not_zero(T x) {{ return x ? x : 1; }}
template <class T> __device__ T harmless(T x) {{ return x + 1 > 1 ? x : 5; }}
template <class T> __device__ T hidden(T x) {{ asm("" : "+l"(x)); return x; }}
inline __device__ u32 high_product(u32 a, u32 b) {{ return __umulhi(a, b); }}
inline __device__ u64 high_product(u64 a, u64 b) {{ return __umul64hi(a, b); }}
inline __device__ int high_product(int a, int b) {{ return __mulhi(a, b); }}
inline __device__ s64 high_product(s64 a, s64 b) {{ return __mul64hi(a, b); }}
inline __device__ u32 bits(float x) {{ return x != x ? 0x7fffffff : __float_as_uint(x); }}
inline __device__ float from_half(unsigned short x) {{ float y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; }}
inline __device__ u32 to_half(float x) {{ unsigned short y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return x != x ? 0x7fff : y; }}
inline __device__ void barrier() {{ asm volatile("barrier.sync 0;" ::: "memory"); }}
// With __isLocal, NVCC may put 0 in the place of a shared address on the other arm.
inline __device__ bool is_local(void *p) {{ u32 is; asm("{{ .reg .pred p; isspacep.local p, %1; selp.u32 %0, 1, 0, p; }}" : "=r"(is) : "l"(p)); return is; }}
inline __device__ __noinline__ u32 right_of(const u32 *row, s64 i) {{ return row[i + 1]; }}
#define THREAD u32 tx = threadIdx.x, ty = threadIdx.y, t = (threadIdx.z * blockDim.y + ty) * blockDim.x + tx, lane = t % 32
"""

CUDA_FUNCTION = Template("""__device__ $inline u64 $name(u32 *g, u32 x, u64 y, u32 depth) {
THREAD;
u32 v0 = x + 7 * t, v1 = t * 0x9e3779b9, v2 = x - t, v3 = t, round = 0, own[4] = {v0, v1, v2, v3};
u64 w0 = y - t, w1 = y * (t + 1), h = y;
$body
return h;
}
""")

CUDA_KERNEL = Template("""extern "C" __global__ void $name(u64 *out, u32 *g, u32 x, u64 y) {
THREAD;
for (int i = 0; i < 4; i++) slices[4 * t + i] = t;
out[t] = ${name}_0(g, x, y, $depth);
}
""")

PTX_HEADER = f""".version 8.0
.target sm_80
.address_size 64
.const .align 4 .b32 edges[8] = {{{", ".join(map(hex, EDGES))}}};
.shared .align 16 .b32 slices[512];
.shared .align 4 .b32 mail[256];
"""

PTX_BODY = Template("""{
.local .align 16 .b32 own[4];
.reg .b16 short_x, short_y; .reg .b32 tx, ty, t, lane, x, depth, round, v<4>, t32, r32_<$count>; .reg .b64 g, y, h, w<2>, at, t64, r64_<$count>;
.reg .f32 rf_<$count>; .reg .pred p;
mov.u32 tx, %tid.x; mov.u32 ty, %tid.y; mov.u32 t, %tid.z; mov.u32 t32, %ntid.y; mad.lo.u32 t, t, t32, ty; mov.u32 t32, %ntid.x;
mad.lo.u32 t, t, t32, tx; mov.u32 lane, %laneid; ld.param.b64 g, [given_g]; ld.param.b32 x, [given_x]; ld.param.b64 y, [given_y];
$start
mad.lo.u32 v0, t, 7, x; mul.lo.u32 v1, t, 0x9e3779b9; sub.u32 v2, x, t; mov.b32 v3, t; mov.b32 round, 0; st.local.v4.b32 [own], {v0, v1, v2, v3};
cvt.u64.u32 t64, t; sub.u64 w0, y, t64; mad.lo.u64 w1, y, t64, y; mov.b64 h, y;
$body
done: $end
ret;
}
""")
PTX_PARAMETERS = ".param .b64 given_g, .param .b32 given_x, .param .b64 given_y"

HOST_FUNCTION = Template("""def $name(t, x, y, depth):
    tx, ty, lane = t % $width, t // $width % $height, t % 32
    v0, v1, v2, v3, round = (x + 7 * t) % 2**32, t * 0x9E3779B9 % 2**32, (x - t) % 2**32, t, 0
    own, w0, w1, h = [v0, v1, v2, v3], (y - t) % 2**64, y * (t + 1) % 2**64, y
    yield from ()
$body
    return h
""")


def fill(template, names):
    """A name that has a line to itself stands for many, which get its indentation."""
    for body in ("first", "second"):
        template = re.sub(rf"^( *)\${body}$", lambda found, body=body: textwrap.indent(names[body], found[1]), template, flags=re.M)
    # A detail may have names of its own.
    return Template(Template(template).substitute(names)).substitute(names)


class Writer:
    """Operands are evaluated into variables of their own, since a statement may use them twice."""

    def __init__(self, program):
        self.program, self.numbers = program, itertools.count()

    def body(self, statements, loop=None):
        return "\n".join(self.statement(one, loop) for one in statements) or self.nothing

    def statement(self, statement, loop):
        number = next(self.numbers)
        lines, names = [], {**statement.details, "n": number, "loop": loop}
        for name, operand in zip("abc", statement.operands):
            names[name] = self.operand(operand, lines)
        for name, body in zip(("first", "second"), statement.bodies):
            names[name] = self.body(body, number if statement.kind == "loop" else loop)
        lines.append(fill(getattr(STATEMENTS[statement.kind], self.language), names))
        if "v" in names:
            lines.append(self.mix.format(names["v"]))
        return self.enclose("\n".join(lines))

    def operation(self, expression, operands, result=None):
        width = expression.width
        types = {"U": f"u{width}", "S": "int" if width == 32 else "s64", "z": ".ftz" * self.program.flushes}
        form = getattr(OPERATIONS[expression.operation].forms, self.language)
        return Template(form).substitute(dict(zip("abc", operands)), d=result, k=expression.detail, w=width, **types)

    def enclose(self, text):
        return text

    def names(self):
        return [f"{self.program.name}_{index}" for index in range(len(self.program.bodies))]


class Cuda(Writer):
    language, nothing, mix = "cuda", "", "h = h * 33 + {};"

    def enclose(self, text):
        return f"{{ {text} }}"

    def operand(self, expression, lines):
        name = f"e{next(self.numbers)}"
        lines.append(f"auto {name} = {self.expression(expression)};")
        return name

    def expression(self, expression):
        if expression.operation == "constant":
            return {32: "{}u", 64: "{}ull", FLOAT: "__uint_as_float({})"}[expression.width].format(expression.detail)
        if expression.operation == "variable":
            return expression.detail
        return f"({self.operation(expression, map(self.expression, expression.operands))})"

    def text(self):
        declarations = [f"__device__ __noinline__ u64 {name}(u32 *, u32, u64, u32);\n" for name in self.names()[1:]]
        functions = [
            CUDA_FUNCTION.substitute(name=name, inline="__noinline__" if index else "__forceinline__", body=self.body(body))
            for index, (name, body) in enumerate(zip(self.names(), self.program.bodies))
        ]
        return "".join([*declarations, *functions, CUDA_KERNEL.substitute(name=self.program.name, depth=DEPTH)])


class Ptx(Writer):
    language, nothing, mix = "ptx", "", "cvt.u64.u32 t64, {}; mad.lo.u64 h, h, 33, t64;"

    def operand(self, expression, lines):
        result = f"r{expression.width}_{next(self.numbers)}"
        if expression.operation in ("constant", "variable"):
            value = f"0f{expression.detail:08X}" if expression.width == FLOAT else expression.detail
            lines.append(f"mov.{'f32' if expression.width == FLOAT else f'b{expression.width}'} {result}, {value};")
        else:
            lines.append(self.operation(expression, [self.operand(one, lines) for one in expression.operands], result))
        return result

    def function(self, head, statements, start, end):
        body = self.body(statements)
        return head + "\n" + PTX_BODY.substitute(body=body, count=next(self.numbers) + 1, start=start, end=end)

    def text(self):
        heads = [f".func (.param .b64 hash) {name}({PTX_PARAMETERS}, .param .b32 given_depth)" for name in self.names()[1:]]
        functions = [
            self.function(head, body, "ld.param.b32 depth, [given_depth];", "st.param.b64 [hash], h;") for head, body in zip(heads, self.program.bodies[1:])
        ]
        kernel = self.function(
            f".visible .entry {self.program.name}(.param .b64 out, {PTX_PARAMETERS})",
            self.program.bodies[0],
            f"mov.b32 depth, {DEPTH}; mov.u32 t32, slices; mad.lo.u32 t32, t, 16, t32; st.shared.v4.b32 [t32], {{t, t, t, t}};",
            "ld.param.b64 at, [out]; mad.wide.u32 at, t, 8, at; st.global.b64 [at], h;",
        )
        return "".join([*(head + ";\n" for head in heads), *functions, kernel])


class Host(Writer):
    language, nothing, mix = "host", "pass", "h = (h * 33 + {}) % 2**64"

    def operand(self, expression, lines):
        if expression.operation == "variable":
            value = expression.detail
        elif expression.operation == "constant":
            value = f"from_bits({expression.detail})" if expression.width == FLOAT else expression.detail
        else:
            value = self.operation(expression, [self.operand(one, lines) for one in expression.operands])
            value = value if expression.width == FLOAT else f"({value}) % 2**{expression.width}"
        name = f"e{next(self.numbers)}"
        lines.append(f"{name} = {value}")
        return name

    def text(self):
        width, height, _ = self.program.block
        bodies = (textwrap.indent(self.body(body), "    ") for body in self.program.bodies)
        return "".join(HOST_FUNCTION.substitute(name=name, body=body, width=width, height=height) for name, body in zip(self.names(), bodies))
