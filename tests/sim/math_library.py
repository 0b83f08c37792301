"""AMD's math library, ocml, must keep the error bounds of its user guide. It leans on the exact habits of the
transcendental, division and range-reduction instructions. The reference is the host's `long double`."""

import ctypes as C
import functools
import math
import random
import struct
import tempfile
from pathlib import Path

from kit import hip
from kit.cases import case
from kit.programs import build

COUNT = 8192
ROUNDED = 0.5
# Name: the bounds in ULP for f32 and f64, and the range in which the function is interesting.
FUNCTIONS = {
    "acos": (4, 4, 1),
    "acosh": (4, 4, 9),
    "asin": (4, 4, 1),
    "asinh": (4, 4, 9),
    "atan": (5, 5, 9),
    "atanh": (5, 5, 1),
    "atan2": (6, 6, 9),
    "cbrt": (2, 2, 9),
    "ceil": (0, 0, 99),
    "cos": (4, 4, 99),
    "cosh": (4, 4, 90),
    "erf": (16, 16, 4),
    "erfc": (16, 16, 11),
    "exp": (3, 3, 104),
    "exp10": (3, 3, 45),
    "exp2": (3, 3, 150),
    "expm1": (3, 3, 9),
    "fdim": (ROUNDED, ROUNDED, 9),
    "floor": (0, 0, 99),
    "fmod": (0, 0, 99),
    "hypot": (4, 4, 9),
    "lgamma": (6, 4, 30),
    "log": (3, 3, 4),
    "log10": (3, 3, 4),
    "log1p": (2, 2, 2),
    "log2": (3, 3, 4),
    "logb": (0, 0, 9),
    "pow": (16, 16, 30),
    "rcbrt": (2, 2, 9),
    "remainder": (0, 0, 99),
    "rhypot": (2, 2, 9),
    "rint": (0, 0, 99),
    "round": (0, 0, 99),
    "rsqrt": (2, 2, 9),
    "sin": (4, 4, 99),
    "sinh": (4, 4, 90),
    "sqrt": (3, 3, 9),
    "tan": (5, 5, 99),
    "tanh": (5, 5, 9),
    "tgamma": (16, 16, 34),
    "trunc": (0, 0, 99),
}
BINARY = {"atan2", "fdim", "fmod", "hypot", "pow", "remainder", "rhypot"}
# Arguments below these lose their sign. The guide bounds lgamma above 0 only.
LOWEST = {"lgamma": 0}
TYPES = {"f32": ("float", "f", 24, -126, 128), "f64": ("double", "d", 53, -1022, 1024)}

REFERENCE = """
#define _GNU_SOURCE
#include <math.h>
#define rcbrtl(x) (1 / cbrtl(x))
#define rsqrtl(x) (1 / sqrtl(x))
#define rhypotl(x, y) (1 / hypotl(x, y))

static double ulps(long double got, long double want, int digits, int least, int most) {
    if (isnan(got) || isnan(want)) return isnan(got) && isnan(want) ? 0 : INFINITY;
    long double overflow = ldexpl(1, most);
    got = fmaxl(fminl(got, overflow), -overflow), want = fmaxl(fminl(want, overflow), -overflow);
    int exponent = want == 0 || ilogbl(want) < least ? least : ilogbl(want);
    return ldexpl(fabsl(got - want), digits - 1 - exponent);
}
"""


@functools.cache
def libraries():
    device, host = "", REFERENCE
    for name in FUNCTIONS:
        for suffix, (kind, _, digits, least, most) in TYPES.items():
            arguments = "in[2 * i], in[2 * i + 1]" if name in BINARY else "in[2 * i]"
            device += f"""extern "C" __attribute__((device)) {kind} __ocml_{name}_{suffix}({kind}{f", {kind}" * (name in BINARY)});
                extern "C" __attribute__((global)) void {name}_{suffix}(const {kind} *in, {kind} *out) {{
                    unsigned i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
                    out[i] = __ocml_{name}_{suffix}({arguments}); }}\n"""
            host += f"""void {name}_{suffix}(const {kind} *in, const {kind} *out, double *error, int count) {{
                for (int i = 0; i < count; i++) error[i] = ulps(out[i], {name}l({arguments}), {digits}, {least}, {most}); }}\n"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "device.hip").write_text(device)
        Path(folder, "host.c").write_text(host)
        return hip.Module(hip.compile_hip(Path(folder, "device.hip"), "-O3")), C.CDLL(str(build("cc", "-shared", "-fPIC", Path(folder, "host.c"), "-lm")))


def samples(name, code, span):
    """The special values, then ordinary ones, small ones and any bits at all."""
    rng, size = random.Random(name), struct.calcsize(code)
    special = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, math.inf, -math.inf, math.nan, 1e-40 if code == "f" else 1e-310]
    values = [value for x in special for y in special for value in (x, y)]
    while len(values) < 2 * COUNT:
        values += [rng.uniform(-span, span) for _ in range(4)] + [rng.uniform(-1, 1) * 2.0 ** rng.randint(-40, 0) for _ in range(2)]
        values += struct.unpack(f"2{code}", rng.randbytes(2 * size))
    return [abs(value) if value <= LOWEST.get(name, math.nan) else value for value in values[: 2 * COUNT]]


@case(each={f"{name}_{suffix}": (name, suffix) for name in FUNCTIONS for suffix in TYPES})
def keeps_its_bound(folder, function):
    (name, suffix), (device, host) = function, libraries()
    code, bound = TYPES[suffix][1], FUNCTIONS[name][suffix == "f64"]
    values = samples(name, code, FUNCTIONS[name][2])
    data, errors = struct.pack(f"{len(values)}{code}", *values), (C.c_double * COUNT)()
    output = device.run(f"{name}_{suffix}", COUNT, data, len(data) // 2)
    getattr(host, f"{name}_{suffix}")(data, output, errors, COUNT)
    worst = max(range(COUNT), key=errors.__getitem__)
    got = struct.unpack(f"{COUNT}{code}", output)[worst]
    assert errors[worst] <= bound, f"{errors[worst]:.3g} ULP, above {bound}: {values[2 * worst : 2 * worst + 2]} gives {got}"
