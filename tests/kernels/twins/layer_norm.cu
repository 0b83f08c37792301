// Layer normalisation of rows of packed halves, with a scale, a bias and a rectifier.
#include "twins.h"

KERNEL layer_norm(const __half2 *__restrict__ in, const __half2 *__restrict__ scales, const __half2 *__restrict__ biases,
                  __half2 *__restrict__ out, int pairs) {
    size_t row = size_t(blockIdx.x * blockDim.y + threadIdx.y) * pairs;
    float sum = 0, squares = 0;
#pragma unroll 1
    for (int i = threadIdx.x; i < pairs; i += 32) {
        float2 v = __half22float2(in[row + i]);
        sum += v.x + v.y, squares += v.x * v.x + v.y * v.y;
    }
    float mean = warp_sum(sum) / (2 * pairs), inverse = rsqrtf(warp_sum(squares) / (2 * pairs) - mean * mean + 1e-5f);
#pragma unroll 1
    for (int i = threadIdx.x; i < pairs; i += 32) {
        float2 v = __half22float2(in[row + i]);
        __half2 normal = __floats2half2_rn((v.x - mean) * inverse, (v.y - mean) * inverse);
        out[row + i] = __hmax2(__hfma2(normal, scales[i], biases[i]), __floats2half2_rn(0, 0));
    }
}
