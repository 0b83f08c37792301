// What a call costs its thread on our driver, and what the same call costs on the HIP below it. See calls.py.
//
//     calls SAXPY.ptx SAXPY.hsaco [ROW]
//
// Prints one line for each row: its name, the nanoseconds of a call and of its baseline, and their ratio.
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "check.h"

enum { BATCH = 100, ROUNDS = 151, BYTES = 4096, GRAPH_KERNELS = 10, FEW = 100, MANY = 100000 };

// The two sides have the same functions, so one description of each serves both.
typedef struct {
    __typeof__(cuLaunchKernel) *launch;
    __typeof__(cuMemcpyAsync) *copy;
    __typeof__(cuEventRecord) *record;
    __typeof__(cuGraphLaunch) *launch_graph;
    __typeof__(cuMemAlloc) *allocate;
    __typeof__(cuMemFree) *free;
    __typeof__(cuStreamSynchronize) *synchronize;
    CUfunction function, library_kernel;
    CUstream stream;
    CUevent event;
    CUgraphExec graph;
    CUdeviceptr source, target, pinned;
    void *blas;
    int no_transpose;
    int (*sgemm)(void *, int, int, int, int, int, const float *, CUdeviceptr, int, CUdeviceptr, int, const float *, CUdeviceptr, int);
} Side;

static Side ours, native;
static void *hip;
static int (*hipMemcpyAsync)(CUdeviceptr, CUdeviceptr, size_t, int, CUstream);

#define HIP(name, like) ((__typeof__(like) *)dlsym(hip, #name))

static CUresult copy_on_hip(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
    enum { hipMemcpyDefault = 4 };
    return hipMemcpyAsync(target, source, size, hipMemcpyDefault, stream);
}

// ---- the calls

static void launch_on(Side *side, CUfunction function, CUstream stream) {
    int count = 0;
    float factor = 2;
    void *parameters[] = {&count, &factor, &side->source, &side->target};
    OK(side->launch(function, 1, 1, 1, 32, 1, 1, 0, stream, parameters, NULL));
}

static void launch(Side *side) { launch_on(side, side->function, side->stream); }
static void launch_as_the_runtime(Side *side) { launch_on(side, side->library_kernel, NULL); }
static void copy_on_device(Side *side) { OK(side->copy(side->target, side->source, BYTES, side->stream)); }
static void copy_from_host(Side *side) { OK(side->copy(side->target, side->pinned, BYTES, side->stream)); }
static void record(Side *side) { OK(side->record(side->event, side->stream)); }
static void launch_graph(Side *side) { OK(side->launch_graph(side->graph, side->stream)); }

static void multiply(Side *side) {
    float one = 1, zero = 0;
    int plain = side->no_transpose;
    OK(side->sgemm(side->blas, plain, plain, 4, 4, 4, &one, side->source, 4, side->source, 4, &zero, side->target, 4));
}

static void allocate_and_free(Side *side) {
    CUdeviceptr address;
    OK(side->allocate(&address, BYTES));
    OK(side->free(address));
}

static void ask_about_pointer(Side *side) {
    unsigned type;
    OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, side->source));
}

typedef struct {
    const char *name;
    void (*call)(Side *);
} Row;

static const Row AGAINST_HIP[] = {
    {"launch", launch},
    {"launch_as_the_runtime", launch_as_the_runtime},
    {"copy_on_device", copy_on_device},
    {"copy_from_host", copy_from_host},
    {"record", record},
    {"launch_graph", launch_graph},
    {"allocate_and_free", allocate_and_free},
    {"multiply", multiply},
    {0},
};

static const Row AMONG_MANY[] = {
    {"launch_among_many", launch},
    {"copy_among_many", copy_on_device},
    {"allocate_among_many", allocate_and_free},
    {"ask_among_many", ask_about_pointer},
    {0},
};

// ---- measuring

static double thread_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static double time_batch(const Row *row, Side *side) {
    double start = thread_nanoseconds();
    for (int i = 0; i < BATCH; i++) row->call(side);
    double each = (thread_nanoseconds() - start) / BATCH;
    OK(side->synchronize(side->stream));
    OK(side->synchronize(NULL));
    return each;
}

static int compare(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double median(double *values) {
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

// The sides take turns to go first. The ratio is the median of the rounds' own, so a change of load cancels.
static void measure_against_hip(const Row *row) {
    double our_times[ROUNDS], native_times[ROUNDS], ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 2) our_times[round] = time_batch(row, &ours);
        native_times[round] = time_batch(row, &native);
        if (round % 2 == 0) our_times[round] = time_batch(row, &ours);
        ratios[round] = our_times[round] / native_times[round];
    }
    printf("%s %.0f %.0f %.3f\n", row->name, median(our_times), median(native_times), median(ratios));
}

static double typical_time(const Row *row) {
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) times[round] = time_batch(row, &ours);
    return median(times);
}

