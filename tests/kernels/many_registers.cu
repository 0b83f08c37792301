// A kernel that needs more registers than a block of 1,024 threads can have. The argument is the size of its block.
#include <cstdio>
#include <cstdlib>

enum { COUNT = 200, ROUNDS = 3 };

__host__ __device__ __forceinline__ unsigned mix(unsigned seed, int rounds) {
    unsigned values[COUNT], total = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++) values[i] = seed * i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < COUNT; i++) values[i] = values[i] * values[(i + 7) % COUNT] + seed;
#pragma unroll
    for (int i = 0; i < COUNT; i++) total ^= values[i];
    return total;
}

__global__ void crowded(unsigned *out, int rounds) { out[threadIdx.x] = mix(threadIdx.x, rounds); }

int main(int, char **arguments) {
    int threads = atoi(arguments[1]), wrong = 0;
    unsigned *out;
    cudaMallocManaged(&out, threads * sizeof *out);
    crowded<<<1, threads>>>(out, ROUNDS);
    wrong += cudaDeviceSynchronize() != cudaSuccess;
    for (int i = 0; i < threads; i++) wrong += out[i] != mix(i, ROUNDS);
    printf("%d wrong\n", wrong);
}
