// Unfolds patches of an image: integer division by values that are known only at run time.
#include "twins.h"

KERNEL im2col(const float *image, float *columns, int n, int height, int width, int size) {
    int out_height = height - size + 1, out_width = width - size + 1;
#pragma unroll 1
    for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) {
        int x = i % out_width, y = i / out_width % out_height, tap = i / out_width / out_height;
        columns[i] = image[(tap / size / size * height + y + tap / size % size) * width + x + tap % size];
    }
}
