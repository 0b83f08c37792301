// One vector addition, for nvcc and for clang with HIP. The little that it needs of HIP's headers is declared here.
#include "../kernels/portable.h"

#ifndef __NVCC__
struct dim3 {
    unsigned x, y = 1, z = 1;
    dim3(unsigned x) : x(x) {}
};
extern "C" int __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, void *stream = 0);
extern "C" int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream);
extern "C" int hipMalloc(void *address, size_t size), hipMemcpy(void *to, const void *from, size_t size, int kind);
enum { cudaMemcpyDefault = 4 };
#define cudaMalloc hipMalloc
#define cudaMemcpy hipMemcpy
#endif

enum { COUNT = 1 << 16 };

KERNEL add(const float *a, const float *b, float *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i] + b[i];
}

int main() {
    static float values[COUNT];
    float *a, *b, *c;
    for (int i = 0; i < COUNT; i++) values[i] = i;
    cudaMalloc(&a, sizeof values), cudaMalloc(&b, sizeof values), cudaMalloc(&c, sizeof values);
    cudaMemcpy(a, values, sizeof values, cudaMemcpyDefault), cudaMemcpy(b, values, sizeof values, cudaMemcpyDefault);
    add<<<COUNT / 256, 256>>>(a, b, c);
    cudaMemcpy(values, c, sizeof values, cudaMemcpyDefault);
    return values[COUNT - 1] != 2 * (COUNT - 1);
}
