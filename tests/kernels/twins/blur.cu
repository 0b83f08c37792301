// A 5 x 5 blur of bytes with weights in constant memory and clamped edges.
#include "twins.h"

__constant__ float weights[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

KERNEL blur(const uchar4 *in, uchar4 *out, int width, int height) {
    int x = global_index(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float r = 0, g = 0, b = 0;
#pragma unroll 1
    for (int dy = 0; dy < 5; dy++)
#pragma unroll
        for (int dx = 0; dx < 5; dx++) {
            uchar4 pixel = in[min(max(y + dy - 2, 0), height - 1) * width + min(max(x + dx - 2, 0), width - 1)];
            float weight = weights[dy] * weights[dx];
            r += weight * pixel.x, g += weight * pixel.y, b += weight * pixel.z;
        }
    out[y * width + x] = uchar4{(unsigned char)(r + 0.5f), (unsigned char)(g + 0.5f), (unsigned char)(b + 0.5f), 255};
}
