// An ordinary atomic is atomic within the device on pinned, registered and managed memory too, whether the kernel gets
// the address as a parameter, finds it in memory, or runs in a graph.
#include <cstdio>
#include <cstdlib>

#define CHECK(call) do { if (cudaError_t e = (call)) { printf("FAIL: %s: %s\n", #call, cudaGetErrorName(e)); exit(1); } } while (0)

struct Totals {
    double sum64;
    unsigned long long most64;
    float sum32;
    int least, most;
    unsigned any, all, odd, up, count, any_in_system;
};

const int THREADS = 2 * 96;
const Totals START = {0, 0, 0, 1000, 0, 0, ~0u, 0, 0, 0, 0};

__device__ void update(Totals *it) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&it->sum64, i), atomicMax(&it->most64, (unsigned long long)i << 32), atomicAdd(&it->sum32, 1);
    atomicMin(&it->least, i - 7), atomicMax(&it->most, i);
    atomicOr(&it->any, 1u << i % 20), atomicAnd(&it->all, ~(1u << i % 20)), atomicXor(&it->odd, i + 1);
    atomicInc(&it->up, 99), atomicAdd(&it->count, 1), atomicOr_system(&it->any_in_system, 1u << i % 9);
}

__global__ void given(Totals *it) { update(it); }
__global__ void found(Totals **it) { update(*it); }

void judge(const char *kind, const char *way, const Totals *memory) {
    Totals it;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&it, memory, sizeof it, cudaMemcpyDefault));
    bool sums = it.sum64 == THREADS * (THREADS - 1) / 2 && it.sum32 == THREADS && it.count == THREADS && it.up == THREADS % 100;
    bool bounds = it.most64 == (THREADS - 1ull) << 32 && it.least == -7 && it.most == THREADS - 1;
    bool bits = it.any == 0xfffff && it.all == ~0xfffffu && it.odd == THREADS && it.any_in_system == 0x1ff;
    if (!sums || !bounds || !bits) printf("FAIL: %s memory, %s: %d %d %d\n", kind, way, sums, bounds, bits), exit(1);
}

void try_on(const char *kind, Totals *memory) {
    Totals **slot;
    CHECK(cudaMalloc(&slot, sizeof *slot));
    CHECK(cudaMemcpy(slot, &memory, sizeof memory, cudaMemcpyDefault));
    CHECK(cudaMemcpy(memory, &START, sizeof START, cudaMemcpyDefault));
    given<<<2, 96>>>(memory);
    judge(kind, "as a parameter", memory);
    CHECK(cudaMemcpy(memory, &START, sizeof START, cudaMemcpyDefault));
    found<<<2, 96>>>(slot);
    judge(kind, "through a pointer", memory);

    cudaGraph_t graph;
    cudaGraphExec_t instance;
    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    given<<<2, 96, 0, cudaStreamPerThread>>>(memory);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    CHECK(cudaGraphInstantiate(&instance, graph));
    for (int round = 0; round < 3; round++) {
        CHECK(cudaMemcpy(memory, &START, sizeof START, cudaMemcpyDefault));
        CHECK(cudaGraphLaunch(instance, 0));
        judge(kind, "in a graph", memory);
    }
}

__managed__ Totals variable;
__global__ void named() { update(&variable); }

int main() {
    Totals *memory;
    CHECK(cudaMalloc(&memory, sizeof START));
    try_on("device", memory);
    CHECK(cudaMallocHost(&memory, sizeof START));
    try_on("pinned", memory);
    CHECK(cudaMallocManaged(&memory, sizeof START));
    try_on("managed", memory);
    void *pages = aligned_alloc(4096, 4096);
    CHECK(cudaHostRegister(pages, 4096, cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&memory, pages, 0));
    try_on("registered", memory);
    variable = START;
    named<<<2, 96>>>();
    judge("a variable's", "by name", &variable);
    puts("PASS");
}
