// SiLU of one bfloat16 array, times another.
#include "twins.h"

KERNEL swiglu(const __nv_bfloat16 *__restrict__ gate, const __nv_bfloat16 *__restrict__ up, __nv_bfloat16 *__restrict__ out, int n) {
    int i = global_index();
    if (i >= n) return;
    float x = __bfloat162float(gate[i]);
    out[i] = __float2bfloat16(x / (1 + expf(-x)) * __bfloat162float(up[i]));
}
