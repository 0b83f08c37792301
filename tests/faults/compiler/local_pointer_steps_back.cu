// A generic pointer to a local array steps below it, and an index brings it back. The step borrows from the upper word.
#include <cstdio>

__device__ void write_nine(int *own, int *other, int kind, int index) {
    asm volatile(
        "{ .reg .b64 at; .reg .pred p; cvta.local.u64 at, %0; setp.eq.u32 p, %2, 0; @p mov.b64 at, %1;"
        "  sub.u64 at, at, 4; mad.wide.u32 at, %3, 4, at; st.u32 [at + 4], 9; }"
        ::"l"(__cvta_generic_to_local(own)), "l"(other), "r"((kind + threadIdx.x) % 2), "r"(index) : "memory");
}

__global__ void k(int *out, int kind, int index) {
    int first[12] = {1, 2, 3, 4}, second[12] = {5, 6, 7, 8};
    write_nine(first, out + 64, kind, index), write_nine(second, out + 64, kind, index);
    out[threadIdx.x] = first[index] + second[index];
}

int main() {
    int *out;
    cudaMallocManaged(&out, 128 * sizeof *out);
    k<<<1, 2>>>(out, 1, 2);
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: error %d\n", error), 1;
    if (out[0] != 18 || out[1] != 10 || out[66] != 9) return printf("FAIL: %d, %d and %d\n", out[0], out[1], out[66]), 1;
    puts("PASS");
}
