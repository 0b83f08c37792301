// Passes a message from one thread to another with each of PTX's scopes and orders, and prints what arrived.
// The receiver has read the data before, so a cache holds their old value. The sender stays until the receiver is done.
#include <cstdio>

struct Words {
    alignas(256) int data;
    alignas(256) int flag;
    alignas(256) int ready;
    alignas(256) int received;
};

#define STORE(order) asm volatile("st." order ".global.b32 [%0], 1;" ::"l"(&words->flag) : "memory")
#define LOAD(order) asm volatile("ld." order ".global.b32 %0, [%1];" : "=r"(flag) : "l"(&words->flag) : "memory")
#define EXCHANGE(order) asm volatile("atom." order ".global.exch.b32 %0, [%1], 1;" : "=r"(flag) : "l"(&words->flag) : "memory")
#define FETCH(order) asm volatile("atom." order ".global.add.u32 %0, [%1], 0;" : "=r"(flag) : "l"(&words->flag) : "memory")
#define FENCE(kind) asm volatile(kind ";" ::: "memory")

__device__ int read_plainly(const int *word) {
    int value;
    asm volatile("ld.global.b32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}

// The sender is the launch's first thread. The receiver is in another block, or 96 threads on in the same one.
#define LITMUS(name, send, poll, after)                                             \
    __global__ void name(Words *words, const int *same_data) {                      \
        int flag, thread = blockIdx.x * blockDim.x + threadIdx.x;                   \
        if (thread == 0) {                                                          \
            while (!atomicAdd(&words->ready, 0)) {}                                 \
            words->data = 42;                                                       \
            send;                                                                   \
            while (!atomicAdd(&words->received, 0)) {}                              \
        } else if (thread == 96) {                                                  \
            atomicExch(&words->ready, 1 + read_plainly(same_data));                 \
            do { poll; } while (!flag);                                             \
            after;                                                                  \
            atomicExch(&words->received, 1000 + read_plainly(same_data + flag - 1)); \
        }                                                                           \
    }

LITMUS(release_acquire_gpu, STORE("release.gpu"), LOAD("acquire.gpu"), )
LITMUS(release_acquire_sys, STORE("release.sys"), LOAD("acquire.sys"), )
LITMUS(release_acquire_cta, STORE("release.cta"), LOAD("acquire.cta"), )
LITMUS(atomics_gpu, EXCHANGE("release.gpu"), FETCH("acquire.gpu"), )
LITMUS(atomics_both_ways, EXCHANGE("acq_rel.gpu"), FETCH("acq_rel.gpu"), )
LITMUS(fences_gpu, FENCE("fence.acq_rel.gpu"); STORE("relaxed.gpu"), LOAD("relaxed.gpu"), FENCE("fence.acq_rel.gpu"))
LITMUS(fences_sc, FENCE("fence.sc.gpu"); STORE("relaxed.gpu"), LOAD("relaxed.gpu"), FENCE("fence.sc.gpu"))
LITMUS(fences_cta, FENCE("membar.cta"); STORE("volatile"), LOAD("volatile"), FENCE("membar.cta"))
LITMUS(membar_gl, FENCE("membar.gl"); STORE("volatile"), LOAD("volatile"), FENCE("membar.gl"))
// These two promise nothing.
LITMUS(relaxed, STORE("relaxed.gpu"), LOAD("relaxed.gpu"), )
LITMUS(scope_too_narrow, FENCE("membar.gl"); STORE("relaxed.gpu"), LOAD("relaxed.gpu"), FENCE("membar.cta"))

void run(const char *name, void (*kernel)(Words *, const int *), int blocks) {
    Words *words, result;
    cudaMalloc(&words, sizeof result), cudaMemset(words, 0, sizeof result);
    kernel<<<blocks, 128 / blocks>>>(words, &words->data);
    cudaMemcpy(&result, words, sizeof result, cudaMemcpyDeviceToHost);
    printf("%s %d\n", name, result.received - 1000);
}

int main() {
#define RUN(name, blocks) run(#name, name, blocks)
    RUN(release_acquire_gpu, 2), RUN(release_acquire_sys, 2), RUN(release_acquire_cta, 1), RUN(atomics_gpu, 2), RUN(atomics_both_ways, 2);
    RUN(fences_gpu, 2), RUN(fences_sc, 2), RUN(fences_cta, 1), RUN(membar_gl, 2), RUN(relaxed, 2), RUN(scope_too_narrow, 2);
}
