// An address in shared or local memory steps below the first variable, after it has come through a call or through memory.
#include <cstdio>
#include <unistd.h>

#define WALK(name, space)                                                         \
    __device__ __noinline__ int name(unsigned first, unsigned last) {             \
        int sum = 0, word;                                                        \
        for (unsigned at = last; at >= first; at -= 4 + 4 * (word & 1)) {         \
            asm volatile("ld." space ".u32 %0, [%1];" : "=r"(word) : "r"(at) : "memory"); \
            sum += word;                                                          \
        }                                                                         \
        return sum;                                                               \
    }
WALK(walk_shared, "shared")
WALK(walk_local, "local")

__global__ void through_a_call(int *out, int n) {
    __shared__ int words[32];
    words[threadIdx.x] = threadIdx.x;
    __syncthreads();
    unsigned first = __cvta_generic_to_shared(words);
    out[threadIdx.x] = walk_shared(first, first + 4 * (n - 1));
}

__global__ void of_a_local_array(int *out, int n) {
    volatile int words[32];
    for (int i = 0; i < n; i++) words[i] = i;
    unsigned first = __cvta_generic_to_local((int *)words);
    out[threadIdx.x] = walk_local(first, first + 4 * (n - 1));
}

__global__ void through_memory(int *out, int n) {
    __shared__ int words[32];
    words[threadIdx.x] = threadIdx.x;
    volatile int *kept = out + threadIdx.x;
    *kept = __cvta_generic_to_shared(words);
    __syncthreads();
    int sum = 0, word;
    for (unsigned first = *kept, at = first + 4 * (n - 1); at >= first; at -= 4 + 4 * (word & 1)) sum += word = *(int *)__cvta_shared_to_generic(at);
    *kept = sum;
}

int main() {
    alarm(60);  // A hang is a failure.
    int *out, number = 0;
    cudaMallocManaged(&out, 32 * sizeof *out);
    for (auto kernel : {through_a_call, of_a_local_array, through_memory}) {
        kernel<<<1, 32>>>(out, 32);
        if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: error %d in kernel %d\n", error, number), 1;
        for (int i = 0; i < 32; i++)
            if (out[i] != 256) return printf("FAIL: element %d of kernel %d is %d\n", i, number, out[i]), 1;
        number++;
    }
    puts("PASS");
}
