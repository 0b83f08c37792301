// A small ray tracer in plain CUDA: glossy spheres on a chequered floor, with shadows and reflections.
// Usage: raytrace OUT.png [WIDTH HEIGHT]
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Vec {
    float x, y, z;
    __device__ Vec operator+(Vec b) const { return {x + b.x, y + b.y, z + b.z}; }
    __device__ Vec operator-(Vec b) const { return {x - b.x, y - b.y, z - b.z}; }
    __device__ Vec operator*(Vec b) const { return {x * b.x, y * b.y, z * b.z}; }
    __device__ Vec operator*(float s) const { return {x * s, y * s, z * s}; }
    __device__ float dot(Vec b) const { return x * b.x + y * b.y + z * b.z; }
    __device__ Vec unit() const { return *this * rsqrtf(dot(*this)); }
};

struct Sphere {
    Vec centre;
    float radius;
    Vec colour;
    float gloss;
};

constexpr int SPHERES = 7, BOUNCES = 4, SAMPLES = 4;
constexpr float FAR = 1e6f;
__constant__ Sphere scene[SPHERES];

// The distance to the nearest sphere along a ray, or FAR.
__device__ float nearest(Vec from, Vec direction, int &hit) {
    float best = FAR;
    for (int i = 0; i < SPHERES; i++) {
        Vec to = scene[i].centre - from;
        float along = to.dot(direction), gap = scene[i].radius * scene[i].radius - to.dot(to) + along * along;
        if (gap < 0) continue;
        float distance = along - sqrtf(gap);
        if (distance > 1e-3f && distance < best) best = distance, hit = i;
    }
    return best;
}

__device__ Vec sky(Vec direction) {
    float height = __saturatef(direction.y * 2.5f);
    return Vec{0.95f, 0.75f, 0.58f} * (1 - height) + Vec{0.16f, 0.33f, 0.72f} * height;
}

__device__ Vec trace(Vec from, Vec direction, Vec sun) {
    Vec light{0, 0, 0}, weight{1, 1, 1};
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        int hit = -1;
        float distance = nearest(from, direction, hit);
        if (direction.y < 0 && -from.y / direction.y < distance) distance = -from.y / direction.y, hit = -1;
        if (distance >= FAR) return light + weight * sky(direction);

        from = from + direction * distance;
        bool dark = (__float2int_rd(from.x) + __float2int_rd(from.z)) & 1;
        Vec normal{0, 1, 0}, colour = dark ? Vec{0.04f, 0.05f, 0.07f} : Vec{0.8f, 0.78f, 0.72f};
        float gloss = 0.2f;
        if (hit >= 0) normal = (from - scene[hit].centre).unit(), colour = scene[hit].colour, gloss = scene[hit].gloss;

        float clear = __expf(-distance * distance * 4e-4f);
        light = light + weight * sky(direction) * (1 - clear);
        weight = weight * clear;

        float lit = nearest(from, sun, hit) < FAR ? 0 : fmaxf(normal.dot(sun), 0);
        direction = direction - normal * (2 * direction.dot(normal));
        float highlight = lit > 0 ? __powf(fmaxf(direction.dot(sun), 1e-6f), 90) : 0;
        light = light + weight * (colour * ((0.12f + lit) * (1 - gloss)) + Vec{1, 0.95f, 0.85f} * highlight);
        weight = weight * (colour * 0.5f + Vec{0.5f, 0.5f, 0.5f}) * gloss;
    }
    return light;
}

__global__ void render(uchar3 *pixels, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    Vec sum{0, 0, 0};
    for (int sample = 0; sample < SAMPLES; sample++) {
        float dx = sample % 2 * 0.5f, dy = sample / 2 * 0.5f;
        Vec direction{(x + dx - width / 2) / height, (height / 2 - y - dy) / height - 0.16f, 1.25f};
        sum = sum + trace({0.3f, 1.9f, -5.6f}, direction.unit(), Vec{-0.6f + dx * 0.04f, 0.75f, -0.5f + dy * 0.04f}.unit());
    }
    auto encode = [](float value) { return (unsigned char)(sqrtf(__saturatef(value / SAMPLES)) * 255); };
    pixels[y * width + x] = make_uchar3(encode(sum.x), encode(sum.y), encode(sum.z));
}

