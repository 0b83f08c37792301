// Five launches, of which the third is the first to use `popc`. An argument chooses a variation.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int N = 64;
struct Table { int unused; unsigned **rows; };
__device__ unsigned *kept;

extern "C" __global__ void fill(unsigned *words) { words[threadIdx.x] = threadIdx.x < 5 ? 0 : threadIdx.x * 2654435761u; }
extern "C" __global__ void scale(float *reals, float factor) { reals[threadIdx.x] = factor * (threadIdx.x >= 2); }
extern "C" __global__ void count(const unsigned *words, unsigned *counts) { counts[threadIdx.x] += __popc(words[threadIdx.x]); }
extern "C" __global__ void follow(Table table) { table.rows[0][threadIdx.x] += kept[threadIdx.x] & 1; }
extern "C" __global__ void spin(volatile unsigned *words) { while (words[0] != 1) {} }
extern "C" __global__ void fault(unsigned *words) { words[0] = 1; __trap(); }

// Names that want the same folder.
extern "C" __global__ void count_1() {}
extern "C" __global__ void Count() {}
template <int... Numbers> __global__ void wordy() {}
#define TEN 1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000

template <class T> T *zeros(size_t length) {
    T *memory = nullptr;
    cudaMalloc(&memory, length * sizeof(T));
    cudaMemset(memory, 0, length * sizeof(T));
    return memory;
}

int main(int, char **arguments) {
    std::string mode = arguments[1];
    if (mode == "children" && system(("'" + std::string(arguments[0]) + "' ''").c_str())) return 1;
    if (mode == "capability") {
        cudaDeviceProp device;
        cudaGetDeviceProperties(&device, 0);
        printf("%d.%d\n", device.major, device.minor);
    }
    if (mode == "nudged") zeros<char>(1 << 22);
    unsigned *words = zeros<unsigned>(mode == "big" ? 1 << 20 : N), *counts = zeros<unsigned>(N + 4) + 4, **rows = zeros<unsigned *>(1);
    cudaMemcpy(rows, &counts, sizeof counts, cudaMemcpyHostToDevice);

    fill<<<1, N>>>(words);
    if (mode == "spin") spin<<<1, 1>>>(words);
    if (mode == "fault") fault<<<1, 1>>>(words);
    scale<<<1, N>>>(zeros<float>(N), mode == "nudged" ? 0x1.000006p0f : 1);
    count<<<1, N>>>(words, counts);
    count<<<1, N>>>(words, counts);
    cudaMemcpyToSymbol(kept, &words, sizeof words);
    follow<<<1, N>>>({0, rows});
    if (mode == "names") {
        count_1<<<1, 1>>>(), Count<<<1, 1>>>();
        wordy<TEN, TEN, TEN, TEN, 1><<<1, 1>>>(), wordy<TEN, TEN, TEN, TEN, 2><<<1, 1>>>();
    }

    unsigned result[N] = {}, sum = 0;
    cudaError_t error = cudaMemcpy(result, counts, sizeof result, cudaMemcpyDeviceToHost);
    for (unsigned value : result) sum += value;
    printf("%s %u\n", cudaGetErrorName(error), sum);
}
