// Sorts 512 keys in shared memory.
#include "twins.h"

KERNEL bitonic(unsigned *keys) {
    __shared__ unsigned tile[512];
    unsigned t = threadIdx.x, *own = keys + blockIdx.x * 512;
    tile[t] = own[t], tile[t + 256] = own[t + 256];
#pragma unroll 1
    for (unsigned size = 2; size <= 512; size *= 2)
#pragma unroll 1
        for (unsigned stride = size / 2; stride; stride /= 2) {
            __syncthreads();
            unsigned at = 2 * t - (t & (stride - 1)), a = tile[at], b = tile[at + stride];
            if ((a > b) == !(at & size)) tile[at] = b, tile[at + stride] = a;
        }
    __syncthreads();
    own[t] = tile[t], own[t + 256] = tile[t + 256];
}
