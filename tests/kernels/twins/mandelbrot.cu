// Escape times, in a loop that lanes leave one by one.
#include "twins.h"

KERNEL mandelbrot(int *counts, int width, float step, int limit) {
    int x = global_index(), y = blockIdx.y, count = 0;
    float cx = x * step - 2, cy = y * step, zx = 0, zy = 0;
#pragma unroll 1
    for (; count < limit && zx * zx + zy * zy < 4; count++) {
        float next = zx * zx - zy * zy + cx;
        zy = 2 * zx * zy + cy, zx = next;
    }
    counts[y * width + x] = count;
}
