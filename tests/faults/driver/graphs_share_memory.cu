// Six graphs each need a third of the free memory while they run, in steps that grow. None keeps its memory from
// the others, or from an ordinary allocation after a trim. NVIDIA's driver runs out of addresses here, since it gives each larger step new ones.
#include <cstdio>
#include <cstdlib>

#define CHECK(call) do { if (cudaError_t e = (call)) { printf("FAIL: %s: %s\n", #call, cudaGetErrorName(e)); exit(1); } } while (0)

__global__ void put(int *last, int value) { *last = value; }
__global__ void add(int *sum, const int *last) { *sum += *last; }

int main() {
    setenv("ZLUDA_SIM_MEMORY", "256M", 1);
    size_t free, total;
    cudaStream_t stream;
    cudaGraphExec_t ready[6];
    int *sum, got;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&sum, 4));
    CHECK(cudaMemset(sum, 0, 4));
    CHECK(cudaMemGetInfo(&free, &total));
    for (cudaGraphExec_t &one : ready) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int step = 1; step <= 8; step++) {
            int *temporary;
            size_t count = free / 3 / 8 / 4 * step;
            CHECK(cudaMallocAsync(&temporary, 4 * count, stream));
            put<<<1, 1, 0, stream>>>(temporary + count - 1, step);
            add<<<1, 1, 0, stream>>>(sum, temporary + count - 1);
            CHECK(cudaFreeAsync(temporary, stream));
        }
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&one, graph));
    }
    for (int round = 0; round < 2; round++)
        for (cudaGraphExec_t one : ready) CHECK(cudaGraphLaunch(one, stream));
    CHECK(cudaMemcpy(&got, sum, 4, cudaMemcpyDeviceToHost));
    if (got != 12 * 36) return printf("FAIL: the sum is %d\n", got), 1;
    void *large;
    CHECK(cudaDeviceGraphMemTrim(0));
    CHECK(cudaMalloc(&large, free / 4 * 3));
    puts("PASS");
}
