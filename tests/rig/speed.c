// Times streams of launches, a graph and copies by the wall clock, on CUDA's driver API or on HIP's twin of it.
//
//     speed cuda|hip LIBRARY SAXPY_MODULE DIVISOR
//
// Prints `name seconds` for each. DIVISOR scales the work down, for the software GPU.
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 3, THREADS = 256 };

static void *library;
static int is_hip;
static int launches = 100000, nodes = 1000, copy_size = 1 << 30;
static CUfunction saxpy;
static CUstream stream;
static CUgraphExec graph;
static CUdeviceptr x, y;
static void *pinned, *pageable;
static long launched;

#define TEXT(name) #name
#define SYMBOL(name) TEXT(name)
#define CALL(cuda, hip, ...)                                                       \
    do {                                                                           \
        static __typeof__(cuda) *function;                                         \
        if (!function) function = dlsym(library, is_hip ? #hip : SYMBOL(cuda));    \
        int status = function(__VA_ARGS__);                                        \
        if (status) fprintf(stderr, #cuda " returned %d\n", status), exit(1);      \
    } while (0)

// Each adds 1 to the first elements of y, which counts them.
static void launch(int count, CUstream queue) {
    int length = THREADS;
    float factor = 1;
    void *arguments[] = {&length, &factor, &x, &y};
    for (int i = 0; i < count; i++)
        CALL(cuLaunchKernel, hipModuleLaunchKernel, saxpy, 1, 1, 1, THREADS, 1, 1, 0, queue, arguments, NULL);
    launched += count;
}

static void launch_on_a_stream(void) { launch(launches, stream); }
static void launch_on_the_null_stream(void) { launch(launches, NULL); }
static void copy_from_pinned(void) { CALL(cuMemcpyHtoD, hipMemcpyHtoD, x, pinned, copy_size); }
static void copy_to_pinned(void) { CALL(cuMemcpyDtoH, hipMemcpyDtoH, pinned, x, copy_size); }
static void copy_from_pageable(void) { CALL(cuMemcpyHtoD, hipMemcpyHtoD, x, pageable, copy_size); }
static void copy_to_pageable(void) { CALL(cuMemcpyDtoH, hipMemcpyDtoH, pageable, y, copy_size); }
static void copy_on_the_device(void) { CALL(cuMemcpyDtoD, hipMemcpyDtoD, y, x, copy_size); }

static void launch_the_graph(void) {
    CALL(cuGraphLaunch, hipGraphLaunch, graph, stream);
    launched += nodes;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void synchronize(void) { CALL(cuCtxSynchronize, hipDeviceSynchronize); }
static int compare(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// The median, after one round that warms up.
static void measure(const char *name, void (*work)(void)) {
    double seconds[ROUNDS + 1];
    for (int round = 0; round <= ROUNDS; round++) {
        double start = now();
        work();
        synchronize();
        seconds[round] = now() - start;
    }
    qsort(seconds + 1, ROUNDS, sizeof *seconds, compare);
    printf("%s %.9f\n", name, seconds[1 + ROUNDS / 2]);
}

#define MEASURE(work) measure(#work, work)

static void set_up(const char *module_file) {
    CUcontext context;
    CUmodule module;
    CUgraph captured;
    CALL(cuInit, hipInit, 0);
    CALL(cuDevicePrimaryCtxRetain, hipDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, hipCtxSetCurrent, context);
    CALL(cuModuleLoad, hipModuleLoad, &module, module_file);
    CALL(cuModuleGetFunction, hipModuleGetFunction, &saxpy, module, "saxpy");
    CALL(cuStreamCreate, hipStreamCreateWithFlags, &stream, CU_STREAM_NON_BLOCKING);
    CALL(cuMemAlloc, hipMalloc, &x, copy_size);
    CALL(cuMemAlloc, hipMalloc, &y, copy_size);
    CALL(cuMemHostAlloc, hipHostMalloc, &pinned, copy_size, 0);
    pageable = memset(malloc(copy_size), 0xff, copy_size);
    CALL(cuMemsetD32, hipMemsetD32, x, 0x3f800000, copy_size / 4);
    CALL(cuMemsetD32, hipMemsetD32, y, 0, copy_size / 4);
    synchronize();
    CALL(cuStreamBeginCapture, hipStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(nodes, stream);
    CALL(cuStreamEndCapture, hipStreamEndCapture, stream, &captured);
    CALL(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, &graph, captured, 0);
    launched = 0;
}

static void expect(int condition, const char *complaint) {
    if (!condition) fprintf(stderr, "%s\n", complaint), exit(1);
}

int main(int count, char **arguments) {
    int divisor = atoi(arguments[4]);
    launches /= divisor, nodes = nodes / divisor + (divisor > 1), copy_size = copy_size / divisor & ~3;
    is_hip = !strcmp(arguments[1], "hip");
    library = dlopen(arguments[2], RTLD_NOW);
    expect(library != NULL, dlerror());
    set_up(arguments[3]);

    MEASURE(launch_on_a_stream);
    MEASURE(launch_on_the_null_stream);
    MEASURE(launch_the_graph);
    MEASURE(copy_to_pageable);
    expect(((float *)pageable)[THREADS - 1] == launched, "a launch was lost");
    MEASURE(copy_from_pageable);
    MEASURE(copy_on_the_device);
    MEASURE(copy_to_pinned);
    MEASURE(copy_from_pinned);
    expect(!memcmp(pinned, pageable, copy_size), "a copy was wrong");
}
