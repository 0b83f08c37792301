// Adds rows to the bins that an index names, with floating-point atomics in global memory.
#include "twins.h"

KERNEL scatter_add(const float *__restrict__ rows, const int *__restrict__ bins, float *sums, int *latest, int width) {
    int row = blockIdx.x, bin = bins[row];
#pragma unroll 1
    for (int column = threadIdx.x; column < width; column += blockDim.x) atomicAdd(&sums[bin * width + column], rows[row * width + column]);
    if (threadIdx.x == 0) atomicMax(&latest[bin], row);
}
