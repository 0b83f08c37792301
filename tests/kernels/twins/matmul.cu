// A textbook product of matrices through tiles of 16 x 16, with no hints to either compiler.
#include "twins.h"

KERNEL matmul(const float *a, const float *b, float *c, int n) {
    __shared__ float as[16][16], bs[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, column = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int base = 0; base < n; base += 16) {
        as[ty][tx] = row < n && base + tx < n ? a[row * n + base + tx] : 0;
        bs[ty][tx] = base + ty < n && column < n ? b[(base + ty) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += as[ty][k] * bs[k][tx];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}
