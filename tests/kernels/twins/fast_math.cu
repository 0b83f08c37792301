// Waves from point sources, built with -use_fast_math.
#include "twins.h"

KERNEL fast_math(const float4 *__restrict__ sources, float *__restrict__ field, int count, float spacing) {
    float x = threadIdx.x * spacing, y = blockIdx.x * spacing, real = 0, imaginary = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        float4 source = sources[i];
        float dx = x - source.x, dy = y - source.y, distance = sqrtf(dx * dx + dy * dy + 1);
        float amplitude = source.z * __expf(-0.1f * distance) / distance, phase = distance + source.w;
        real += amplitude * __cosf(phase), imaginary += amplitude * __sinf(phase);
    }
    field[global_index()] = logf(1 + real * real + imaginary * imaginary);
}
