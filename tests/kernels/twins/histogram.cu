// A histogram of bytes, with atomics in shared and then in global memory.
#include "twins.h"

KERNEL histogram(const uchar4 *__restrict__ in, unsigned *counts, int n) {
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 1
    for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) {
        uchar4 v = in[i];
        atomicAdd(&own[v.x], 1u), atomicAdd(&own[v.y], 1u), atomicAdd(&own[v.z], 1u), atomicAdd(&own[v.w], 1u);
    }
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}
