// Two kernels call long functions, which are then compiled apart from them. Those have frames, read constants, take pointers
// to and below their callers' variables, and end threads. One needs its thread's place, and one shared memory.
// All must give what the host gives.
#include <cstdio>
#include <vector>

#define BOTH __host__ __device__
const unsigned THREADS = 96, TABLE[4] = {3, 1 << 20, 77, 0x9E3779B9};
__constant__ unsigned table[4];

template <unsigned Seed> BOTH __forceinline__ unsigned stir(unsigned x) {
#pragma unroll
    for (unsigned step = 0; step < 400; step++) x = (x ^ x >> 13) * (2 * (Seed + step) + 1);
#ifdef __CUDA_ARCH__
    return x + table[Seed % 4];
#else
    return x + TABLE[Seed % 4];
#endif
}

// Counts from 1, so the pointer lies below its array.
template <unsigned Depth> BOTH __noinline__ unsigned descend(unsigned x, unsigned *from_one) {
    unsigned own[40];
    for (unsigned i = 0; i < 40; i++) own[i] = x + i * from_one[1 + i % 3];
    from_one[2] = stir<Depth>(x);
    if constexpr (Depth > 0)
        if (x % 8) x = descend<Depth - 1>(from_one[2], own - 1);
    return x + own[x % 40] + own[1];
}

// Keeps many values in registers at once.
BOTH __noinline__ unsigned crowd(unsigned x) {
    unsigned values[100];
#pragma unroll
    for (unsigned i = 0; i < 100; i++) values[i] = x = x * x + i;
    x = stir<9>(x);
#pragma unroll
    for (unsigned i = 0; i < 100; i++) x = x * 3 ^ values[i];
    return x;
}

__device__ __noinline__ unsigned end_some(unsigned x) {
    if ((x = stir<10>(x)) % 4 == 0) asm volatile("exit;");
    return x;
}

__device__ __noinline__ unsigned with_index(unsigned x) { return crowd(stir<11>(x) + threadIdx.x + 3 * threadIdx.y + 5 * blockIdx.z + blockDim.x); }
__device__ __noinline__ unsigned through_another(unsigned x) { return with_index(stir<12>(x)) + gridDim.z; }

__device__ __noinline__ unsigned through_shared(unsigned x) {
    __shared__ volatile unsigned cells[THREADS];
    cells[threadIdx.x] = stir<13>(x);
    return cells[threadIdx.x];
}

BOTH unsigned start(unsigned x) {
    unsigned first[3] = {x, 5, 7};
    x = descend<4>(x, first - 1);
    return x + first[1];
}

__global__ void one(unsigned *out) {
    if (threadIdx.y == 1 && blockIdx.z == 2) out[threadIdx.x] = through_shared(through_another(start(threadIdx.x)));
}
__global__ void __launch_bounds__(384) other(double, unsigned *out) { out[threadIdx.x] = end_some(crowd(start(threadIdx.x))); }

int main() {
    unsigned *out;
    std::vector<unsigned> got(2 * THREADS);
    cudaMalloc(&out, 8 * THREADS);
    cudaMemset(out, 0, 8 * THREADS);
    cudaMemcpyToSymbol(table, TABLE, sizeof TABLE);
    one<<<dim3(1, 1, 3), dim3(THREADS, 2)>>>(out);
    other<<<1, THREADS>>>(0, out + THREADS);
    if (cudaError_t error = cudaMemcpy(got.data(), out, 8 * THREADS, cudaMemcpyDeviceToHost)) return printf("FAIL: %s\n", cudaGetErrorName(error)), 1;
    for (unsigned thread = 0; thread < THREADS; thread++) {
        unsigned first = stir<13>(crowd(stir<11>(stir<12>(start(thread))) + thread + 13 + THREADS) + 3);
        unsigned second = stir<10>(crowd(start(thread)));
        if (got[thread] != first || got[THREADS + thread] != (second % 4 ? second : 0)) return printf("FAIL: thread %u\n", thread), 1;
    }
    puts("PASS");
}
