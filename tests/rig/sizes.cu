// Allocations, copies and grids past 2^32 bytes and threads. It prints a line for each case, as the suites do.
#include <cstdint>
#include <cstdio>

using u64 = unsigned long long;
constexpr u64 BYTES = (5ull << 30) + 24, WORDS = BYTES / 8;

__device__ u64 thread_number() {
    u64 block = (u64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return block * blockDim.x + threadIdx.x;
}

__global__ void number_words(u64 *words) {
    if (u64 index = thread_number(); index < WORDS) words[index] = index;
}

__global__ void count_wrong(const u64 *words, u64 step, u64 first, u64 *wrong) {
    if (u64 index = thread_number(); index < WORDS && words[index] != first + step * index) atomicAdd(wrong, 1);
}

// The last thread of each block adds its number.
__global__ void sum_numbers(u64 *sum) {
    if (threadIdx.x == blockDim.x - 1) atomicAdd(sum, thread_number());
}

static int passed, failed;
static u64 *cell;

// Runs the work with `cell` zeroed, and checks what it leaves there.
template <class Work> void check(const char *name, u64 expected, Work work) {
    u64 got = 0;
    cudaMemset(cell, 0, sizeof *cell);
    work();
    cudaMemcpy(&got, cell, sizeof got, cudaMemcpyDeviceToHost);
    cudaError_t error = cudaGetLastError();
    if (!error && got == expected) printf("PASS %s\n", name), passed++;
    else printf("FAIL %s: got %llu, want %llu; %s\n", name, got, expected, cudaGetErrorName(error)), failed++;
}

static void check_grid(const char *name, dim3 grid, unsigned threads) {
    u64 blocks = u64(grid.x) * grid.y * grid.z;
    check(name, blocks * (blocks + 1) / 2 * threads - blocks, [=] { sum_numbers<<<grid, threads>>>(cell); });
}

int main() {
    const unsigned blocks = WORDS / 256 + 1;
    u64 *first = nullptr, *second = nullptr, *host = new u64[WORDS];
    cudaMalloc(&cell, sizeof *cell);
    check("allocate_and_write", 0, [&] {
        cudaMalloc(&first, BYTES), cudaMalloc(&second, BYTES);
        number_words<<<blocks, 256>>>(first);
        count_wrong<<<blocks, 256>>>(first, 1, 0, cell);
    });
    check("fill", 0, [&] {
        cudaMemset(second, 7, BYTES);
        count_wrong<<<blocks, 256>>>(second, 0, 0x0707070707070707, cell);
    });
    check("copy_through_the_host", 0, [&] {
        cudaMemcpy(host, first, BYTES, cudaMemcpyDeviceToHost);
        cudaMemcpy(second, host, BYTES, cudaMemcpyHostToDevice);
        count_wrong<<<blocks, 256>>>(second, 1, 0, cell);
    });
    check("copy_on_the_device", 0, [&] {
        cudaMemset(first, 0, BYTES);
        cudaMemcpy(first, second, BYTES, cudaMemcpyDeviceToDevice);
        count_wrong<<<blocks, 256>>>(first, 1, 0, cell);
    });
    check_grid("a_million_blocks", 1 << 20, 32);
    check_grid("past_2^33_threads_along_x", (1 << 23) + 3, 1024);
    check_grid("past_2^33_threads_in_all", dim3(4099, 1024, 3), 768);
    printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
