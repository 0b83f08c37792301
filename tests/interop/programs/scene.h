// What both drawing programs show: a star that turns, whose vertices and texture CUDA makes anew for each frame.
#pragma once
#include "../../apps/common.h"

constexpr int SIZE = 128, POINTS = 7, VERTICES = 6 * POINTS, FRAMES = 2;
constexpr uint32_t BACKGROUND = 0xff000000;

__host__ __device__ inline float2 vertex(int index, int frame) {
    int corner = index / 3 + (index % 3 == 2);
    float radius = index % 3 == 0 ? 0 : corner % 2 ? 0.4f : 0.95f, angle = 3.14159265f * (corner % (2 * POINTS)) / POINTS + 0.3f * frame;
    return {radius * cosf(angle), radius * sinf(angle)};
}

__host__ __device__ inline uint32_t texel(int x, int y, int frame) {
    return BACKGROUND | 2 * x | 2 * y << 8 | ((x / 8 + y / 8 + frame) % 2 ? 255 : 96) << 16;
}

__global__ void fill_vertices(float2 *out, int frame) { out[threadIdx.x] = vertex(threadIdx.x, frame); }
__global__ void fill_texture(cudaSurfaceObject_t out, int frame) { surf2Dwrite(texel(threadIdx.x, blockIdx.x, frame), out, 4 * threadIdx.x, blockIdx.x); }

inline cudaSurfaceObject_t surface_of(cudaArray_t array) {
    cudaResourceDesc resource{cudaResourceTypeArray};
    resource.res.array.array = array;
    cudaSurfaceObject_t surface;
    CK(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

inline void fill(void *vertices, cudaSurfaceObject_t surface, int frame, cudaStream_t stream) {
    fill_vertices<<<1, VERTICES, 0, stream>>>((float2 *)vertices, frame);
    fill_texture<<<SIZE, SIZE, 0, stream>>>(surface, frame);
    CK(cudaGetLastError());
}

// How far a point lies within the star's best triangle; negative outside.
inline double depth(double x, double y, int frame) {
    double best = -1;
    for (int first = 0; first < VERTICES; first += 3) {
        double least = 1;
        for (int edge = 0; edge < 3; edge++) {
            float2 a = vertex(first + edge, frame), b = vertex(first + (edge + 1) % 3, frame);
            least = std::min(least, ((b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x)) / hypot(b.x - a.x, b.y - a.y));
        }
        best = std::max(best, least);
    }
    return best;
}

// A pixel of the star shows the texel at its place. One whose centre is on an edge may go either way.
inline void judge(const vector<uint32_t> &pixels, int frame, const char *folder) {
    int star = 0, wrong = 0;
    for (int i = 0; i < SIZE * SIZE; i++) {
        double within = depth((2 * (i % SIZE) + 1.0) / SIZE - 1, (2 * (i / SIZE) + 1.0) / SIZE - 1, frame);
        bool is_star = pixels[i] == texel(i % SIZE, i / SIZE, frame), is_background = pixels[i] == BACKGROUND;
        star += is_star;
        wrong += !(is_star && within > -1e-3) && !(is_background && within < 1e-3);
    }
    expect("every pixel is right", wrong == 0 && star > SIZE * SIZE / 4);
    char path[4096];
    snprintf(path, sizeof path, "%s/frame_%d.ppm", folder, frame);
    FILE *file = fopen(path, "wb");
    fprintf(file, "P6 %d %d 255\n", SIZE, SIZE);
    for (uint32_t pixel : pixels) fwrite(&pixel, 3, 1, file);
    fclose(file);
}