// The number of live allocations goes up and down, and the least time of each state counts.
static void measure_among_many(void) {
    enum { ROWS = sizeof AMONG_MANY / sizeof *AMONG_MANY - 1, TURNS = 3 };
    static CUdeviceptr addresses[MANY];
    double least[2][ROWS] = {0};
    int live = 0;
    for (int turn = 0; turn < 2 * TURNS; turn++) {
        int wanted = turn % 2 ? MANY : FEW;
        while (live < wanted) OK(cuMemAlloc(&addresses[live++], 256));
        while (live > wanted) OK(cuMemFree(addresses[--live]));
        for (int i = 0; i < ROWS; i++) {
            double time = typical_time(&AMONG_MANY[i]), *kept = &least[turn % 2][i];
            if (turn < 2 || time < *kept) *kept = time;
        }
    }
    for (int i = 0; i < ROWS; i++)
        printf("%s %.0f %.0f %.3f\n", AMONG_MANY[i].name, least[1][i], least[0][i], least[1][i] / least[0][i]);
}

// ---- setting up

// The software GPU's threads then run between the batches. Waking them on other cores is noise that a card does not make.
static void keep_to_one_core(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    OK(sched_setaffinity(0, sizeof cores, &cores));
    OK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
}

static void set_up_ours(const char *ptx) {
    CUcontext context;
    CUmodule module;
    CUlibrary library;
    CUgraph graph;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    ours = (Side){cuLaunchKernel, cuMemcpyAsync, cuEventRecord, cuGraphLaunch, cuMemAlloc, cuMemFree, cuStreamSynchronize};
    OK(cuModuleLoad(&module, ptx));
    OK(cuModuleGetFunction(&ours.function, module, "saxpy"));
    OK(cuLibraryLoadFromFile(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel((CUkernel *)&ours.library_kernel, library, "saxpy"));
    OK(cuStreamCreate(&ours.stream, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&ours.event, CU_EVENT_DEFAULT));
    OK(cuMemAlloc(&ours.source, BYTES));
    OK(cuMemAlloc(&ours.target, BYTES));
    OK(cuMemHostAlloc((void **)&ours.pinned, BYTES, 0));
    OK(cuStreamBeginCapture(ours.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < GRAPH_KERNELS; i++) launch(&ours);
    OK(cuStreamEndCapture(ours.stream, &graph));
    OK(cuGraphInstantiateWithFlags(&ours.graph, graph, 0));
}

// HIP is the one that the driver has loaded.
static void set_up_native(const char *code_object) {
    CUmodule module;
    CUgraph graph;
    hip = dlopen("libamdhip64.so.6", RTLD_NOW | RTLD_NOLOAD) ?: dlopen("libamdhip64.so.7", RTLD_NOW | RTLD_NOLOAD);
    check(!hip, "finding HIP");
    hipMemcpyAsync = dlsym(hip, "hipMemcpyAsync");
    native = (Side){HIP(hipModuleLaunchKernel, cuLaunchKernel), copy_on_hip, HIP(hipEventRecord, cuEventRecord),
                    HIP(hipGraphLaunch, cuGraphLaunch), HIP(hipMalloc, cuMemAlloc), HIP(hipFree, cuMemFree),
                    HIP(hipStreamSynchronize, cuStreamSynchronize)};
    OK(HIP(hipModuleLoad, cuModuleLoad)(&module, code_object));
    OK(HIP(hipModuleGetFunction, cuModuleGetFunction)(&native.function, module, "saxpy"));
    native.library_kernel = native.function;
    OK(HIP(hipStreamCreateWithFlags, cuStreamCreate)(&native.stream, CU_STREAM_NON_BLOCKING));
    OK(HIP(hipEventCreateWithFlags, cuEventCreate)(&native.event, CU_EVENT_DEFAULT));
    OK(native.allocate(&native.source, BYTES));
    OK(native.allocate(&native.target, BYTES));
    OK(HIP(hipHostMalloc, cuMemHostAlloc)((void **)&native.pinned, BYTES, 0));
    OK(HIP(hipStreamBeginCapture, cuStreamBeginCapture)(native.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < GRAPH_KERNELS; i++) launch(&native);
    OK(HIP(hipStreamEndCapture, cuStreamEndCapture)(native.stream, &graph));
    OK(HIP(hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags)(&native.graph, graph, 0));
}

static void set_up_blas(Side *side, void *library, const char *create, const char *set_stream, const char *sgemm, int no_transpose) {
    check(!library, create);
    OK(((int (*)(void **))dlsym(library, create))(&side->blas));
    OK(((int (*)(void *, CUstream))dlsym(library, set_stream))(side->blas, side->stream));
    side->sgemm = dlsym(library, sgemm);
    side->no_transpose = no_transpose;
}

// rocBLAS is the one that our cuBLAS has loaded.
static void set_up_libraries(void) {
    set_up_blas(&ours, dlopen("libcublas.so.13", RTLD_NOW), "cublasCreate_v2", "cublasSetStream_v2", "cublasSgemm_v2", 0);
    void *rocblas = dlopen("librocblas.so.4", RTLD_NOW | RTLD_NOLOAD) ?: dlopen("librocblas.so.5", RTLD_NOW | RTLD_NOLOAD);
    set_up_blas(&native, rocblas, "rocblas_create_handle", "rocblas_set_stream", "rocblas_sgemm", 111);
}

int main(int count, char **arguments) {
    const char *only = count > 3 ? arguments[3] : NULL;
    keep_to_one_core();
    set_up_ours(arguments[1]);
    set_up_native(arguments[2]);
    if (!only || !strcmp(only, "multiply")) set_up_libraries();
    for (const Row *row = AGAINST_HIP; row->name; row++)
        if (!only || !strcmp(only, row->name)) measure_against_hip(row);
    if (!only || !strcmp(only, "among_many")) measure_among_many();
}
