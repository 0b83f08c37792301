// A plain lookup and one at level 0 give the same, in every address mode, on and around the edges and many repeats away.
#include <cmath>
#include <cstdio>
#include <vector>

const int WIDTH = 7, HEIGHT = 4, COUNT = 1024;

__global__ void look_up(cudaTextureObject_t texture, const float2 *places, float *errors) {
    float2 at = places[threadIdx.x];
    float4 a = tex2D<float4>(texture, at.x, at.y), b = tex2DLod<float4>(texture, at.x, at.y, 0);
    errors[threadIdx.x] = fabsf(a.x - b.x) + fabsf(a.y - b.y) + fabsf(a.z - b.z) + fabsf(a.w - b.w);
}

template <class Texel, class Channel> bool agree(cudaTextureReadMode reading, Channel scale, const float2 *places, float *errors) {
    Channel channels[4 * WIDTH * HEIGHT];
    for (int i = 0; i < 4 * WIDTH * HEIGHT; i++) channels[i] = scale * (i * 37 % 251);
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>();
    cudaMallocArray(&resource.res.array.array, &format, WIDTH, HEIGHT);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, channels, sizeof channels / HEIGHT, sizeof channels / HEIGHT, HEIGHT, cudaMemcpyHostToDevice);
    for (int modes = 0; modes < 32; modes++) {
        cudaTextureDesc sampler = {{cudaTextureAddressMode(modes % 4), cudaTextureAddressMode(modes / 4 % 4)}, cudaTextureFilterMode(modes / 16), reading};
        sampler.normalizedCoords = 1;
        cudaTextureObject_t texture;
        if (cudaCreateTextureObject(&texture, &resource, &sampler, nullptr)) return puts("FAIL: no texture"), false;
        look_up<<<1, COUNT>>>(texture, places, errors);
        if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: %s\n", cudaGetErrorName(error)), false;
        for (int i = 0; i < COUNT; i++)
            if (!(errors[i] < 1e-5f)) return printf("FAIL: modes %d differ by %g at %g, %g\n", modes, errors[i], places[i].x, places[i].y), false;
    }
    return true;
}

int main() {
    float2 *places;
    float *errors;
    cudaMallocManaged(&places, COUNT * sizeof *places);
    cudaMallocManaged(&errors, COUNT * sizeof *errors);
    // Their products with the sizes are exact, so no rounding can differ.
    const float repeats[] = {0, 0, -1, 1, -2, 37, -100, 9000};
    for (int i = 0; i < COUNT; i++) places[i] = {repeats[i % 8] + (i / 8 - 32) / 64.f, repeats[i / 3 % 8] + (i * 5 % 97 - 16) / 64.f};
    places[0].x = NAN;
    if (!agree<float4>(cudaReadModeElementType, 1 / 256.f, places, errors)) return 1;
    if (!agree<uchar4>(cudaReadModeNormalizedFloat, (unsigned char)1, places, errors)) return 1;
    if (!agree<ushort4>(cudaReadModeNormalizedFloat, (unsigned short)255, places, errors)) return 1;
    puts("PASS");
}
