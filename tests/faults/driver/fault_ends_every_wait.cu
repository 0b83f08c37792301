// A kernel uses a bad address while other streams spin, wait for a value and wait for an event, and while a thread copies.
// Every wait returns the error, the host function behind the fault is not called, and frees and the exit do not hang.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(call) do { if (cudaError_t e = (call)) { printf("FAIL: %s: %s\n", #call, cudaGetErrorName(e)); exit(1); } } while (0)

__global__ void spin(volatile int *flag) { while (!*flag) __nanosleep(100000); }
__global__ void stray(volatile int *flag, int *nowhere) {
    while (!*flag) __nanosleep(100000);
    if (nowhere) *nowhere = 1;
}

std::atomic<bool> was_called;

int main() {
    alarm(30);
    int *flags, *memory;
    cudaStream_t streams[4];
    cudaEvent_t event;
    CHECK(cudaMallocHost(&flags, 12));
    CHECK(cudaMalloc(&memory, 8 << 20));
    CHECK(cudaEventCreate(&event));
    for (cudaStream_t &one : streams) CHECK(cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking));
    flags[0] = flags[1] = 0, flags[2] = 1;
    spin<<<1, 1>>>(flags + 2);
    stray<<<1, 1>>>(flags + 2, nullptr);
    CHECK(cudaDeviceSynchronize());
    spin<<<1, 1, 0, streams[0]>>>(flags);
    stray<<<1, 1, 0, streams[1]>>>(flags + 1, (int *)16);
    CHECK(cudaEventRecord(event, streams[1]));
    CHECK(cudaLaunchHostFunc(streams[1], [](void *) { was_called = true; }, nullptr));
    CHECK(cudaStreamWaitEvent(streams[2], event));
    cudaError_t errors[4];
    std::thread copier([&] {
        std::vector<char> host(8 << 20);
        while (!(errors[0] = cudaMemcpyAsync(host.data(), memory, host.size(), cudaMemcpyDeviceToHost, streams[3]))) {}
    });
    std::thread waiter([&] { errors[1] = cudaStreamSynchronize(streams[0]); });
    usleep(200000);
    flags[1] = 1;
    errors[2] = cudaEventSynchronize(event), errors[3] = cudaStreamSynchronize(streams[2]);
    copier.join(), waiter.join();
    for (cudaError_t error : errors)
        if (error != cudaErrorIllegalAddress) return printf("FAIL: a wait gave %d\n", error), 1;
    cudaFree(memory), cudaFreeHost(flags), cudaEventDestroy(event);
    for (cudaStream_t one : streams) cudaStreamDestroy(one);
    cudaDeviceReset();
    if (was_called) return puts("FAIL: the host function has run"), 1;
    puts("PASS");
}
