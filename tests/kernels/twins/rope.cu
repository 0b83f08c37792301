// Rotary position embedding: powf, sinf and cosf.
#include "twins.h"

KERNEL rope(const float2 *__restrict__ in, float2 *__restrict__ out, float base) {
    float angle = blockIdx.x * powf(base, -float(threadIdx.x) / blockDim.x), s = sinf(angle), c = cosf(angle);
    float2 v = in[global_index()];
    out[global_index()] = float2{v.x * c - v.y * s, v.x * s + v.y * c};
}
