// flags: --use_fast_math
// A few instructions without `.ftz` keep their subnormals, and the many around them still flush theirs. In such a kernel too,
// a value that decays until it is flushed gets there.
#include <cfloat>
#include <cstdio>
#include <cstring>

__global__ void mix(float tiny, float half, float almost_one, float *out) {
    float sum = half;
#pragma unroll
    for (int i = 0; i < 40; i++) sum = sum / almost_one + half;
    out[0] = sum > 0;
    out[1] = FLT_MIN * half;
    asm("fma.rn.f32 %0, %1, %2, %1;" : "=f"(out[2]) : "f"(tiny), "f"(half));
    out[3] = tiny + tiny;
    asm("mul.rp.f32 %0, %1, %2;" : "=f"(out[4]) : "f"(tiny), "f"(almost_one));
    asm("sub.f32 %0, %1, %2;" : "=f"(out[5]) : "f"(FLT_MIN), "f"(tiny));
    out[6] = -tiny;
    out[7] = floorf(-tiny) + 1 + fabsf(tiny) * 0x1p126f;
    out[8] = __saturatef(tiny);
    out[9] = fmaxf(tiny, -1.5f);
    int steps = 0;
    for (float value = 2 * half * FLT_MIN; value > 0 && steps < 100; value *= almost_one) steps++;
    out[10] = steps;
}

int main() {
    const float tiny = 0x1p-140f, want[] = {1, 0, 1.5f * tiny, 0, tiny, FLT_MIN - tiny, -0.0f, 1, 0, 0, 1};
    float *out, got[11];
    cudaMalloc(&out, sizeof got);
    mix<<<1, 1>>>(tiny, 0.5f, 1 - 0x1p-24f, out);
    if (cudaError_t error = cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost)) return printf("FAIL: %s\n", cudaGetErrorName(error)), 1;
    for (int i = 0; i < 11; i++)
        if (memcmp(got + i, want + i, 4)) return printf("FAIL: result %d is %a, not %a\n", i, got[i], want[i]), 1;
    puts("PASS");
}
