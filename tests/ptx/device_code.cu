// Device code whose right outcome needs no recording: `device_code NAME` runs one kernel and prints its status and results.
#include <cassert>
#include <cstdio>
#include <cstring>
#include <cuda/atomic>
#include <cuda/semaphore>
#include <cuda_fp16.h>
#include <mma.h>

constexpr int BLOCKS = 2, THREADS = 96;

__device__ int lock;
__device__ volatile int flag;

__device__ __noinline__ void acquire(int *at) {
    while (atomicCAS(at, 0, 1) != 0) {}
    __threadfence();
}

__device__ __noinline__ void release(int *at) {
    __threadfence();
    atomicExch(at, 0);
}

__global__ void lock_in_functions(volatile long long *out) {
    for (int round = 0; round <= threadIdx.x % 3; round++) {
        acquire(&lock);
        out[0] = out[0] + 1;
        release(&lock);
    }
}

__global__ void lock_with_work_inside(volatile long long *out) {
    for (bool done = false; !done;) {
        if (atomicExch(&lock, 1) == 0) {
            __threadfence();
            out[0] = out[0] + 1;
            done = true;
            release(&lock);
        }
    }
}

__global__ void ticket_lock_then_shuffle(volatile long long *out) {
    __shared__ unsigned next, serving, total;
    if (threadIdx.x == 0) next = serving = total = 0;
    __syncthreads();
    cuda::atomic_ref<unsigned, cuda::thread_scope_block> tickets(next), turn(serving);
    unsigned ticket = tickets.fetch_add(1);
    while (turn.load(cuda::memory_order_acquire) != ticket) {}
    total += threadIdx.x;
    turn.store(ticket + 1, cuda::memory_order_release);
    unsigned count = 1;
    for (int step = 16; step; step /= 2) count += __shfl_xor_sync(~0u, count, step);
    __syncthreads();
    if (threadIdx.x == 0) out[0] = total, out[1] = count;
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

__global__ void library_semaphore(volatile long long *out) {
    semaphore.acquire();
    out[0] = out[0] + 1;
    semaphore.release();
}

__global__ void lane_waits_for_the_other_branch(volatile long long *out) {
    if (blockIdx.x || threadIdx.x > 1) return;
    if (threadIdx.x == 0) {
        while (flag == 0) {}
        out[0] = flag;
    } else {
        flag = 7;
    }
}

__global__ void fault_while_others_wait(volatile long long *out) {
    if (threadIdx.x == THREADS - 1) assert(out == nullptr);
    else if (threadIdx.x < 32) while (flag == 0) {}
}

__global__ void fault_before_a_counted_barrier(volatile long long *) {
    if (threadIdx.x < 32) __trap();
    asm volatile("bar.sync 1, 96;");
}

__global__ void call_through_a_bad_pointer(volatile long long *out) {
    reinterpret_cast<void (*)(int)>(out[1] + 8)(1);
}

__global__ void alloca_too_much(volatile long long *out) {
    volatile char *bytes = static_cast<char *>(alloca(out[1] + (1 << 20)));
    bytes[out[1]] = 1;
}

// LLVM gets each of these wrong when it is written plainly.
__global__ void miscompiled_arithmetic(volatile long long *out) {
    int negative = int(out[3]) - 5, small = int(out[3]) + 3;
    float zero = out[3];
    __syncthreads();
    if (blockIdx.x || threadIdx.x) return;
    unsigned quotient;
    asm("div.u32 %0, %1, %2;" : "=r"(quotient) : "r"(int(short(negative))), "r"(int(short(small))));
    unsigned long long long_quotient;
    asm("div.u64 %0, %1, 7;" : "=l"(long_quotient) : "l"((long long)negative));
    out[0] = quotient;
    out[1] = long_quotient;
    out[2] = __half_as_ushort(__float2half(__fmul_rn(zero, negative)));
    out[3] = __float_as_uint(__fmul_rn(__fsub_rn(0, zero), small));
}

// Fills the heap, frees it in pieces, and then needs those pieces joined.
__global__ void heap_is_reused_whole(volatile long long *out) {
    if (blockIdx.x || threadIdx.x) return;
    void *last = nullptr;
    while (void **next = static_cast<void **>(malloc(100000))) *next = last, last = next, out[0] = out[0] + 1;
    while (void **piece = static_cast<void **>(last)) last = *piece, free(piece);
    out[1] = malloc(8000000) != nullptr;
}

__global__ void aligned_allocations(volatile long long *out) {
    size_t alignment = 8 << threadIdx.x % 10;
    for (int round = 0; round < 40; round++) {
        char *bytes = static_cast<char *>(__nv_aligned_device_malloc(3000, alignment));
        if (bytes && size_t(bytes) % alignment == 0) bytes[0] = bytes[2999] = 1, atomicAdd((unsigned long long *)out, 1);
        free(bytes);
    }
}

// All lanes share the conversion to an integer inside powf.
__global__ void uniform_power(volatile long long *out) {
    float exponent = *const_cast<const long long *>(out + 3) + 2;
    out[0] = powf(-2, exponent);
}

// In these two, the last step across lanes must not move into the branch.
__global__ void reduction_for_one_lane(volatile long long *out) {
    int sum = threadIdx.x;
    for (int step = 1; step < 32; step *= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = sum;
}

__global__ void matrix_product_for_one_lane(volatile long long *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, __half, row_major> a;
    fragment<matrix_b, 16, 16, 16, __half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(a, __int2half_rn(out[3] + 2));
    fill_fragment(b, __int2half_rn(out[3] + 3));
    fill_fragment(sums, 1);
    mma_sync(sums, a, b, sums);
    if (threadIdx.x == 37) out[0] = sums.x[3];
}

int main(int, char **arguments) {
#define KERNEL(name) {#name, name}
    const struct {
        const char *name;
        void (*function)(volatile long long *);
    } kernels[] = {KERNEL(lock_in_functions), KERNEL(lock_with_work_inside), KERNEL(ticket_lock_then_shuffle), KERNEL(library_semaphore),
                   KERNEL(lane_waits_for_the_other_branch), KERNEL(fault_while_others_wait), KERNEL(fault_before_a_counted_barrier),
                   KERNEL(call_through_a_bad_pointer), KERNEL(alloca_too_much), KERNEL(miscompiled_arithmetic), KERNEL(heap_is_reused_whole),
                   KERNEL(aligned_allocations), KERNEL(uniform_power), KERNEL(reduction_for_one_lane), KERNEL(matrix_product_for_one_lane)};
    long long *out, results[4] = {};
    cudaMalloc(&out, sizeof results);
    cudaMemset(out, 0, sizeof results);
    for (auto kernel : kernels)
        if (!strcmp(kernel.name, arguments[1])) kernel.function<<<BLOCKS, THREADS>>>(out);
    cudaError_t launched = cudaGetLastError(), status = cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
    printf("%d %lld %lld %lld %lld\n", launched ? launched : status, results[0], results[1], results[2], results[3]);
}
