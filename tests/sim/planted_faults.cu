// One kernel for each kind of fault. Usage: planted_faults NAME
// Each faulty line ends in a comment that names it. Only thread 5 of block 1 goes wrong, unless a fault needs two.
#include <cstring>

#define KERNEL(name) extern "C" __global__ void name(char *buffer, int one)
#define CULPRIT (blockIdx.x == 1 && threadIdx.x == 5)
constexpr int SIZE = 1001;

KERNEL(global_write) {
    buffer[CULPRIT ? SIZE : threadIdx.x] = 1;  // global_write
}

KERNEL(global_read) {
    buffer[500] = buffer[CULPRIT ? SIZE : threadIdx.x];  // global_read
}

KERNEL(global_before) {
    buffer[CULPRIT ? -one : int(threadIdx.x)] = 1;  // global_before
}

KERNEL(after_free) {
    if (CULPRIT) buffer[3] = 1;  // after_free
}

KERNEL(misaligned) {
    *(int *)(buffer + 4 * threadIdx.x + (CULPRIT ? one : 0)) = 1;  // misaligned
}

KERNEL(shared_bounds) {
    __shared__ volatile char tile[65];
    tile[CULPRIT ? 64 + one : threadIdx.x] = 1;  // shared_bounds
}

KERNEL(dynamic_shared_bounds) {
    extern __shared__ volatile char dynamic[];
    dynamic[CULPRIT ? 98 + one : threadIdx.x] = 1;  // dynamic_shared_bounds
}

KERNEL(local_bounds) {
    volatile char own[37];
    for (int i = 0; i < 37 * one; i++) own[i] = i;
    buffer[threadIdx.x] = own[CULPRIT ? 36 + one : threadIdx.x % 37];  // local_bounds
}

KERNEL(never_written) {
    __shared__ volatile int tile[65];
    tile[threadIdx.x] = one;
    __syncthreads();
    buffer[threadIdx.x] = tile[CULPRIT ? 64 : 63 - threadIdx.x];  // never_written
}

KERNEL(race) {
    __shared__ volatile int tile[64];
    tile[threadIdx.x] = 0;
    __syncthreads();
    if (blockIdx.x == 1 && threadIdx.x == 40) tile[0] = one;  // race
    if (CULPRIT) buffer[0] = tile[0];                         // race
}

KERNEL(shared_neighbor) {
    __shared__ volatile char first[64], second[64], third[64];
    first[threadIdx.x] = third[threadIdx.x] = 1;
    second[CULPRIT ? 63 + one : threadIdx.x] = 1;  // shared_neighbor
}

KERNEL(global_race) {
    if (blockIdx.x == 0 && threadIdx.x == 5) buffer[0] = one;  // global_race
    if (CULPRIT) buffer[1] = buffer[one - 1];                  // global_race
}

__device__ char *fresh;

KERNEL(global_never_written) {
    if (CULPRIT) buffer[0] = fresh[8];  // global_never_written
}

KERNEL(missed_barrier) {
    if (!CULPRIT) __syncthreads();
    buffer[64 * blockIdx.x + threadIdx.x] = one;  // missed_barrier
}

KERNEL(clean) {
    __shared__ int tile[64], total;
    if (threadIdx.x == 0) total = 0;
    tile[threadIdx.x] = one;
    __syncthreads();
    atomicAdd(&total, tile[63 - threadIdx.x]);
    __syncthreads();
    buffer[SIZE - 1 - 64 * blockIdx.x - threadIdx.x] = total;
}

// Blocks may share plain data when a fence and an atomic order the accesses.
KERNEL(last_block_sums) {
    if (threadIdx.x != 0) return;
    buffer[blockIdx.x] = one;
    __threadfence();
    if (atomicInc((unsigned *)(buffer + 8), 1) == 1) buffer[2] = buffer[0] + buffer[1];
}

// NVIDIA's driver maps more than was asked for, so programs that read a little too far work there.
KERNEL(read_past_a_page) {
    if (CULPRIT) buffer[0] = fresh[4096];  // read_past_a_page
}

int main(int, char **argv) {
    char *buffer;
    cudaMalloc(&buffer, SIZE), cudaMemset(buffer, 0, SIZE);
    char *unwritten;
    cudaMalloc(&unwritten, 4096), cudaMemcpyToSymbol(fresh, &unwritten, sizeof unwritten);
    if (!strcmp(argv[1], "after_free")) cudaFree(buffer);
    // Twice, since a finding is to be reported once.
#define RUN(name, shared) for (int i = 0; i < 2 && !strcmp(argv[1], #name) && !cudaDeviceSynchronize(); i++) name<<<2, 64, shared>>>(buffer, 1)
    RUN(global_write, 0); RUN(global_read, 0); RUN(global_before, 0); RUN(after_free, 0); RUN(misaligned, 0); RUN(shared_bounds, 0);
    RUN(dynamic_shared_bounds, 99); RUN(local_bounds, 0); RUN(never_written, 0); RUN(race, 0); RUN(clean, 0);
    RUN(global_never_written, 0); RUN(missed_barrier, 0); RUN(shared_neighbor, 0); RUN(global_race, 0); RUN(last_block_sums, 0);
    RUN(read_past_a_page, 0);
    bool has_failed = cudaDeviceSynchronize() != cudaSuccess;
    if (strcmp(argv[1], "leak")) cudaFree(buffer), cudaFree(unwritten);
    return has_failed;
}
