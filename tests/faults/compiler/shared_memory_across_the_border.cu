// A block with 99 KiB of shared memory finds all of it alike, though an AMD card has 64. Each way to reach it is tried
// around every multiple of 16 KiB, by more blocks than run at once.
#include <cstdio>
#include <cstdlib>
#include <cuda_pipeline.h>
#include <mma.h>

#define CHECK(call) do { if (cudaError_t e = (call)) { printf("FAIL: %s: %s\n", #call, cudaGetErrorName(e)); exit(1); } } while (0)
#define EXPECT(condition) do { if (!(condition)) atomicMax(failed_line, __LINE__); } while (0)

const int STATIC_WORDS = 256, WORDS = (99 << 8) - STATIC_WORDS, WINDOW = 1024, BLOCKS = 12, THREADS = 64;
extern __shared__ __align__(32) unsigned tile[];

__device__ __noinline__ unsigned add_through_generic(unsigned *word, unsigned amount) { return atomicAdd(word, amount) + word[0]; }

__device__ void try_window(unsigned *window, const unsigned *source, int *failed_line) {
    const int t = threadIdx.x, lane = t % 32;
    for (int i = 4 * t; i < WINDOW; i += 4 * THREADS) __pipeline_memcpy_async(window + i, source + i, 16);
    __pipeline_commit(), __pipeline_wait_prior(0), __syncthreads();

    for (int i = 0; i < WINDOW; i += 128) {
        unsigned got[4], row = __cvta_generic_to_shared(window + i + 4 * lane);
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(got[0]), "=r"(got[1]), "=r"(got[2]), "=r"(got[3]) : "r"(row) : "memory");
        for (int matrix = 0; matrix < 4; matrix++) EXPECT(got[matrix] == source[i + 32 * matrix + lane]);
    }
    for (int i = 4 * t; i < WINDOW; i += 4 * THREADS) EXPECT(((uint4 *)(window + i))->w == source[i + 3]);
    __syncthreads();
    for (int i = t; i < WINDOW; i += THREADS) {
        EXPECT(atomicMax(window + i, 0u) == source[i] && __isShared(window + i) && !__isGlobal(window + i));
        EXPECT(add_through_generic(window + i, 3) == 2 * source[i] + 3);
        ((unsigned char *)(window + i))[3] = 1;
    }
    __syncthreads();
    for (int i = t; i < WINDOW; i += THREADS) EXPECT(window[WINDOW - 1 - i] == source[WINDOW - 1 - i] + 3 + (1 << 24));
    __syncthreads();

    using namespace nvcuda::wmma;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, blockIdx.x);
    if (t < 32) store_matrix_sync((float *)window, sums, 64, mem_row_major);
    __syncthreads();
    EXPECT(((float *)window)[t / 4 * 64 + t % 16] == blockIdx.x);
    __syncthreads();
}

__global__ void try_all(const unsigned *source, int *failed_line) {
    __shared__ volatile unsigned fixed[STATIC_WORDS];
    fixed[threadIdx.x] = threadIdx.x;
    source += blockIdx.x * WINDOW;
    for (int middle = 4096; middle < WORDS; middle += 4096) try_window(tile + min(middle - 584, WORDS - WINDOW), source, failed_line);
    try_window(tile + WORDS - WINDOW, source, failed_line);
    EXPECT(fixed[threadIdx.x] == threadIdx.x);
}

int main() {
    unsigned *source;
    int *failed_line;
    CHECK(cudaMallocManaged(&source, BLOCKS * WINDOW * 4));
    CHECK(cudaMallocManaged(&failed_line, 4));
    *failed_line = 0;
    for (int i = 0; i < BLOCKS * WINDOW; i++) source[i] = 7 * i + 1;
    CHECK(cudaFuncSetAttribute(try_all, cudaFuncAttributeMaxDynamicSharedMemorySize, 4 * WORDS));
    try_all<<<BLOCKS, THREADS, 4 * WORDS>>>(source, failed_line);
    CHECK(cudaDeviceSynchronize());
    if (*failed_line) return printf("FAIL: line %d\n", *failed_line), 1;
    puts("PASS");
}
