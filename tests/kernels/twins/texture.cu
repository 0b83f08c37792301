// Rotates an image, with one lookup for each pixel. gfx942 has no sampler, and clang makes an empty kernel for it.
#include "twins.h"

#ifndef __NVCC__
typedef __attribute__((address_space(4))) unsigned *cudaTextureObject_t;
extern "C" __device__ float4 __ockl_image_sample_2D(cudaTextureObject_t image, cudaTextureObject_t sampler, float2 place);
template <class T> DEVICE T tex2D(cudaTextureObject_t texture, float x, float y) { return __ockl_image_sample_2D(texture, texture + 12, float2{x, y}).x; }
#endif

KERNEL texture(cudaTextureObject_t image, float *out, int width, int height, float sine, float cosine) {
    int x = global_index(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float u = x - 0.5f * width, v = y - 0.5f * height;
    out[y * width + x] = tex2D<float>(image, u * cosine - v * sine + 0.5f * width, v * cosine + u * sine + 0.5f * height);
}
