// nvcc: -rdc=true -lcudadevrt
// What a kernel can ask of CUDA's runtime: order by events and tails, copies, memory, answers, and each thread's own error.
#include "common.h"

#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))

__global__ void append(unsigned long long *log, int digit, int depth) {
    if (depth) append<<<1, 1, 0, cudaStreamFireAndForget>>>(log, digit, depth - 1);
    else *log = *log * 10 + digit;
}

__global__ void ordered(unsigned long long *log) {
    cudaStream_t one, other;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking), cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(log, 4, 2);
    append<<<1, 1, 0, one>>>(log, 1, 3);
    append<<<1, 1, 0, one>>>(log, 2, 1);
    cudaEventRecord(event, one), cudaStreamWaitEvent(other, event, 0);
    append<<<1, 1, 0, other>>>(log, 3, 0);
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(log, 5, 0);
    cudaEventDestroy(event), cudaStreamDestroy(one), cudaStreamDestroy(other);
}

struct Large { double values[40]; char last; };
__global__ void __launch_bounds__(64) reverse(int *out, Large large) {
    extern __shared__ int cells[];
    __shared__ int spare[10];
    cells[threadIdx.x] = large.values[threadIdx.x] + large.last;
    if (threadIdx.x < 10) spare[threadIdx.x] = 0;
    __syncthreads();
    out[blockIdx.y * 40 + threadIdx.x] = cells[39 - threadIdx.x] + blockIdx.y + spare[threadIdx.x % 10];
}
__global__ void nothing() {}
__device__ void (*table[])(int *, Large) = {reverse};
__global__ void release(void *memory) { cudaFree(memory); }

__global__ void copies(int *out, unsigned char *bytes) {
    Large large{{}, 3};
    for (int i = 0; i < 40; i++) large.values[i] = i * i;
    int *own;
    SHOW(cudaMalloc(&own, 320));
    table[0]<<<dim3(1, 2), 40, 160>>>(own, large);
    SHOW(cudaMemcpyAsync(out, own, 320, cudaMemcpyDeviceToDevice));
    // NVIDIA's driver 580 fills with zero whatever the value is.
    SHOW(cudaMemsetAsync(bytes + 1, 0, 5));
    SHOW(cudaMemset2DAsync(bytes + 8, 8, 0, 4, 2));
    SHOW(cudaMemcpy2DAsync(bytes + 25, 4, bytes, 8, 3, 2, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemset3DAsync({bytes + 40, 4, 4, 3}, 0, {2, 2, 2}));
    cudaMemcpy3DParms box = {};
    box.srcPtr = {out, 8, 8, 4}, box.srcPos = {4, 1, 1}, box.dstPtr = {bytes + 64, 4, 4, 2}, box.extent = {4, 2, 2};
    box.kind = cudaMemcpyDeviceToDevice;
    SHOW(cudaMemcpy3DAsync(&box));
    release<<<1, 1, 0, cudaStreamTailLaunch>>>(own);
}

__global__ void questions(int *out) {
    int value = -1;
    size_t limit = 0;
    cudaFuncAttributes attributes;
    cudaGetDevice(&value), printf("device %d\n", value);
    cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0), printf("warp %d\n", value);
    cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount), printf("pending launches %d\n", int(limit));
    cudaFuncGetAttributes(&attributes, (void *)reverse);
    printf("at most %d threads, PTX %d\n", attributes.maxThreadsPerBlock, attributes.ptxVersion);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(out, (void *)reverse, 64, 0);
    cudaStream_t stream;
    cudaEvent_t event;
    SHOW(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
    SHOW(cudaEventCreateWithFlags(&event, cudaEventDefault));
    SHOW(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    SHOW(cudaEventRecord(event, cudaStreamTailLaunch));
    SHOW(cudaEventRecord(event, cudaStreamFireAndForget));
    SHOW(cudaMalloc(&out, size_t(1) << 40));
    printf("%s\n", cudaGetErrorString(cudaErrorInvalidConfiguration));
}

__global__ void shapes(int *errors) {
    switch (threadIdx.x) {
    case 0: nothing<<<1, 1024>>>(); break;
    case 1: nothing<<<0, 1>>>(); break;
    case 2: nothing<<<1, 1025>>>(); break;
    case 3: nothing<<<dim3(1, 65536), 1>>>(); break;
    case 4: nothing<<<1, dim3(1, 1, 65)>>>(); break;
    case 5: nothing<<<1, 1, 1 << 20>>>(); break;
    case 6: reverse<<<1, 65>>>(errors, {}); break;
    }
    __syncthreads();
    errors[threadIdx.x] = cudaGetLastError();
}

__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void many(int *total) { count<<<1, 1, 0, cudaStreamFireAndForget>>>(total); }

int main() {
    CK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096));
    unsigned long long *log = device_zeros<unsigned long long>(1);
    ordered<<<1, 1>>>(log);
    append<<<1, 1>>>(log, 6, 0);
    printf("order %llu\n", to_host(log, 1)[0]);

    int *out = device_zeros<int>(80), blocks;
    unsigned char *bytes = device_zeros<unsigned char>(80);
    CK(cudaMemset(bytes, 9, 80));
    copies<<<1, 1>>>(out, bytes);
    SYNC();
    checksum("reversed", to_host(out, 80));
    for (int byte : to_host(bytes, 80)) printf(" %d", byte);
    puts("");

    questions<<<1, 1>>>(out);
    SYNC();
    CK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 64, 0));
    expect("the occupancy is the host's", to_host(out, 1)[0] == blocks);
    shapes<<<1, 8>>>(out);
    for (int error : to_host(out, 8)) printf("%s\n", cudaGetErrorName(cudaError_t(error)));

    int *total = device_zeros<int>(1);
    many<<<30, 100>>>(total);
    printf("%d children ran\n", to_host(total, 1)[0]);

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CK(cudaStreamCreate(&stream));
    CK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    many<<<1, 10, 0, stream>>>(total);
    CK(cudaStreamEndCapture(stream, &graph));
    CK(cudaGraphInstantiate(&executable, graph));
    for (int round = 0; round < 2; round++) CK(cudaGraphLaunch(executable, stream));
    SYNC();
    printf("%d with those of a graph\n", to_host(total, 1)[0]);
    return finish();
}