using Bytes = std::vector<uint8_t>;

void put_word(Bytes &out, uint32_t word) {
    for (int shift = 24; shift >= 0; shift -= 8) out.push_back(word >> shift);
}

void put_chunk(Bytes &out, const char *type, Bytes data) {
    put_word(out, data.size());
    data.insert(data.begin(), type, type + 4);
    uint32_t crc = ~0u;
    for (uint8_t byte : data) {
        out.push_back(byte);
        crc ^= byte;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    put_word(out, ~crc);
}

// Each row is one stored deflate block, so no compressor is needed.
Bytes png(const Bytes &pixels, int width, int height) {
    Bytes header, stream{0x78, 1}, out{0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
    put_word(header, width), put_word(header, height);
    header.insert(header.end(), {8, 2, 0, 0, 0});
    uint32_t a = 1, b = 0, length = 1 + 3 * width;
    for (int y = 0; y < height; y++) {
        for (uint32_t byte : {uint32_t(y == height - 1), length, length >> 8, ~length, ~length >> 8}) stream.push_back(byte);
        for (uint32_t i = 0; i < length; i++) {
            stream.push_back(i ? pixels[size_t(y) * 3 * width + i - 1] : 0);
            a = (a + stream.back()) % 65521, b = (b + a) % 65521;
        }
    }
    put_word(stream, b << 16 | a);
    put_chunk(out, "IHDR", header), put_chunk(out, "IDAT", stream), put_chunk(out, "IEND", {});
    return out;
}

void check(cudaError_t error) {
    if (error != cudaSuccess) fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error)), exit(1);
}

int main(int argc, char **argv) {
    int width = argc == 4 ? atoi(argv[2]) : 960, height = argc == 4 ? atoi(argv[3]) : 540;
    if ((argc != 2 && argc != 4) || std::min(width, height) < 1 || std::max(width, height) > 16384)
        return fprintf(stderr, "usage: raytrace OUT.png [WIDTH HEIGHT], each from 1 to 16384\n"), 2;

    const Sphere spheres[SPHERES] = {
        {{0.3f, 1.25f, 1.6f}, 1.25f, {0.9f, 0.9f, 0.95f}, 0.88f},   {{-2.1f, 0.85f, 0.7f}, 0.85f, {0.9f, 0.04f, 0.05f}, 0.25f},
        {{2.5f, 0.8f, 0.4f}, 0.8f, {0.25f, 0.7f, 0.0f}, 0.25f},     {{-0.8f, 0.4f, -1.1f}, 0.4f, {1.0f, 0.62f, 0.08f}, 0.6f},
        {{1.15f, 0.33f, -1.3f}, 0.33f, {0.05f, 0.25f, 0.9f}, 0.2f}, {{-4.6f, 0.7f, 5.5f}, 0.7f, {0.55f, 0.15f, 0.8f}, 0.3f},
        {{6.2f, 0.9f, 6.5f}, 0.9f, {0.0f, 0.65f, 0.7f}, 0.3f},
    };
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    check(cudaMemcpyToSymbol(scene, spheres, sizeof spheres));

    Bytes pixels(size_t(3) * width * height);
    uchar3 *device_pixels;
    cudaEvent_t start, stop;
    check(cudaMalloc(&device_pixels, pixels.size()));
    check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
    check(cudaEventRecord(start));
    render<<<dim3((width + 7) / 8, (height + 15) / 16), dim3(8, 16)>>>(device_pixels, width, height);
    check(cudaGetLastError());
    check(cudaEventRecord(stop));
    check(cudaMemcpy(pixels.data(), device_pixels, pixels.size(), cudaMemcpyDeviceToHost));
    float milliseconds;
    check(cudaEventElapsedTime(&milliseconds, start, stop));

    Bytes file = png(pixels, width, height);
    FILE *out = fopen(argv[1], "wb");
    if (!out || fwrite(file.data(), 1, file.size(), out) != file.size() || fclose(out)) return perror(argv[1]), 1;
    printf("Rendered %d x %d pixels on \"%s\" in %.0f ms: %s\n", width, height, device.name, milliseconds, argv[1]);
}
