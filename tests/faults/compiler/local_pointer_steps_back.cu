// A generic pointer to a local array steps below it, and an offset brings it back. The step borrows from the upper word.
#include <cstdio>

__device__ __forceinline__ int write_nine(int *other, int is_local, int index) {
    int word;
    asm volatile(
        "{ .local .align 4 .b32 own[4]; .reg .b64 at; .reg .pred p; st.local.u32 [own + 8], 3;"
        "  cvta.local.u64 at, own; setp.eq.u32 p, %2, 0; @p mov.b64 at, %1;"
        "  sub.u64 at, at, 4; mad.wide.u32 at, %3, 4, at; st.u32 [at + 4], 9; ld.local.u32 %0, [own + 8]; }"
        : "=r"(word) : "l"(other), "r"(is_local), "r"(index) : "memory");
    return word;
}

// Of two arrays, one lies past the start of the frame.
__global__ void k(int *out, int index) { out[threadIdx.x] = write_nine(out + 64, threadIdx.x, index) + write_nine(out + 64, threadIdx.x, index); }

int main() {
    int *out;
    cudaMallocManaged(&out, 128 * sizeof *out);
    k<<<1, 2>>>(out, 2);
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: error %d\n", error), 1;
    if (out[0] != 6 || out[1] != 18 || out[66] != 9) return printf("FAIL: %d, %d and %d\n", out[0], out[1], out[66]), 1;
    puts("PASS");
}
