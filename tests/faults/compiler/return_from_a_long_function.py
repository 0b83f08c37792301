"""A function that calls nothing, is longer than a branch can reach, and nests conditions deeply, returns to its caller.

Each open condition holds a scalar register, and a far branch needs two more. They must not be the return address.
"""

import ctypes as c
import sys

DEPTH, STEPS, THREADS, MASK = 29, 9000, 32, 2**32 - 1
NESTED = "".join(f"setp.le.u32 skips, lane, {level}; @skips bra done{level}; st.volatile.global.u32 [at], {level};\n" for level in range(DEPTH))
LONG = "".join(f"mad.lo.u32 value, value, lane, {1000 + step}; xor.b32 value, value, {77777 + step};\n" for step in range(STEPS))
CLOSED = "".join(f"done{level}: add.u32 value, value, {level}; st.volatile.global.u32 [at], value;\n" for level in reversed(range(DEPTH)))
PTX = f"""
.version 7.0
.target sm_80
.address_size 64
.func (.reg .b32 value) long(.reg .b64 at, .reg .b32 lane, .reg .b32 start) {{
    .reg .pred skips;
    mov.b32 value, start;
    {NESTED}{LONG}{CLOSED}
    ret;
}}
.entry twice(.param .u64 out) {{
    .reg .b32 lane, value;
    .reg .b64 at;
    ld.param.u64 at, [out];
    mov.u32 lane, %tid.x;
    mad.wide.u32 at, lane, 4, at;
    call (value), long, (at, lane, 1);
    call (value), long, (at, lane, value);
    ret;
}}
"""


def long(lane, value):
    for step in range(STEPS if lane >= DEPTH else 0):
        value = (value * lane + 1000 + step) & MASK ^ 77777 + step
    return (value + sum(range(min(lane + 1, DEPTH)))) & MASK


cuda = c.CDLL("libcuda.so.1")
module, function, out, got = c.c_void_p(), c.c_void_p(), c.c_uint64(), (c.c_uint32 * THREADS)()
size = c.c_size_t(c.sizeof(got))
assert not (cuda.cuInit(0) or cuda.cuCtxCreate_v2(c.byref(c.c_void_p()), 0, 0) or cuda.cuMemAlloc_v2(c.byref(out), size))
assert not (cuda.cuModuleLoadData(c.byref(module), PTX.encode()) or cuda.cuModuleGetFunction(c.byref(function), module, b"twice"))
# With the second count no thread reaches the innermost part, so a far branch is taken.
for count in THREADS, DEPTH // 2:
    assert not cuda.cuLaunchKernel(function, 1, 1, 1, count, 1, 1, 0, None, c.byref(c.pointer(out)), None)
    assert not cuda.cuMemcpyDtoH_v2(got, out, size)
    want = [long(lane, long(lane, 1)) for lane in range(count)]
    if got[:count] != want:
        sys.exit(f"FAIL: got {got[:count]}, want {want}")
print("PASS")
