// The upper word of `wide | ~byte` is all ones, where `wide` differs among threads and `byte` does not.
#include <cstdio>

__global__ void k(unsigned long long *out, unsigned long long y) {
    unsigned long long wide = y - threadIdx.x;
    asm("{ .reg .b64 t; and.b64 t, %1, 255; not.b64 t, t; or.b64 %0, %0, t; }" : "+l"(wide) : "l"(y));
    out[threadIdx.x] = wide;
}

int main() {
    unsigned long long *out, y = 0x1234567800000047;
    cudaMallocManaged(&out, 32 * sizeof *out);
    k<<<1, 32>>>(out, y);
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: error %d\n", error), 1;
    for (int i = 0; i < 32; i++)
        if (out[i] != ((y - i) | ~(y & 255))) return printf("FAIL: element %d is %llx\n", i, out[i]), 1;
    puts("PASS");
}
