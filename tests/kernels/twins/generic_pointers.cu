// Pointers of unknown space: one function serves shared and global memory, and rows are reached through a structure.
#include "twins.h"

struct Matrix {
    const float *values;
    int columns;
};

static __device__ __noinline__ float dot(const float *a, const float *b, int count) {
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

HELPER const float *row_of(const Matrix &matrix, int row) { return matrix.values + size_t(row) * matrix.columns; }

KERNEL generic_pointers(const float *values, const float *x, float *y, int columns, int cached) {
    __shared__ float copy[64];
    if (threadIdx.x < cached) copy[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    const float *row = row_of(Matrix{values, columns}, global_index());
    y[global_index()] = dot(row, columns <= cached ? copy : x, columns) + dot(row, row, columns);
}
