// flags: -arch=sm_90
// Every thread of four warps adds to one 128-bit word with a loop of compare-and-swap.
#include <cstdio>
#include <unistd.h>

struct alignas(16) Pair { unsigned long long count, sum; };

__global__ void add(Pair *total) {
    Pair seen = {}, expected;
    do {
        expected = seen;
        seen = atomicCAS(total, expected, Pair{expected.count + 1, expected.sum + threadIdx.x});
    } while (seen.count != expected.count);
}

int main() {
    alarm(60);  // A hang is a failure.
    Pair *total;
    cudaMallocManaged(&total, sizeof *total);
    *total = {};
    add<<<1, 128>>>(total);
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: error %d\n", error), 1;
    if (total->count != 128 || total->sum != 128 * 127 / 2) return printf("FAIL: %llu, %llu\n", total->count, total->sum), 1;
    puts("PASS");
}
