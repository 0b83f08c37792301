// Graphs that only the driver can run. Each is destroyed once it has an executable, and launched twice.
#include "../apps/common.h"

__global__ void fill(int *out, int base) { out[threadIdx.x] = base + threadIdx.x; }
__global__ void add(int *out, const int *in) { out[threadIdx.x] += in[threadIdx.x]; }
__global__ void twice(int *out) { out[threadIdx.x] *= 2; }
__global__ void again(cudaGraphConditionalHandle handle, int *rounds) { cudaGraphSetConditional(handle, ++*rounds % 3 != 0); }

// Its second allocation may get the address of its first.
static void allocating(cudaStream_t stream, int *out, cudaGraph_t *graph) {
    CK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int base : {10, 200}) {
        int *temporary;
        CK(cudaMallocAsync(&temporary, base * 32 * sizeof(int), stream));
        fill<<<1, 32, 0, stream>>>(temporary, base);
        add<<<1, 32, 0, stream>>>(out, temporary);
        CK(cudaFreeAsync(temporary, stream));
    }
    CK(cudaStreamEndCapture(stream, graph));
}

// Three rounds.
static void looping(cudaStream_t stream, int *out, cudaGraph_t *graph) {
    int *rounds = device_zeros<int>(1);
    fill<<<1, 32>>>(out, 1);
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    cudaGraphNode_t node;
    CK(cudaGraphCreate(graph, 0));
    CK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, *graph, 1, cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile, loop.conditional.size = 1;
    CK(cudaGraphAddNode(&node, *graph, nullptr, nullptr, 0, &loop));
    CK(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    twice<<<1, 32, 0, stream>>>(out);
    again<<<1, 1, 0, stream>>>(loop.conditional.handle, rounds);
    CK(cudaStreamEndCapture(stream, nullptr));
}

int main(int, char **arguments) {
    int *out = device_zeros<int>(32);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CK(cudaStreamCreate(&stream));
    (strcmp(arguments[1], "looping") ? allocating : looping)(stream, out, &graph);
    CK(cudaGraphInstantiate(&executable, graph));
    CK(cudaGraphDestroy(graph));
    for (int launch = 0; launch < 2; launch++) CK(cudaGraphLaunch(executable, stream));
    printf("%d\n", to_host(out, 32)[5]);
    CK(cudaGraphExecDestroy(executable));
    return finish();
}
